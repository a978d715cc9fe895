"""What the terminal and the page both show of a report, already in words."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from te_core.accounting import causes
from te_core.accounting.lever import RISKS, Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.records import CORRECT_IT, Totals
from te_core.accounting.simulation import Estimate, Saving, Simulation
from te_core.reports.advice import Advice, Suggestion
from te_core.reports.cuts import UNDATED
from te_core.reports.report import CAUSES, NOT_ITEMISED, OVERLAPS, TOOL_RESULTS, Report, SessionCost
from te_core.reports.selection import Selected
from te_core.text import count, dollars, one_line, percent, plural

PARTS_SHOWN = 5
SMALLEST_PART = 0.001
NAME_CHARS = 60
CAUSES_NOTE = (
    "Every request sends the whole conversation again, and pays for it. The split is estimated "
    "from the requests' sizes."
)
UNMEASURED = (
    "Less context or a cheaper model can cost the agent detail. The effect on task success has "
    "not been measured."
)
FIGURES = ("Requests", "Input", "Cache read", "Cache write", "Output", "Cost")


@frozen
class Share:
    key: str
    label: str
    share: float
    usd: float
    parts: tuple[Share, ...] = ()


@frozen
class Row:
    name: str
    figures: tuple[str, ...]
    """Those of `FIGURES`."""
    share: float


def cause_rows(report: Report) -> list[Share]:
    parts = {
        causes.PREFIX: _largest(report, report.prefix_items),
        TOOL_RESULTS: _largest(report, report.results_by_tool),
    }
    shares = report.cause_shares().items()
    return [Share(c, CAUSES[c], share, report.causes[c], parts.get(c, ())) for c, share in shares]


def overlap_rows(report: Report) -> list[Share]:
    usd = {key: report.overlaps.get(key, 0) for key in OVERLAPS}
    return [Share(key, label, report.share(usd[key]), usd[key]) for key, label in OVERLAPS.items()]


def group_rows(report: Report, group: str) -> list[Row]:
    named = report.by(group)
    if group == "session":
        named = [(_session_name(s), totals) for s, totals in report.sessions]
    return [
        Row(one_line(name, NAME_CHARS), _figures(totals), report.share(totals.dollars))
        for name, totals in named
    ]


def cut_name(group: str) -> str:
    return {"block": "5-hour block", "week": "week, from Monday"}.get(group, group)


def total_line(report: Report) -> str:
    days = sorted({line.day for line in report.lines} - {UNDATED})
    span = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    counts = plural(report.session_count, "session"), plural(report.totals.requests, "request")
    return f"{report.totals.shown} in {' and '.join(counts)}" + (span and f", {span}")


def _session_name(session: SessionCost) -> str:
    if session.members is None:
        return f"{session.day} {short_id(session.session_id)}"
    return f"{session.day} on, {plural(session.members, 'session')}"


def short_id(session_id: str) -> str:
    """Both ends, since some agents' ids start with the time."""
    line = one_line(session_id, 1000)
    return line if len(line) <= 13 else f"{line[:8]}…{line[-4:]}"


def spread(saving: Saving) -> str:
    """Empty where the range is a single figure."""
    low, high = percent(saving.low), percent(saving.high)
    return "" if low == high else f"{low} to {high}"


def with_spread(saving: Saving) -> str:
    return percent(saving.mid) + (f" ({spread(saving)})" if spread(saving) else "")


def would_save(suggestion: Suggestion) -> str:
    return f"{dollars(suggestion.saving_usd.mid)}, {with_spread(suggestion.saving)}"


def risk_of(suggestion: Suggestion) -> str:
    return RISKS[Risk(suggestion.risk)]


def footnotes(selected: Selected, report: Report, advice: Advice | None) -> list[str]:
    """On dollars; and with `advice`, on causes and on savings. Then on what is not covered."""
    notes = [" ".join(price_lines(report, selected.prices))]
    if selected.overhead:
        notes[0] += f" te's own model calls cost {dollars(selected.overhead)} on top of the total."
    if advice:
        method = (
            f"Modelled by replaying {plural(advice.sessions, 'session')}. {advice.assumptions} "
            f"{UNMEASURED} `te simulate --set profile=lean` says what is not modelled."
        )
        notes += [CAUSES_NOTE, method]
    return [*notes, *selected.notes]


def lean_line(lean: Estimate) -> str:
    if lean.saving.mid <= 0:
        return "The lean profile would have saved nothing on these sessions."
    saving = f"{dollars(lean.usd.mid)}, {with_spread(lean.saving)}"
    return f"The lean profile, with every setting together, would have saved {saving}."


def method_lines(simulation: Simulation) -> list[str]:
    lines = [f"Modelled by replaying {plural(simulation.sessions, 'session')}."]
    if any(estimate.compactions for estimate in simulation.levers.values()):
        lines.append(str(simulation.assumptions))
    if any(lever.risk is not Risk.NONE for lever in simulation.levers):
        lines.append(UNMEASURED)
    return lines


def price_lines(report: Report, prices: Prices) -> list[str]:
    own = ", or those that you set" if prices.own_dollars else ""
    lines = [f"Dollars are API list prices of {prices.date}{own}. A subscription bills otherwise."]
    if unpriced := report.unpriced_models:
        lines.append(
            f"No price is known for {one_line(', '.join(unpriced), 300)}, so "
            f"{dollars(report.totals.estimated)} is an estimate (~). {CORRECT_IT}"
        )
    return lines


def _largest(report: Report, amounts: Mapping[str, float]) -> tuple[Share, ...]:
    shares = report.shares(amounts)
    if list(shares) == [NOT_ITEMISED]:
        return ()
    rows = [Share("", one_line(n, NAME_CHARS), share, amounts[n]) for n, share in shares.items()]
    shown = sum(row.share >= SMALLEST_PART for row in rows[:PARTS_SHOWN])
    if len(rest := rows[shown:]) > 1 and shown:
        usd = sum(row.usd for row in rest)
        rows[shown:] = [Share("", f"{len(rest)} more", report.share(usd), usd)]
    return tuple(rows[: PARTS_SHOWN + 1])


def _figures(totals: Totals) -> tuple[str, ...]:
    usage = totals.usage
    counts = (usage.input, usage.cache_read, usage.cache_write, usage.output)
    return (f"{totals.requests:,}", *map(count, counts), totals.shown)
