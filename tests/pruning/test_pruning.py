import json
import subprocess

import pytest

from support.bench import FakeAgent, shell, use
from support.schemas import validated
from te_core import Capability, CatalogItem, EventKind, ItemKind, Source, Tier
from te_core.mechanisms.pruning import applying, naming, quiet


def tool(name, tokens=500, **more):
    return CatalogItem(name=name, tokens=tokens, **{"kind": ItemKind.TOOL} | more)


ITEMS = [
    tool("sh", tier=Tier.NEVER),
    tool("Chart"),
    tool("Web", tier=Tier.LEAN),
    tool("Tiny", 5),
    tool("Notebook", rare=True),
    tool("Flow", goes_with=("skill:flow",)),
    tool("skill:flow", 10, kind=ItemKind.SKILL, goes_with=("Flow",), mentions=("/flow",)),
    tool("mcp:docs", kind=ItemKind.MCP_SERVER, aliases=("mcp__docs__find",)),
]
USUAL = ["Chart", "Flow", "mcp:docs", "skill:flow"]


@pytest.fixture(autouse=True)
def _catalog(bench):
    bench.items = ITEMS
    bench.set(toolprune_quiet_minutes=0)


def work(bench, sessions=5):
    for _ in range(sessions):
        bench.session(shell("ls"))


def denied(bench):
    file = bench.repo / ".fake/settings.json"
    return sorted(json.loads(file.read_text()).get("deny", [])) if file.exists() else []


def test_an_item_goes_after_five_unused_sessions_and_is_announced_once(bench):
    work(bench, 4)
    assert denied(bench) == []
    work(bench, 1)
    assert denied(bench) == USUAL
    assert "pruned 4 item(s)" in bench.start().for_person
    assert bench.start().for_person == ""


def test_ten_prompts_are_enough_only_over_two_sessions(bench):
    bench.start()
    for _ in range(12):
        bench.prompt()
    bench.end()
    assert denied(bench) == []
    work(bench, 1)
    assert denied(bench) == USUAL


def test_a_session_without_a_prompt_is_no_evidence_and_a_resumed_one_counts_once(bench):
    for _ in range(5):
        bench.start()
        bench.end()
    for _ in range(5):
        bench.start("same", source=Source.RESUME)
        bench.prompt()
        bench.end()
    shown = validated("toolprune", bench.te_json("toolprune"))
    assert (shown["sessions"], shown["prompts"], shown["applied"]) == (1, 5, [])


def test_a_rarely_needed_item_takes_three_times_the_evidence(bench):
    work(bench, 14)
    assert "Notebook" not in denied(bench)
    work(bench, 1)
    assert "Notebook" in denied(bench)


def test_one_use_even_by_a_subagent_keeps_an_item_and_its_companion(bench):
    bench.session(use("Flow", agent="scout"))
    work(bench)
    assert denied(bench) == ["Chart", "mcp:docs"]


def test_an_item_gathers_nothing_before_it_is_installed(bench):
    bench.items = ITEMS[:2]
    work(bench, 4)
    bench.items = ITEMS
    work(bench, 1)
    assert denied(bench) == ["Chart"]


def test_lean_items_go_under_lean_and_return_with_standard(bench):
    work(bench)
    bench.te("config", "set", "profile=lean", "context_budget=off")
    assert "Web" in denied(bench)
    bench.te("config", "unset", "profile")
    assert denied(bench) == USUAL


def test_an_entry_that_has_become_protected_is_taken_out(bench):
    work(bench)
    bench.set(toolprune_protect="mcp__docs__*,chart")
    work(bench, 1)
    assert denied(bench) == ["Chart", "Flow", "skill:flow"]


def test_propose_announces_once_and_writes_nothing(bench):
    bench.set(toolprune="propose")
    work(bench)
    assert "could be pruned" in bench.session(shell("ls")).for_person
    assert (bench.start().for_person, denied(bench)) == ("", [])
    bench.te("toolprune", "apply")
    assert denied(bench) == USUAL


def test_shadow_writes_no_list(bench):
    bench.set(shadow=True)
    work(bench)
    assert denied(bench) == []
    bench.te("config", "set", "shadow=false")
    assert denied(bench) == USUAL


def test_off_takes_the_entries_out_in_every_checkout(bench):
    bench.variables["TOKENECONOMIZER_REPO"] = "example.com/team/app"
    work(bench)
    bench.te("toolprune", "apply", "Web")
    first, bench.repo = bench.repo, bench.home / "clone"
    bench.repo.mkdir()
    work(bench, 1)
    assert denied(bench) == USUAL
    bench.te("config", "set", "toolprune=off")
    assert not (bench.repo / ".fake").exists()
    assert not (first / ".fake").exists()


def test_off_in_an_edited_file_leaves_only_what_was_applied_by_name(bench):
    work(bench)
    bench.te("toolprune", "apply", "Web")
    bench.set(toolprune="off")
    work(bench, 1)
    assert denied(bench) == ["Web"]


def test_restored_items_are_kept_until_applied_by_name(bench):
    work(bench)
    bench.te("untool", "restore", "flow")
    work(bench, 1)
    bench.te("toolprune", "apply")
    assert denied(bench) == ["Chart", "mcp:docs"]
    bench.te("toolprune", "apply", "Flow")
    assert denied(bench) == USUAL


@pytest.mark.parametrize(("name", "code"), [("sh", 1), ("Nonesuch", 2)])
def test_applying_a_protected_or_unknown_name_changes_nothing(bench, name, code):
    work(bench, 1)
    assert name in bench.te("toolprune", "apply", "Chart", name, code=code).stderr
    assert denied(bench) == []


def test_a_call_to_a_pruned_item_brings_it_back_at_once(bench):
    work(bench)
    bench.start()
    assert "Chart had been pruned" in bench.call(use("Chart", refused=True)).for_person
    assert "Chart" not in denied(bench)


@pytest.mark.parametrize(
    ("prompt", "back"),
    [
        ("Use Chart for this", ["Chart"]),
        ("run /flow now", ["Flow", "skill:flow"]),
        ("Ask the Docs server", ["mcp:docs"]),
        ("/docs the release", ["mcp:docs"]),
        ("/review with Chart", ["Chart"]),
        ("Chart로 그려 줘", ["Chart"]),
        ("このdocsで調べて", ["mcp:docs"]),
        ("see /srv/docs and /docs/intro.md, or Charté", []),
        ("fix the chart flow in docs/intro.md and Charter", []),
    ],
)
def test_a_prompt_that_names_a_pruned_item_brings_it_back(bench, prompt, back):
    work(bench)
    bench.start()
    bench.prompt(prompt)
    assert sorted(set(USUAL) - set(denied(bench))) == back


@pytest.mark.parametrize(
    ("prompt", "is_named"),
    [
        ("leave some slack in the timeout", False),
        ("pick up the slack", False),
        ("tell the team on slack", True),
        ("send a slack message", True),
        ("what did Slack say?", True),
        ("/slack", True),
        ("slack에 올려 줘", True),
    ],
)
def test_an_everyday_word_counts_only_where_it_is_used_as_a_name(prompt, is_named):
    server = tool("mcp:slack", kind=ItemKind.MCP_SERVER)
    assert bool(naming.named_in(prompt, [server])) == is_named


def test_a_try_that_only_the_log_shows_brings_it_back_at_the_ingest(bench):
    work(bench)
    bench.start()
    bench.log(use("Chart", refused=True))
    bench.end()
    assert "Chart" not in denied(bench)
    assert "Chart had been pruned" in bench.start().for_person


def test_nothing_is_written_under_a_running_session(bench):
    bench.start("open")
    work(bench)
    assert denied(bench) == []
    bench.session_id = "open"
    bench.end()
    assert denied(bench) == USUAL


def test_the_waiter_writes_once_the_repository_has_been_quiet(bench, monkeypatch):
    bench.set(toolprune_quiet_minutes=60)
    work(bench)
    ended = bench.now
    assert bench.te_json("toolprune")["pending"] == USUAL
    assert denied(bench) == []
    pauses = []

    class Clock:
        time = staticmethod(lambda: ended + sum(pauses))
        sleep = staticmethod(pauses.append)

    monkeypatch.setattr(applying, "time", Clock)
    bench.run_jobs(applying.WAITER)
    assert denied(bench) == USUAL
    assert max(pauses) <= 600
    assert 3600 <= sum(pauses) < 3700


def test_after_a_day_any_moment_with_no_session_running_will_do():
    just_ended, running = quiet.Activity(5, ended=True), quiet.Activity(5, ended=False)
    assert quiet.seconds_to_wait([just_ended], 3600, pending_for=86400) == 0
    assert quiet.seconds_to_wait([just_ended, running], 3600, pending_for=86400) > 0
    idle_but_open = quiet.Activity(7200, ended=False, agent_alive=True)
    assert quiet.seconds_to_wait([idle_but_open], 3600, pending_for=0) > 0


def test_a_tracked_file_is_refused_and_the_reason_given_once(bench):
    (bench.repo / ".fake").mkdir()
    (bench.repo / ".fake/settings.json").write_text("{}")
    subprocess.run(["git", "add", "."], cwd=bench.repo, env=bench.variables, check=True)
    work(bench)
    assert "tracked" in bench.session(shell("ls")).for_person
    assert bench.session(shell("ls")).for_person == ""
    assert "tracked" in bench.te("toolprune", "apply", code=1).stderr
    assert (denied(bench), bench.te_json("status")["proposed"]) == ([], USUAL)


def test_the_users_identical_entry_stays_theirs(bench):
    file = bench.repo / ".fake/settings.json"
    file.parent.mkdir()
    file.write_text('{"deny": ["Chart"]}')
    work(bench)
    assert bench.te_json("status")["proposed"] == []
    bench.te("toolprune", "restore")
    assert file.read_text() == '{"deny": ["Chart"]}'


def test_entries_that_the_agent_dropped_are_written_again(bench):
    work(bench)
    (bench.repo / ".fake/settings.json").write_text('{"allow": ["ls"]}')
    work(bench, 1)
    assert denied(bench) == USUAL


def test_a_clone_shares_evidence_but_gets_the_list_after_a_session_of_its_own(bench):
    bench.variables["TOKENECONOMIZER_REPO"] = "example.com/team/app"
    work(bench)
    bench.repo = bench.home / "clone"
    bench.repo.mkdir()
    bench.te("sync")
    assert denied(bench) == []
    work(bench, 1)
    assert denied(bench) == USUAL


class Bridged(FakeAgent):
    name = "bridged"
    capabilities = (Capability.PRUNE_BY_PLAN,)


def test_a_bridge_gets_a_plan_that_is_fixed_for_its_session(bench):
    bench.use_agent(Bridged())
    assert bench.start("early").plan.pruned == ()
    work(bench)
    assert list(bench.send(EventKind.LOAD, session_id="").plan.pruned) == USUAL
    assert list(bench.start().plan.pruned) == USUAL
    assert bench.start("early", source=Source.RESUME).plan.pruned == ()
    assert bench.start(source=Source.FORK, parent_id="early").plan.pruned == ()
    assert not (bench.repo / ".fake").exists()
    bench.set(toolprune="off")
    assert bench.start().plan.pruned == ()


def test_measuring_nothing_is_an_error_and_never_zero(bench):
    assert "nothing to measure" in bench.te("toolprune", "measure", code=1).stderr


def test_the_report_stops_suggesting_pruning_once_the_list_is_applied(bench):
    bench.set(toolprune="propose")
    work(bench, 6)
    assert "Leave out unused tools" in bench.te("report").stdout
    bench.te("toolprune", "apply")
    assert "Leave out unused tools" not in bench.te("report").stdout
