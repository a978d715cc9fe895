"""Stop the requests that an agent makes for its display: titles, suggestions and progress."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from te_core.accounting.history import History
from te_core.accounting.lever import Lever, Risk
from te_core.accounting.records import Charge, Charges
from te_core.accounting.replay import Replay
from te_core.config import Key
from te_core.config.values import choice
from te_core.context import Context
from te_core.model import Purpose

# A request for a title has a short instruction and the first prompt.
_LONGEST_TITLE = 2000


class SideRequests(Lever):
    """The key names the requests, so the lever is in force while its value is `off`."""

    key = Key("side_requests", choice("off", "on"), standard="on", lean="off", off="on")
    name, risk, on = "side_requests", Risk.NONE, "off"

    def title(self, values: Sequence[str]) -> str:
        return "Ask for no titles, suggestions or progress summaries"

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        title = next(filter(_is_title, charges), None)
        return [charge for charge in charges if charge is not title] if title else charges

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        """Nothing shows which of them the agent would have sent."""
        return charges

    def notes(self, history: History, values: Sequence[str], replay: Replay) -> Iterator[str]:
        if history.traces:
            yield (
                f"On {history.host.info.title}, side requests are not logged one by one. Only a "
                "title that stands alone in a log is counted, so stopping them may save more."
            )

    def described(self, ctx: Context) -> str:
        if self.wanted(ctx) is None:
            return "on"
        return f"{super().described(ctx)} (no log shows what that saves, so nothing is credited)"


def _is_title(charge: Charge) -> bool:
    alone = charge.purpose is Purpose.ASIDE and charge.count == 1 and not charge.searches
    return alone and charge.usage.context <= _LONGEST_TITLE
