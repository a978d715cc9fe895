"""A tool's result as a `Call`. Events and log rows describe it with the same fields."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from te_core import Call, ToolKind
from te_core.logfiles import (
    Row,
    as_dict,
    as_list,
    as_text,
    block_text,
    canonical,
    parse_row,
    seconds,
)
from te_pi.catalog import server_item

KINDS = {
    "bash": ToolKind.SHELL,
    "powershell": ToolKind.SHELL,
    "read": ToolKind.READ,
    "edit": ToolKind.EDIT,
    "write": ToolKind.EDIT,
    "grep": ToolKind.SEARCH,
    "find": ToolKind.SEARCH,
    "ls": ToolKind.SEARCH,
    "subagent": ToolKind.SUBAGENT,
}
# Pi's own lines around a result are looked for only this near to its ends.
_EDGE = 2000
_STATUS = re.compile(
    r"(?:\A|\n\n)Command (?:exited with code (-?\d{1,10})|aborted|timed out after [^\n]*"
    r"|terminated without an exit code)\Z"
)
_CUT = re.compile(r"\n\n\[Showing (?:lines|last) [^\n]*\]\Z")
_SCRIPT = re.compile(r"Script \w+\nWall time [^\n]*\nOutput:\n\n?")
_NEVER_RAN = re.compile(r"Tool \S+ not found|Operation aborted|Skipped due to queued user message")
_MCP_NAME = re.compile(r"\bmcp__[\w-]{1,200}")
_SKILL_FILE = re.compile(r"[/\\]([\w.-]{1,100})[/\\]SKILL\.md")


@frozen
class Result:
    """A result's text, apart from what Pi puts around it."""

    output: str
    head: str = ""
    status: str = ""
    exit_code: int | None = None
    envelope: Row | None = None
    """The MCP result that a script returned whole, whose one text is `output`."""

    def wrap(self, output: str) -> str:
        if self.envelope:
            whole = {**self.envelope, "content": [{"type": "text", "text": output}]}
            output = json.dumps(whole, ensure_ascii=False, separators=(",", ":"))
        return self.head + "\n\n".join(part for part in (output, self.status) if part)


def split_result(result: Mapping[str, Any]) -> Result:
    tool, text = as_text(result.get("toolName")), block_text(result.get("content"))
    if tool == "codemode" and (head := _SCRIPT.match(text, 0, _EDGE)):
        return _script_result(head[0], text[head.end() :])
    if KINDS.get(tool) is not ToolKind.SHELL:
        return Result(text)
    failed = result.get("isError") is True
    status, code = "", None if failed else 0
    if failed and (found := _STATUS.search(text, max(len(text) - _EDGE, 0))):
        text, status = text[: found.start()], found[0].lstrip()
        code = int(found[1]) if found[1] else None
    if found := _CUT.search(text, max(len(text) - _EDGE, 0)):
        text = text[: found.start()]
    stated = as_dict(result.get("structuredContent")).get("exit_code")
    return Result(
        "" if text == "(no output)" else text,
        status=status,
        exit_code=stated if type(stated) is int else code,
    )


def _script_result(head: str, output: str) -> Result:
    is_object = output.startswith('{"content":')
    envelope = parse_row(output.encode(errors="replace")) if is_object else None
    match envelope:
        case {"content": [{"type": "text", "text": str(text), **more}]} if not more:
            return Result(text, head=head, envelope=envelope)
    return Result(output, head=head)


def read_call(
    result: Mapping[str, Any],
    arguments: object,
    *,
    at: float = 0,
    agent: str = "",
    skills: Mapping[str, str] | None = None,
) -> Call:
    """`skills` names the skills whose file is not `NAME/SKILL.md`, by that file's path."""
    tool, given, parts = as_text(result.get("toolName")), as_dict(arguments), split_result(result)
    nested = _nested(result)
    kind = KINDS.get(tool, ToolKind.OTHER)
    if all(name.startswith("mcp__") for name in nested or [tool]):
        kind = ToolKind.MCP
    path = as_text(given.get("path") or given.get("file_path")).removeprefix("@")
    command = as_text(given.get("command" if kind is ToolKind.SHELL else "pattern"))
    failed = result.get("isError") is True
    refused = failed and bool(parts.status == "Command aborted" or _NEVER_RAN.match(parts.output))
    script = as_text(given.get("code")) if tool == "codemode" else ""
    opened = f"/{path}" if kind is ToolKind.READ else command or script
    return Call(
        tool=tool,
        kind=kind,
        id=_call_id(result),
        at=at,
        command=command if tool in KINDS else "",
        paths=(path,) if path and tool in KINDS else (),
        arguments=canonical(given),
        output=parts.output,
        output_chars=len(block_text(result.get("content"))),
        exit_code=None if refused else parts.exit_code,
        is_error=failed,
        refused=refused,
        uses=_uses([tool, *nested, *_MCP_NAME.findall(script)], opened, skills or {}),
        agent=agent,
    )


def _call_id(result: Mapping[str, Any]) -> str:
    given, stamp = as_text(result.get("toolCallId")), seconds(result.get("timestamp"))
    # Some providers number their calls (`call_0`), so only a long id is unique by itself.
    return given if len(given) >= 24 or not stamp else f"{given}@{stamp}"


def _nested(result: Mapping[str, Any]) -> list[str]:
    """The tools that a script called."""
    source = result.get("nestedCalls")
    if not source and result.get("toolName") == "codemode":
        source = result.get("details")
    return [as_text(as_dict(one).get("name")) for one in as_list(as_dict(source).get("calls"))]


def _uses(tools: list[str], opened: str, skills: Mapping[str, str]) -> tuple[str, ...]:
    names = list(tools)
    for tool in tools:
        if tool.startswith("mcp__"):
            # A server's name may hold `__` too, so every reading counts.
            words = tool.split("__")[1:]
            ends = range(1, max(len(words), 2))
            names += [server_item("__".join(words[:end])) for end in ends]
    if ".md" in opened:
        names += [f"skill:{name}" for name in _SKILL_FILE.findall(opened)]
        names += [f"skill:{name}" for file, name in skills.items() if file in opened]
    return tuple(dict.fromkeys(name for name in names if name))
