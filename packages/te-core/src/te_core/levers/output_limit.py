"""Lower the agent's own limit on the size of a tool result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from te_core.accounting.harm import Harm, counted
from te_core.accounting.lever import Lever, Risk
from te_core.accounting.records import Charge, Charges
from te_core.accounting.replay import Replay, each_conversation, resized
from te_core.config import Key
from te_core.config.values import integer
from te_core.text import CHARS_PER_TOKEN, count

# Beside the text that it keeps, an agent sends a header and says what it cut.
_WRAPPING_CHARS = 300
# A script may hold several commands, each with a limit of its own.
_CLEARLY_OVER = 4


class OutputLimit(Lever):
    key = Key("tool_output_limit", integer(0), standard=0, off=0)
    name, risk = "output_limit", Risk.CONTEXT

    def title(self, values: Sequence[int]) -> str:
        return f"Cut each tool result to {count(values[-1])} tokens"

    def apply(self, charges: Charges, value: int, replay: Replay) -> Charges:
        def growth(charge: Charge) -> float:
            over = (size - _most_chars(value) for size in charge.result_sizes)
            return -charge.tokens_of(sum(chars for chars in over if chars > 0))

        return each_conversation(charges, partial(resized, growth=growth))

    def undo(self, charges: Charges, value: int, replay: Replay) -> Charges:
        return each_conversation(
            charges, partial(resized, growth=lambda c: c.tokens_of(c.cut_chars))
        )

    def harm(self, charges: Charges, value: int, replay: Replay) -> Harm:
        each_end = value * CHARS_PER_TOKEN // 2
        return counted(charges, lambda _: lambda _, source: source.depth > each_end)

    def ignored(self, charges: Charges, value: int) -> str:
        sizes = [size for charge in charges for size in charge.result_sizes]
        over = [size for size in sizes if size > _CLEARLY_OVER * _most_chars(value)]
        if len(over) < 3 or any(charge.cut_chars for charge in charges):
            return ""
        return f"results of {count(max(over) / CHARS_PER_TOKEN)} tokens went out whole"


def _most_chars(limit: int) -> int:
    return limit * CHARS_PER_TOKEN + _WRAPPING_CHARS
