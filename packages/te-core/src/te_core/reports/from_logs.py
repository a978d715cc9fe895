"""Read the sessions of logs that the person named. Nothing is stored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain

from te_core.accounting.history import Cut, History
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Trace
from te_core.config import Settings
from te_core.hosts import Host
from te_core.model import Capability, Catalog, Log
from te_core.reports.reading import Read, read_all
from te_core.reports.report import SessionCost
from te_core.reports.selection import Selected, Selection


def read_logs(
    title: str,
    host: Host,
    logs: Sequence[Log],
    prices: Prices,
    selection: Selection,
    *,
    label: Callable[[str], str],
    progress: Callable[[Sequence[Log]], Iterable[Log]],
) -> Selected:
    """`label` names the repository of a session's folder."""
    shortening = selection.replays and host.can(Capability.REPLACE_RESULTS)
    pending = read_all(host, logs, prices, shortening, selection.sources)
    # The first is taken before the progress bar starts a thread, which must not be forked.
    first = next(pending)
    reads = [read for read, _ in zip(chain([first], pending), progress(logs), strict=True)]
    label = cache(label)
    found: dict[SessionCost, Read] = {}
    for read in reads:
        spending = selection.within(read.tally.spending)
        if not read.problem and (spending or not selection.since):
            session = SessionCost(
                agent=host.name,
                repository=label(read.log.cwd) if read.log.cwd else "unknown",
                session_id=read.log.session_id,
                spending=spending,
                prefix=read.tally.meter.prefix,
                items={name: item.tokens for name, item in read.items.items() if item.tokens},
            )
            found[session] = read
    return Selected(
        title=title,
        prices=prices,
        sessions=list(found),
        histories=[_history(host, list(found.values()), prices)] if selection.replays else [],
        charges=lambda session: found[session].tally.charges,
        problems=[read.problem for read in reads if read.problem],
        warnings=[
            *damage.warnings(place for read in reads for place in read.damage),
            *sorted({read.warning for read in reads} - {""})[:1],
        ],
    )


def _history(host: Host, reads: Sequence[Read], prices: Prices) -> History:
    from te_core.mechanisms import pruning

    used = {name for read in reads for name in read.used}
    newest_first = [read for read in reversed(reads) if read.tally.charges]

    def cuts(settings: Settings) -> list[Cut | None]:
        catalogs = (
            Catalog(items=tuple(read.items.values()), version=read.version) for read in newest_first
        )
        return [
            pruning.cut_of(catalog, used, settings, host.info)
            if any(item.tokens for item in catalog.items)
            else None
            for catalog in catalogs
        ]

    return History(
        host=host,
        version=next((read.version for read in reversed(reads) if read.version), ""),
        traces=[Trace(read.tally.charges, prices) for read in newest_first],
        cuts=cuts,
    )
