"""Ping a five-minute cache while the agent waits for the person, so that a short break keeps it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from attrs import evolve
from msgspec.structs import replace

from te_core.accounting.caching import NEARLY_ALL, SECONDS, SHORT, Pause, is_ping, pauses, recached
from te_core.accounting.history import History
from te_core.accounting.lever import Lever, Risk
from te_core.accounting.records import Charge, Charges
from te_core.accounting.replay import Replay, each_conversation
from te_core.config import Key
from te_core.config.values import choice
from te_core.model import Purpose, Usage
from te_core.text import dollars, plural

# The code inside each agent has the same three figures.
MAX_PINGS = 2
PING_SECONDS = 270
MIN_TOKENS = 20_000
COVERED_SECONDS = MAX_PINGS * PING_SECONDS + SECONDS[SHORT]


class KeepWarm(Lever):
    key = Key("keep_warm", choice("off", "on"), standard="off")
    name, risk, on = "keep_warm", Risk.NONE, "on"
    uncertain = True

    def title(self, values: Sequence[str]) -> str:
        return f"Keep the cache warm for {COVERED_SECONDS // 60} minutes, with paid pings"

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        def warmed(conversation: Charges) -> Charges:
            replayed: list[Charge] = []
            last, lifetime = None, ""
            for charge, pause in pauses(conversation, replay.prices):
                if last and _is_pinged(last, charge, pause):
                    replayed += [_ping(last)] * _pings_in(pause)
                    if SECONDS[SHORT] < pause.seconds <= COVERED_SECONDS:
                        charge = recached(charge, max(pause.carried, charge.usage.cache_read))
                replayed.append(charge)
                if charge.is_step:
                    last, lifetime = charge, pause.lifetime
            if last and lifetime == SHORT and last.usage.context >= MIN_TOKENS:
                # No log says how long the agent was left open after its last answer.
                replayed += [_ping(last)] * replay.pick(0, MAX_PINGS // 2, MAX_PINGS)
            return replayed

        return each_conversation(charges, warmed, subagents=False)

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        return each_conversation(charges, lambda c: _unwarmed(c, replay), subagents=False)

    def notes(self, history: History, values: Sequence[str], replay: Replay) -> Iterator[str]:
        pings, nets = 0.0, []
        for trace in history.traces:
            replayed = self.apply(trace.charges, "on", replay)
            pings += (
                trace.cost_of(_asides(replayed)).usd - trace.cost_of(_asides(trace.charges)).usd
            )
            nets.append(trace.cost.usd - trace.cost_of(replayed).usd)
        if not pings:
            yield (
                f"No {history.host.info.title} session would have been pinged: that takes a "
                f"five-minute cache of {MIN_TOKENS:,} tokens or more."
            )
        else:
            gain, lose = sum(net > 1e-9 for net in nets), sum(net < -1e-9 for net in nets)
            yield (
                f"On {history.host.info.title}, pings would have saved "
                f"{dollars(max(sum(nets) + pings, 0))} and cost {dollars(pings)}: "
                f"a gain in {plural(gain, 'session')} and a loss in {lose}."
            )


def _asides(charges: Charges) -> Charges:
    return [charge for charge in charges if charge.purpose is Purpose.ASIDE]


def _is_pinged(last: Charge, charge: Charge, pause: Pause) -> bool:
    """Only a wait for the person is, so not the time that a tool takes."""
    return pause.lifetime == SHORT and last.usage.context >= MIN_TOKENS and not charge.result_chars


def _pings_in(pause: Pause) -> int:
    return min(max(int(pause.seconds // PING_SECONDS), 0), MAX_PINGS)


def _ping(last: Charge) -> Charge:
    ping = last.with_usage(Usage(cache_read=last.usage.context, output=1))
    return replace(ping, purpose=Purpose.ASIDE, searches=0)


def _unwarmed(conversation: Charges, replay: Replay) -> Charges:
    """Let the cache expire in each break that pings bridged, and take the pings out.

    Claude Code logs its pings only at its exit, and in one sum with other requests. So as much of
    that is put down to pings as they can have cost, and at least what the bridged breaks needed.
    """
    replayed: list[Charge] = []
    last, needed, possible = None, 0, 0
    steps = [charge for charge in conversation if charge.is_step]
    for charge, pause in pauses(steps, replay.prices):
        if last and _is_pinged(last, charge, pause):
            possible += _pings_in(pause) * last.usage.context
            kept = charge.usage.cache_read > NEARLY_ALL * pause.carried > 0
            if kept and SECONDS[SHORT] < pause.seconds <= COVERED_SECONDS:
                fewest = math.ceil((pause.seconds - SECONDS[SHORT]) / PING_SECONDS)
                needed += fewest * last.usage.context
                charge = recached(charge, 0)
        replayed.append(last := charge)
    large = [step for step in steps if step.usage.context >= MIN_TOKENS]
    if not large or not any(pause.lifetime == SHORT for _, pause in pauses(large, replay.prices)):
        return conversation
    possible += MAX_PINGS * large[-1].usage.context
    for charge in conversation:
        if is_ping(charge, large[0]):
            read = min(charge.usage.cache_read, possible)
            possible, needed = possible - read, needed - read
            usage = evolve(charge.usage, cache_read=charge.usage.cache_read - read)
            replayed.append(charge.with_usage(usage))
        elif not charge.is_step:
            replayed.append(charge)
    if needed > 0:
        replayed.append(replace(_ping(large[-1]).with_usage(Usage(cache_read=-needed)), number=0))
    return sorted(replayed, key=lambda charge: charge.number)
