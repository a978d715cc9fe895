import json
import subprocess

from support.bench import use
from support.scenarios import NOISE, SUMMARY_TOKENS, Scenario
from te_core import Source

FILE = ".fake/settings.json"


class LongSession(Scenario):
    setting, commands = "context_budget=80000", tuple(NOISE.format(n=n) for n in range(10, 54))
    options = ("--rework=0", f"--summary={SUMMARY_TOKENS}")


SCENARIO = LongSession()


def written(bench):
    return json.loads((bench.repo / FILE).read_text())["compactAt"]


def own_file(bench, text):
    (bench.repo / FILE).parent.mkdir(exist_ok=True)
    (bench.repo / FILE).write_text(text)


def set_(bench, *pairs):
    return bench.te("config", "set", *pairs).stdout


def compact_after(bench, calls, size=80_000):
    for number in range(calls):
        bench.call(use(f"tool-{number}"), context=size + int(bench.now) % 997)
    return bench.start(bench.session_id, source=Source.COMPACT)


def long_session(bench):
    bench.start()
    bench.prompt()
    for size in range(100_000, 500_000, 2500):
        bench.call(use(f"tool-{size}"), context=size)
    bench.stop()
    bench.end()


def test_a_budget_that_the_agent_ignores_is_taken_out_and_the_person_is_told_once(by_file):
    set_(by_file, "context_budget=80000")
    long_session(by_file)
    assert not (by_file.repo / FILE).exists()
    assert ["taken out" in by_file.session().for_person for _ in range(2)] == [True, False]
    assert "ignores it here" in by_file.te("doctor").stdout
    assert by_file.te_json("savings")["mechanisms"] == []
    set_(by_file, "context_budget=80000")
    assert written(by_file) == 80_000


def test_auto_goes_off_where_it_would_not_have_paid(by_file):
    set_(by_file, "context_budget=auto")
    by_file.session()
    assert not (by_file.repo / FILE).exists()
    assert "would not have paid" in by_file.te("status").stdout


def test_the_budget_is_written_changed_and_removed_byte_for_byte(by_file):
    own_file(by_file, own := '{\r\n\t"theme": "dark"\r\n}')
    assert "compacts near 80,000 tokens" in set_(by_file, "context_budget=80000")
    assert written(by_file) == 80_000
    set_(by_file, "context_budget=90000")
    assert written(by_file) == by_file.te_json("status")["context"]["budget"] == 90_000
    set_(by_file, "context_budget=off")
    assert (by_file.repo / FILE).read_bytes() == own.encode()


def test_a_budget_that_the_agent_would_ignore_is_raised_with_a_message(by_file):
    assert "raised from 30,000 to the minimum" in set_(by_file, "context_budget=30000")
    assert written(by_file) == 65_000


def test_the_users_own_value_wins_and_is_said_once(by_file):
    own_file(by_file, '{"compactAt": 300000}')
    assert "your own value" in set_(by_file, "context_budget=80000")
    assert "your own value" in by_file.session().for_person
    assert "your own value" not in by_file.session().for_person
    assert "your own value" in by_file.te("status").stdout
    set_(by_file, "context_budget=off")
    assert written(by_file) == 300_000
    assert "your own value" not in by_file.te("status").stdout


def test_a_tracked_or_broken_file_is_left_alone_and_the_refusal_is_announced_once(by_file):
    own_file(by_file, "{}")
    subprocess.run(["git", "add", FILE], cwd=by_file.repo, env=by_file.variables, check=True)
    assert "tracked by git" in set_(by_file, "context_budget=80000")
    assert ["tracked" in by_file.session().for_person for _ in range(2)] == [True, False]
    own_file(by_file, "{oops")
    assert "could not be applied" in set_(by_file, "context_budget=90000")
    assert (by_file.repo / FILE).read_text() == "{oops"


def test_nothing_is_written_in_shadow(by_file):
    set_(by_file, "shadow=on", "context_budget=80000", "research=on")
    by_file.session()
    assert not (by_file.repo / ".fake").exists()


def test_switching_it_off_everywhere_reaches_other_checkouts(by_file):
    set_(by_file, "--global", "context_budget=80000", "research=on")
    first, by_file.repo = by_file.repo, by_file.home / "other"
    by_file.repo.mkdir()
    assert len(list((first / ".fake").iterdir())) == 3
    set_(by_file, "--global", "context_budget=off", "research=off")
    assert not (first / ".fake").exists()


def test_auto_is_120k_without_history_and_then_follows_the_replay(by_file):
    set_(by_file, "profile=lean")
    assert written(by_file) == 120_000
    set_(by_file, "context_budget=off")
    long_session(by_file)
    set_(by_file, "context_budget=auto")
    assert 150_000 <= written(by_file) < 400_000  # the prefix was 100k


def test_a_bridge_gets_the_budget_in_its_next_sessions_plan(by_plan):
    assert by_plan.start("old").plan.budget == 0
    set_(by_plan, "context_budget=80000")
    assert by_plan.start("old", source=Source.RESUME).plan.budget == 0
    assert by_plan.start().plan.budget == 80_000


def test_compacting_again_and_again_raises_the_budget_up_to_twice(by_file):
    set_(by_file, "context_budget=80000")
    budgets = []
    for _ in range(4):
        by_file.start()
        by_file.prompt()
        said = ["little work" in compact_after(by_file, 2, 130_000).for_person for _ in range(4)]
        assert said == [False, False, True, False]
        by_file.end()
        budgets.append(written(by_file))
    assert budgets == [100_000, 130_000, 160_000, 160_000]
    assert "raised, because" in by_file.te("status").stdout
    set_(by_file, "context_budget=80000")
    assert written(by_file) == 80_000


def test_compactions_after_real_work_or_by_hand_raise_nothing(by_plan):
    set_(by_plan, "context_budget=80000")
    by_plan.start()
    answers = [compact_after(by_plan, 8) for _ in range(4)]
    answers += [compact_after(by_plan, 1, size=20_000) for _ in range(4)]
    assert not any("little work" in answer.for_person for answer in answers)
    assert by_plan.start().plan.budget == 80_000
