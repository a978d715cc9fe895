"""The few lines in which `te setup` says what a history cost, and what it need not have."""

from __future__ import annotations

from collections.abc import Iterator

from te_core.accounting import tables
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.history import History, stored_traces
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Totals
from te_core.accounting.simulation import measured, simulate
from te_core.config import Settings
from te_core.context import Context
from te_core.levers import LEVERS
from te_core.reports import view
from te_core.reports.from_store import stored_history
from te_core.reports.suggestions import under_lean
from te_core.reports.tuning import WORTH_SAYING
from te_core.text import plural


def history_summary(ctx: Context) -> list[str]:
    prices = Prices.load(ctx.root)
    totals = tables.totals(ctx.store, prices, "repo = ? AND host = ?", ctx.repo.key, ctx.host.name)
    if not totals.effective:
        return []
    traces = stored_traces(ctx, prices)
    history = stored_history(ctx, [*traces], [*traces.values()])
    lines = [_spent(totals), *totals.caveats, *_saved(history, ctx.settings, prices)]
    return [*lines, "`te report` shows where it went", *prices.warnings]


def _spent(totals: Totals) -> str:
    return f"cost {totals.shown} at list prices, in {plural(totals.requests, 'request')}"


def _saved(history: History, settings: Settings, prices: Prices) -> Iterator[str]:
    """`lean` has a risk, so it is offered only for what it adds to the settings in force."""
    assumed = measured([history], Assumptions())
    now = simulate([history], settings, LEVERS, assumed, prices, singly=False)
    yield (
        f"te, as it is set now, would have saved {view.with_spread(now.combined.saving)}, "
        f"modelled on {plural(now.sessions, 'session')}"
    )
    if settings.profile != "standard":
        return
    lean = under_lean([history], settings, prices, singly=False).combined.saving
    if lean.mid - now.combined.saving.mid >= WORTH_SAYING:
        yield (
            f"`te config set profile=lean` would have saved {view.with_spread(lean)} in all; "
            "its effect on task success has not been measured"
        )
