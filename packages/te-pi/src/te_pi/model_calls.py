"""Running Pi's command line: for one question of our own, or for an experiment's task."""

from __future__ import annotations

import re

from te_core import Finished, Invocation, ModelReply, Question, Usage, hookimpl
from te_core.logfiles import as_dict, as_text, block_text, parse_row
from te_core.text import one_line
from te_pi.usage import cost_of, usage_of

_BARE = (
    *("--no-tools", "--no-extensions", "--no-skills", "--no-prompt-templates"),
    *("--no-context-files", "--no-session", "--no-approve", "--thinking", "off"),
    *("--append-system-prompt", ""),  # keeps the user's APPEND_SYSTEM.md out
)
_SIGNED_OUT = re.compile(
    r"no api key|no models available|no matching provider is authenticated|/login"
    r"|authentication[_ ](?:error|failed)|\A401\b",
    re.IGNORECASE,
)


@hookimpl
def te_question(question: Question) -> Invocation:
    argv = [question.executable or "pi", "--print", "--mode", "json", *_BARE]
    argv += ["--system-prompt", question.system, *_model(question.model)]
    for extension in question.extensions:
        argv += ["--extension", extension]
    return Invocation(argv=tuple(argv), stdin=question.prompt)


@hookimpl
def te_reply(finished: Finished) -> ModelReply:
    """A failed call exits 0 too: only its last message says so."""
    events = (parse_row(line) or {} for line in finished.stdout.encode().splitlines())
    ended = (as_dict(e.get("message")) for e in events if e.get("type") == "message_end")
    messages = [message for message in ended if message.get("role") == "assistant"]
    last = messages[-1] if messages else {}
    used = [one for message in messages if (one := usage_of(message.get("usage")))]
    text, error = block_text(last.get("content")), ""
    if not text or last.get("stopReason") in ("error", "aborted"):
        silent = "Pi timed out" if finished.exit_code is None else "Pi gave no answer"
        text, error = "", as_text(last.get("errorMessage")) or finished.stderr.strip() or silent
    return ModelReply(
        text=text,
        model=as_text(last.get("model")),
        usage=Usage.total(used) if used else None,
        logged_usd=sum(cost_of(message.get("usage")) or 0 for message in messages) or None,
        error=one_line(error, 300),
        signed_out=bool(_SIGNED_OUT.search(error)),
    )


@hookimpl
def te_task(prompt: str, model: str) -> Invocation:
    return Invocation(argv=("pi", "--print", *_model(model)), stdin=prompt)


@hookimpl
def te_headless(prompt: str, model: str) -> Invocation:
    return te_task(prompt, model)  # Pi asks for no permissions


def _model(model: str) -> tuple[str, ...]:
    return ("--model", model) if model else ()
