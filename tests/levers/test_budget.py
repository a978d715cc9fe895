import json
import subprocess

import pytest

from support.bench import use
from support.long_session import after_compactions, large_calls, play
from support.scenarios import NOISE, SUMMARY_TOKENS, Scenario
from te_core import Source

FILE = ".fake/settings.json"


class LongSession(Scenario):
    setting, commands = "context_budget=80000", tuple(NOISE.format(n=n) for n in range(10, 54))
    options = ("--rework=0", f"--summary={SUMMARY_TOKENS}")

    def prepare(self, agent):
        if agent.name == "opencode":
            agent.avoid_an_odd_model()

    def turn_on(self, agent):
        super().turn_on(agent)
        if agent.name == "copilot":  # its very first prompt under a budget may run without it
            agent.hello()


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


def long_session(bench, sizes=range(100_000, 500_000, 2500)):
    bench.start()
    bench.prompt()
    for size in sizes:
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
    for _ in range(3):
        long_session(by_file, range(20_000, 110_000, 8000))
    set_(by_file, "context_budget=auto")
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


def test_the_gauge_follows_the_budget_and_never_calls_for_a_compaction(by_file):
    set_(by_file, "context_budget=190000", "gauge=advise")
    by_file.start()
    said = [by_file.call(use(f"t{size}"), context=size) for size in (122_000, 140_000, 180_000)]
    assert "of 190.0k tokens (64%): caution" in said[0].for_person
    assert "compacts it near 190.0k" in said[2].for_person
    assert not any("/compact" in answer.for_person + answer.for_model for answer in said)
    assert by_file.te_json("context")["practicalLimit"] == 190_000


@pytest.mark.agent("codex")
def test_a_new_worktree_has_the_budget_in_its_first_session(agent):
    box = agent.box
    box.write("a.txt", "a")
    box.commit()
    box.te("setup", "--yes")
    box.te("config", "set", "context_budget=30000", "loopguard=off", "toolprune=off")
    box.run("git", "worktree", "add", "../feature")
    box.repo = box.repo.parent / "feature"
    agent.connect()
    assert after_compactions(agent, play(agent, *large_calls(agent, 6)))
    box.te("uninstall", "--yes")
    assert not (box.repo / ".codex").exists()
    assert not list(box.repo.parent.glob("*/.git/hooks/post-checkout"))


def test_the_git_hook_goes_with_the_budget_and_never_replaces_the_users(box):
    pytest.importorskip("te_codex")
    hook = box.repo / ".git/hooks/post-checkout"

    def set_budget(value):
        box.te("--host", "codex", "config", "set", f"context_budget={value}")

    box.write("a.txt", "a")
    box.commit()
    set_budget(80_000)
    assert "post-checkout" not in (box.repo / ".git/info/exclude").read_text()
    assert hook.exists()
    assert box.run("git", "worktree", "add", "-q", "../one", check=True).stderr == ""  # with no te
    set_budget("off")
    assert not hook.exists()
    hook.write_text(own := "#!/bin/sh\necho mine\n")
    for value in (80_000, "off"):
        set_budget(value)
        assert hook.read_text() == own


def test_a_session_that_began_before_its_worktree_had_the_budget_is_told_to_compact(by_file):
    def git(*words):
        subprocess.run(["git", *words], cwd=by_file.repo, env=by_file.variables, check=True)

    set_(by_file, "context_budget=80000")
    git("-c", "user.name=A", "-c", "user.email=a@b.c", "commit", "--allow-empty", "-qm", "First")
    git("worktree", "add", "-q", "../feature")
    by_file.repo = by_file.repo.parent / "feature"
    by_file.start()
    by_file.run_jobs("ingest")
    assert written(by_file) == 80_000
    assert "run /compact now" in by_file.call(use("tool"), context=85_000).for_person


@pytest.mark.thorough
@pytest.mark.agent("claude", "codex", "pi", "opencode")
def test_a_resumed_session_still_compacts_at_the_budget(agent):
    calls = large_calls(agent, 15)
    agent.box.te("setup", "--yes")
    agent.box.te("config", "set", "context_budget=65000", "loopguard=off", "toolprune=off")
    assert not after_compactions(agent, play(agent, *calls[:3]))
    resumed = agent.session("Go on.", policy=agent.script(*calls[3:], "Done."), resume=True)
    assert after_compactions(agent, resumed)
    assert max(request.tokens for request in resumed.requests) < 80_000


@pytest.mark.thorough
@pytest.mark.agent("claude", "codex", "copilot", "opencode")
def test_a_subagent_compacts_at_the_budget_too(agent):
    calls = large_calls(agent, 17)
    agent.box.te("setup", "--yes")
    agent.box.te("config", "set", "context_budget=65000", "loopguard=off", "toolprune=off")
    run = play(agent, agent.subagent("Read them."), *calls, "Read.")
    assert any("part-16-head" in request.text for request in run.requests)
    assert max(request.tokens for request in run.requests) < 80_000
