"""Adding sessions up: by day, repository, agent, model, session and cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from attrs import define, field, frozen

from te_core.accounting import causes
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Spending, Totals, add_to
from te_core.reports import cuts
from te_core.reports.cuts import UNDATED

if TYPE_CHECKING:
    from te_core.hosts import Host
    from te_core.model import Log

TOOL_RESULTS = "tool_results"
CAUSES = {
    causes.PREFIX: "Instructions and tools",
    TOOL_RESULTS: "Tool results, sent again",
    causes.OWN_OUTPUT: "Earlier output, sent again",
    causes.OUTPUT: "Output",
    causes.SEARCHES: "Web searches",
    causes.OTHER: "Prompts, summaries, other",
    causes.UNSPLIT: "Input logged only as a total",
}
PLUGIN_OVERHEAD = "plugin_overhead"
OVERLAPS = {
    causes.LONG_CONTEXT: "Context past 100k tokens",
    causes.COLD_CACHE: "Cache rewritten after a break",
    causes.POLLING: "Requests that only poll",
}
GROUPS = ("day", "repository", "agent", "model", "session")
"""The columns of the CSV, and the tables of a report."""
BY_TIME = ("day", "week", "month", "block")
CUTS = (*BY_TIME, "person", "repository", "branch", "agent", "model", "session")
YOU = "(you)"
NO_BRANCH = "(not logged)"
NOT_ITEMISED = "(not itemised)"
SUBAGENTS = "(subagents' first requests)"


@frozen(kw_only=True, eq=False)
class SessionCost:
    agent: str
    repository: str
    session_id: str
    spending: Sequence[Spending]
    prefix: int = 0
    """The size of its first request."""
    items: Mapping[str, int] = field(factory=dict)
    """The sizes of what that held, as far as they are known."""
    members: int | None = None
    """Set in a roll-up of old sessions: how many it stands for."""
    person: str = YOU
    logs: Sequence[tuple[Host, Log]] = ()
    """Where its text is. Empty once the agent has deleted its log."""

    @property
    def day(self) -> str:
        return min((row.group.day for row in self.spending if row.group.day), default=UNDATED)


@frozen
class Line:
    """The finest grain of a report."""

    session: SessionCost
    day: str
    model: str
    hour: int
    branch: str
    totals: Totals


@define
class Report:
    """Causes and their parts are in dollars."""

    sessions: list[tuple[SessionCost, Totals]] = field(factory=list)
    """The costliest first."""
    totals: Totals = field(factory=Totals)
    lines: list[Line] = field(factory=list)
    causes: dict[str, float] = field(factory=dict)
    causes_by_day: dict[str, dict[str, float]] = field(factory=dict)
    prefix_items: dict[str, float] = field(factory=dict)
    results_by_tool: dict[str, float] = field(factory=dict)
    overlaps: dict[str, float] = field(factory=dict)
    unpriced: set[str] = field(factory=set)
    """The models whose cost is estimated."""

    def by(self, group: str) -> list[tuple[str, Totals]]:
        """One of `CUTS`: times in order, and the others costliest first."""
        if group == "session":
            return [(session.session_id, totals) for session, totals in self.sessions]
        sums: dict[str, Totals] = defaultdict(Totals)
        name_of = self._naming(group)
        for line in self.lines:
            sums[name_of(line)].add(line.totals)
        if group in BY_TIME:
            return sorted(sums.items(), key=lambda row: row[0])
        return sorted(sums.items(), key=lambda row: -row[1].dollars)

    def worth_showing(self, groups: Iterable[str]) -> list[str]:
        """Without the cuts whose only row would say nothing."""
        empty = {"person": YOU, "branch": NO_BRANCH}
        return [g for g in groups if g not in empty or {*dict(self.by(g))} - {empty[g]}]

    def _naming(self, group: str) -> Callable[[Line], str]:
        if group == "block":
            blocks = cuts.blocks((line.session.agent, line.hour) for line in self.lines)
            return lambda line: blocks[line.session.agent, line.hour]
        if longer := {"week": cuts.week_of, "month": cuts.month_of}.get(group):
            return lambda line: longer(line.day)
        of_session = group in ("person", "repository", "agent")
        return attrgetter(f"session.{group}" if of_session else group)

    def share(self, dollars: float) -> float:
        return dollars / self.totals.dollars if self.totals.dollars else 0

    def shares(self, amounts: Mapping[str, float]) -> dict[str, float]:
        """Of the whole cost, the largest first."""
        ordered = sorted(amounts.items(), key=lambda row: -row[1])
        return {name: self.share(amount) for name, amount in ordered if amount > 0}

    def cause_shares(self) -> dict[str, float]:
        """They add up to 1, unless nothing was spent."""
        found = self.shares(self.causes)
        return {cause: found[cause] for cause in CAUSES if cause in found}

    def overlap_shares(self) -> dict[str, float]:
        shares = {
            name: self.share(self.overlaps.get(name, 0)) for name in (*OVERLAPS, PLUGIN_OVERHEAD)
        }
        # Our own calls are no part of the sessions' cost: their share is of both together.
        shares[PLUGIN_OVERHEAD] /= 1 + shares[PLUGIN_OVERHEAD]
        return shares

    @property
    def session_count(self) -> int:
        return sum(1 if s.members is None else s.members for s, _ in self.sessions)

    @property
    def unpriced_models(self) -> list[str]:
        return sorted(self.unpriced)


def build(
    sessions: Iterable[SessionCost], prices: Prices, overhead: float = 0, *, why: bool = True
) -> Report:
    """Without `why`, the causes are left out."""
    report = Report(overlaps={PLUGIN_OVERHEAD: overhead})
    for session in sessions:
        own, prefix_cost = Totals(), 0.0
        for row in session.spending:
            totals, day, model = row.totals(prices), row.group.day or UNDATED, row.group.model
            if totals.effective and prices.is_estimate(model, row.logged_usd):
                report.unpriced.add(model)
            hour, branch = row.group.hour, row.group.branch or NO_BRANCH
            report.lines.append(Line(session, day, model, hour, branch, totals))
            own.add(totals)
            if why:
                prefix_cost += _add_causes(report, day, *row.in_dollars(prices))
        add_to(report.prefix_items, _itemised(session, prefix_cost))
        report.totals.add(own)
        report.sessions.append((session, own))
    report.sessions.sort(key=lambda row: -row[1].dollars)
    for amounts in report.causes_by_day.values():
        add_to(report.causes, amounts.items())
    return report


def _add_causes(
    report: Report, day: str, found: Mapping[str, float], overlaps: Mapping[str, float]
) -> float:
    """Returns the cost of the main conversation's prefix."""
    of_day = report.causes_by_day.setdefault(day, {})
    for cause, amount in found.items():
        if cause.startswith(causes.RESULTS):
            add_to(report.results_by_tool, [(cause.removeprefix(causes.RESULTS), amount)])
            cause = TOOL_RESULTS
        elif cause == causes.SUBAGENT_PREFIX:
            add_to(report.prefix_items, [(SUBAGENTS, amount)])
            cause = causes.PREFIX
        of_day[cause] = of_day.get(cause, 0) + amount
    add_to(report.overlaps, overlaps.items())
    return found.get(causes.PREFIX, 0)


def _itemised(session: SessionCost, cost: float) -> list[tuple[str, float]]:
    known = sum(session.items.values())
    whole = max(known, session.prefix, 1)
    parts = [*session.items.items(), (NOT_ITEMISED, whole - known)]
    return [(name, cost * tokens / whole) for name, tokens in parts]
