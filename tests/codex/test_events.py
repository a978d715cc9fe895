import json

import pytest

from codex.rollout import HOST, Rollout, hooks
from te_core.api import Answer, Environment, EventKind, Injection, Notice, Source, ToolKind


def events(scenario, env, name):
    payloads = [p for p in hooks(scenario) if p["hook_event_name"] == name]
    return [event for payload in payloads for event in HOST.decode(name, payload, env)]


def test_a_commands_exit_code_comes_from_the_log(env):
    calls = [event.call for event in events("0.177.3/edit", env, "PostToolUse")]
    assert [(call.exit_code, call.is_error) for call in calls] == [
        (1, True),
        (None, False),
        (0, False),
    ]
    assert (calls[1].kind, calls[1].paths) == (ToolKind.EDIT, ("calc.py",))


def test_a_polled_command_has_all_its_output(env):
    (event,) = events("0.177.3/slow", env, "PostToolUse")
    assert (event.call.exit_code, event.call.output) == (4, "first\nlast\n")


def test_a_subagents_call_belongs_to_the_main_session_and_is_not_answered(env):
    found = events("0.177.3/subagent", env, "PostToolUse")
    (child,) = [event for event in found if event.call.agent]
    assert (child.session_id, child.channels) == (found[0].session_id, frozenset())
    assert (found[1].call.kind, found[1].call.uses) == (ToolKind.SUBAGENT, ("multi_agent",))


def test_a_fork_names_its_parent_even_if_codex_calls_it_a_startup(env):
    new, resumed, fork = events("0.177.3/resume-fork", env, "SessionStart")
    assert [e.source for e in (new, resumed, fork)] == [Source.NEW, Source.RESUME, Source.FORK]
    payload = {"transcript_path": fork.log_path, "source": "startup"}
    (start,) = HOST.decode("SessionStart", payload, env)
    assert (start.source, start.parent_id) == (Source.FORK, new.session_id)


def test_a_patch_that_did_not_apply_is_reported_once_at_the_next_patch(env, tmp_path):
    log = Rollout(tmp_path)
    log.prompt("Fix it")
    payload = {"session_id": "s", "transcript_path": str(log.path)}
    patch = "*** Begin Patch\n*** Update File: a.py\n*** End Patch"
    log.call("apply_patch", patch, "apply_patch verification failed: no such lines")
    log.call("exec_command", {"cmd": "cat a.py"}, "Exit code: 0\nOutput:\n")
    (event,) = HOST.decode("PreToolUse", payload, env)
    assert (event.call.paths, event.call.is_error) == (("a.py",), True)
    log.call("apply_patch", patch, "Exit code: 0\nOutput:\nSuccess.")
    assert HOST.decode("PreToolUse", payload, env) == []


@pytest.mark.parametrize(
    ("prompt", "argv"),
    [
        ("$tokeneconomizer", ("status",)),
        (" $tokeneconomizer config set 'a=b c'\n", ("config", "set", "a=b c")),
        ("[$tokeneconomizer](/x/SKILL.md) facts", ("facts",)),
        ("$tokeneconomizer what did I spend?", ()),
        ("$tokeneconomizer status isn't working", ()),
        ("$tokeneconomizer status\nthen fix the tests", ()),
        ("$tokeneconomizers status", ()),
        ("Explain $tokeneconomizer status", ()),
    ],
)
def test_only_a_prompt_that_is_one_of_our_commands_is_kept_from_the_model(env, prompt, argv):
    (event,) = HOST.decode("UserPromptSubmit", {"prompt": prompt}, env)
    assert (event.kind, event.argv) == (EventKind.COMMAND if argv else EventKind.PROMPT, argv)


def test_a_reply_is_shown_by_the_terminal_and_relayed_under_exec():
    def rendered(scenario):
        payload = next(hooks(scenario))
        return json.loads(HOST.render("UserPromptSubmit", payload, Answer(reply="FIGURES")))

    assert rendered("0.177.3/interactive") == {"continue": False, "stopReason": "FIGURES"}
    assert rendered("0.177.3/green")["hookSpecificOutput"]["additionalContext"].endswith("FIGURES")


def test_a_stop_carries_nothing_that_would_void_it():
    answer = Answer(injections=(Injection("facts", "x"),), notices=(Notice("facts", "Note"),))
    assert json.loads(HOST.render("Stop", {}, answer)) == {"systemMessage": "Note"}


def test_a_subagents_shell_names_the_main_session(tmp_path):
    variables = {"CODEX_SESSION_ID": "main", "CODEX_THREAD_ID": "child"}
    assert HOST.shell_session(Environment(variables, tmp_path)) == "main"
