"""The books of logs that the person named. Nothing is stored."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from te_core import repos
from te_core.accounting.pricing import Prices
from te_core.cli.app import App, progress, say
from te_core.cli.money.books import Books, Selection
from te_core.cli.money.reading import Read, read_all
from te_core.cli.named_logs import named_logs
from te_core.config import Settings
from te_core.costs.report import SessionCost
from te_core.hosts import Host
from te_core.model import Capability, Catalog

if TYPE_CHECKING:
    from te_core.costs.simulation import History


def read_logs(app: App, selection: Selection) -> Books:
    host, prices = app.host, Prices.load(app.root)
    logs = named_logs(host, selection.paths)
    shortening = selection.shortening and host.can(Capability.REPLACE_RESULTS)
    pending = read_all(host, logs, prices, shortening)
    # The first is taken before the progress bar starts a thread, which must not be forked.
    first = next(pending)
    if selection.meanwhile:
        selection.meanwhile()
    tracked = zip(chain([first], pending), progress("Reading logs")(logs), strict=True)
    reads = [read for read, _ in tracked]
    for warning in sorted({read.warning for read in reads} - {""})[:1]:
        say(f"warning: {warning}", err=True)

    label = cache(lambda cwd: repos.identify(Path(cwd), app.env).label if cwd else "unknown")
    found: dict[SessionCost, Read] = {}
    for read in reads:
        spending = selection.within(read.tally.spending)
        if not read.problem and (spending or not selection.since):
            session = SessionCost(
                agent=host.name,
                repository=label(read.log.cwd),
                session_id=read.log.session_id,
                spending=spending,
                prefix=read.tally.meter.prefix,
                items={name: item.tokens for name, item in read.items.items() if item.tokens},
            )
            found[session] = read
    names = [path.name or str(path) for path in selection.paths]
    return Books(
        title=f"{', '.join(names[:3])}{', …' if names[3:] else ''} ({host.name})",
        prices=prices,
        sessions=list(found),
        histories=[_history(host, list(found.values()), prices, selection.replayed)],
        charges=lambda session: found[session].tally.charges,
        problems=[read.problem for read in reads if read.problem],
    )


def _history(host: Host, reads: Sequence[Read], prices: Prices, requests: int | None) -> History:
    from te_core.costs.replay import Trace
    from te_core.costs.simulation import History
    from te_core.mechanisms import pruning

    used = {name for read in reads for name in read.used}
    traces, catalogs, held = [], [], 0
    for read in reversed(reads):
        if read.tally.charges and (requests is None or held < requests):
            traces.append(Trace.of(read.tally.charges, prices))
            catalogs.append(Catalog(items=tuple(read.items.values())))
            held += len(read.tally.charges)

    def prunable(settings: Settings) -> list[int | None]:
        return [
            pruning.prunable_tokens(catalog, used, settings)
            if any(item.tokens for item in catalog.items)
            else None
            for catalog in catalogs
        ]

    version = next((read.version for read in reversed(reads) if read.version), "")
    return History(host=host.info, version=version, traces=traces, prunable=prunable)
