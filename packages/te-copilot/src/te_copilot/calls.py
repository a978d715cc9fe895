"""Copilot's tool calls as `Call` records, whether a hook or the log reports them."""

from __future__ import annotations

import re
from pathlib import PurePath

from attrs import frozen

from te_core import Call, ToolKind
from te_core.adapting import patched_files
from te_core.logfiles import Row, as_dict, as_text, canonical

USUAL_WAIT = 30
_NAMES = {
    ToolKind.SHELL: "bash powershell local_shell",
    ToolKind.POLL: "read_bash list_bash read_powershell list_powershell read_agent list_agents",
    ToolKind.READ: "view",
    ToolKind.EDIT: "edit create apply_patch str_replace str_replace_editor",
    ToolKind.SEARCH: "grep rg glob",
    ToolKind.FETCH: "web_fetch web_search",
    ToolKind.SUBAGENT: "task",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_MAIN_ARGUMENTS = {
    ToolKind.SHELL: ("command",),
    ToolKind.SEARCH: ("pattern",),
    ToolKind.FETCH: ("url", "query"),
}
# These can differ each time that the model repeats a command.
_INCIDENTAL = ("description", "initial_wait")
_EXITED = re.compile(r"<(?:shellId: .{1,200} completed|exited) with exit code (-?\d{1,10})>")
_RUNNING = re.compile(r"^<command (?:started in|with shellId)[^<>]{0,600}>\s*\Z", re.MULTILINE)
_CUT = re.compile(r"Output too large to read at once \([^)\n]{1,20}\)\. Saved to: (.{1,4096})")
_SAVED_NAME = re.compile(r"\d+-copilot-tool-output-[\w-]+\.txt")
_UNKNOWN_TOOL = re.compile(r"Tool '.{1,200}' does not exist")


@frozen
class Result:
    """A result's text, apart from the status line with which Copilot ends a shell's."""

    output: str
    status_line: str = ""
    exit_code: int | None = None
    running: bool = False


def kind_of(tool: str) -> ToolKind:
    # MCP tools are named `<server>-<tool>`, and no built-in name has a hyphen.
    return _KINDS.get(tool) or (ToolKind.MCP if "-" in tool else ToolKind.OTHER)


def split_result(tool: str, text: str) -> Result:
    if kind_of(tool) not in (ToolKind.SHELL, ToolKind.POLL):
        return Result(text)
    output, _, last = text.rpartition("\n")
    if exited := _EXITED.fullmatch(last):
        return Result(output, last, int(exited[1]))
    if running := _RUNNING.search(text, max(len(text) - 700, 0)):
        return Result(text[: running.start()].removesuffix("\n"), running[0], running=True)
    return Result(text)


def saved_output(text: str) -> str:
    """The file that holds the whole of a result that Copilot cut, or nothing.

    Any command can print such a stub, so only a name of Copilot's own making is believed.
    """
    path = PurePath(cut[1] if (cut := _CUT.match(text)) else "")
    return str(path) if path.is_absolute() and _SAVED_NAME.fullmatch(path.name) else ""


def read_call(
    tool: str,
    arguments: object,
    text: str,
    *,
    failed: bool,
    denied: bool = False,
    server: str = "",
    id: str = "",
    at: float = 0,
    agent: str = "",
) -> Call:
    fields = as_dict(arguments)
    kind = ToolKind.MCP if server else kind_of(tool)
    if tool == "str_replace_editor" and fields.get("command") == "view":
        kind = ToolKind.READ
    result = split_result(tool, text)
    main = (as_text(fields.get(key)) for key in _MAIN_ARGUMENTS.get(kind, ()))
    return Call(
        tool=tool,
        kind=kind,
        id=id,
        at=at,
        command=next(filter(None, main), ""),
        paths=_paths(kind, arguments),
        arguments=canonical(
            {key: value for key, value in fields.items() if key not in _INCIDENTAL}
            if kind is ToolKind.SHELL
            else arguments
        ),
        output=result.output,
        output_chars=len(text),
        exit_code=result.exit_code,
        is_error=failed or bool(result.exit_code),
        refused=denied or (failed and bool(_UNKNOWN_TOOL.match(text))),
        running=result.running,
        uses=_uses(tool, kind, fields, server),
        agent=agent,
    )


def awaitable(tool: str, arguments: object) -> Call | None:
    """The call, if it starts a command that the model means to wait for."""
    fields = as_dict(arguments)
    if tool != "bash" or fields.get("mode") not in (None, "sync") or fields.get("detach"):
        return None
    return read_call(tool, arguments, "", failed=False)


def initial_wait(arguments: object) -> float:
    """The seconds after which Copilot hands a running command back to the model."""
    given = as_dict(arguments).get("initial_wait")
    return given if isinstance(given, (int, float)) else USUAL_WAIT


def _paths(kind: ToolKind, arguments: object) -> tuple[str, ...]:
    if kind not in (ToolKind.READ, ToolKind.EDIT, ToolKind.SEARCH):
        return ()
    fields = as_dict(arguments)
    if patch := as_text(arguments) or as_text(fields.get("input")) or as_text(fields.get("patch")):
        return patched_files(patch)
    named = fields.get("path") or fields.get("paths")
    return tuple(filter(None, map(as_text, named if isinstance(named, list) else [named])))


def _uses(tool: str, kind: ToolKind, fields: Row, server: str) -> tuple[str, ...]:
    if server:
        return (f"mcp:{server}",)
    if kind is ToolKind.MCP:
        # Only the log names the server, and only one that is running. Any hyphen may end its name.
        words = tool[:128].split("-")
        return tuple("mcp:" + "-".join(words[:end]) for end in range(1, len(words)))
    if tool == "skill" and (skill := as_text(fields.get("skill"))):
        return tool, f"skill:{skill}"
    if tool == "task" and (agent := as_text(fields.get("agent_type"))):
        return tool, f"agent:{agent}"
    return (tool,)
