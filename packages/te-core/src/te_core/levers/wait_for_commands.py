"""Have the agent wait for a slow command, in place of asking the model to poll it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from te_core.accounting.lever import Lever, Risk
from te_core.accounting.records import Charge, Charges
from te_core.accounting.replay import Replay, each_conversation, without_round_trips
from te_core.config import Key
from te_core.config.values import choice
from te_core.context import Context
from te_core.model import NOTHING, Answer, Event, EventKind, Usage

# A poll is one short call.
_POLL_OUTPUT_TOKENS = 30


class WaitForCommands(Lever):
    key = Key("wait_for_commands", choice("off", "on"), standard="on")
    name, risk, on = "waiting", Risk.NONE, "on"

    def title(self, values: Sequence[str]) -> str:
        return "Wait for slow commands, in place of polling them"

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        if not any(charge.needless_poll for charge in charges):
            return charges
        drop = partial(without_round_trips, needless=lambda charge: charge.needless_poll)
        return each_conversation(charges, drop)

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        return [own for charge in charges for own in (charge, *_spared_polls(charge))]

    def after_event(self, ctx: Context, event: Event) -> Answer:
        if event.kind is not EventKind.WAIT or event.call is None:
            return NOTHING
        from te_core.shell.waiting import KNOWN_SECONDS, longest_wait

        call = event.call
        seconds: float = longest_wait(call.command, call.output if call.running else None)
        if call.running and seconds < KNOWN_SECONDS:
            seconds -= max(ctx.now - call.at, 0)  # once, however often it is polled
        return Answer(wait_seconds=int(seconds)) if seconds >= 1 else NOTHING


def _spared_polls(charge: Charge) -> Iterator[Charge]:
    """Each would have read the whole conversation from the cache, where there is one."""
    size = charge.usage.context
    cached = size if charge.usage.cache_read else 0
    usage = Usage(input=size - cached, cache_read=cached, output=_POLL_OUTPUT_TOKENS)
    for _ in range(charge.spared_polls):
        poll = Charge(charge.at, charge.model, usage, thread=charge.thread, number=charge.number)
        yield replace(poll, tier=charge.tier, region=charge.region)
