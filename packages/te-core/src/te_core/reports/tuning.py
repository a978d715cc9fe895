"""Rank every lever by the dollars that it would have saved on a history."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from attrs import asdict, evolve, field, frozen

from te_core.accounting.assumptions import Assumptions
from te_core.accounting.harm import Harm
from te_core.accounting.history import History
from te_core.accounting.lever import Lever
from te_core.accounting.pricing import Prices
from te_core.accounting.simulation import Saving, measured, simulate
from te_core.config import Settings, with_values
from te_core.hosts import Host
from te_core.levers import LEVERS
from te_core.text import said_once

WORTH_SAYING = 0.0005


@frozen(kw_only=True)
class Ranked:
    """One lever alone, under the profile in force."""

    lever: Lever
    value: Any
    """Its setting now."""
    title: str = ""
    command: str = ""
    """What would turn it on. Empty if that is done."""
    saving_usd: Saving | None = None
    """None where the replay has nothing to go by."""
    saving: Saving = field(factory=Saving)
    """As shares of the whole history's dollars."""
    harm: Harm | None = None
    unavailable: str = ""
    notes: tuple[str, ...] = ()

    @property
    def is_advised(self) -> bool:
        return bool(self.command) and self.saving.mid >= WORTH_SAYING

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.lever.key.name,
            "title": self.title or None,
            "risk": self.lever.risk.value,
            "value": self.value,
            "recommended": self.lever.on if self.is_advised else self.value,
            "saving_usd": self.saving_usd and asdict(self.saving_usd),
            "saving": self.saving_usd and asdict(self.saving),
            "harm": self.harm and self.harm.as_json(),
            "unavailable": self.unavailable or None,
            "notes": list(self.notes),
        }


def command_for(lever: Lever, history: History, settings: Settings) -> str:
    """What would turn it on, unless the history's own repository has it on already."""
    return lever.suggestion(history, history.settings or settings)


def rank(
    histories: Sequence[History],
    settings: Settings,
    prices: Prices,
    levers: Sequence[Lever] = LEVERS,
    *,
    harm: bool = False,
    hosts: Sequence[Host] = (),
    why_not: Callable[[Lever, Host], str] = lambda lever, host: lever.unavailable(host.info),
) -> list[Ranked]:
    """Best first. `hosts` are agents in use that may have no history yet."""
    assumed = measured(histories, Assumptions())
    whole = sum(trace.cost.usd for history in histories for trace in history.traces)
    agents = {host.name: host for host in (*hosts, *(history.host for history in histories))}
    found = []
    for lever in levers:
        entry = Ranked(lever=lever, value=settings.value(lever.key.name))
        reasons = {name: why_not(lever, host) for name, host in agents.items()}
        if reasons and all(reasons.values()):
            said = said_once((agents[name].info.title, why) for name, why in reasons.items())
            found.append(evolve(entry, unavailable=" ".join(said)))
            continue
        usable = [history for history in histories if not reasons[history.host.name]]
        pending = [history for history in usable if command_for(lever, history, settings)]
        tried = with_values(settings, {lever.key.name: lever.on}) if pending else settings
        simulation = simulate(pending or usable, tried, [lever], assumed, prices, harm=harm)
        entry = evolve(entry, notes=simulation.notes)
        if estimate := simulation.levers.get(lever):
            entry = evolve(
                entry,
                title=lever.title(estimate.values),
                saving_usd=estimate.usd,
                harm=estimate.harm,
                saving=estimate.usd.share_of(whole),
            )
        found.append(
            evolve(entry, command=(pending and command_for(lever, pending[0], settings)) or "")
        )
    return sorted(found, key=lambda r: (bool(r.unavailable), not r.saving_usd, -r.saving.mid))
