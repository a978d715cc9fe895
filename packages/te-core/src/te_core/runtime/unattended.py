"""Run the agent once with nobody at the keyboard, and enter what that cost in the ledger."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Callable
from pathlib import Path

from attrs import frozen

from te_core import processes
from te_core.accounting import tables
from te_core.accounting.pricing import Prices
from te_core.batches import read_sessions
from te_core.context import Context
from te_core.model import Finished, Invocation, Log, Refusal, Session
from te_core.runtime import history
from te_core.runtime.services import Runtime
from te_core.secrets import mask
from te_core.store import sessions
from te_core.text import one_line


@frozen(kw_only=True)
class Ran:
    finished: Finished
    session: Session
    usd: float


def run_agent(
    ctx: Context,
    command: Callable[[str], Invocation],
    prompt: str,
    timeout: float,
    scratch: Path | None = None,
) -> Ran:
    """In the checkout as any session does, or in `scratch` with our hooks off.

    Raises `Refusal` if the agent logged no session, since its cost is then unknown.
    """
    # The person may start sessions of their own here meanwhile.
    mark, folder = f"(te run {secrets.token_hex(4)})", scratch or ctx.env.cwd
    earlier = {log.session_id for log in ctx.host.logs(ctx.env)}
    invocation = command(f"{prompt}\n\n{mark}")
    program, *arguments = invocation.argv
    finished = processes.run(
        [ctx.env.which(program) or program, *arguments],
        variables={
            **ctx.env.variables,
            **invocation.variables,
            **({processes.SIDE_CALL: "1"} if scratch else {}),
        },
        cwd=folder,
        timeout=timeout,
        stdin=invocation.stdin,
    )
    new = [log for log in ctx.host.logs(ctx.env) if log.session_id not in earlier]
    for session in read_sessions(ctx.host, new):
        if session.requests and any(mark in own.text for own in session.prompts):
            usd = _entered(ctx, session.log, learning=scratch is None)
            return Ran(finished=finished, session=session, usd=usd)
    said = one_line(mask(finished.stderr.strip() or finished.stdout)[-600:], 400)
    how = "timed out" if finished.exit_code is None else f"exit {finished.exit_code}"
    raise Refusal(f"{ctx.host.info.title} logged no request ({how}). {said}".rstrip())


def _entered(ctx: Context, log: Log, *, learning: bool) -> float:
    """Ingest the log, and return its dollars. Without `learning`, only the ledger sees it."""
    with contextlib.closing(Runtime(ctx.root, ctx.plugins)) as runtime:
        if not learning:
            runtime.mechanisms = [one for one in runtime.mechanisms if one.name == "costs"]
        done = history.import_logs(runtime, runtime.context(ctx.env, ctx.host, ctx.repo), [log])
        record = sessions.find(runtime.store, ctx.host.name, log.session_id)
        if record is None or done.problems:
            raise Refusal(" ".join(["the run's cost is unknown.", *done.problems]))
        return tables.totals(runtime.store, Prices.load(ctx.root), "session = ?", record.id).dollars
