"""Sessions as a simple agent would log them, for the tests of costs."""

from itertools import count
from pathlib import Path
from types import SimpleNamespace

from te_core import Capability, HostInfo, hookimpl
from te_core.accounting.meter import CallNote, Tally
from te_core.accounting.notes import note_call
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Replay, Trace
from te_core.config import Settings
from te_core.hosts import Plugins
from te_core.levers import LEVERS
from te_core.model import Call, Compaction, Prompt, Request, ToolKind, Usage

MODEL = "claude-sonnet-4-5"
NOON = 1_772_452_800
_ids = count()


class Talk:
    """One conversation. Each request finds the one before it in the cache, unless told not to."""

    def __init__(self, prefix=20_000, *, model=MODEL, at=NOON, agent=""):
        self.prefix = self.size = prefix
        self.model, self.at, self.agent = model, at, agent
        self.cached = 0
        self.steps = []

    def prompt(self, text=""):
        self.steps.append(Prompt(id=f"p{next(_ids)}", at=self.at, text=text))
        self.size += len(text) // 4
        return self

    def request(self, output=0):
        usage = Usage(0, self.cached, self.size - self.cached, output)
        self.steps.append(
            Request(
                id=f"r{next(_ids)}", at=self.at, model=self.model, usage=usage, agent=self.agent
            )
        )
        self.cached, self.size, self.at = self.size, self.size + output, self.at + 10
        return self

    def result(self, tokens, kind=ToolKind.SHELL, **more):
        call = {"id": f"c{next(_ids)}", "tool": kind.value, "output_chars": tokens * 4, **more}
        self.steps.append(Call(kind=kind, agent=self.agent, **call))
        self.size += tokens
        return self

    def work(self, calls, tokens, output=0, **more):
        for _ in range(calls):
            self.request(output).result(tokens, **more)
        return self

    def pause(self, seconds=4000):
        self.at, self.cached = self.at + seconds, 0
        return self

    def compact(self, kept=4000):
        self.steps.append(Compaction(id=f"k{next(_ids)}", at=self.at, agent=self.agent))
        self.cached, self.size = self.prefix // 2, self.prefix + kept
        return self

    @property
    def cost(self):
        requests = [step for step in self.steps if isinstance(step, Request)]
        return sum(Prices().effective(request.model, request.usage) for request in requests)

    def trace(self, shortened=0.0):
        return Trace(tally(self.steps, shortened).charges, Prices())


def host_with(**info):
    class Agent:
        @hookimpl
        def te_host(self):
            able = frozenset({Capability.BUDGET, Capability.REPLACE_RESULTS})
            usual = {"title": "The Agent", "executable": "h", "capabilities": able}
            return HostInfo(name="h", tested_versions=(), **usual | info)

    return Plugins({"h": Agent()}).host("h")


def replayed(trace, assumptions, host=None, **values):
    """Apply levers, by their keys, with no anchor. The cost is in effective tokens."""
    replay = Replay(
        host=host or host_with(),
        prices=trace.prices,
        settings=Settings(anchor="off"),
        assumptions=assumptions,
    )
    charges = trace.charges
    for lever in LEVERS:
        if value := values.get(lever.key.name):
            charges = lever.apply(charges, value, replay)
    added = sum(charge.added for charge in charges)
    cost, usd = trace.cost_of(charges)
    return SimpleNamespace(cost=cost, usd=usd, compactions=added)


def tally(steps, shortened=0.0):
    """`shortened` is the share of each long result that shortening would take off."""

    def note(call) -> CallNote:
        return note_call(call, Path("/repo"), lambda call, _: int(call.output_chars * shortened))

    result = Tally()
    result.add(steps, Prices(), note)
    return result
