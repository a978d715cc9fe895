import pytest

from support.bench import shell
from support.schemas import validated
from te_core.mechanisms.playbooks.mechanism import Playbooks


class Project:
    """A repository with a release procedure of three scripts, and playbooks switched on."""

    steps = (
        "./scripts/bump.sh <version>",
        "./scripts/package.sh dist/app-<version>.tgz",
        "./scripts/verify.sh <version>",
    )

    def __init__(self, bench):
        self.bench = bench
        bench.set(playbooks="on")
        bench.runtime.mechanisms = [Playbooks()]
        (bench.repo / "scripts").mkdir()
        for name in ("bump", "package", "verify"):
            script = bench.repo / f"scripts/{name}.sh"
            script.write_text(f'#!/bin/sh\nprintf "{name} [%s]\\n" "$@"\n')
            script.chmod(0o755)

    def calls(self, version):
        return [shell(step.replace("<version>", version)) for step in self.steps]

    def release(self, version, *calls):
        return self.bench.session(*calls or self.calls(version), prompt=f"Release {version}")

    def propose(self):
        for version in ("1.0.0", "1.1.0", "2.0.0"):
            self.release(version, shell("ls scripts"), shell("cat README.md"), *self.calls(version))

    def approve(self):
        self.propose()
        self.bench.te("playbooks", "approve", "release")

    def learn(self, prompt, calls, values=("users", "orders", "invoices")):
        """The playbooks after one session for each value."""
        for value in values:
            made = [shell(call) if isinstance(call, str) else call for call in calls(value)]
            self.bench.session(*made, prompt=prompt.format(value))
        return self.playbooks

    @property
    def playbooks(self):
        return validated("playbooks", self.bench.te_json("playbooks"))["playbooks"]

    @property
    def only(self):
        (playbook,) = self.playbooks
        return playbook

    def offered(self, prompt):
        self.bench.start()
        return self.bench.prompt(prompt).for_model


@pytest.fixture
def project(bench):
    return Project(bench)
