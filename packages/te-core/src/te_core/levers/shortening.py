"""What shorter tool results are worth. The shortening mechanism makes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from te_core.accounting.harm import Harm, counted
from te_core.accounting.history import History
from te_core.accounting.lever import Lever, Risk
from te_core.accounting.records import Charges
from te_core.accounting.replay import Replay, each_conversation, resized
from te_core.config import KEYS, Settings
from te_core.context import Context
from te_core.model import Capability, HostInfo


class Shortening(Lever):
    key, name, risk, on = KEYS["compact"], "shortening", Risk.CONTEXT, "on"
    own_mechanism = True

    def title(self, values: Sequence[str]) -> str:
        return "Shorten long tool results"

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        if not any(charge.shortenable for charge in charges):
            return charges
        return each_conversation(charges, partial(resized, growth=lambda c: -c.shortenable))

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        return each_conversation(charges, partial(resized, growth=lambda c: c.shortened))

    def harm(self, charges: Charges, value: str, replay: Replay) -> Harm:
        return counted(charges, lambda _: lambda _, source: bool(source.noise))

    def unavailable(self, host: HostInfo) -> str:
        if Capability.REPLACE_RESULTS in host.capabilities:
            return ""
        return f"On {host.title}, results cannot be replaced: no shortening there."

    def notes(self, history: History, values: Sequence[str], replay: Replay) -> Iterator[str]:
        if replay.settings.compact_min_chars != Settings().compact_min_chars:
            yield "Shortening is modelled with the default compact_min_chars."

    def in_force(self, ctx: Context) -> str:
        """It can be turned on during a session, and only results that were replaced count."""
        return "on"
