"""Define the samples, fixtures and type check that every part of the suite uses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, get_args, get_origin, get_type_hints

import attrs
import pytest
from attrs import frozen

from te_core.hosts import Host, Plugin
from te_core.model import Environment, EventKind, Finished, Usage


@frozen
class LogSample:
    """A file or folder for `te_logs_at`. Totals include subagents, and count each id once."""

    path: Path
    requests: int
    usage: Usage
    """`cache_write_1h` is compared only if it is given."""
    prompts: int | None = None
    calls: int | None = None
    failed_calls: int | None = None
    session_id: str = ""
    """The session that is meant, if `path` holds others too."""

    @property
    def label(self) -> str:
        return "-".join(filter(None, [self.path.name, self.session_id]))


@frozen
class HookSample:
    """One hook call: `te-hook HOST NAME` with `payload` on stdin."""

    name: str
    payload: Mapping[str, Any]
    kinds: tuple[EventKind, ...] | None = None
    """The events that it holds, in order. None leaves that unchecked."""

    @property
    def label(self) -> str:
        return self.name


@frozen
class ReplySample:
    """What the command of `te_question` left behind."""

    finished: Finished
    text: str
    usage: Usage | None = None

    @property
    def label(self) -> str:
        return "reply"


class Base:
    plugin: ClassVar[object]
    """The module that the adapter's entry point names."""
    logs: ClassVar[Sequence[LogSample]] = ()
    hooks: ClassVar[Sequence[HookSample]] = ()
    replies: ClassVar[Sequence[ReplySample]] = ()

    def variables(self, home: Path) -> dict[str, str]:
        """The environment that the plugin is given. Override it to add to it."""
        return {"HOME": str(home), "PATH": ""}

    def furnish(self, home: Path) -> None:
        """Override this to write settings of the user's own, which must survive installation."""

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        kinds: dict[str, Sequence[LogSample | HookSample | ReplySample]] = {
            "log_sample": self.logs,
            "hook_sample": self.hooks,
            "reply_sample": self.replies,
        }
        for name, samples in kinds.items():
            if name in metafunc.fixturenames:
                metafunc.parametrize(name, samples, ids=[sample.label for sample in samples])

    @pytest.fixture
    def host(self) -> Host:
        return Host(Plugin(type(self).plugin))

    @pytest.fixture
    def env(self, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Environment:
        home, decoy = tmp_path / "a user's home", tmp_path / "decoy"
        for folder in (home / "project", decoy):
            folder.mkdir(parents=True)
        # A plugin that looks at its own process must not find the tester's real home.
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(decoy))
        monkeypatch.chdir(decoy)
        return Environment(self.variables(home), home / "project")


def needs(host: Host, hook: str) -> None:
    if not host.implements(hook):
        pytest.skip(f"the plugin has no {hook}")


@cache
def _allowed(record_type: type) -> dict[str, tuple[type, ...]]:
    allowed = {}
    for name, hint in get_type_hints(record_type).items():
        options = get_args(hint) if type(None) in get_args(hint) else (hint,)
        kinds = tuple(get_origin(option) or option for option in options)
        allowed[name] = (*kinds, int) if float in kinds else kinds
    return allowed


def mistyped(value: object) -> list[str]:
    """The fields of a record, or of the records in a tuple, that hold a value of another type."""
    if isinstance(value, tuple):
        return [found for item in value for found in mistyped(item)]
    record_type: type = type(value)
    if not attrs.has(record_type):
        return []
    wrong = []
    for name, kinds in _allowed(record_type).items():
        held = getattr(value, name)
        items = held if isinstance(held, tuple) else ()
        odd_item = any(not isinstance(item, str) and not attrs.has(type(item)) for item in items)
        if odd_item or not isinstance(held, kinds):
            wrong.append(f"{record_type.__name__}.{name} = {held!r}")
        wrong += mistyped(held)
    return wrong
