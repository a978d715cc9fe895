"""An invented history, to show what a report says to someone who has none yet."""

from __future__ import annotations

import random
from collections.abc import Iterator

from te_core.accounting.causes import POLLING
from te_core.accounting.history import History
from te_core.accounting.meter import CallNote, Tally
from te_core.accounting.pricing import Prices, Weights
from te_core.accounting.replay import Trace
from te_core.hookspecs import hookimpl
from te_core.hosts import Host, Plugin
from te_core.model import Call, Capability, Compaction, HostInfo, Request, Step, ToolKind, Usage
from te_core.reports.report import SessionCost
from te_core.reports.selection import Selected

_WEIGHTS = Weights(cache_read=0.1, cache_write=1.25, cache_write_1h=2, output=5)
_DOLLARS = Weights(input=3, cache_read=0.3, cache_write=3.75, cache_write_1h=6, output=15)
PRICES = Prices({"sample-model": _WEIGHTS}, {"sample-model": _DOLLARS})


class _Agent:
    @hookimpl
    def te_host(self) -> HostInfo:
        return _HOST


_HOST = HostInfo(
    name="sample",
    title="Sample agent",
    executable="",
    tested_versions=(),
    capabilities=frozenset({Capability.BUDGET, Capability.REPLACE_RESULTS}),
)
_ITEMS = {
    "system prompt": 6500,
    "mcp:tracker": 4200,
    "basic tools": 3800,
    "skill:slides": 1300,
    "project instructions": 1200,
}
_UNUSED = _ITEMS["mcp:tracker"] + _ITEMS["skill:slides"]
# The kinds of call, with how often each is made and the usual size of its result.
_TOOLS = (
    (ToolKind.READ, 30, 6000),
    (ToolKind.SHELL, 32, 2200),
    (ToolKind.SEARCH, 14, 1500),
    (ToolKind.EDIT, 20, 200),
    (ToolKind.POLL, 4, 150),
)
_BRANCHES = ("main", "checkout-flow", "fix-login")
_FIRST_DAY = 1_771_243_200  # noon of a Monday
_WINDOW = 185_000


def sample() -> Selected:
    chance, found = random.Random(7), {}
    for day in (day for day in range(33) if day % 7 < 5):
        for hour in range(chance.randint(1, 2)):
            tally, length = Tally(), int(chance.choice((15, 40, 90, 170)) * (0.6 + chance.random()))
            steps = list(_steps(chance, _FIRST_DAY + day * 86400 + hour * 3600, length))
            tally.add(steps, PRICES, _note, _BRANCHES[day % len(_BRANCHES)])
            session = SessionCost(
                agent=_HOST.name,
                repository=chance.choice(("example/shop", "example/shop", "example/api")),
                session_id=f"{chance.getrandbits(32):08x}",
                spending=tally.spending,
                prefix=tally.meter.prefix,
                items=_ITEMS,
            )
            found[session] = Trace(tally.charges, PRICES)
    history = History(host=Host(Plugin(_Agent())), traces=list(found.values())[::-1])
    return Selected(
        title="SAMPLE (invented sessions and prices)",
        prices=PRICES,
        is_invented=True,
        sessions=list(found),
        histories=[history.cutting(_UNUSED)],
        charges=lambda session: found[session].charges,
    )


def _steps(chance: random.Random, at: float, length: int) -> Iterator[Step]:
    prefix = size = sum(_ITEMS.values())
    cached = 0
    for _ in range(length):
        output = int(chance.expovariate(1 / 350)) + 40
        usage = Usage(cache_read=cached, cache_write=size - cached, output=output)
        yield Request(id="", at=at, model="sample-model", usage=usage)
        kind, _, usual = chance.choices(_TOOLS, [often for _, often, _ in _TOOLS])[0]
        chars = int(chance.expovariate(1 / usual))
        yield Call(tool=kind.value, kind=kind, output_chars=chars)
        cached, size, at = size, size + output + int(chars / 3.3), at + 20
        if size > _WINDOW:
            yield Compaction(id="", at=at)
            cached, size = prefix, prefix + 12_000
        elif chance.random() < 0.012:
            cached, at = 0, at + 4000


def _note(call: Call) -> CallNote:
    long_output = call.kind is ToolKind.SHELL and call.output_chars >= 2000
    return CallNote(
        call.output_chars // 3 if long_output else 0, POLLING * (call.kind is ToolKind.POLL)
    )
