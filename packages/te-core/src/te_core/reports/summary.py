"""The few lines in which `te setup` says what a history cost, and what it need not have."""

from __future__ import annotations

from te_core.accounting import tables
from te_core.accounting.history import stored_traces
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Totals
from te_core.accounting.simulation import Simulation
from te_core.config import Settings
from te_core.context import Context
from te_core.reports import view
from te_core.reports.from_store import stored_history
from te_core.reports.suggestions import under_lean
from te_core.text import plural


def history_summary(ctx: Context) -> list[str]:
    prices = Prices.load(ctx.root)
    totals = tables.totals(ctx.store, prices, "repo = ? AND host = ?", ctx.repo.key, ctx.host.name)
    if not totals.effective:
        return []
    traces = stored_traces(ctx, prices)
    lean = under_lean([stored_history(ctx, [*traces], [*traces.values()])], ctx.settings, prices)
    lines = [_spent(totals), *totals.caveats, *_saved(lean, ctx.settings)]
    return [*lines, "`te report` shows where it went", *prices.warnings]


def _spent(totals: Totals) -> str:
    return f"cost {totals.shown} at list prices, in {plural(totals.requests, 'request')}"


def _saved(lean: Simulation, settings: Settings) -> list[str]:
    if lean.combined.saving.mid <= 0:
        return ["profile=lean would have saved nothing on these sessions (modelled)"]
    levers = ", ".join(lever.name for lever in lean.levers)
    lines = [
        f"profile=lean would have saved {view.with_spread(lean.combined.saving)}, modelled on "
        f"{plural(lean.sessions, 'session')} ({levers}); its effect on task success has "
        "not been measured"
    ]
    if settings.profile == "standard":
        lines.append("`te config set profile=lean` turns it on")
    return lines
