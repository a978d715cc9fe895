"""A finished tool use, whether the bridge reports it or a log holds it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import frozen

from te_core import Call, ToolKind
from te_core.adapting import patched_files
from te_core.logfiles import Row, as_dict, as_list, as_text, canonical

OWN_TOOLS = "opencode_tools"
"""2.x's tools for managing sessions, models and worktrees, as one catalog item."""

KINDS = {
    **dict.fromkeys(("bash", "shell"), ToolKind.SHELL),
    "read": ToolKind.READ,
    **dict.fromkeys(("edit", "write", "multiedit", "apply_patch", "patch"), ToolKind.EDIT),
    **dict.fromkeys(("grep", "glob", "list"), ToolKind.SEARCH),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), ToolKind.FETCH),
    **dict.fromkeys(("task", "subagent"), ToolKind.SUBAGENT),
    **dict.fromkeys(("plan_enter", "plan_exit", "context_status"), ToolKind.OTHER),
    "experimental_image_generate": ToolKind.OTHER,
}
_MAIN_ARGUMENTS = {ToolKind.SHELL: "command", ToolKind.SEARCH: "pattern", ToolKind.FETCH: "url"}

_NAMESPACE = re.compile(r"""\btools(?:\.|\[["'])([\w-]{1,64})""")
_REFUSED = re.compile(
    r"The user (?:rejected|dismissed|declined|has specified a rule)|No tool named "
    r"|Permission denied: |Tool execution (?:aborted|interrupted)|Subagent denied: "
)
_CUT_HEAD = re.compile(r"\.\.\.output truncated\.\.\.\n\nFull output saved to: [^\n]+\n\n")
_CUT_TAIL = re.compile(r"\[showing lines [\d-]+ of \d+; full output saved to ([^\n]+)\]")
_STATUS = re.compile(r"Exited with code -?\d+|Killed by \w+|Timed out before completion")
_REMARKS = "\n\n<shell_metadata>\n"


@frozen
class Result:
    """A command's result, apart from what opencode puts around it."""

    output: str
    status: str = ""
    """How it ended, where opencode says so. A replacement must be followed by this."""
    saved: str = ""
    """The file in which 2.x kept the whole of an output that it cut."""


def split_result(texts: Sequence[str]) -> Result:
    statuses = [text for text in texts[1:] if _STATUS.fullmatch(text)]
    output = texts[0] if texts else ""
    if head := _CUT_HEAD.match(output):
        output = output[head.end() :]
    if output.endswith("</shell_metadata>") and _REMARKS in output:
        output, _, remarks = output.rpartition(_REMARKS)
        statuses.append(_REMARKS.lstrip() + remarks)
    body, _, last = output.rpartition("\n\n")
    tail = _CUT_TAIL.fullmatch(last)
    output = body if tail else output
    return Result(
        "" if output == "(no output)" else output, "\n".join(statuses), tail[1] if tail else ""
    )


def read_call(
    tool: str,
    arguments: Row,
    texts: Sequence[str],
    outcome: Row,
    *,
    failed: bool,
    call_id: str,
    at: float = 0,
    agent: str = "",
) -> Call:
    """`outcome` is the result's metadata, and `failed` says that the tool itself raised."""
    unknown = tool == "invalid"  # 1.x's stand-in for a call that it cannot run
    tool = as_text(arguments.get("tool")) or tool if unknown else tool
    uses = _uses(tool, arguments, outcome)
    through_mcp = any(name.startswith("mcp:") for name in uses)
    kind = KINDS.get(tool, ToolKind.MCP if through_mcp else ToolKind.OTHER)
    shell = kind is ToolKind.SHELL
    text = "\n".join(texts)
    result = split_result(texts) if shell and not failed else Result(text)
    code = outcome.get("exit") if shell and type(outcome.get("exit")) is int else None
    aborted = "User aborted the command" in result.status
    return Call(
        tool=tool,
        kind=kind,
        id=call_id,
        at=at,
        command=as_text(arguments.get(_MAIN_ARGUMENTS.get(kind, ""))),
        paths=_paths(kind, arguments),
        arguments=canonical({k: v for k, v in arguments.items() if k != "description"}),
        cwd=as_text(arguments.get("workdir")) if shell else "",
        output=result.output,
        output_chars=len(text),
        exit_code=code,
        is_error=failed or unknown or bool(code or result.status) or outcome.get("error") is True,
        refused=unknown or aborted or (failed and bool(_REFUSED.match(text))),
        running=outcome.get("status") == "running",
        uses=uses,
        agent=agent,
    )


def _paths(kind: ToolKind, arguments: Row) -> tuple[str, ...]:
    if kind not in (ToolKind.READ, ToolKind.EDIT, ToolKind.SEARCH):
        return ()
    named = as_text(arguments.get("filePath")) or as_text(arguments.get("path"))
    return (named,) if named else patched_files(as_text(arguments.get("patchText")))


def _uses(tool: str, arguments: Row, outcome: Row) -> tuple[str, ...]:
    names = [tool]
    if tool == "skill":
        names += [f"skill:{name}" for name in _given(arguments, "id", "name")]
    elif KINDS.get(tool) is ToolKind.SUBAGENT:
        names += [f"agent:{name}" for name in _given(arguments, "subagent_type", "agent")]
    elif tool == "execute":
        # The code counts too: a call to a pruned server never gets as far as `toolCalls`.
        inner = (as_text(as_dict(call).get("tool")) for call in as_list(outcome.get("toolCalls")))
        spaces = [name.partition(".")[0] for name in inner if "." in name]
        spaces += _NAMESPACE.findall(as_text(arguments.get("code")))
        names += [OWN_TOOLS if space == "opencode" else f"mcp:{space}" for space in spaces]
    elif tool.startswith("opencode_"):
        names.append(OWN_TOOLS)
    elif tool not in KINDS:
        # An MCP tool is SERVER_TOOL, and either half may hold an underscore.
        names += [f"mcp:{tool[:end]}" for end, c in enumerate(tool[:128]) if c == "_" and end]
    return tuple(dict.fromkeys(names))


def _given(arguments: Row, *keys: str) -> list[str]:
    return [value for key in keys if (value := as_text(arguments.get(key)))]
