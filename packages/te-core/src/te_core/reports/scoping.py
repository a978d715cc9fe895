"""Fit advice to what a report covers, and to whether te has been set up."""

from __future__ import annotations

from attrs import evolve

from te_core.accounting.simulation import simulate
from te_core.config import Settings
from te_core.levers import LEVERS
from te_core.reports.selection import Selected
from te_core.reports.suggestions import SHOWN, Advice, Suggestion
from te_core.reports.tuning import WORTH_SAYING

SET_UP, SET = "te setup", "te config set "


def for_every_repository(advice: Advice) -> Advice:
    scoped = (
        evolve(s, command=s.command.replace(SET, f"{SET}--global ")) for s in advice.suggestions
    )
    return evolve(advice, suggestions=tuple(scoped))


def before_setup(advice: Advice, selected: Selected, settings: Settings) -> Advice:
    """No setting acts until te is set up, and those that are on by default save by themselves."""
    saved = simulate(
        selected.histories, settings, LEVERS, advice.lean.assumptions, selected.prices, singly=False
    ).combined
    found = [
        evolve(s, command=f"{SET_UP} && {s.command}") if s.command.startswith(SET) else s
        for s in advice.suggestions
        if s.command != SET_UP
    ]
    if saved.saving.mid >= WORTH_SAYING:
        title = f"Set te up, with the profile {settings.profile}"
        found.append(
            Suggestion(
                name="setup", title=title, command=SET_UP, saving=saved.saving, saving_usd=saved.usd
            )
        )
    return evolve(advice, suggestions=tuple(sorted(found, key=lambda s: -s.saving.mid)[:SHOWN]))
