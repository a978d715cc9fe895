"""Read the sessions of logs that the person named. Nothing is stored."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from te_core import damage
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Spending
from te_core.hosts import Host
from te_core.model import Catalog, Log
from te_core.reports.reading import Job, Progress, Read, read_all
from te_core.reports.report import SessionCost
from te_core.reports.selection import Selected, Selection

if TYPE_CHECKING:
    from te_core.accounting.history import Cut, History
    from te_core.config import Settings


def read_logs(
    title: str,
    jobs: Sequence[Job],
    prices: Prices,
    selection: Selection,
    *,
    label: Callable[[Log], str],
    progress: Progress,
) -> Selected:
    """`label` names the repository of a log."""
    reads = dict(read_all(jobs, prices, selection.detail, progress))
    found: dict[SessionCost, Read] = {}
    by_host: dict[Host, list[Read]] = defaultdict(list)
    earlier: list[Spending] = []
    for job, read in ((job, read) for job, read in reads.items() if not read.problem):
        spending, outside = selection.split(read.tally.spending)
        earlier += outside
        if spending or not selection.is_limited:
            session = SessionCost(
                agent=job.host.name,
                repository=label(job.log),
                session_id=job.log.session_id,
                spending=spending,
                prefix=read.tally.meter.prefix,
                items={name: item.tokens for name, item in read.items.items() if item.tokens},
                logs=[(job.host, job.log)],
            )
            found[session] = read
            by_host[job.host].append(read)
    return Selected(
        title=title,
        prices=prices,
        sessions=list(found),
        histories=[
            _history(*own, prices, selection) for own in by_host.items() if selection.detail
        ],
        charges=lambda session: found[session].tally.charges,
        selection=selection,
        earlier=earlier,
        problems=[read.problem for read in reads.values() if read.problem],
        warnings=[
            *damage.warnings(place for read in reads.values() for place in read.damage),
            *sorted({read.warning for read in reads.values()} - {""})[:1],
        ],
    )


def _history(host: Host, reads: Sequence[Read], prices: Prices, selection: Selection) -> History:
    from te_core.accounting.history import History
    from te_core.accounting.replay import Trace
    from te_core.mechanisms.pruning import replaying

    newest_first = [read for read in reversed(reads) if read.tally.charges]

    def cuts(settings: Settings, tools: Catalog | None) -> list[Cut | None]:
        sessions = [
            replaying.PastSession.of(
                read.tally.charges,
                read.used,
                tools or Catalog(items=tuple(read.items.values()), version=read.version),
            )
            for read in newest_first
        ]
        return replaying.cuts(sessions, settings, host.info.deferral)

    return History(
        host=host,
        version=next((read.version for read in reversed(reads) if read.version), ""),
        traces=[
            Trace(read.tally.charges, prices, during=selection.during) for read in newest_first
        ],
        cuts=cuts,
    )
