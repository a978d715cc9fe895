"""The books of logs that the person named. Nothing is stored."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from attrs import define, field

from te_core import repos
from te_core.cli.app import App, progress, say
from te_core.cli.money.books import Books, Selection
from te_core.config import Settings
from te_core.costs.notes import SavedChars, guarded, note_call
from te_core.costs.replay import Trace
from te_core.costs.report import SessionCost
from te_core.costs.simulation import History
from te_core.costs.tally import Tally
from te_core.hosts import Host
from te_core.mechanism.reading import oldest_first, read_parts, step_key
from te_core.model import Call, Capability, Catalog, CatalogItem, Log, Prompt, Refusal
from te_core.pricing import Prices


@define
class _Reader:
    """Reads a stretch at a time, so that no log's text has to fit in memory."""

    host: Host
    prices: Prices
    saved_chars: SavedChars | None
    seen: set[int] = field(factory=set)
    used: set[str] = field(factory=set)

    def read(self, log: Log) -> tuple[Tally, Catalog]:
        tally = Tally()
        items: dict[str, CatalogItem] = {}
        note = partial(note_call, checkout=Path(log.cwd), saved_chars=self.saved_chars)
        for part in read_parts(self.host, log, {}):
            keyed = {step_key(self.host.name, log, step): step for step in part.session.steps}
            steps = [step for key, step in keyed.items() if key not in self.seen]
            self.seen.update(keyed)
            tally.add(steps, self.prices, note)
            self.used.update(n for s in steps if isinstance(s, Call | Prompt) for n in s.uses)
            for item in part.session.catalog.items if part.session.catalog else ():
                if item.tokens or item.name not in items:
                    items[item.name] = item
        return tally, Catalog(items=tuple(items.values()))


def read_logs(app: App, selection: Selection) -> Books:
    host, prices = app.host, Prices.load(app.root)
    reader = _Reader(host, prices, None)
    if selection.shortening and host.can(Capability.REPLACE_RESULTS):
        from te_core.runtime.registry import saved_chars

        reader.saved_chars = guarded(saved_chars, _warn)
    label = cache(lambda cwd: repos.identify(Path(cwd), app.env).label if cwd else "unknown")
    found: dict[SessionCost, tuple[Tally, Catalog]] = {}
    problems = []
    for log in progress("Reading logs")(oldest_first(_logs(host, selection.paths))):
        try:
            tally, catalog = reader.read(log)
        except Refusal as refusal:
            problems.append(str(refusal))
            continue
        spending = selection.within(tally.spending)
        if spending or not selection.since:
            session = SessionCost(
                agent=host.name,
                repository=label(log.cwd),
                session_id=log.session_id,
                spending=spending,
                prefix=tally.meter.prefix,
                items={item.name: item.tokens for item in catalog.items if item.tokens},
            )
            found[session] = tally, catalog
    return Books(
        title=f"{', '.join(path.name or str(path) for path in selection.paths[:3])}"
        f"{', …' if selection.paths[3:] else ''} ({host.name})",
        prices=prices,
        sessions=list(found),
        histories=[_history(reader, list(found.values()), selection.replayed)],
        charges=lambda session: found[session][0].charges,
        problems=problems,
    )


def _warn(error: Exception) -> None:
    say(f"warning: shortening could not be estimated for every result: {error!r}", err=True)


def _logs(host: Host, paths: Sequence[Path]) -> list[Log]:
    logs: dict[tuple[str, str], Log] = {}
    for path in paths:
        if not (found := host.logs_at(path.absolute())):
            raise Refusal(f"{path} holds no {host.info.title} log; is --host right?")
        logs |= {(log.path, log.session_id): log for log in found}
    return list(logs.values())


def _history(reader: _Reader, read: list[tuple[Tally, Catalog]], requests: int | None) -> History:
    traces, catalogs, held = [], [], 0
    for tally, catalog in reversed(read):
        if tally.charges and (requests is None or held < requests):
            traces.append(Trace.of(tally.charges, reader.prices))
            catalogs.append(catalog if any(item.tokens for item in catalog.items) else None)
            held += len(tally.charges)

    def prunable(settings: Settings) -> list[int | None]:
        return [_prunable(c, reader.used, settings) if c else None for c in catalogs]

    return History(host=reader.host.info, traces=traces, prunable=prunable)


def _prunable(catalog: Catalog, used: set[str], settings: Settings) -> int:
    from te_core.pruning import prunable_tokens

    return prunable_tokens(catalog, used, settings)
