"""Settings: defaults, then the global file, the repository's file and the environment."""

from te_core.config.editing import set_values, unset_values
from te_core.config.keys import KEYS, THRESHOLDS, Key, Settings, all_keys
from te_core.config.layers import is_switched_off, load, with_values

__all__ = [
    "KEYS",
    "THRESHOLDS",
    "Key",
    "Settings",
    "all_keys",
    "is_switched_off",
    "load",
    "set_values",
    "unset_values",
    "with_values",
]
