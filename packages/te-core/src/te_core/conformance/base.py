"""What every part of the suite stands on: the plugin, its samples and a scratch home."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import pytest

from te_core.conformance.samples import HookSample, LogSample, ReplySample
from te_core.hosts import Host, Plugin
from te_core.model import Environment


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
        kinds = {"log_sample": self.logs, "hook_sample": self.hooks, "reply_sample": self.replies}
        for name, samples in kinds.items():
            if name in metafunc.fixturenames:
                metafunc.parametrize(name, samples, ids=lambda sample: sample.label)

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
