"""Find the tool calls that one JavaScript program made, in Codex's "code mode".

The log has an item for each finished command, applied patch and MCP call. The program's text is the
only trace of its other calls, and what it printed is all that the model got of any of them.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from attrs import evolve, frozen

from te_codex.calls import PATCH, Outcome, describe, exit_code, json_object, unwrap
from te_core import Call, ToolKind
from te_core.logfiles import Row, as_text

_STRING = (
    r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?|`[^`\\]*(?:\\.[^`\\]*)*`?"""
)
_TOKEN = re.compile(rf"\btools\.(\w+)\(|//[^\n]*|(\bcmd:\s*|\"cmd\":\s*)?({_STRING})", re.S)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
# Codex cuts the middle out of a long result, which is then no longer JSON.
_CUT_CHUNK = re.compile(r'\{"chunk_id":.{0,200}?"output":(?=")')
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_ERROR = "Script error:\n"
_MAX_SITES = 200


@frozen
class Script:
    sites: tuple[Call, ...]
    """Each place in its text that calls a tool, with the input that can be read from there."""

    @classmethod
    def parse(cls, source: str, cwd: str) -> Script:
        sites: list[Call] = []
        patch = ""
        for token in _TOKEN.finditer(source):
            tool, is_command, literal = token.groups()
            last = sites[-1] if sites else None
            if tool and len(sites) < _MAX_SITES:
                sites.append(describe(tool, patch if tool == PATCH else {}, cwd))
            elif not literal:
                continue
            elif is_command and last and last.kind is ToolKind.SHELL and not last.command:
                sites[-1] = describe(last.tool, {"cmd": _value(literal)}, cwd)
            elif "*** Begin Patch" in literal[:40]:
                patch = _value(literal)
                if last and last.tool == PATCH and source[token.start() - 1] == "(":
                    sites[-1] = describe(PATCH, patch)
            elif (
                last and last.kind not in (ToolKind.SHELL, ToolKind.EDIT) and last.arguments == "{}"
            ):
                sites[-1] = evolve(last, arguments=json.dumps(_value(literal)))
        return cls(tuple(sites))

    def names(self, call: Call) -> bool:
        return any(m.tool == call.tool and m.command == call.command for m in self.sites)

    def calls(self, logged: Sequence[Call], parts: Sequence[str]) -> list[Call]:
        """Its calls, given those that the log reported meanwhile and the parts of its result."""
        whole = "\n".join(parts)
        printed = unwrap(whole).text.lstrip("\n")
        chunks = [chunk for part in parts if "chunk_id" in (chunk := json_object(part))]
        if len(chunks) == 1:
            printed = as_text(chunks[0].get("output"))
        elif not chunks and (cut := _CUT_CHUNK.search(printed, 0, 500)):
            printed = _value(printed[cut.end() :].removesuffix("}"))
        failed = whole.startswith(("Script failed", "aborted"))
        calls = _with_outputs(logged, chunks)
        if len(calls) == len(self.sites) == 1 and calls[0].kind is ToolKind.SHELL:
            calls = [evolve(calls[0], output=calls[0].output or printed)]
        unlogged = [m for m in self.sites if not _has_item(m)]
        missing = self._missing(logged)
        if failed and (failing := _failed_call(missing + unlogged, whole)):
            # Nothing after it ran, and the text does not show what ran before it.
            error = whole.rpartition(_ERROR)[2]
            outcome = evolve(unwrap(error), failed=True)
            calls.append(outcome.of(failing))
        elif not failed:
            calls += [Outcome(text="" if calls else printed).of(m) for m in unlogged]
            started = [m for m in missing if m.kind is ToolKind.SHELL]
            if not calls and chunks and len(chunks) == len(started):
                # A thread that an older version began logs no items at all.
                return list(map(_from_chunk, started, chunks))
            running = sum("session_id" in chunk for chunk in chunks) if calls or chunks else 1
            calls += [evolve(m, running=True, output=printed) for m in started[:running]]
        return calls

    def _missing(self, logged: Sequence[Call]) -> list[Call]:
        """The places whose call would have an item, and has none."""
        left = [m for m in self.sites if _has_item(m)]
        for call in logged:
            alike = [m for m in left if m.tool == call.tool]
            exact = [m for m in alike if m.command == call.command]
            if match := exact or [m for m in alike if not m.command or "${" in m.command]:
                left.remove(match[0])
        return left


def _has_item(call: Call) -> bool:
    return call.kind in (ToolKind.SHELL, ToolKind.EDIT, ToolKind.MCP)


def _from_chunk(call: Call, chunk: Row) -> Call:
    code = exit_code(chunk.get("exit_code"))
    outcome = Outcome(text=as_text(chunk.get("output")), exit_code=code)
    return evolve(outcome.of(call), running=code is None)


def _failed_call(candidates: list[Call], result: str) -> Call | None:
    """The call that an error names. An error of the program itself names none."""
    error = result.rpartition(_ERROR)[2][:300]
    named = [call for call in candidates if call.tool in error]
    if named or not unwrap(error).refused:
        return named[0] if named else None
    return candidates[0] if candidates else None


def _with_outputs(logged: Sequence[Call], chunks: list[Row]) -> list[Call]:
    """An item can lack output that the program did get, so a longer printed one is preferred."""
    finished = [chunk for chunk in chunks if exit_code(chunk.get("exit_code")) is not None]
    commands = [call for call in logged if call.kind is ToolKind.SHELL]
    if len(commands) != len(finished):
        return list(logged)
    known = {call.output for call in commands if call.output}
    spare = [chunk for chunk in finished if as_text(chunk.get("output")) not in known]
    calls = []
    for call in logged:
        alike = [chunk for chunk in spare if chunk["exit_code"] == call.exit_code]
        text = as_text(alike[0].get("output")) if len(alike) == 1 else ""
        is_fuller = len(text) > len(call.output) and call.output in text
        calls.append(evolve(call, output=text) if is_fuller else call)
    return calls


def _value(literal: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) == 5 else _ESCAPED.get(code, code)

    text = _ESCAPE.sub(unescape, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
