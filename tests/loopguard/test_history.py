"""Which turns are learned from, and the replay of old logs."""

import subprocess
from itertools import count

import pytest
from attrs import evolve

from support.bench import MODEL, FakeAgent, edit, shell
from support.schemas import validated
from te_core import Interruption, Log, Prompt, Refusal, Request, Usage, hookimpl
from te_core.mechanisms.loopguard import history, thresholds_in_force
from te_core.mechanisms.loopguard.thresholds import Counters

FAILING = shell("pytest -q", "FAILED tests/test_a.py::test_one - KeyError: 'a'\n1 failed in 1s", 1)
PASSING = shell("pytest -q", "1 passed in 1s")
LOOK = shell("ls")
_ids = count()


class OldLogs(FakeAgent):
    """Its logs lie in any folder that is named `logs`."""

    @hookimpl
    def te_logs_at(self, path):
        return [
            Log(session_id=name, path=f"/logs/{name}", started=at + 1, size=len(records))
            for at, (name, records) in enumerate(self.records.items())
            if path.name == "logs"
        ]

    @hookimpl
    def te_read_log(self, log):
        if log.session_id == "broken":
            raise Refusal("broken is not a log")
        return list(self.records[log.session_id])


def turn(*calls, answered=True):
    def request():
        return Request(id=f"r{next(_ids)}", at=1, model=MODEL, usage=Usage(input=9))

    steps = [Prompt(id=f"p{next(_ids)}", at=1, text="Work.")]
    for call in calls:
        steps += [request(), evolve(call, id=f"c{next(_ids)}")]
    return [*steps, request()] if answered else steps


@pytest.fixture
def logs(bench):
    bench.use_agent(OldLogs())
    (bench.home / "logs").mkdir()
    return bench.home / "logs"


def greens(bench):
    return history.usual(bench.ctx).samples


@pytest.mark.parametrize(
    ("calls", "green"),
    [
        ([], 0),
        ([LOOK], 1),
        ([FAILING, LOOK], 0),
        ([FAILING, PASSING], 1),
        ([FAILING, edit("a.py")], 1),
        ([shell("sed -i s/a/b/ a.py && pytest", FAILING.output, 1)], 0),
        ([*[FAILING] * 5, PASSING], 1),
        ([*[FAILING] * 10, PASSING], 0),
    ],
)
def test_a_turn_is_green_alike_live_and_imported(bench, logs, calls, green):
    bench.agent.records["old"] = turn(*calls)
    bench.te("history", "import", logs)
    assert greens(bench) == green

    bench.session(*calls)
    assert greens(bench) == 2 * green


def test_a_turn_that_did_not_stop_by_itself_is_not_green(bench, logs):
    stopped = [*turn(LOOK), Interruption(id="stop", at=1)]
    bench.agent.records["old"] = stopped + turn(LOOK, answered=False)
    bench.te("history", "import", logs)
    bench.start()
    bench.prompt()
    bench.call(LOOK)
    bench.prompt()

    assert greens(bench) == 0


def test_the_learned_envelope_shows_in_status_and_in_the_thresholds(bench):
    for length in (10, 12, 14, 16, 18):
        bench.session(*[LOOK] * length)

    assert "usual turn: 22 tool calls (from 5 good turns)" in bench.te("status").stdout
    assert thresholds_in_force(bench.ctx)["min_turns"] == 11


def test_only_the_newest_500_turns_are_kept(live):
    history.add(live.ctx, [(at, Counters(calls=at)) for at in range(520, 0, -1)])

    assert tuple(live.ctx.store.rows("SELECT count(*), min(calls) FROM green_turns")[0]) == (
        500,
        21,
    )


def test_histories_are_joined_when_sessions_are_refiled(bench):
    bench.session(LOOK)
    remote = ["git", "remote", "add", "origin", "https://example.com/a/b.git"]
    subprocess.run(remote, cwd=bench.repo, env=bench.variables, check=True)
    bench.session(LOOK)
    assert greens(bench) == 1

    bench.te("repos", "migrate")
    assert greens(bench) == 2


def test_the_replay_shows_each_action_compares_presets_and_stores_nothing(bench, logs):
    records = bench.agent.records
    records["usual"] = [step for _ in range(5) for step in turn(*[LOOK] * 4)]
    records["loop"] = turn(*[FAILING] * 13) + turn(*[edit("a.py"), FAILING] * 5)
    records["fork"] = records["loop"] + turn(LOOK)

    found = validated("loopguard", bench.te_json("loopguard", "replay", logs))
    assert (found["sessions"], found["turns"], found["calls"]) == (3, 8, 44)
    assert [(e["session"], e["turn"], e["call"], e["act"]) for e in found["events"]] == [
        ("loop", 1, 5, "redirect"),
        ("loop", 1, 10, "notice"),
        ("loop", 2, 8, "gate"),
    ]
    assert [figures["redirects"] for figures in found["presets"].values()] == [1, 1, 2]
    shown = bench.te("loopguard", "replay", logs, "--preset", "aggressive").stdout
    assert "loop turn 2, call 8: redirect (cum-backstop)" in shown
    assert bench.ctx.store.value("SELECT count(*) FROM sessions") == greens(bench) == 0


def test_the_replay_names_what_it_cannot_read_and_reports_the_rest(bench, logs):
    bench.agent.records |= {"broken": [], "loop": turn(*[FAILING] * 5)}

    output = bench.te("loopguard", "replay", logs, code=1).output
    assert "broken is not a log" in output
    assert "redirect (exact-loop)" in output
    assert "holds no Fake Agent log" in bench.te("loopguard", "replay", bench.repo, code=1).output
    assert "does not exist" in bench.te("loopguard", "replay", logs / "nothing", code=2).output
