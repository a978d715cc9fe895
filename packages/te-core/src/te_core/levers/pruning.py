"""What leaving out unused tools is worth. The pruning mechanism decides which ones go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from te_core.accounting.history import Cut, History
from te_core.accounting.lever import AUTO, Lever, Risk
from te_core.accounting.records import Charges
from te_core.accounting.replay import Replay, each_conversation, resized
from te_core.config import KEYS, Settings
from te_core.context import PRUNED, Context
from te_core.model import Capability, HostInfo
from te_core.text import count, one_line, plural


class Pruning(Lever):
    """Its value is the tokens that come off each request of the main conversation."""

    key, name, risk, on = KEYS["toolprune"], "pruning", Risk.NONE, AUTO
    own_mechanism = True

    def title(self, values: Sequence[int]) -> str:
        return f"Leave out unused tools, up to {count(values[-1])} tokens a request"

    def apply(self, charges: Charges, value: int, replay: Replay) -> Charges:
        return each_conversation(charges, partial(resized, prefix=-value), subagents=False)

    def undo(self, charges: Charges, value: int, replay: Replay) -> Charges:
        return self.apply(charges, -value, replay)

    def unavailable(self, host: HostInfo) -> str:
        return ""

    def setting(self, settings: Settings) -> str | None:
        return AUTO if settings.toolprune == AUTO else None

    def values(self, history: History, replay: Replay) -> Sequence[int | None]:
        return [cut and cut.pruned for cut in self.cuts(history, replay)]

    def cuts(self, history: History, replay: Replay) -> Sequence[Cut | None]:
        return history.cuts(replay.settings, history.tools)

    def notes(
        self, history: History, values: Sequence[int | None], replay: Replay
    ) -> Iterator[str]:
        title = history.host.info.title
        if None in values:
            yield (
                f"No tool sizes are known for {'some' if any(values) else 'these'} {title} "
                "sessions, so no pruning is modelled (see `te simulate --tools` or `--prefix-cut`)."
            )
        if missed := [cut.missed for cut in self.cuts(history, replay) if cut and cut.missed]:
            names = one_line(", ".join(sorted({name for own in missed for name in own})), 80)
            yield (
                f"{plural(len(missed), f'{title} session')} used what would have been pruned by "
                f"then ({names}). It returns once it is asked for."
            )
        if any(values) and history.host.can(Capability.PRUNE_BY_LAUNCH):
            yield f"Part of the pruning on {title} takes starting it with `te run`."

    def suggestion(self, history: History, settings: Settings) -> str:
        return "" if history.pruned_now else super().suggestion(history, settings) or "te setup"

    def in_force(self, ctx: Context) -> int:
        return ctx.load(PRUNED).tokens
