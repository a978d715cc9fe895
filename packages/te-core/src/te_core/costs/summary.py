"""The few lines in which `te setup` says what a history cost, and what it need not have."""

from __future__ import annotations

from collections.abc import Callable

from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.config import Settings
from te_core.context import Context
from te_core.costs import report, sample, tables, wording
from te_core.costs.history import latest_version, pruned_in, recent_traces
from te_core.costs.records import Totals
from te_core.costs.replay import Trace
from te_core.costs.simulation import History, Simulation
from te_core.costs.suggestions import under_lean
from te_core.text import count

ExpectedTokens = Callable[[Context], int | None]


def history_summary(ctx: Context, expected_tokens: ExpectedTokens = lambda _: None) -> list[str]:
    """`expected_tokens` sizes what pruning would remove. Without it, no pruning is modelled."""
    prices = Prices.load(ctx.root)
    totals = tables.totals(ctx.store, prices, ctx.repo.key, ctx.host.name)
    if not totals.effective:
        return []
    history = stored_history(ctx, recent_traces(ctx, prices), expected_tokens)
    lines = [_spent(totals), *_saved(under_lean([history], ctx.settings), ctx.settings)]
    return [*lines, "`te report` shows where it went", *prices.warnings]


def sample_summary() -> list[str]:
    sessions, history = sample.sample()
    totals = report.build(sessions, sample.PRICES).totals
    lines = [_spent(totals), *_saved(under_lean([history], Settings()), Settings())]
    return [
        f"SAMPLE: {len(sessions)} invented sessions, not yours, to show what you will see here.",
        *(f"  {line}" for line in (*lines, "`te report --sample` shows the whole report")),
    ]


def stored_history(
    ctx: Context, traces: dict[int, Trace], expected_tokens: ExpectedTokens
) -> History:
    """`traces` are of `ctx`'s repository and host, by session, newest first."""
    already = pruned_in(ctx.store, list(traces))
    cuts = [already[session].tokens for session in traces]

    def prunable(settings: Settings) -> list[int | None]:
        tokens = expected_tokens(evolve(ctx, settings=settings))
        return [None if tokens is None else max(tokens - cut, 0) for cut in cuts]

    return History(
        host=ctx.host.info,
        version=latest_version(ctx),
        traces=list(traces.values()),
        prunable=prunable,
        pruned_now=any(cuts[:1]),
    )


def _spent(totals: Totals) -> str:
    price = "" if totals.dollars is None else f", {wording.dollars_of(totals)} at list prices"
    requests = wording.plural(totals.requests, "request")
    return f"cost {count(totals.effective)} effective tokens in {requests}{price}"


def _saved(lean: Simulation, settings: Settings) -> list[str]:
    if lean.combined.saving.mid <= 0:
        return ["profile=lean would have saved nothing on these sessions (modelled)"]
    levers = ", ".join(lever.value for lever in lean.levers)
    lines = [
        f"profile=lean would have saved {wording.with_spread(lean.combined.saving)}, modelled on "
        f"{wording.plural(lean.sessions, 'session')} ({levers}); its effect on task success has "
        "not been measured"
    ]
    if settings.profile != "lean":
        lines.append("`te config set profile=lean` turns it on")
    return lines
