"""Point out, or turn off, a dearer tier that the agent picks without being asked."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen
from msgspec.structs import replace

from te_core import placements
from te_core.accounting.history import RECENT_REQUESTS, History, stored_traces
from te_core.accounting.lever import Lever, Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.records import MAIN, Charges
from te_core.accounting.replay import Replay
from te_core.config import Key, Settings
from te_core.config.values import choice
from te_core.context import Context
from te_core.model import HostInfo, Notice
from te_core.store import Scope, StoredValue
from te_core.text import dollars

FAST, OFF = "priority", "off"


@frozen
class _Told:
    done: bool = False


_TOLD = StoredValue("fast_tier.told", _Told, Scope.HOST, lasting=True)


class FastTier(Lever):
    """The lever is on when the tier is `off`. `notify` changes no request."""

    key = Key("fast_tier", choice("leave", "notify", OFF), standard="notify", lean=OFF, off="leave")
    name, risk, on = "fast_tier", Risk.NONE, OFF

    def title(self, values: Sequence[str]) -> str:
        if OFF not in values:
            return "Say once what the Fast tier cost"
        return "Turn off the Fast tier, for the same answers more slowly"

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        return _at_usual_speed(charges, replay.host.info) if value == OFF else charges

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        host = replay.host.info
        spared = value == OFF and not host.is_too_old(replay.version, self.key.name)
        models = host.fast_models if spared else ()
        return [
            replace(c, tier=FAST) if c.model in models and c.thread == MAIN and not c.tier else c
            for c in charges
        ]

    def values(self, history: History, replay: Replay) -> Sequence[str | None]:
        is_off, host = self.setting(replay.settings) == OFF, history.host.info
        return [
            OFF if is_off and _at_usual_speed(trace.charges, host) != trace.charges else None
            for trace in history.traces
        ]

    def suggestion(self, history: History, settings: Settings) -> str:
        return "" if self.setting(settings) == OFF else f"te config set {self.key.name}={OFF}"

    def in_force(self, ctx: Context) -> str | None:
        """A headless session does not pick the tier, so nothing is saved there."""
        is_headless = ctx.session is not None and ctx.session.headless
        return OFF if super().in_force(ctx) == OFF and not is_headless else None

    def after_ingest(self, ctx: Context) -> None:
        if self.setting(ctx.settings) == OFF or self.unavailable(ctx.host.info):
            return
        if ctx.load(_TOLD).done or placements.is_users(ctx, self.key.name, OFF):
            return
        extra = sum(
            trace.cost.usd - trace.cost_of(_at_usual_speed(trace.charges, ctx.host.info)).usd
            for trace in stored_traces(ctx, Prices.load(ctx.root), RECENT_REQUESTS).values()
        )
        if extra > 0:
            text = (
                f"TokenEconomizer: {ctx.host.info.title} picks its Fast tier unasked for this "
                f"model, which added {dollars(extra)} at list prices to recent sessions here. "
                f"`{ctx.host.spell(f'config set {self.key.name}={OFF}')}` turns it off."
            )
            ctx.announce(Notice(self.key.name, text))
            ctx.save(_TOLD, _Told(done=True))


def _at_usual_speed(charges: Charges, host: HostInfo) -> Charges:
    """On any other model, the person has asked for the tier."""
    unasked = [c.tier == FAST and c.model in host.fast_models for c in charges]
    if not any(unasked):
        return charges
    return [replace(c, tier="") if fast else c for c, fast in zip(charges, unasked, strict=True)]
