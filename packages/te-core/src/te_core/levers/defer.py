"""What loading rarely used tools on demand is worth. The pruning mechanism decides which ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from te_core.accounting.history import History
from te_core.accounting.replay import Replay
from te_core.config import KEYS, Settings
from te_core.context import DEFERRED, Context
from te_core.levers.pruning import Pruning
from te_core.model import HostInfo
from te_core.text import count


class Defer(Pruning):
    """Its value is the tokens that come off each request, beyond those that pruning takes."""

    key, name, on = KEYS["defer"], "defer", "on"

    def title(self, values: Sequence[int]) -> str:
        return f"Load rarely used tools on demand, up to {count(values[-1])} tokens a request"

    def unavailable(self, host: HostInfo) -> str:
        return "" if host.deferral else f"{host.title} cannot be made to load tools on demand."

    def setting(self, settings: Settings) -> str | None:
        return "on" if settings.defer == "on" else None

    def values(self, history: History, replay: Replay) -> Sequence[int | None]:
        """A request that loads a tool is charged as an average one, spread over them all."""
        return [
            cut and cut.deferred - cut.loads * sum(trace.sizes) // (len(trace.sizes) ** 2 or 1)
            for cut, trace in zip(self.cuts(history, replay), history.traces, strict=True)
        ]

    def notes(
        self, history: History, values: Sequence[int | None], replay: Replay
    ) -> Iterator[str]:
        return iter(())

    def in_force(self, ctx: Context) -> int:
        return ctx.load(DEFERRED).tokens
