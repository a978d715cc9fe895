"""The sessions that a command covers, wherever they come from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
from attrs import frozen

from te_core import config
from te_core.accounting.pricing import Prices
from te_core.cli.app import App
from te_core.costs.records import Charge, Spending
from te_core.costs.report import SessionCost

if TYPE_CHECKING:
    from te_core.costs.simulation import History

F = TypeVar("F", bound=Callable[..., object])


@frozen(kw_only=True)
class Selection:
    paths: tuple[Path, ...] = ()
    everywhere: bool = False
    since: datetime | None = None
    replayed: int | None = None
    """How many requests, of the newest sessions, are wanted for replays. None is all."""
    shortening: bool = True
    """Whether replays will ask what shortening takes off, which is slow to find in logs."""
    meanwhile: Callable[[], object] | None = None
    """Something to do while other processes read the logs."""

    def within(self, spending: Sequence[Spending]) -> list[Spending]:
        first = self.since.date().isoformat() if self.since else ""
        return [row for row in spending if row.day >= first]


@frozen(kw_only=True)
class Books:
    title: str
    prices: Prices
    sessions: Sequence[SessionCost]
    histories: Sequence[History]
    charges: Callable[[SessionCost], Sequence[Charge]]
    """Empty for a session that has been rolled up."""
    overhead: float = 0
    problems: Sequence[str] = ()
    """Logs that could not be read."""


def selection_options(command: F) -> F:
    day = click.DateTime(["%Y-%m-%d", "%Y%m%d"])
    for option in (
        click.option("--since", type=day, metavar="DATE", help="From this day on: 2026-01-31."),
        click.option("--all", "everywhere", is_flag=True, help="Every repository."),
        click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path)),
    ):
        command = option(command)
    return command


def start_of(since: datetime | None) -> float:
    """Not every system can give the time of a day before the epoch."""
    return since.timestamp() if since and since.year > 1970 else 0


def settings_of(app: App) -> config.Settings:
    return config.load(app.root.config_layers(app.repo.key), app.env)


def open_books(app: App, selection: Selection) -> Books:
    if selection.paths and selection.everywhere:
        raise click.UsageError("--all cannot be used with paths")
    if selection.paths:
        from te_core.cli.money.from_logs import read_logs

        return read_logs(app, selection)
    from te_core.cli.money.from_store import read_store

    return read_store(app, selection)


def sample_books() -> Books:
    from te_core.costs import sample

    traces, history = sample.sample()
    return Books(
        title="SAMPLE (invented sessions and prices)",
        prices=sample.PRICES,
        sessions=list(traces),
        histories=[history],
        charges=lambda session: traces[session].charges,
    )
