"""Work out how much of a tool result reached the model, and how much a lowered limit cut.

Codex cuts a result in two places. A command that the model called directly is cut before it is
logged. Every result is cut again on its way into the request, and only the limit is logged.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import evolve, frozen

from te_codex.models import usual_output_limit
from te_core import Call
from te_core.logfiles import Row, as_count, as_dict

_BYTES_PER_TOKEN = 4
_SLACK = 1.2  # the second cut allows this much more than the limit
_CUT_COMMAND = re.compile(
    r"Chunk ID: .{0,200}?\nOutput:\nWarning: truncated output \(original token count: (\d{1,12})\)"
    r".*?…(\d{1,12}) tokens truncated…",
    re.S,
)


@frozen
class ResultSize:
    sent: int
    cut: int = 0

    @classmethod
    def of(cls, parts: Sequence[str], row: Row, model: str, asked: int) -> ResultSize:
        """`asked` is the model's own limit for this call, in tokens, or 0."""
        text, usual = "".join(parts), usual_output_limit(model)
        sent = usually = len(text)
        if limit := as_count(as_dict(row.get("metadata")).get("fallback_token_limit_override")):
            sent, usually = _chars_within(text, limit), _chars_within(text, usual * _SLACK)
        if command := _CUT_COMMAND.match(text):
            whole, removed = map(int, command.groups())
            usually += (min(whole, usual, asked or usual) - (whole - removed)) * _BYTES_PER_TOKEN
        return cls(sent, max(usually - sent, 0))

    def share(self, calls: Sequence[Call]) -> list[Call]:
        """Divide it among the calls behind one result, by the size of their outputs."""
        sent, cut, left = self.sent, self.cut, sum(len(call.output) + 1 for call in calls)
        shared = []
        for call in calls:
            weight = len(call.output) + 1
            own_sent, own_cut = sent * weight // left, cut * weight // left
            sent, cut, left = sent - own_sent, cut - own_cut, left - weight
            shared.append(evolve(call, output_chars=own_sent, cut_chars=own_cut))
        return shared


def _chars_within(text: str, tokens: float) -> int:
    size, allowed = len(text.encode(errors="replace")), int(tokens * _BYTES_PER_TOKEN)
    return len(text) if size <= allowed else len(text) * allowed // size
