"""Check that installing can be repeated and undone, and touches only the given home."""

from __future__ import annotations

from pathlib import Path

import pytest
from attrs import frozen

from te_core.conformance.base import Base, needs
from te_core.hosts import Host
from te_core.model import Environment, Launchers
from te_core.ownership import Ownership
from te_core.safe_files import write_atomic
from te_core.state_root import StateRoot


def snapshot(folder: Path) -> dict[str, bytes]:
    """Every file below `folder`. Empty folders do not count."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


@frozen
class Installer:
    """Calls the plugin as `te setup --yes`, `te doctor` and `te uninstall` do."""

    host: Host
    env: Environment
    launchers: Launchers
    ownership: Ownership

    def install(self) -> list[Path]:
        files = self.host.install(self.env, self.launchers, self.ownership)
        if self.host.consent(self.env, self.launchers):
            files += self.host.grant(self.env, self.launchers, self.ownership)
        return files

    def uninstall(self) -> None:
        self.host.uninstall(self.env, self.launchers, self.ownership)
        self.ownership.release(host=self.host.name)

    def hooks_would_run(self) -> bool:
        findings = self.host.doctor(self.env, self.launchers, self.env.cwd)
        about_hooks = [finding for finding in findings if finding.topic == "hooks"]
        assert len(about_hooks) == 1, "one finding has the topic `hooks`"
        return about_hooks[0].ok


class Installation(Base):
    @pytest.fixture(params=["empty home", "furnished home"])
    def installer(
        self, request: pytest.FixtureRequest, host: Host, env: Environment, tmp_path: Path
    ) -> Installer:
        needs(host, "te_install")
        if request.param == "furnished home":
            self.furnish(env.home)
        root = StateRoot(tmp_path / "state root")
        for launcher in (root.launchers.hook, root.launchers.te):
            write_atomic(launcher, "#!/bin/sh\necho {}\n", 0o700)
        return Installer(host, env, root.launchers, Ownership(root.path))

    def test_install_names_its_files_and_keeps_to_the_given_home(
        self, installer: Installer
    ) -> None:
        files = installer.install()
        assert files
        assert all(file.exists() for file in files)
        assert not snapshot(Path.home()), "take the home folder from `env`"
        assert not snapshot(installer.env.cwd), "installation is per user, not per checkout"

    def test_a_second_install_changes_nothing(self, installer: Installer) -> None:
        installer.install()
        once = snapshot(installer.env.home)
        installer.install()
        assert snapshot(installer.env.home) == once

    def test_uninstall_restores_the_home(self, installer: Installer) -> None:
        before = snapshot(installer.env.home)
        installer.uninstall()
        assert snapshot(installer.env.home) == before, "nothing was installed yet"
        installer.install()
        installer.install()
        installer.uninstall()
        assert snapshot(installer.env.home) == before

    def test_doctor_says_whether_the_hooks_are_installed(self, installer: Installer) -> None:
        assert not installer.hooks_would_run()
        installer.install()
        assert installer.hooks_would_run()
        installer.uninstall()
        assert not installer.hooks_would_run()
