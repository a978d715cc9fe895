"""Fit advice to what a report covers, and to the agents that te has been set up for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from attrs import evolve

from te_core.accounting.history import History
from te_core.accounting.lever import Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.simulation import simulate
from te_core.config import Settings
from te_core.levers import LEVERS
from te_core.reports.advice import Advice, Suggestion
from te_core.reports.suggestions import advise, best

SET_UP, SET = "te setup", "te config set "


def fitted_advice(
    histories: Sequence[History],
    settings: Settings,
    prices: Prices,
    *,
    everywhere: bool,
    not_set_up: Collection[str],
) -> Advice:
    """`not_set_up` are the agents that `te setup` would add."""
    advice = advise(histories, settings, prices, shown=None)
    found: Iterable[Suggestion] = advice.suggestions
    if everywhere:
        found = _for_every_repository(found, settings)
    if untreated := [history for history in histories if history.host.name in not_set_up]:
        # No setting acts until then, and those that are on by default save by themselves.
        first = f"{SET_UP} && " * (len(untreated) == len(histories))
        found = [
            evolve(s, command=first + s.command) if s.command.startswith(SET) else s
            for s in found
            if s.command != SET_UP
        ]
        whole = sum(trace.cost.usd for history in histories for trace in history.traces)
        saved = simulate(untreated, settings, LEVERS, advice.assumptions, prices, singly=False)
        agents = ", ".join(dict.fromkeys(history.host.info.title for history in untreated))
        on = (lever.risk for lever in LEVERS if lever.setting(settings) is not None)
        setup = Suggestion(
            name="setup",
            title="Set te up" if first else f"Set te up for {agents}",
            command=SET_UP,
            risk=max(on, key=list(Risk).index, default=Risk.NONE).value,
            saving=saved.combined.usd.share_of(whole),
            saving_usd=saved.combined.usd,
        )
        found = [*found, setup]
    return evolve(advice, suggestions=best(found))


def _for_every_repository(found: Iterable[Suggestion], settings: Settings) -> list[Suggestion]:
    """What is set for every repository is done, even where one of them has turned it off."""
    done = {f"{SET}{lever.key.name}={settings.value(lever.key.name)}" for lever in LEVERS}
    done.add(SET_UP)  # it would prune only where it is run
    return [
        evolve(s, command=s.command.replace(SET, f"{SET}--global "))
        for s in found
        if s.command not in done
    ]
