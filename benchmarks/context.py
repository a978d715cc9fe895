"""The context budget on the real agents, against the same session without `te`; the gauge's CPU.

Arguments are agents as NAME[@VERSION], or `gauge` for that part alone.
"""

import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from rig import DRIVERS, cost, isolation, open_agent
from support.long_session import CALLS, after_compactions, large_calls, play, working
from te_core import Call, Environment, Event, EventKind, ToolKind, repos
from te_core.context.anchor import HEADING
from te_core.context.mechanism import Governor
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


def session(name, version, *settings):
    """The cost, the largest request, and whether each request after a compaction was anchored."""
    with open_agent(name, version) as agent:
        calls = large_calls(agent)
        if settings:
            agent.box.te("setup", "--yes")
            agent.box.te("config", "set", *settings)
        run = play(agent, *calls)
        requests = working(agent, run)
        assert f"part-{CALLS - 1}-head" in requests[-1].text, "the session stopped early"
        anchored = [HEADING in request.text for request in after_compactions(agent, run)]
        return cost(run.requests, OUTPUT_WEIGHT), max(r.tokens for r in requests), anchored


def compare(name, version):
    before, peak_before, own = session(name, version)
    after, peak, anchored = session(name, version, f"context_budget={BUDGET}")
    saving = 1 - after / before
    print(
        f"{name} {version}: peak {peak_before:,} -> {peak:,}; "
        f"compactions {len(own)} -> {len(anchored)} ({sum(anchored)} anchored); "
        f"cost {before:,.0f} -> {after:,.0f}, {saving:.0%} less (target {MIN_SAVING:.0%})",
        flush=True,
    )
    return PEAKS[0] <= peak <= PEAKS[1] and saving >= MIN_SAVING and all(anchored)


def masking(name, version):
    """Masking on top of a budget, with room for a batch to pay. It must not cost more."""
    plain = session(name, version, f"context_budget={MASKING_BUDGET}")
    masked = session(name, version, f"context_budget={MASKING_BUDGET}", "masking=on")
    print(
        f"{name} {version}, masking at a budget of {MASKING_BUDGET:,}: "
        f"compactions {len(plain[2])} -> {len(masked[2])}; "
        f"cost {plain[0]:,.0f} -> {masked[0]:,.0f}, {1 - masked[0] / plain[0]:.0%} less",
        flush=True,
    )
    return masked[0] <= plain[0]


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
    met += [compare(name, version) for name, version in pairs]
    met += [masking(name, version) for name, version in pairs if name in MASKING_AGENTS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
