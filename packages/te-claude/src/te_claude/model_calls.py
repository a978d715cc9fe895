"""Ask the model a question, or run a task, through `claude -p`."""

from __future__ import annotations

from te_claude.usage import from_summary
from te_core import Finished, Invocation, ModelReply, Question, Usage, hookimpl
from te_core.logfiles import as_dict, as_text, parse_row

CHEAP_MODEL = "haiku"
NOT_NESTED = {"CLAUDECODE": ""}  # some versions refuse to start inside another session
_SIGNED_OUT = ("not logged in", "/login", "invalid api key", "authentication", "oauth token")


@hookimpl
def te_question(question: Question) -> Invocation:
    # Not `--bare`, which ignores a subscription's login. `--safe-mode` starts no MCP server, and
    # `--strict-mcp-config` is refused beside a `managed-mcp.json`.
    argv = (
        *(question.executable or "claude", "-p", *_model(question.model)),
        *("--tools", "", "--safe-mode", "--no-session-persistence"),
        *("--system-prompt", question.system, "--output-format", "json"),
    )
    return Invocation(argv=argv, stdin=question.prompt, variables=NOT_NESTED)


@hookimpl
def te_reply(finished: Finished) -> ModelReply:
    rows = filter(None, (parse_row(line.encode()) for line in finished.stdout.split("\n")[::-1]))
    result = parse_row(finished.stdout.encode()) or next(rows, {})
    by_model = {m: from_summary(as_dict(u)) for m, u in as_dict(result.get("modelUsage")).items()}
    usage = Usage.total(by_model.values()) if by_model else None
    model, text = next(iter(by_model), ""), as_text(result.get("result"))
    if finished.exit_code == 0 and text and not result.get("is_error"):
        return ModelReply(text=text, model=model, usage=usage)
    error = text or finished.stderr.strip() or "no reply"
    signed_out = any(sign in error.lower() for sign in _SIGNED_OUT)
    return ModelReply(model=model, usage=usage, error=error, signed_out=signed_out)


@hookimpl
def te_task(prompt: str, model: str) -> Invocation:
    argv = (
        *("claude", "-p", "--permission-mode", "default", *_model(model)),
        *("--allowedTools", "Bash,Read,Edit,Write,Grep,Glob"),
    )
    return Invocation(argv=argv, stdin=prompt, variables=NOT_NESTED)


@hookimpl
def te_headless(prompt: str, model: str) -> Invocation:
    argv = ("claude", "-p", *_model(model))
    return Invocation(argv=argv, stdin=prompt, variables=NOT_NESTED)


def _model(name: str) -> tuple[str, ...]:
    return ("--model", name) if name else ()
