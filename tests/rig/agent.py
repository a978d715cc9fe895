"""The interface that every agent's driver has."""

from __future__ import annotations

import runpy
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CompletedProcess
from typing import ClassVar

from rig import npm
from rig.clock import Clock
from rig.exchange import Call, Policy, Reply, Request, cost, script
from rig.model_server import ModelServer
from rig.sandbox import Sandbox, require_success

PROJECT = Path(__file__).parents[2]
KEY = "dummy"


@dataclass
class Run:
    """One run of an agent, and what the model received meanwhile."""

    process: CompletedProcess[str]
    requests: list[Request] = field(repr=False)

    @property
    def first(self) -> Request:
        """The first request of the conversation, not counting one for a title."""
        return self._conversation[0]

    @property
    def last(self) -> Request:
        return self._conversation[-1]

    @property
    def _conversation(self) -> list[Request]:
        return [request for request in self.requests if request.tools] or self.requests


class Agent(ABC):
    name: ClassVar[str]
    package: ClassVar[str]
    has_subagents: ClassVar[bool] = True
    cost = staticmethod(cost)
    summarises_past_the_cache = False
    unprobed_tokens = 0
    """What a saved session is sent, and a probe is not."""

    def __init__(self, version: str, box: Sandbox, model: ModelServer) -> None:
        self.version, self.box, self.model = version, box, model
        self.mcp_servers: list[str] = []
        self._clock: Clock | None = None
        box.path.append(self.install(version))
        self.connect()

    @classmethod
    def tested_versions(cls) -> tuple[str, ...]:
        # Read by path, so that the adapter need not be installed.
        file = PROJECT / f"packages/te-{cls.name}/src/te_{cls.name}/versions.py"
        return runpy.run_path(str(file))["TESTED_VERSIONS"]

    @classmethod
    def newest_versions(cls) -> tuple[str, ...]:
        """The newest tested version of each npm package that the agent is published as."""
        return tuple({cls.package_of(v): v for v in cls.tested_versions()}.values())

    @classmethod
    def package_of(cls, version: str) -> str:
        return cls.package

    @classmethod
    def install(cls, version: str) -> Path:
        npm.install_node()
        package = f"{cls.package_of(version)}@{version}"
        return npm.install(f"{cls.name}-{version}", package, cls.name)

    def session(
        self,
        prompt: str,
        *steps: Reply,
        policy: Policy | None = None,
        resume: bool = False,
        fork: bool = False,
        args: Sequence[str] = (),
        launcher: Sequence[str | Path] = (),
    ) -> Run:
        """Run one headless prompt; the model plays `steps`, or `policy` answers every request.

        `resume` and `fork` take up the latest session. `args` are added to the agent's own, and
        `launcher` stands in for the name of its program.
        """
        assert not (steps and policy), "give steps or a policy, not both"
        self.model.policy = policy or self.script(*steps)
        before = len(self.model.requests)
        words, stdin = self.arguments(prompt, resume=resume, fork=fork, args=args)
        done = self.box.run(*(launcher or [self.name]), *words, stdin=stdin)
        if self.model.failures:
            raise self.model.failures.pop(0)
        return Run(require_success(done), self.model.requests[before:])

    def take_break(self, minutes: float) -> None:
        """Move the clock of the agent, `te` and the model, whose cache is strict from now on.

        A policy may call it too. A process that began before the first call keeps the real time,
        so call it with 0 before starting an agent that is to see a break.
        """
        if self._clock is None:
            if self.box.state.exists():
                self.box.te("worker", "stop")
            self._clock = Clock(self.box)
        self._clock.skip(minutes * 60)
        self.model.strict_cache, self.model.ahead = True, self._clock.ahead

    def hello(self) -> Request:
        """The first request of a new session: the fixed prefix and one word."""
        return self.session("Hello", "Hi.").first

    def script(self, *steps: Reply, summary: str = "The work so far.") -> Policy:
        """A policy that plays `steps`, and answers other requests without using one up."""
        play = script(*steps)

        def policy(request: Request) -> Reply:
            if self.is_summary_request(request):
                return self.summary(summary)
            return self.housekeeping(request) or play(request)

        return policy

    def housekeeping(self, request: Request) -> Reply | None:
        """The answer to a request that carries tools and yet is no step of the script."""
        return None

    def is_summary_request(self, request: Request) -> bool:
        return not request.tools and "summar" in request.tail.lower()

    def summary(self, text: str) -> str:
        """`text` in the form in which the agent accepts a summary."""
        return text

    def add_mcp_server(self, name: str) -> None:
        """Configure a server with the tools `lookup`, `search`, `big` and `fail`."""
        self.mcp_servers.append(name)
        server = Path(__file__).with_name("mcp_server.py")
        self.configure_mcp_server(name, sys.executable, ["-IS", str(server), name])

    def subagent(self, prompt: str) -> Call:
        """The steps after this call are the subagent's, up to and including its first text."""
        raise NotImplementedError(f"{self.name} has no subagents")

    @abstractmethod
    def connect(self) -> None:
        """Point the agent at the model and trust the repository. Safe to repeat."""

    @abstractmethod
    def arguments(
        self, prompt: str, *, resume: bool, fork: bool, args: Sequence[str]
    ) -> tuple[list[str], str]:
        """The arguments and standard input of a headless session."""

    @abstractmethod
    def configure_mcp_server(self, name: str, command: str, args: list[str]) -> None: ...

    @abstractmethod
    def mcp(self, server: str, tool: str) -> list[Call]:
        """The steps that call one MCP tool; unpack them into `session`."""

    @abstractmethod
    def shell(self, command: str) -> Call: ...

    @abstractmethod
    def read(self, path: str) -> Call: ...

    @abstractmethod
    def edit(self, path: str, old: str, new: str) -> Call: ...
