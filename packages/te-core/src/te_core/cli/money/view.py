"""What the terminal and the page both show of a report, already in words."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from te_core.accounting.pricing import Prices
from te_core.costs import causes, wording
from te_core.costs.records import Totals
from te_core.costs.report import CAUSES, NOT_ITEMISED, OVERLAPS, TOOL_RESULTS, Report, SessionCost
from te_core.costs.simulation import Lever, Simulation
from te_core.text import count, one_line

PARTS_SHOWN = 5
SMALLEST_PART = 0.001
NAME_CHARS = 60
FIGURES = ("Requests", "Input", "Cache read", "Cache write", "Output", "Effective", "Cost")


@frozen
class Share:
    key: str
    label: str
    share: float
    parts: tuple[Share, ...] = ()


@frozen
class Row:
    name: str
    figures: tuple[str, ...]
    """Those of `FIGURES`."""
    share: float


def cause_rows(report: Report) -> list[Share]:
    parts = {
        causes.PREFIX: _largest(report.shares(report.prefix_items)),
        TOOL_RESULTS: _largest(report.shares(report.results_by_tool)),
    }
    shares = report.cause_shares().items()
    return [Share(key, CAUSES[key], share, parts.get(key, ())) for key, share in shares]


def overlap_rows(report: Report) -> list[Share]:
    return [Share(key, OVERLAPS[key], share) for key, share in report.overlap_shares().items()]


def group_rows(report: Report, group: str) -> list[Row]:
    named = report.by(group)
    if group == "session":
        named = [(_session_name(s), totals) for s, totals in report.sessions]
    return [
        Row(one_line(name, NAME_CHARS), _figures(totals), report.share(totals.effective))
        for name, totals in named
    ]


def _session_name(session: SessionCost) -> str:
    if session.members is None:
        return f"{session.day} {short_id(session.session_id)}"
    return f"{session.day} on, {wording.plural(session.members, 'session')}"


def short_id(session_id: str) -> str:
    """Both ends, since some agents' ids start with the time."""
    line = one_line(session_id, 1000)
    return line if len(line) <= 13 else f"{line[:8]}…{line[-4:]}"


def lean_line(lean: Simulation) -> str:
    if lean.combined.saving.mid <= 0:
        return "The lean profile would have saved nothing on these sessions."
    saving = wording.with_spread(lean.combined.saving)
    return f"The lean profile, with every setting together, would have saved {saving}."


def method_lines(simulation: Simulation) -> list[str]:
    lines = [f"Modelled by replaying {wording.plural(simulation.sessions, 'session')}."]
    if Lever.BUDGET in simulation.levers:
        lines.append(wording.assumed(simulation.assumptions))
    if simulation.levers.keys() - {Lever.PRUNING}:
        lines.append(wording.NOT_MEASURED)
    return [*lines, *simulation.notes]


def price_lines(report: Report, prices: Prices) -> list[str]:
    lines = ["Effective tokens weigh each token by its price, with fresh input as 1."]
    if report.totals.dollars is not None:
        own = ", or those that you set" if prices.own_dollars else ""
        lines.append(f"Dollars are API list prices of {prices.date}{own}.")
        lines.append("A subscription bills otherwise.")
    if unpriced := report.unpriced_models:
        names = one_line(", ".join(unpriced), 300)
        share = wording.percent(report.share(report.totals.unpriced))
        lines.append(f"No price is known for {names} ({share} of the effective tokens).")
    return lines


def _largest(shares: Mapping[str, float]) -> tuple[Share, ...]:
    if list(shares) == [NOT_ITEMISED]:
        return ()
    rows = [Share("", one_line(name, NAME_CHARS), share) for name, share in shares.items()]
    shown = sum(row.share >= SMALLEST_PART for row in rows[:PARTS_SHOWN])
    if len(rest := rows[shown:]) > 1 and shown:
        rows[shown:] = [Share("", f"{len(rest)} more", sum(row.share for row in rest))]
    return tuple(rows[: PARTS_SHOWN + 1])


def _figures(totals: Totals) -> tuple[str, ...]:
    usage = totals.usage
    counts = (usage.input, usage.cache_read, usage.cache_write, usage.output, totals.effective)
    return (f"{totals.requests:,}", *map(count, counts), wording.dollars_of(totals))
