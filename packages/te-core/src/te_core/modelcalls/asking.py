"""Make one model call, record its cost, and check its answer."""

from __future__ import annotations

import json
import math
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from te_core.accounting.pricing import Prices, usable
from te_core.context import Context
from te_core.model import ModelReply, Question, Refusal, Usage
from te_core.modelcalls import pauses
from te_core.modelcalls.choosing import cheap_model
from te_core.processes import run_aside
from te_core.secrets import mask
from te_core.text import one_line, printable, tokens

TIME_LIMIT = 180
_OUTPUT_WEIGHT = 5
MAX_REPLY_CHARS = 100_000
_MAX_ATTEMPTS = 200
_ECHO_CHARS = 20
_OPENING = re.compile(r"[{\[]")


def ask(
    ctx: Context, *, purpose: str, system: str, prompt: str, schema: Mapping[str, Any]
) -> Any | None:
    """Ask a model, and return the JSON in its reply if that meets `schema`, or else None.

    This takes up to `TIME_LIMIT` seconds: call it from a job, `study` or `reconcile`, with no
    transaction open. `system` must say what JSON to write, since the schema is not sent. The cost
    goes to `ctx.session`, or to the repository alone if that is None.
    """
    if ctx.in_worker or not pauses.available(ctx):
        return None
    system, prompt = mask(printable(system)), mask(printable(prompt))
    sent = f"{system}\n{prompt}"
    began = time.monotonic()
    model = ctx.settings.paid_model or cheap_model(ctx)
    reply, started = _run(ctx, system, prompt, model, TIME_LIMIT)
    left = began + TIME_LIMIT - time.monotonic()
    refused = started and reply.error and not reply.usage and not reply.signed_out
    if refused and model and not ctx.settings.paid_model and left > 0:
        reply, started = _run(ctx, system, prompt, "", left)  # the account may lack that model
    ctx = evolve(ctx, now=ctx.now + time.monotonic() - began)
    if reply.usage or (started and not reply.signed_out):
        _charge(ctx, purpose, sent, reply)

    document = None if reply.error else document_in(reply.text, schema)
    if document is not None:
        pauses.resume(ctx)
        return document
    unusable = "the reply is not the JSON that was asked for" if reply.text else "an empty reply"
    problem = without_echo(reply.error, sent) if reply.error else unusable
    ctx.root.log_error(f"model call ({purpose}, {ctx.host.name})", problem)
    pauses.failed(ctx, signed_out=reply.signed_out)
    return None


def _run(
    ctx: Context, system: str, prompt: str, model: str, seconds: float
) -> tuple[ModelReply, bool]:
    """The reply, and whether the agent was started at all."""
    host, own = ctx.host, ctx.settings.per_host
    extensions = (name.strip() for name in own.get(f"{host.name}_extensions", "").split(","))
    program = own.get(f"{host.name}_cli", "")
    if program.startswith("~/"):
        program = str(ctx.env.home / program[2:])
    started = False
    try:
        with tempfile.TemporaryDirectory(prefix="te-call-", ignore_cleanup_errors=True) as folder:
            question = Question(
                system=system,
                prompt=prompt,
                model=model,
                folder=Path(folder),
                executable=program,
                extensions=tuple(filter(None, extensions)),
            )
            invocation = host.question(ctx.env, question)
            finished = run_aside(invocation, ctx.env, question.folder, seconds)
            started = True
            reply = host.reply(question, finished)
    except Exception as error:  # an adapter's fault must not fail the caller's ingest
        cause = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
        return ModelReply(model=model, error=cause), started
    if finished.exit_code is None:
        reply = evolve(reply, error=f"no answer within {TIME_LIMIT} s")
    usage = None if reply.usage == Usage() else reply.usage
    return evolve(reply, model=reply.model or model, usage=usage), started


def _charge(ctx: Context, purpose: str, sent: str, reply: ModelReply) -> None:
    if usage := reply.usage:
        effective = Prices.load(ctx.root).effective(reply.model, usage)
    else:
        usage = Usage(input=tokens(sent), output=tokens(reply.text))
        effective = usage.input + _OUTPUT_WEIGHT * usage.output
    with ctx.store.transaction():
        # The session may have been erased or re-filed meanwhile. A held-out one is the control of
        # a comparison, and gets nothing from any call.
        sql = "SELECT repo, id FROM sessions WHERE id = ? AND NOT holdout"
        owners = ctx.store.rows(sql, ctx.session.id) if ctx.session else []
        repo, session = owners[0] if owners else (ctx.repo.key, None)
        ctx.store.execute(
            "INSERT INTO overhead VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(repo, ctx.host.name, session, ctx.now, purpose, reply.model),
            *(usage.input, usage.cache_read, usage.cache_write, usage.output, effective),
            *(usage.cache_write_1h, usable(reply.logged_usd)),
        )


def document_in(text: str, schema: Mapping[str, Any]) -> Any | None:
    """The last JSON object or array in `text` that meets `schema`.

    Models wrap their answer in fences and prose, and sometimes draft it first.
    """
    from jsonschema import Draft202012Validator

    if len(text) > MAX_REPLY_CHARS:
        return None
    validator = Draft202012Validator(dict(schema))
    try:
        return next(filter(validator.is_valid, reversed(list(_documents(text)))), None)
    except (RecursionError, ValueError):  # nested too deeply, or with a number that is none
        return None


def without_echo(error: str, sent: str) -> str:
    """An agent's complaint, without the lines in which it repeats what it was sent."""
    sent = " ".join(sent.split())

    def echoes(line: str) -> bool:
        starts = range(max(len(line) - _ECHO_CHARS, 0) + 1)
        return any(line[at : at + _ECHO_CHARS] in sent for at in starts)

    lines = (one_line(line, 300) for line in error.splitlines()[-20:])
    return " ".join(line for line in lines if not echoes(line)) or "the agent reported an error"


def _documents(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, strict=False)
    at = 0
    for _ in range(_MAX_ATTEMPTS):
        if not (opening := _OPENING.search(text, at)):
            return
        try:
            document, at = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            # From where it broke: a whole part of a broken document is no answer.
            at = max(error.pos, opening.end())
        else:
            yield document


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(literal)
    return number
