"""Every setting, with its default and the values that it takes."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Mapping
from functools import cache
from typing import Any

from attrs import field, fields, frozen

from te_core.config.values import (
    Reader,
    choice,
    integer,
    names,
    number,
    percent_or_auto,
    switch,
    text,
)

PROFILES = ("standard", "lean", "frugal")
"""Each has all of the one before it."""
PIN_PREFIX = "loopguard."
BOTH_SOURCES = "envfacts+distiller"
# Each adapter's executable and extensions, for model calls: `<host>_cli`, `<host>_extensions`.
HOST_KEYS: Mapping[str, Reader] = {"cli": text, "extensions": names}


@frozen
class Key:
    """One setting: its name, the values that it takes, and its default under each profile."""

    name: str
    reader: Reader
    standard: object
    lean: object = None
    """None means as under `standard`."""
    off: object = "off"
    frugal: object = None
    """None means as under `lean`."""
    formerly: str = ""
    """An older key, whose value counts while this one is not set."""

    def default(self, profile: str) -> object:
        defaults = (self.standard, self.lean, self.frugal)[: PROFILES.index(profile) + 1]
        return next((each for each in reversed(defaults) if each is not None), None)


def _key(default: object, reader: Reader, lean: object = None) -> Any:
    return field(default=default, metadata={"reader": reader, "lean": lean})


@frozen(kw_only=True)
class Settings:
    enabled: bool = _key(True, switch)
    mode: str = _key("auto", choice("auto", "interactive", "headless"))
    shadow: bool = _key(False, switch)
    profile: str = _key("standard", choice(*PROFILES))
    holdout: float = _key(0, number(0, 1))
    paid_model: str = _key("", text)
    extra_steps: str | float = _key("auto", percent_or_auto)

    microskills: str = _key(
        "off", choice("off", "envfacts", "distiller", BOTH_SOURCES, on=BOTH_SOURCES), "envfacts"
    )
    microskills_propose_every: int = _key(3, integer(1))
    microskills_max_facts: int = _key(4, integer(1))
    microskills_max_tokens: int = _key(150, integer(1))

    defer: str = _key("on", choice("off", "on"))
    toolprune: str = _key("auto", choice("off", "propose", "auto", on="auto"))
    toolprune_evidence: int = _key(10, integer(1))
    toolprune_min_sessions: int = _key(2, integer(1))
    toolprune_sessions: int = _key(5, integer(1))
    toolprune_min_tokens: int = _key(20, integer(0))
    toolprune_quiet_minutes: int = _key(60, integer(0))
    toolprune_protect: str = _key("", names)

    loopguard: str = _key("nudge", choice("off", "nudge", "stop", on="nudge"))
    loopguard_aggr: str = _key("default", choice("conservative", "default", "aggressive"))
    loopguard_nudges: int = _key(1, integer(1))

    gauge: str = _key("notify", choice("off", "notify", "advise", on="notify"), "advise")
    context_limit: int = _key(140_000, integer(1000))
    anchor: str = _key("auto", choice("off", "on", "auto"))
    masking: str = _key("off", choice("off", "on"))
    research: str = _key("off", choice("off", "on"))
    research_model: str = _key("", text)

    compact: str = _key("off", choice("off", "on"), "on")
    compact_min_chars: int = _key(2000, integer(0))

    playbooks: str = _key("off", choice("off", "on"), "on")
    archive_days: int = _key(90, integer(1))

    repomap: str = _key("off", choice("off", "on", "start"))
    repomap_tokens: int = _key(2048, integer(1))
    repomap_timeout: float = _key(8, number(1))
    repomap_python: str = _key("", text)

    alert_session_usd: float = _key(0, number(0))
    alert_day_usd: float = _key(0, number(0))
    alert_month_usd: float = _key(0, number(0))
    alert_limit_percent: float = _key(0, number(0, 100))

    pinned: Mapping[str, float] = field(factory=dict)
    """The `loopguard.<name>` values that the user set, by name."""
    per_host: Mapping[str, str] = field(factory=dict)
    """The `<host>_cli` and `<host>_extensions` values."""
    explicit: Mapping[str, object] = field(factory=dict)
    """Every key that a file or the environment set."""
    warnings: tuple[str, ...] = ()

    def value(self, key: str) -> Any:
        """The value of any key, a lever's included."""
        if key in KEYS:
            return getattr(self, key)
        known = all_keys()[key]
        return self.explicit.get(
            key, self.explicit.get(known.formerly, known.default(self.profile))
        )


KEYS: Mapping[str, Key] = {
    f.name: Key(f.name, standard=f.default, **f.metadata) for f in fields(Settings) if f.metadata
}
"""Those that are fields of `Settings`. `all_keys` has the levers' too."""
THRESHOLDS: Mapping[str, Reader] = {
    "min_turns": integer(1),
    "gate_min_turns": integer(1),
    "edit_churn": integer(1),
    "distinct_edit_files": integer(1),
    "error_outputs": integer(1),
    "gate_error_outputs": integer(1),
    "stagnation": number(0, 1),
    "envelope_pct": number(1, 100),
    "envelope_margin": number(0.1),
    "envelope_min_samples": integer(1),
    "backstop_mult": number(0.1),
    "judge_confidence": number(0, 1),
    "exact_repeats": integer(0),
}
_PINS = {PIN_PREFIX + name: reader for name, reader in THRESHOLDS.items()}


@cache
def all_keys() -> Mapping[str, Key]:
    """Each lever declares its own key. They lie above this package, so they are found by name."""
    levers = importlib.import_module("te_core.levers").LEVERS
    return {**KEYS, **{lever.key.name: lever.key for lever in levers}}


def host_reader(key: str) -> Reader | None:
    host, _, suffix = key.rpartition("_")
    return HOST_KEYS.get(suffix) if host.isalnum() else None


def reader_of(key: str) -> Reader:
    if reader := _PINS.get(key) or host_reader(key):
        return reader
    if known := KEYS.get(key) or all_keys().get(key):
        return known.reader
    close = difflib.get_close_matches(key, [*all_keys(), *_PINS], 1)
    raise ValueError(f"unknown setting {key!r}" + "".join(f"; did you mean {c}?" for c in close))


def read_value(key: str, value: object) -> object:
    """The value as it is stored. Raises ValueError, naming the key and the cause."""
    reader = reader_of(key)
    try:
        return reader(value)
    except ValueError as error:
        raise ValueError(f"bad value {str(value)[:60]!r} for {key}: {error}") from None
