"""Match each tool call of a thread with its result, which may be spread over several rows."""

from __future__ import annotations

from attrs import evolve

from te_codex import calls
from te_codex.scripts import Script
from te_codex.truncation import ResultSize
from te_core import Call, Step, ToolKind
from te_core.logfiles import Row, as_count, as_dict, as_list, as_text

_MAX_OPEN = 256
_SHORTEST_POLL, _LONGEST_HOLD = 5, 240


class Pairing:
    """Puts finished calls into `steps`, and amends a running command there once it has ended."""

    def __init__(self, steps: list[Step], agent: str) -> None:
        self._steps, self._agent = steps, agent
        self._open: dict[str, Call] = {}
        self._scripts: dict[str, Script] = {}
        self._inputs: dict[str, Row] = {}
        self._items: dict[str, Call] = {}
        self._running: dict[str, Call] = {}
        """By process id where the result gave one, and by call id otherwise."""
        self._typing: set[str] = set()
        """The open calls that may send characters to a command."""
        self._polled: set[str] = set()
        """The ids of the running commands that have been polled."""
        self._last_poll: tuple[Call, float] | None = None
        """The newest call, if it polled a running command, and the seconds since the one before."""
        self._last_at = 0.0

    @property
    def is_waiting(self) -> bool:
        return bool(self._open or self._running)

    def add_call(self, payload: Row, cwd: str) -> None:
        """A response has called a tool."""
        key, name = as_text(payload.get("call_id")), as_text(payload.get("name"))
        space = as_text(payload.get("namespace")).removesuffix("__")
        tool = f"{space}__{name}" if space not in ("", "functions") else name
        given = payload.get("input") or payload.get("arguments") or payload.get("action")
        self._last_poll = None
        self._typing |= {key} if calls.types_into(as_text(given)) else set()
        if payload.get("type") != "custom_tool_call" and isinstance(given, str):
            given = calls.json_object(given) or given
        if len(self._open) >= _MAX_OPEN:
            return
        unnamed = "shell" if payload.get("type") == "local_shell_call" else "tool_search"
        self._open[key] = calls.describe(tool or unnamed, given, cwd)
        if tool == "exec":
            self._scripts[key] = Script.parse(as_text(given), cwd)
        self._inputs[key] = as_dict(given)

    def add_item(self, item: Row, at: float) -> None:
        """An item says how a call ended, be it direct, nested or long since left running."""
        call = calls.from_item(item)
        if call is None or item.get("source") in ("user_shell", "unified_exec_interaction"):
            return
        if call.id in self._open:
            self._items[call.id] = call
        elif key := self._started_as(call):
            started = self._running[key]
            ended = evolve(call, tool=started.tool, output=call.output or started.output)
            self._amend(key, ended, over=True)
            self._count_spared_polls(at)
        elif self._scripts:
            self._items[call.id] = call
        elif call.id.startswith("exec-"):  # its program had yielded, or its turn is long over
            self._add(evolve(call, output_chars=0), call.id, at)

    def add_result(self, row: Row, at: float, model: str = "") -> None:
        """The model has been given a call's result."""
        payload = as_dict(row.get("payload"))
        key, output = as_text(payload.get("call_id")), payload.get("output")
        call = self._open.pop(key, None)
        if call is None:
            return
        parts = [as_text(as_dict(part).get("text")) for part in as_list(output)]
        parts = parts or [as_text(output) or as_text(as_dict(output).get("content"))]
        given = self._inputs.pop(key)
        size = ResultSize.of(parts, row, model, as_count(given.get("max_output_tokens")))
        if script := self._scripts.pop(key, None):
            for index, nested in enumerate(size.share(script.calls(self._claim(script), parts))):
                self._add(nested, nested.id or f"{key}:{index}", at)
            self._note_poll(key, next(reversed(self._running), ""), at)
            return
        outcome = calls.unwrap("\n".join(parts))
        is_poll, call = call.tool == "write_stdin", outcome.of(call)
        if (item := self._items.pop(key, None)) and not call.running:
            code = item.exit_code if call.exit_code is None else call.exit_code
            call = evolve(call, exit_code=code, is_error=item.is_error, refused=item.refused)
        elif item:
            call = item
        self._add(size.share([call])[0], key, at, outcome.process)
        if is_poll:
            self._follow(str(given.get("session_id")), outcome)
        self._note_poll(key, str(given.get("session_id")), at)

    def add_hosted(self, tool: str, payload: Row, key: str, at: float) -> None:
        """A call that the provider ran itself. The log does not hold its result."""
        self._add(calls.describe(tool, payload.get("action")), key, at)

    def give_up(self, at: float) -> None:
        """Stop waiting. Commands that are still running stay marked so."""
        for item in self._items.values():
            self._add(evolve(item, output_chars=0), item.id, at)
        for waiting in (self._open, self._scripts, self._inputs, self._items, self._running):
            waiting.clear()
        self._typing.clear()
        self._polled.clear()

    def _claim(self, script: Script) -> list[Call]:
        """The items so far, but for those that belong to a call which is still open."""
        others = self._scripts.values()
        return [
            self._items.pop(key)
            for key, call in list(self._items.items())
            if key not in self._open
            and (script.names(call) or not any(other.names(call) for other in others))
        ]

    def _started_as(self, ended: Call) -> str:
        if ended.kind is not ToolKind.SHELL:
            return ""
        by_id = [key for key, call in self._running.items() if call.id == ended.id]
        if by_id or any(script.names(ended) for script in self._scripts.values()):
            return by_id[0] if by_id else ""
        nested = [(key, call) for key, call in self._running.items() if call.id == key]
        alike = [key for key, call in nested if call.command == ended.command]
        unread = [key for key, call in nested if not call.command or "${" in call.command]
        return next(iter(alike + unread), "")

    def _follow(self, process: str, poll: calls.Outcome) -> None:
        """Older logs tell a command's further output and its exit code only in a later poll."""
        if (started := self._running.get(process)) and not poll.failed:
            so_far = evolve(poll, text=started.output + poll.text)
            over = poll.exit_code is not None
            self._amend(process, evolve(so_far.of(started), running=not over), over=over)

    def _note_poll(self, key: str, process: str, at: float) -> None:
        """A hold begins after a command's first poll, and the poll that sees it end is needed."""
        poll, started = self._steps[-1] if self._steps else None, self._running.get(process)
        interval, self._last_at = at - self._last_at, at
        if not (started and isinstance(poll, Call) and poll.tool == calls.POLL):
            return
        if key in self._typing or not poll.id.startswith(key):
            return
        if started.id in self._polled:
            self._steps[-1] = poll = evolve(poll, polled=started)
        self._polled.add(started.id)
        self._last_poll = poll, interval

    def _count_spared_polls(self, ended: float) -> None:
        """A command has ended with no call since its last poll, so the agent was held that long."""
        if self._last_poll:
            (poll, interval), self._last_poll = self._last_poll, None
            spared = int(min(ended - poll.at, _LONGEST_HOLD) // max(interval, _SHORTEST_POLL))
            self._steps[:] = [
                evolve(poll, spared_polls=spared) if step is poll and spared > 0 else step
                for step in self._steps
            ]

    def _amend(self, key: str, call: Call, *, over: bool) -> None:
        old = self._running.pop(key)
        new = evolve(call, id=old.id, at=old.at, agent=old.agent)
        new = evolve(new, output_chars=old.output_chars, cut_chars=old.cut_chars)
        self._steps[next(i for i, step in enumerate(self._steps) if step is old)] = new
        if not over:
            self._running[key] = new

    def _add(self, call: Call, key: str, at: float, process: str = "") -> None:
        call = evolve(call, id=key, at=at, agent=self._agent)
        self._steps.append(call)
        if call.running:
            self._running[process or key] = call
