"""Ask the model a question, or run a task, through `codex exec`."""

from __future__ import annotations

import re
from contextlib import suppress

from te_codex import config, overrides, paths
from te_codex.calls import json_object
from te_codex.packages import PACKAGES
from te_codex.usage import usage_of
from te_core import Environment, Finished, Invocation, ModelReply, Question, hookimpl
from te_core.logfiles import as_dict, as_text

_BARE = {
    **{".".join(s.path): s.off for package in PACKAGES.values() for s in package.switches},
    "features.plugins": False,
    "features.shell_tool": False,
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "project_doc_max_bytes": 0,
    "developer_instructions": "",
    "model_reasoning_effort": "low",
}
_SIGNED_OUT = re.compile(
    r"\b401 Unauthorized|not (?:logged|signed) in|(?:log|sign) in again|codex login"
    r"|Missing environment variable|token could not be refreshed",
    re.I,
)
_MODEL_FILE = "model.txt"


@hookimpl
def te_question(env: Environment, question: Question) -> Invocation:
    user = config.of_user(env)
    instructions = question.folder / "instructions.md"
    instructions.write_text(question.system or "Answer the question.", "utf-8", "replace")
    # Codex's output does not name the model, and the reply must be priced by it.
    (question.folder / _MODEL_FILE).write_text(as_text(user.get("model")), "utf-8")
    settings = {**overrides.QUIET, **_BARE, "model_instructions_file": str(instructions)}
    settings |= overrides.without_servers(as_dict(user.get("mcp_servers")))
    words = (*overrides.ONE_RUN, *_model(question.model), *overrides.flags(settings), "-")
    return Invocation(argv=(question.executable or paths.HOST, *words), stdin=question.prompt)


@hookimpl
def te_reply(question: Question, finished: Finished) -> ModelReply:
    text, usage, error, failed = "", None, "", finished.exit_code != 0
    for row in map(json_object, finished.stdout.split("\n")):
        kind, item = row.get("type"), as_dict(row.get("item"))
        if kind == "item.completed" and item.get("type") == "agent_message":
            text = as_text(item.get("text"))
        elif kind == "turn.completed" and row.get("usage"):
            usage = usage_of(as_dict(row["usage"]))
        elif kind in ("error", "turn.failed"):  # an error alone may be retried with success
            error = as_text(as_dict(row.get("error", row)).get("message")) or error
            failed |= kind == "turn.failed"
    model = question.model
    with suppress(OSError):
        model = model or (question.folder / _MODEL_FILE).read_text("utf-8")
    if text.strip() and not failed:
        return ModelReply(text=text, model=model, usage=usage)
    error = error or finished.stderr.strip()[-500:] or "Codex gave no answer"
    signed_out = _SIGNED_OUT.search(error) is not None
    error = "Codex timed out" if finished.exit_code is None else error
    return ModelReply(model=model, usage=usage, error=error, signed_out=signed_out)


@hookimpl
def te_task(prompt: str, model: str) -> Invocation:
    words = ("exec", "--skip-git-repo-check", "--sandbox", "workspace-write", *_model(model), "-")
    return Invocation(argv=(paths.HOST, *words), stdin=prompt)


@hookimpl
def te_headless(prompt: str, model: str) -> Invocation:
    return Invocation(argv=(paths.HOST, "exec", *_model(model), "-"), stdin=prompt)


def _model(name: str) -> tuple[str, ...]:
    return (f"--model={name}",) if name else ()
