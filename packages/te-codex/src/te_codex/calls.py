"""Turn Codex's tool names, inputs and results into `Call` records."""

from __future__ import annotations

import re
import shlex
from urllib.parse import unquote

from attrs import evolve, frozen

from te_codex.packages import MULTI_AGENT, SKILLS, item_of
from te_core import Call, ToolKind
from te_core.adapting import patched_files
from te_core.logfiles import Row, as_dict, as_list, as_text, block_text, canonical, parse_row

PATCH, POLL = "apply_patch", "write_stdin"
_KINDS = {
    **dict.fromkeys(("exec_command", "shell_command", "shell", "Bash"), ToolKind.SHELL),
    **dict.fromkeys(("write_stdin", "wait", "wait_agent", "sleep"), ToolKind.POLL),
    **dict.fromkeys(("view_image", "read_file"), ToolKind.READ),
    "grep_files": ToolKind.SEARCH,
    PATCH: ToolKind.EDIT,
}
_ITEM_KINDS = {"web": ToolKind.FETCH, MULTI_AGENT: ToolKind.SUBAGENT}
_WRAPPER = ("Command: ", "Chunk ID: ", "Exit code: ", "Wall time", "Script ")
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.M)
_PROCESS = re.compile(r"^Process running with session ID (\w+)$", re.M)
_DENIED_EXIT = re.compile(r"Sandbox\(Denied \{ output: \w+ \{ exit_code: (-?\d{1,10})")
_REFUSAL = re.compile(
    r"aborted\b|unsupported (?:custom tool )?call|.{0,2000}?(?:rejected by user|Rejected\(|"
    r"patch rejected|blocked by (?:policy|PreToolUse)|user (?:cancelled|rejected) MCP)",
    re.S,
)
_TYPED = re.compile(r"""\bchars["']?\s*(?::(?!\s*(?:""|''|``))|[,}])""")
_FAILURE = re.compile(r"(?:\w{1,60} ){0,3}failed\b|execution error|invalid patch")


@frozen(kw_only=True)
class Outcome:
    """A result without the lines that Codex wraps it in."""

    text: str = ""
    exit_code: int | None = None
    process: str = ""
    """The id under which a command that is still running can be polled."""
    failed: bool = False
    refused: bool = False

    def of(self, call: Call) -> Call:
        is_shell = call.kind is ToolKind.SHELL
        return evolve(
            call,
            output=self.text,
            exit_code=self.exit_code if is_shell else None,
            # How a polled command ended is that command's outcome, and counts once.
            is_error=self.failed or (bool(self.exit_code) and call.kind is not ToolKind.POLL),
            refused=self.refused,
            running=is_shell and bool(self.process),
        )


def describe(tool: str, given: object, cwd: str = "") -> Call:
    """A call that has no result yet. `tool` is spelled `namespace__name` if it has a namespace."""
    values = as_dict(given)
    item = item_of(tool)
    if tool.startswith("mcp__"):
        kind = ToolKind.MCP
    else:
        kind = _KINDS.get(tool.rpartition("__")[2]) or _ITEM_KINDS.get(item, ToolKind.OTHER)
    call = Call(tool=tool, kind=kind, arguments=canonical(given), uses=(item,) if item else ())
    if kind is ToolKind.SHELL:
        command = _command(values.get("cmd") or values.get("command"))
        return evolve(
            call,
            command=command,
            arguments=canonical({"command": command}),
            cwd=as_text(values.get("workdir")) or cwd,
            uses=(SKILLS,) if "SKILL.md" in command else (),
        )
    if kind is ToolKind.EDIT:
        patch = as_text(given) or next(filter(None, map(as_text, values.values())), "")
        return evolve(call, paths=patched_files(patch), arguments=canonical(patch))
    if kind in (ToolKind.READ, ToolKind.SEARCH, ToolKind.FETCH):
        path = as_text(values.get("path") or values.get("file_path"))
        subject = as_text(values.get("pattern") or values.get("url") or values.get("query"))
        return evolve(call, paths=(path,) if path else (), command=subject)
    return call


def from_item(item: Row) -> Call | None:
    """The call that an `item_completed` row reports, if it reports one."""
    kind, status = item.get("type"), item.get("status")
    if kind == "CommandExecution":
        cwd = as_text(item.get("cwd"))
        cwd = unquote(cwd.removeprefix("file://")) if cwd.startswith("file://") else cwd
        call, text = describe("exec_command", item, cwd), as_text(item.get("aggregated_output"))
        if status == "failed" and item.get("exit_code") is None and not text:
            status = "declined"  # a rule kept it from starting
    elif kind == "FileChange":
        changes = as_dict(item.get("changes"))
        call = evolve(describe(PATCH, ""), paths=tuple(changes), arguments=canonical(changes))
        text = as_text(item.get("stdout")) + as_text(item.get("stderr"))
    elif kind == "McpToolCall":
        server = re.sub(r"\W", "_", as_text(item.get("server")))
        tool = as_text(item.get("tool"))
        call = describe(
            tool if item_of(tool) == "apps" else f"mcp__{server}__{tool}", item.get("arguments")
        )
        error = as_text(as_dict(item.get("error")).get("message"))
        text = block_text(as_dict(item.get("result")).get("content")) or error
        status = "declined" if _REFUSAL.match(error) else status
    else:
        return None
    outcome = Outcome(
        text=text,
        exit_code=exit_code(item.get("exit_code")),
        failed=status in ("failed", "declined"),
        refused=status == "declined",
    )
    return evolve(outcome.of(call), id=as_text(item.get("id")), output_chars=len(text))


def unwrap(result: str) -> Outcome:
    """Read the result of a direct call, in any of the forms that Codex has given it."""
    if result.startswith(_WRAPPER):
        head, found, text = result.partition("\nOutput:")
        if found:
            code, process = _EXIT.search(head), _PROCESS.search(head)
            return Outcome(
                text=text.removeprefix("\n"),
                exit_code=int(code[1]) if code else None,
                process=process[1] if process else "",
                refused=text.startswith("\naborted by user"),
            )
    if result.startswith('{"output"') and "metadata" in (row := json_object(result)):
        code_given = exit_code(as_dict(row["metadata"]).get("exit_code"))
        return Outcome(text=as_text(row["output"]), exit_code=code_given)
    denied = _DENIED_EXIT.search(result, 0, 4000)
    failed = _FAILURE.match(result) is not None
    refused = (failed or len(result) < 200) and _REFUSAL.match(result) is not None
    return Outcome(
        text=result,
        exit_code=int(denied[1]) if denied and failed else None,
        failed=failed or refused,
        refused=refused and not denied,
    )


def types_into(source: str) -> bool:
    """Whether a script, or a direct call's arguments, may send characters to a command."""
    return _TYPED.search(source) is not None


def json_object(text: str) -> Row:
    return (text.startswith("{") and parse_row(text.encode(errors="replace"))) or {}


def exit_code(value: object) -> int | None:
    return value if isinstance(value, int) and abs(value) < 2**32 else None


def _command(given: object) -> str:
    """The text that the model wrote, which Codex may have put behind `bash -lc`."""
    words = [as_text(word) for word in as_list(given)]
    if len(words) >= 3 and words[-2] in ("-c", "-lc", "-Command", "/c"):
        return words[-1]
    return as_text(given) or shlex.join(words)
