"""Settings: defaults, then the team's file, the person's two files and the environment."""

from te_core.config.editing import set_values, unset_values
from te_core.config.keys import KEYS, THRESHOLDS, Key, Settings, all_keys
from te_core.config.layers import in_repository, is_switched_off, load, with_values

__all__ = [
    "KEYS",
    "THRESHOLDS",
    "Key",
    "Settings",
    "all_keys",
    "in_repository",
    "is_switched_off",
    "load",
    "set_values",
    "unset_values",
    "with_values",
]
