"""The arms that an experiment can have, each as the settings of its own state root."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import frozen

from te_core.config.keys import PROFILES, all_keys, read_value
from te_core.levers import LEVERS
from te_core.model import HostInfo, Refusal

OFF, TE, EACH = "off", "te", "each"
DEFAULT = (OFF, TE)
_SWITCHES: dict[str, tuple[str, object]] = {
    **{lever.name: (lever.key.name, lever.on) for lever in LEVERS},
    "loopguard": ("loopguard", "nudge"),
    "facts": ("microskills", "envfacts"),
    "gauge": ("gauge", "advise"),
    "research": ("research", "on"),
    "playbooks": ("playbooks", "on"),
    "repomap": ("repomap", "start"),
}
# These decide whether a session is treated, which is the arm's own business.
_RESERVED = ("enabled", "shadow", "holdout")
NAMES = (OFF, TE, *PROFILES[1:], *_SWITCHES)
# A person may know a lever by its key, from `te tune`.
_OTHER_NAMES = {PROFILES[0]: TE} | {lever.key.name: lever.name for lever in LEVERS}


@frozen
class Arm:
    name: str
    settings: Mapping[str, object]

    @property
    def treated(self) -> bool:
        return self.name != OFF


def choose(names: Sequence[str], settings: Mapping[str, object], host: HostInfo) -> list[Arm]:
    """The control comes first: `off` if it is among them, and otherwise the first named."""
    given = _checked(settings)
    unable = {lever.name for lever in LEVERS if lever.unavailable(host)}
    needing = {name: key for name, (key, on) in _SWITCHES.items() if not (on or given.get(key))}
    able = [name for name in _SWITCHES if name not in unable and name not in needing]
    chosen = [one for name in names for one in ([OFF, *able] if name == EACH else [name])]
    chosen = [_OTHER_NAMES.get(name, name) for name in chosen]
    chosen = sorted(dict.fromkeys(chosen), key=lambda name: name != OFF)
    for name in chosen:
        if name not in NAMES:
            raise Refusal(f"unknown arm {name!r}: choose from {', '.join((*NAMES, EACH))}")
        if name in unable:
            raise Refusal(f"the arm {name} would change nothing on {host.title}")
        if name in needing:
            raise Refusal(f"the arm {name} needs a value: --set {needing[name]}=VALUE")
    if len(chosen) < 2:
        raise Refusal("an experiment needs two arms or more, such as off,te")
    return [Arm(name, _settings(name, given)) for name in chosen]


def _checked(settings: Mapping[str, object]) -> dict[str, object]:
    if reserved := [key for key in settings if key in _RESERVED]:
        raise Refusal(f"{reserved[0]} cannot be set in an experiment: the arms decide that")
    try:
        return {key: read_value(key, value) for key, value in settings.items()}
    except ValueError as error:
        raise Refusal(str(error)) from None


def _settings(name: str, given: dict[str, object]) -> dict[str, object]:
    if name == OFF:
        return {}
    # Tasks follow each other at once, so there is no quiet moment to wait for.
    settings = given | {"toolprune_quiet_minutes": 0}
    if name not in _SWITCHES:
        return settings | ({"profile": name} if name in PROFILES else {})
    key, on = _SWITCHES[name]
    others = {other: all_keys()[other].off for other, _ in _SWITCHES.values()}
    if key != "context_budget":
        others["anchor"] = "off"
    if key == "compact":  # where no result can be replaced, the limit stands in for shortening
        del others["tool_output_limit"]
    return settings | others | {key: on if given.get(key, "off") == "off" else given[key]}
