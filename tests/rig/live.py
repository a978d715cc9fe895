"""An agent that stays open between prompts, and is spoken to over pipes."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rig.agent import Agent

_STREAMS = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")


@contextmanager
def live(agent: Agent, resume: bool = False) -> Iterator[Callable[[str], None]]:
    """Gives a function that sends a prompt and waits for its turn's end. Claude Code and Pi."""
    is_pi = agent.name == "pi"
    words = ["--mode", "rpc", *["--continue"] * resume]
    if not is_pi:
        words = agent.arguments("", resume=resume, fork=False, args=_STREAMS)[0]
    with agent.box.start(agent.name, *words) as process:

        def say(text: str) -> None:
            line = {"type": "prompt", "message": text}
            if not is_pi:
                line = {"type": "user", "message": {"role": "user", "content": text}}
            process.stdin.write(json.dumps(line).encode() + b"\n")
            process.stdin.flush()
            ends = (json.loads(x)["type"] in ("result", "agent_settled") for x in process.stdout)
            assert any(ends), f"{agent.name} left in mid-turn"

        yield say
        process.communicate(timeout=60)
