"""Turn a use of one of Claude Code's tools into a `Call`."""

from __future__ import annotations

import re

from te_core import Call, ToolKind
from te_core.logfiles import Row, as_text, canonical

_KINDS = {
    ToolKind.SHELL: ("Bash", "PowerShell"),
    ToolKind.READ: ("Read", "NotebookRead"),
    ToolKind.EDIT: ("Edit", "MultiEdit", "Write", "NotebookEdit"),
    ToolKind.SEARCH: ("Grep", "Glob", "LS", "LSP"),
    ToolKind.FETCH: ("WebFetch", "WebSearch"),
    ToolKind.POLL: ("BashOutput", "TaskOutput", "AgentOutputTool", "Monitor"),
    ToolKind.SUBAGENT: ("Agent", "Task"),
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names}
_SUBAGENT_TOOLS = _KINDS[ToolKind.SUBAGENT]
EXIT_LINE = re.compile(r"(?:Error: )?Exit code (-?\d+)\n?")
REJECTED = "<tool_use_error>"
_REFUSAL = re.compile(
    r"The user doesn't want to|\[Request interrupted|Permission (?:to use|for this)|"
    r"Claude requested permissions|This (?:\w+ )?command (?:requires approval|contains|uses)|"
    r"No such tool available|Sibling tool call errored|Cancelled: |Interrupted by user|"
    r"User rejected|PreToolUse:|Tool permission request|Blocked: |.{0,200} was blocked"
)
_BACKGROUND = re.compile(
    r"Command (?:running in background|was manually backgrounded|.{0,60}moved to the background)"
)


def server_of(tool: str) -> str:
    """The MCP server of a tool, as tool names spell it; empty for a built-in tool."""
    return tool.split("__")[1] if tool.startswith("mcp__") else ""


def uses(tool: str, arguments: Row) -> tuple[str, ...]:
    """The catalog items that a call needs."""
    if server := server_of(tool):
        return (f"mcp:{server}",)
    if tool in _SUBAGENT_TOOLS:
        kind = as_text(arguments.get("subagent_type")) or "general-purpose"
        return ("Agent", "Task", f"agent:{kind}")
    if tool == "Skill":
        skill = as_text(arguments.get("skill") or arguments.get("command")).lstrip("/")
        return (tool, f"skill:{skill}")
    if tool == "ToolSearch" and (query := as_text(arguments.get("query"))).startswith("select:"):
        wanted = (name.strip() for name in query.removeprefix("select:").split(","))
        return (tool, *(f"mcp:{server_of(n)}" if server_of(n) else n for n in wanted if n))
    if tool.endswith("PlanMode"):
        return (tool, "agent:Explore", "agent:Plan")  # plan mode tells the model to start them
    if server := as_text(arguments.get("server")):
        return (tool, f"mcp:{tool_spelling(server)}")
    return (tool,)


def command_uses(name: str) -> tuple[str, ...]:
    """The catalog item behind a slash command: a skill, or the server whose prompt it is."""
    return (f"mcp:{server}" if (server := server_of(name)) else f"skill:{name}",)


def tool_spelling(server: str) -> str:
    return re.sub(r"[^\w-]", "_", server)


def make_call(
    tool: str, arguments: Row, text: str, *, failed: bool, id: str, at: float = 0, agent: str = ""
) -> Call:
    """`text` is the result as the model gets it."""
    kind = ToolKind.MCP if server_of(tool) else _KIND_OF.get(tool, ToolKind.OTHER)
    output = text.removeprefix(REJECTED).removesuffix("</tool_use_error>")
    shell = kind is ToolKind.SHELL
    running = shell and not failed and bool(_BACKGROUND.match(output))
    exit_code = 0 if shell and not failed and not running else None
    if shell and failed and (status := EXIT_LINE.match(output)):
        exit_code, output = int(status[1]), output[status.end() :]
    # A shell result that has no exit status never ran.
    refused = failed and exit_code is None and (shell or bool(_REFUSAL.search(output[:300])))
    get = arguments.get
    path = get("file_path") or get("notebook_path") or get("path")
    subject = get("command") or get("pattern") or get("url") or get("query")
    given = {k: v for k, v in arguments.items() if k != "description"} if shell else arguments
    return Call(
        tool=tool,
        kind=kind,
        id=id,
        at=at,
        command=as_text(subject) if kind is not ToolKind.MCP else "",
        paths=(path,) if path and isinstance(path, str) else (),
        arguments=canonical(given),
        output=output,
        output_chars=len(text),
        exit_code=exit_code,
        is_error=failed,
        refused=refused,
        running=running,
        uses=uses(tool, arguments),
        agent=agent,
    )
