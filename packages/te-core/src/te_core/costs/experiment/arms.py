"""The arms that an experiment can have, each as the settings of its own state root."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import frozen

from te_core.config.keys import read_value
from te_core.model import Capability, HostInfo, Refusal

OFF, TE, LEAN, EACH = "off", "te", "lean", "each"
DEFAULT = (OFF, TE)
_SWITCHES = {
    "pruning": ("toolprune", "auto"),
    "loopguard": ("loopguard", "nudge"),
    "facts": ("microskills", "envfacts"),
    "gauge": ("gauge", "advise"),
    "budget": ("context_budget", "auto"),
    "masking": ("masking", "on"),
    "research": ("research", "on"),
    "shortening": ("compact", "on"),
    "playbooks": ("playbooks", "on"),
    "repomap": ("repomap", "start"),
}
_NEEDS = {
    "budget": Capability.BUDGET,
    "masking": Capability.MASK_HISTORY,
    "shortening": Capability.REPLACE_RESULTS,
}
# These decide whether a session is treated, which is the arm's own business.
_RESERVED = ("enabled", "shadow", "holdout")
NAMES = (OFF, TE, LEAN, *_SWITCHES)


@frozen
class Arm:
    name: str
    settings: Mapping[str, object]

    @property
    def treated(self) -> bool:
        return self.name != OFF


def choose(names: Sequence[str], settings: Mapping[str, object], host: HostInfo) -> list[Arm]:
    """The control comes first: `off` if it is among them, and otherwise the first named."""
    able = [name for name in _SWITCHES if name not in _NEEDS or _NEEDS[name] in host.capabilities]
    chosen = [one for name in names for one in ([OFF, *able] if name == EACH else [name])]
    chosen = sorted(dict.fromkeys(chosen), key=lambda name: name != OFF)
    for name in chosen:
        if name not in NAMES:
            raise Refusal(f"unknown arm {name!r}: choose from {', '.join((*NAMES, EACH))}")
        if name in _SWITCHES and name not in able:
            raise Refusal(f"the arm {name} would change nothing on {host.title}")
    if len(chosen) < 2:
        raise Refusal("an experiment needs two arms or more, such as off,te")
    given = _checked(settings)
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
        return settings | ({"profile": LEAN} if name == LEAN else {})
    key, on = _SWITCHES[name]
    others: dict[str, object] = {other: "off" for other, _ in _SWITCHES.values()}
    if key != "context_budget":
        others["anchor"] = "off"
    if key != "compact":
        others["tool_output_limit"] = 0
    return settings | others | {key: on if given.get(key, "off") == "off" else given[key]}
