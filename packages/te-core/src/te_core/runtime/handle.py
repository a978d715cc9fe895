"""One hook call from payload to reply: the same in the worker and in a process of its own."""

from __future__ import annotations

import marshal
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from attrs import evolve, frozen

from te_core import config, processes
from te_core.context import NeedsOwnProcess
from te_core.hosts import Host
from te_core.logfiles import parse_row
from te_core.model import NOTHING, Answer, Environment, Event, EventKind, Refusal
from te_core.runtime import installed
from te_core.runtime.dispatch import dispatch
from te_core.runtime.services import Runtime
from te_core.state_root import VARIABLE
from te_core.store import is_busy, is_corrupt, is_fault
from te_core.text import printable

NO_CHANGE = "{}"
COMMAND_SECONDS = 50
MAX_NAME_CHARS = 4096
REPLY_MARGIN = 10
"""Agents indent a reply, and break each line that then runs over."""


@frozen(kw_only=True)
class HookCall:
    id: str
    """The same in a retry, which is how an event comes to be applied only once."""
    host: str
    name: str
    payload: bytes
    env: Environment
    agent_pid: int = 0

    @classmethod
    def from_message(cls, message: bytes) -> HookCall:
        """`te-hook` and the core can be of different releases, so fields are only ever added."""
        identity, words, cwd, variables, pid, payload, *_ = marshal.loads(message)
        host, name = (*words, "", "")[:2]
        decoded = {os.fsdecode(key): os.fsdecode(value) for key, value in variables.items()}
        if os.name == "nt":  # as `os.environ` does, since PATH is spelt `Path` there
            decoded = {key.upper(): value for key, value in decoded.items()}
        env = Environment(decoded, Path(cwd))
        return cls(id=identity, host=host, name=name, payload=payload, env=env, agent_pid=pid)


def handle(
    runtime: Runtime, call: HookCall, is_awaited: Callable[[Event], bool] = lambda event: True
) -> str:
    """What the hook prints. Raises only `NeedsOwnProcess`, or that the store is locked.

    `is_awaited` tells whether the agent is still waiting for the answer to an event.
    """
    try:
        return _handle(runtime, call, is_awaited)
    except NeedsOwnProcess:
        raise
    except Exception as error:
        if is_busy(error):
            raise
        if is_corrupt(error):
            runtime.set_aside(error)
        elif is_fault(error):
            runtime.close()  # a connection does not always recover with its disk
            runtime.root.log_error("store", str(error))
        else:
            runtime.root.log_error(f"{call.host} {call.name}", error)
        return NO_CHANGE


def _handle(runtime: Runtime, call: HookCall, is_awaited: Callable[[Event], bool]) -> str:
    env = call.env
    if env.get(processes.SIDE_CALL) or config.is_switched_off(env):
        return NO_CHANGE
    host = runtime.plugins.host(call.host)
    if installed.was_removed(runtime.root, host.name):
        return NO_CHANGE  # a session that outlives `te uninstall` must not write anything back
    payload = parse_row(call.payload)
    if payload is None:
        raise Refusal("the payload is not a JSON object, or is nested too deeply")
    answer = NOTHING
    for index, event in enumerate(host.decode(call.name, payload, env)):
        _check_names(event)
        if not is_awaited(event):
            event = evolve(event, channels=frozenset())
        if event.kind is EventKind.COMMAND:
            answer += _run_command(runtime, host, env, event)
        else:
            answer += dispatch(runtime, host, env, event, f"{call.id}.{index}", call.agent_pid)
    return host.render(call.name, payload, answer)


def _check_names(event: Event) -> None:
    """These are stored and used as paths, so one that no file can have must go no further."""
    for name in (event.session_id, event.parent_id, event.cwd, event.log_path, event.version):
        if "\0" in name or len(name) > MAX_NAME_CHARS:
            raise Refusal(f"an id or a path holds a NUL, or is over {MAX_NAME_CHARS} characters")


def _reply_width(env: Environment) -> int:
    columns = env.get("COLUMNS")
    return max(int(columns) - REPLY_MARGIN, 40) if re.fullmatch("[0-9]{1,4}", columns) else 80


def _run_command(runtime: Runtime, host: Host, env: Environment, event: Event) -> Answer:
    """Commands work under `enabled=false` too, since one of them undoes that."""
    if runtime.in_worker:
        raise NeedsOwnProcess
    options = ["--host", host.name, "--cwd", str(env.cwd / event.cwd)]
    variables = {**env.variables, VARIABLE: str(runtime.root.path), "NO_COLOR": "1"}
    variables["COLUMNS"] = str(_reply_width(env))
    if event.session_id:
        variables["TE_SESSION"] = event.session_id
    finished = processes.run(
        [sys.executable, "-E", "-m", "te_core.cli", *options, *(event.argv or ["status"])],
        variables=variables,
        cwd=runtime.root.launchers.hook.parent,  # where `-m` finds no module of anyone else's
        timeout=COMMAND_SECONDS,
    )
    if finished.exit_code is None:
        return Answer(reply="TokenEconomizer: that took too long here; run it in a terminal.")
    return Answer(reply=printable(finished.stdout + finished.stderr).rstrip() or "Done.")
