"""One call through an agent's command line: its answer, its cost and its failures."""

import json
import time
from pathlib import Path

import pytest
from attrs import evolve

from support.bench import FakeAgent
from support.scripted_cli import AskingAgent
from te_core import hookimpl, modelcalls
from te_core.modelcalls import asking
from te_core.modelcalls.asking import document_in

SCHEMA = {"type": "object", "required": ["ok"], "properties": {"ok": {"type": "boolean"}}}
PROMPT = "Is the purple elephant in the garden today?"
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def cli(bench):
    bench.use_agent(AskingAgent())
    bench.agent.says({"ok": True})
    bench.expect_errors = True
    bench.start()
    return bench.agent


def ask(ctx, prompt=PROMPT):
    return modelcalls.ask(ctx, purpose="test", system="Answer.", prompt=prompt, schema=SCHEMA)


def charges(bench):
    return [dict(row) for row in bench.ctx.store.rows("SELECT * FROM overhead")]


def test_an_answer_is_returned_and_charged_to_the_session_at_its_models_prices(bench, cli):
    assert ask(bench.ctx) == {"ok": True}

    (row,) = charges(bench)
    assert (row["session"], row["purpose"]) == (bench.ctx.session.id, "test")
    assert row["effective"] == 100 + 1000 * 0.1 + 20 * 5
    assert not bench.root.last_errors(5)


def test_without_reported_usage_the_charge_is_estimated_from_the_text(bench, cli):
    cli.usage = None
    ask(bench.ctx, "x" * 392)

    assert charges(bench)[0]["effective"] == 400 / 4 + 5 * 12 / 4


def test_a_held_out_or_erased_session_is_not_charged_but_its_repository_is(bench, cli):
    erased = bench.ctx
    erased.store.execute("DELETE FROM sessions")
    bench.set(holdout=1)
    bench.start()
    for ctx in (erased, bench.ctx):
        assert ask(ctx)

    assert [(r["session"], r["repo"]) for r in charges(bench)] == [(None, erased.repo.key)] * 2


def test_the_call_runs_aside_in_an_empty_folder_that_is_gone_afterwards(bench, cli):
    cli.script = """printf '{"ok": true, "in": "%s", "has": "%s", "aside": "%s"}' \
        "$PWD" "$(ls -A)" "$TE_SIDECALL" """
    answer = ask(bench.ctx)

    assert (answer["has"], answer["aside"]) == ("", "1")
    assert not Path(answer["in"]).exists()
    assert not Path(answer["in"]).is_relative_to(bench.repo)


def test_secrets_are_masked_and_the_users_model_and_program_are_used(bench, cli):
    bench.set(paid_model="small-one", fake_cli="/bin/sh", fake_extensions="a.js, b.js")
    ask(bench.ctx, f"curl -H 'Authorization: token {TOKEN}'")

    (question,) = cli.questions
    assert TOKEN not in question.prompt
    assert (question.model, question.executable) == ("small-one", "/bin/sh")
    assert question.extensions == ("a.js", "b.js")


class Listing(AskingAgent):
    @hookimpl
    def te_models(self):
        return ["acme/claude-opus-5-6", "other/claude-haiku-5-5", "acme/claude-haiku-4-5"]


def test_a_cheap_model_of_the_same_provider_is_asked_and_if_refused_the_configured_one(bench, cli):
    bench.use_agent(agent := Listing())
    agent.says({"ok": True})
    assert ask(bench.ctx)
    agent.script = f"mkdir {bench.home}/tried && echo no such model >&2 && exit 1; {agent.script}"
    assert ask(bench.ctx)

    assert [question.model for question in agent.questions] == ["acme/claude-haiku-4-5"] * 2 + [""]
    assert len(charges(bench)) == 2


def test_the_users_program_may_be_named_from_the_home_folder(bench, cli):
    (bench.ctx.env.home / "agent").symlink_to("/bin/sh")
    bench.set(fake_cli="~/agent")
    assert ask(bench.ctx) == {"ok": True}


def test_nothing_is_asked_in_the_worker_while_importing_or_of_a_host_that_cannot(bench, cli):
    assert ask(evolve(bench.ctx, in_worker=True)) is None
    assert ask(evolve(bench.ctx, importing=True)) is None
    bench.use_agent(FakeAgent())
    assert ask(bench.ctx) is None

    assert cli.questions == charges(bench) == []
    assert "only the free rules run" in modelcalls.doctor(bench.ctx)[0].text


@pytest.mark.parametrize("text", ["", "Yes.", '{"ok": "true"}', '{"ok": tr', "[true]", "null"])
def test_an_unusable_reply_is_no_answer_and_is_charged_and_logged_once(bench, cli, text):
    cli.says(text)

    assert ask(bench.ctx) is None
    assert len(charges(bench)) == len(bench.root.last_errors(5)) == 1


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('```json\n{"ok": true}\n```', {"ok": True}),
        ('See [this] and {that}: {"ok": false} is it.', {"ok": False}),
        ('Draft: {"ok": false}\nFinal: {"ok": true}', {"ok": True}),
        ('{"example": {"ok": true}}', None),
        ('{"example": {"ok": true}, "ok": ', None),
        ('{"ok": true, "n": NaN}', None),
        ('{"ok": true, "n": 1e999}', None),
        pytest.param("[" * 90_000, None, id="deep"),
        pytest.param("{" * 90_000, None, id="braces"),
        pytest.param('{"ok": true, "n": ' + "9" * 9000 + "x}", None, id="digits"),
    ],
)
def test_json_is_found_among_prose_but_never_made_out_of_a_part(text, found):
    assert document_in(text, SCHEMA) == found


def test_a_late_reply_is_no_answer_and_its_whole_process_tree_ends(bench, cli, monkeypatch):
    monkeypatch.setattr(asking, "TIME_LIMIT", 1)
    record = bench.home / "pid"
    cli.script = f"echo '{json.dumps({'ok': True})}'; sleep 60 & echo $! > {record}; wait"

    assert ask(bench.ctx) is None
    assert "no answer within" in bench.root.last_errors(1)[0]
    assert _ends(int(record.read_text()))


def _ends(pid):
    for _ in range(500):
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


def test_the_log_names_the_cause_and_leaves_out_a_prompt_that_the_agent_echoes(bench, cli):
    cli.script = "cat >&2; printf '\\nrate limit reached' >&2; exit 1"
    ask(bench.ctx)

    (line,) = bench.root.last_errors(5)
    assert "rate limit reached" in line
    assert "elephant" not in line


def test_a_missing_program_is_logged_and_costs_nothing(bench, cli):
    bench.set(fake_cli="no-such-agent")

    assert ask(bench.ctx) is None
    assert "no-such-agent is not on PATH" in bench.root.last_errors(1)[0]
    assert charges(bench) == []


def test_three_failures_pause_calls_for_ten_minutes_doubling_to_six_hours(bench, cli):
    cli.says("")
    for _ in range(2):
        ask(bench.ctx)
    for minutes in (10, 20, 40, 80, 160, 320, 360, 360):
        assert modelcalls.available(bench.ctx)
        ask(bench.ctx)
        bench.now += minutes * 60 - 30
        assert not modelcalls.available(bench.ctx)
        assert not modelcalls.doctor(bench.ctx)[0].ok
        bench.now += 60

    cli.says({"ok": True})
    assert ask(bench.ctx)
    cli.says("")
    ask(bench.ctx)
    assert modelcalls.available(bench.ctx)


def test_being_signed_out_pauses_calls_is_said_once_and_is_lifted_by_a_setting(bench, cli):
    cli.script = "echo Please log in >&2; exit 1"
    ask(bench.ctx)
    bench.now += 86400
    ask(bench.ctx)

    assert len(cli.questions) == 1
    assert charges(bench) == []
    assert "not signed in" in bench.start().for_person
    assert "not signed in" not in bench.start().for_person
    assert bench.te("doctor").stdout.count("not signed in") == 1

    assert "no longer paused" in bench.te("config", "set", "loopguard=on").stdout
    assert modelcalls.available(bench.ctx)
