"""The drivers by name, and a whole rig for a script that runs outside pytest."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from rig.agent import Agent
from rig.claude import Claude
from rig.codex import Codex
from rig.copilot import Copilot
from rig.model_server import ModelServer
from rig.opencode import Opencode
from rig.pi import Pi
from rig.sandbox import Sandbox

DRIVERS: dict[str, type[Agent]] = {d.name: d for d in (Claude, Codex, Copilot, Pi, Opencode)}


@contextmanager
def open_agent(name: str, version: str | None = None) -> Iterator[Agent]:
    """An agent with a sandbox and a model of its own.

    Call `DRIVERS[name].install(version)` for each agent, then `loopback_only()`, then this.
    """
    driver = DRIVERS[name]
    with ModelServer() as model, Sandbox() as box:
        yield driver(version or driver.tested_versions()[-1], box, model)
