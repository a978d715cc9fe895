"""`te session`, and titles in lists of sessions."""

import json
from datetime import datetime, timedelta, timezone

import pytest
from attrs import evolve

from support.corpus_home import lay_out
from support.home import Home
from support.schemas import validated
from te_core import Event, EventKind
from te_core.cli.selection import select
from te_core.reports import session_output
from te_core.reports.selection import Selection
from te_core.reports.session_story import story_of
from te_core.runtime import opt_outs

pytest.importorskip("te_claude")
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
OPUS, SONNET = "claude-opus-4-5", "claude-sonnet-4-5"


class Log:
    """A Claude Code log whose cache works until it is told to miss."""

    def __init__(self, home, name, start="2026-03-02T12:00", cwd=None):
        self.file = home.path / f".claude/projects/x/{name}.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.at = datetime.fromisoformat(start).replace(tzinfo=timezone.utc)
        self.name, self.cwd, self.size, self.next, self.rows = name, cwd or home.app, 0, 10_000, 0

    def row(self, kind, **keys):
        self.at, self.rows = self.at + timedelta(seconds=1), self.rows + 1
        common = {"timestamp": self.at.isoformat(), "cwd": str(self.cwd), "gitBranch": "fix-login"}
        with self.file.open("a") as out:
            print(json.dumps({"type": kind, "uuid": self.id} | common | keys), file=out)
        return self

    @property
    def id(self):
        return f"{self.name}-{self.rows}"

    def prompt(self, text):
        return self.row("user", message={"content": text})

    def answer(self, tool="", output="", model=OPUS, cached=None, **arguments):
        read, use = self.size if cached is None else cached, self.id
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": self.next - read}
        content = [{"type": "tool_use", "id": use, "name": tool, "input": arguments}] * bool(tool)
        message = {"id": use, "model": model, "usage": usage, "content": content}
        self.row("assistant", message=message)
        self.size, self.next = self.next, self.next + len(output) // 4
        result = {"type": "tool_result", "tool_use_id": use, "content": output}
        return self.row("user", message={"content": [result]}) if tool else self


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def session(home, *words, **variables):
    return validated(
        "session", json.loads(home.te("session", *words, "--json", **variables).stdout)
    )


def total(rows):
    return sum(row["cost_usd"] for row in rows)


def test_each_prompt_and_result_gets_what_it_cost(home):
    log = Log(home, "abc").prompt("Fix the login")
    log.answer("Read", "x" * 40_000, file_path=str(home.app / "src/big.py"))
    log.answer("Bash", "y" * 4000, command="make test").answer()
    log.prompt("Thanks").answer()
    found = session(home)
    assert [found[key] for key in ("id", "title", "branch", "resume")] == [
        *("abc", "Fix the login", "fix-login", "claude --resume abc")
    ]
    assert [step["tokens"] for step in found["context"]] == [10_000, 20_000, 21_000, 21_000]
    # A million tokens cost $6.25 to write to the cache, and $0.50 to read from it.
    assert [(p["text"], p["cost_usd"]) for p in found["prompts"]] == [
        ("Fix the login", pytest.approx(0.021 * 6.25 + 0.030 * 0.5)),
        ("Thanks", pytest.approx(0.021 * 0.5)),
    ]
    assert [(r["tool"], r["subject"], r["cost_usd"]) for r in found["results"]] == [
        ("Read", "src/big.py", pytest.approx(0.010 * (6.25 + 2 * 0.5), rel=0.02)),
        ("Bash", "make test", pytest.approx(0.001 * (6.25 + 0.5), rel=0.02)),
    ]
    assert found["cost_usd"] == pytest.approx(total(found["prompts"]))
    assert found["cost_usd"] == pytest.approx(home.report()["by_session"][0]["cost_usd"])


def test_each_lost_cache_has_its_cause(home):
    log = (
        Log(home, "abc").prompt("Go").answer("Bash", "x" * 160_000, command="ls").answer().answer()
    )
    log.at += timedelta(minutes=20)
    log.answer(cached=0).answer(cached=0, model=SONNET).answer(cached=0, model=SONNET)
    log.answer(cached=10_000, model=SONNET)
    log.row("system", subtype="compact_boundary").next = 30_000
    log.answer(cached=10_000, model=SONNET)
    misses = session(home)["cache_misses"]
    assert [miss["cause"] for miss in misses] == [
        *("break", "model_switch", "changed_tools", "unknown", "compaction")
    ]
    assert misses[0]["cost_usd"] == pytest.approx(0.050 * (6.25 - 0.5))
    assert "A break of 20 min" in home.te("session").stdout


def test_a_fork_shows_only_what_the_report_counts_for_it(home):
    parent = Log(home, "parent").prompt("First").answer("Bash", "x" * 4000, command="ls").answer()
    fork = Log(home, "the-fork", start="2026-03-02T12:02")
    fork.file.write_text(parent.file.read_text())
    fork.prompt("Second").answer()
    reported = {row["name"]: row["cost_usd"] for row in home.report()["by_session"]}
    for name, prompt in (("parent", "First"), ("the-fork", "Second")):
        [found] = session(home, name)["prompts"]
        assert (found["text"], found["cost_usd"]) == (prompt, pytest.approx(reported[name]))


def test_a_session_is_found_by_the_start_of_its_id_or_is_the_latest_here(home):
    assert "no session was found" in home.te("session", code=1).output
    Log(home, "ab").prompt("Oldest").answer()
    here = Log(home, "abc-0123456789-end", "2026-03-03T12:00").prompt("Here").answer()
    other = home.repository("other")
    Log(home, "abd", "2026-03-04T12:00", cwd=other).prompt("Elsewhere").answer()
    for words in ((), ["abc"], ["abc-0123…-end"], [here.file]):
        assert session(home, *words)["title"] == "Here"
    assert session(home, "ab")["title"] == session(home, TE_SESSION="ab")["title"] == "Oldest"
    assert session(home, "abd")["title"] == "Elsewhere"
    refusal = home.te("session", "a", code=1).output
    assert "fits 3 sessions" in refusal
    assert "Elsewhere" in refusal
    assert "no session's id starts with 'z'" in home.te("session", "z", code=1).output


def test_text_is_masked_and_cannot_steer_the_terminal_and_is_not_stored(home):
    log = Log(home, "abc").prompt(f"Deploy \x1b[2J[bold]zebra with {TOKEN}")
    log.answer(
        "Bash", "ok" * 100, command=f"curl -H 'Authorization: Bearer {TOKEN}' zebra"
    ).answer()
    for words in (["session"], ["session", "--json"], ["report"], ["report", "--by", "session"]):
        shown = home.te(*words, COLUMNS="120").stdout
        assert "Deploy [bold]zebra with [secret]" in shown
        assert TOKEN[:12] not in shown
    files = [file for file in home.root.path.rglob("*") if file.is_file()]
    assert files
    assert not [file for file in files if b"zebra" in file.read_bytes()]


def test_the_name_that_the_person_gave_comes_before_the_agents(home):
    log = Log(home, "abc").prompt("Go").answer().row("ai-title", aiTitle="Made up")
    assert session(home)["title"] == "Made up"
    log.row("custom-title", customTitle="Mine").row("ai-title", aiTitle="Later")
    assert session(home)["title"] == "Mine"


def test_a_command_alone_is_followed_by_the_next_prompt_in_a_title(home):
    Log(home, "abc").prompt("/review").answer().prompt("Fix the second one").answer()
    assert session(home)["title"] == "/review · Fix the second one"


def test_nothing_is_shown_of_the_time_when_te_was_off(home):
    log = Log(home, "abc").prompt("Private").answer().row("ai-title", aiTitle="Private matters")
    app, event = home.opened(), Event(kind=EventKind.START, session_id="abc")
    ctx = evolve(app.context(write=True), now=log.at.timestamp() + 0.5)
    opt_outs.keep_out(ctx, event)
    opt_outs.let_in(ctx, event, None)
    app.close()
    log.prompt("Public").answer()
    found = session(home)
    assert (found["title"], [p["text"] for p in found["prompts"]]) == ("Public", ["Public"])
    assert found["cost_usd"] == pytest.approx(total(found["prompts"]))


def test_a_goal_is_a_prompt_and_other_built_in_commands_are_not(home):
    log = Log(home, "abc")
    for name, words in (("model", "opus"), ("goal", ""), ("goal", "clear"), ("goal", "Tidy up")):
        tags = {"name": f"/{name}", "message": name, "args": words}
        log.prompt("\n  ".join(f"<command-{k}>{text}</command-{k}>" for k, text in tags.items()))
    log.answer()
    assert [prompt["text"] for prompt in session(home)["prompts"]] == ["/goal Tidy up"]


def test_the_figures_outlast_the_log(home):
    log = Log(home, "abc").prompt("Go").answer("Bash", "x" * 4000, command="ls").answer()
    before = session(home)
    log.file.unlink()
    after = session(home, "abc")
    assert (after["cost_usd"], after["context"]) == (before["cost_usd"], before["context"])
    assert total(after["results"]) == pytest.approx(total(before["results"]))
    assert "Its log is gone" in home.te("session").stdout


def test_every_width_shows_the_same_figures(home):
    log = Log(home, "abc").prompt("長い" * 200)
    for number in range(9):
        log.answer("Bash", "x" * 400_000, command=f"echo {number} {'word ' * 90}")
    screens = [home.te("session", COLUMNS=str(width)).stdout for width in (80, 110, 200)]
    figures = [[word for word in s.split() if word[0] == "$" or word[-1] == "%"] for s in screens]
    assert figures[0] == figures[1] == figures[2]
    assert max(map(len, screens[0].splitlines())) <= 80
    assert "4 more" in screens[0]
    assert " more" not in home.te("session", "--full").stdout


def test_every_session_of_the_corpus_adds_up(home, corpus):
    lay_out(corpus, home.path)
    app = home.opened()
    found = select(app, (), True, Selection())
    for one in found.sessions:
        story = session_output.as_json(story_of(found, one), ())
        whole, carried = story["cost_usd"], story["causes_usd"].get("tool_results", 0)
        assert total(story["prompts"]) == pytest.approx(whole, abs=1e-3), one.session_id
        assert sum(story["causes_usd"].values()) == pytest.approx(whole, abs=1e-3)
        assert total(story["results"]) == pytest.approx(carried, abs=1e-3), one.session_id
        assert total(story["subagents"]) <= whole + 1e-3
    app.close()


@pytest.mark.agent
def test_a_real_agents_session_is_explained_with_no_setup(agent):
    agent.session("Count to a hundred", agent.shell("seq 100"), "Done.")
    found = validated("session", agent.box.te_json("session"))
    assert [prompt["text"].strip('"') for prompt in found["prompts"]] == ["Count to a hundred"]
    assert found["title"]
    assert [result["subject"] for result in found["results"]] == ["seq 100"]
    assert found["cost_usd"] == pytest.approx(total(found["prompts"]), abs=1e-5)
    assert found["resume"].endswith(found["id"])
