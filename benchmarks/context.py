"""The context budget on the real agents, against the same session without `te`; the gauge's CPU.

Arguments are agents as NAME[@VERSION], or `gauge` for that part alone.
"""

import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from rig import DRIVERS, cost, isolation, open_agent
from support.long_session import CALLS, after_compactions, large_calls, play, working
from te_core import Call, Environment, Event, EventKind, ToolKind, repos
from te_core.mechanisms.context.anchor import HEADING
from te_core.mechanisms.context.mechanism import Governor
from te_core.runtime.dispatch import dispatch
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot
from te_core.store import sessions

AGENTS = ("claude", "codex", "pi", "opencode")
BUDGET, PEAKS, MIN_SAVING = 80_000, (60_000, 95_000), 0.15
MASKING_AGENTS, MASKING_BUDGET = ("pi", "opencode"), 120_000
OUTPUT_WEIGHT = 5
ROUNDS, MAX_GAUGE_SHARE = 2000, 0.5
LOG = next(Path(__file__).parents[1].glob("tests/fixtures/claude/projects/*/f58ebc53*.jsonl"))


@dataclass
class Outcome:
    input_cost: float
    cost: float
    """With the output too, which summaries add to."""
    peak: int
    anchored: list[bool]
    """For each compaction, whether the next request held the anchor."""


def session(name, version, *settings):
    """Without settings, `te` is not set up at all."""
    with open_agent(name, version) as agent:
        calls = large_calls(agent)
        if settings:
            agent.box.te("setup", "--yes")
            agent.box.te("config", "set", *settings)
        run = play(agent, *calls)
        requests = working(agent, run)
        assert f"part-{CALLS - 1}-head" in requests[-1].text, "the session stopped early"
        return Outcome(
            input_cost=cost(run.requests),
            cost=cost(run.requests, OUTPUT_WEIGHT),
            peak=max(request.tokens for request in requests),
            anchored=[HEADING in request.text for request in after_compactions(agent, run)],
        )


def show(title, before, after):
    print(
        f"{title}: peak {before.peak:,} -> {after.peak:,}; "
        f"compactions {len(before.anchored)} -> {len(after.anchored)}; "
        f"input cost {before.input_cost:,.0f} -> {after.input_cost:,.0f}, "
        f"{1 - after.input_cost / before.input_cost:.1%} less; "
        f"with output {1 - after.cost / before.cost:.1%} less",
        flush=True,
    )


def budget(name, version):
    """The target is on the cost of input, as the rig counts it."""
    before, after = session(name, version), session(name, version, f"context_budget={BUDGET}")
    show(f"{name} {version}", before, after)
    saves = after.input_cost <= (1 - MIN_SAVING) * before.input_cost
    return saves and PEAKS[0] <= after.peak <= PEAKS[1] and all(after.anchored)


def masking(name, version):
    """No target: a batch also pays by sparing rework, and the scripted model does none."""
    setting = f"context_budget={MASKING_BUDGET}"
    before, after = session(name, version, setting), session(name, version, setting, "masking=on")
    show(f"{name} {version}, masking at {setting}", before, after)


def gauge():
    """The governor's CPU time for a tool call, log reading included, against the event's."""
    with tempfile.TemporaryDirectory() as folder:
        env = Environment({"HOME": folder}, Path(folder))
        runtime = Runtime(StateRoot.of(env), spawner=lambda *_: None)
        host = runtime.plugins.host("claude")
        call = Call(tool="Bash", kind=ToolKind.SHELL, command="ls src", output="a.py\n")
        event = Event(kind=EventKind.CALL, session_id="s", log_path=str(LOG), call=call)
        dispatch(runtime, host, env, event, "first")
        record = sessions.find(runtime.store, host.name, "s")
        ctx = runtime.context(env, host, repos.identify(env.cwd, env), record)
        governor = next(m for m in runtime.mechanisms if isinstance(m, Governor))

        def cpu(work):
            start = time.process_time()
            for number in range(ROUNDS):
                work(number)
            return (time.process_time() - start) / ROUNDS * 1000

        own = cpu(lambda _: (governor.on_event(ctx, event), governor.after_event(ctx, event)))
        whole = cpu(lambda number: dispatch(runtime, host, env, event, str(number)))
        runtime.close()
    print(
        f"gauge: {own:.2f} ms of CPU a call, {own / whole:.2f} of the whole event "
        f"(target {MAX_GAUGE_SHARE})"
    )
    return own / whole <= MAX_GAUGE_SHARE


def main():
    chosen = sys.argv[1:] or ["gauge", *(name for name in AGENTS if find_spec(f"te_{name}"))]
    agents = [word.partition("@")[::2] for word in chosen if word != "gauge"]
    pairs = [(n, v) for n, own in agents for v in ([own] if own else DRIVERS[n].newest_versions())]
    for name, version in pairs:
        DRIVERS[name].install(version)
    if isolation.available():
        isolation.loopback_only()
    met = [gauge()] if "gauge" in chosen else []
    met += [budget(name, version) for name, version in pairs]
    for name, version in pairs:
        if name in MASKING_AGENTS:
            masking(name, version)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
