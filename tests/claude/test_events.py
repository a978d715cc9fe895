import json
from pathlib import Path

import pytest

from te_claude import plugin
from te_core import Answer, Environment, EventKind, Finished, Injection, Notice, Source

SAMPLES = Path(__file__).parents[1] / "fixtures/claude"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
ENV = Environment({}, Path("/"))


def decoded(name):
    payloads = map(json.loads, (SAMPLES / f"hooks/{name}.jsonl").read_text().splitlines())
    return [e for p in payloads for e in plugin.te_decode(p["hook_event_name"], p, ENV)]


@pytest.mark.parametrize("name", EXPECTED)
def test_hooks_report_every_call_and_prompt_exactly_once(name):
    found = decoded(name)
    calls = [event.call for event in found if event.call]
    served = EXPECTED[name]["served"]
    assert len(calls) == served["tool_calls"]
    assert sum(call.is_error for call in calls) == served["failed_calls"]
    assert sum(event.kind is EventKind.PROMPT for event in found) == served["prompts"]


def test_starts_say_why_the_conversation_begins():
    sources = [e.source for e in decoded("resume") + decoded("compact") if e.kind == "start"]
    assert {Source.NEW, Source.RESUME, Source.FORK, Source.COMPACT} <= set(sources)


def test_only_our_own_slash_commands_are_answered():
    ours = {"command_name": "tokeneconomizer:config", "command_args": "set 'a=b c'"}
    (event,) = plugin.te_decode("UserPromptExpansion", ours, ENV)
    assert event.argv == ("config", "set", "a=b c")
    assert plugin.te_decode("UserPromptExpansion", {"command_name": "other:config"}, ENV) == []


def test_an_urgent_notice_is_also_given_to_the_model_to_repeat():
    answer = Answer(
        injections=(Injection("x", "Try this."),), notices=(Notice("y", "Stuck.", True),)
    )
    reply = json.loads(plugin.te_render("PostToolUse", {}, answer))
    assert reply["systemMessage"] == "Stuck."
    context = reply["hookSpecificOutput"]["additionalContext"]
    assert context.startswith("Try this.")
    assert context.endswith("verbatim: Stuck.")


def test_a_one_shot_reply_has_its_text_and_usage():
    stdout = (SAMPLES / "oneshot.json").read_text()
    reply = plugin.te_reply(Finished(exit_code=0, stdout=stdout))
    assert reply.text == json.loads(stdout)["result"]
    assert reply.usage.context > 0


def test_a_signed_out_agent_is_told_from_other_failures():
    stdout = json.dumps({"is_error": True, "result": "Not logged in · Please run /login"})
    assert plugin.te_reply(Finished(exit_code=1, stdout=stdout)).signed_out
    assert not plugin.te_reply(Finished(exit_code=1, stderr="overloaded")).signed_out


def test_a_budget_never_gives_a_window_that_the_agent_would_ignore(tmp_path):
    env = Environment({"HOME": str(tmp_path)}, tmp_path)
    entries = [plugin.te_setting("context_budget", n, env, tmp_path) for n in (1000, 80_000)]
    assert [entry.value for (entry,) in entries] == [100_000, 115_000]
