"""Hook payloads in, and answers out."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from te_copilot.events import HOOKED
from te_core import Answer, Channel, Environment, EventKind, Injection, Notice, Source

VERSIONS = ["1.0.83", "1.0.102"]
EXPANDED = (
    'The user explicitly invoked the "/{0}" skill. Follow its instructions now.\n\n'
    '<skill-context name="{0}">\nBody\n\n\nARGUMENTS: {1}\n</skill-context>'
)


def ran(text, tool="bash", **arguments):
    result = {"resultType": "success", "textResultForLlm": text}
    return {"sessionId": "s", "toolName": tool, "toolArgs": arguments, "toolResult": result}


def decoded(host, home, name, payload, **variables):
    (event,) = host.decode(name, {"sessionId": "s"} | payload, home.having(**variables))
    return event


@pytest.mark.parametrize("version", VERSIONS)
def test_a_subagent_reports_only_calls_under_the_main_session(host, home, version):
    main = home.add(f"{version}/mcp-subagent").parent.name
    hooks = home.sample(f"{version}/mcp-subagent", "hooks")
    env = home.having(COPILOT_CLI="1")
    events = [event for h in hooks for event in host.decode(h["event"], h["payload"], env)]
    assert {event.session_id for event in events} == {main}
    assert sorted(event.kind.value for event in events if not event.call) == [
        *("end", "prompt", "start", "stop")
    ]
    calls = [(e.call.tool, bool(e.call.agent), e.call.is_error) for e in events if e.call]
    assert calls == [
        ("tickets-lookup", False, False),
        ("tickets-broken", False, True),
        ("grep", True, False),
        ("task", False, False),
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_shell_that_exits_non_zero_is_an_error_whose_result_can_be_replaced(host, home, version):
    hooks = home.sample(f"{version}/fix", "hooks")
    events = [e for h in hooks for e in host.decode(h["event"], h["payload"], home.env) if e.call]
    failed = {(e.call.exit_code, Channel.RESULT in e.channels) for e in events if e.call.is_error}
    assert failed == {(127, True), (1, True), (None, False)}


def test_a_fork_names_its_parent_until_the_model_has_answered_in_it(host, home):
    rows = home.sample("1.0.102/fork")
    payload = {"sessionId": rows[0]["data"]["sessionId"], "source": "resume"}
    home.write_log(rows[: [row["type"] for row in rows].index("session.resume") + 1])
    event = decoded(host, home, "sessionStart", payload)
    parent = home.sample("1.0.102/compact")[0]["data"]["sessionId"]
    assert (event.source, event.parent_id) == (Source.FORK, parent)
    home.write_log(rows)
    assert decoded(host, home, "sessionStart", payload).source is Source.RESUME


def test_a_compaction_is_a_start_that_can_carry_nothing(host, home):
    event = decoded(host, home, "preCompact", {})
    assert event.begins_context
    assert not event.channels


@pytest.mark.parametrize(("version", "carries"), [("1.0.83", False), ("1.0.102", True)])
def test_our_start_context_never_displaces_the_users_own(host, home, version, carries):
    home.write("hooks/mine.json", {"hooks": {"SessionStart": []}})
    event = decoded(host, home, "sessionStart", {}, COPILOT_CLI_BINARY_VERSION=version)
    assert (Channel.MODEL in event.channels) is carries


@pytest.mark.parametrize(
    ("prompt", "argv"),
    [
        ("/te-status", ("status",)),
        ("/te-config set 'a=b c'", ("config", "set", "a=b c")),
        ("/te-untool restore it's", ("untool", "restore", "it's")),
        (EXPANDED.format("te-toolprune", "apply task"), ("toolprune", "apply", "task")),
        ("/te-uninstall", ()),
        ("what does /te-status do?", ()),
    ],
)
def test_only_the_menus_commands_are_ours(host, home, prompt, argv):
    event = decoded(host, home, "userPromptSubmitted", {"prompt": prompt})
    assert (event.kind, event.argv) == (EventKind.COMMAND if argv else EventKind.PROMPT, argv)


def test_a_skills_text_and_a_notification_are_not_what_the_person_typed(host, home):
    payload = {"sessionId": "s", "prompt": EXPANDED.format("pdf", "merge")}
    assert decoded(host, home, "userPromptSubmitted", payload).prompt == "/pdf merge"
    payload["prompt"] = "<system_notification>\nShell command has completed."
    assert host.decode("userPromptSubmitted", payload, home.env) == []


def test_a_command_that_is_still_running_has_no_outcome(host, home):
    text = "a\n<command with shellId: 2 is still running after 30 seconds. Use stop_bash.>"
    event = decoded(host, home, "postToolUse", ran(text, command="make"))
    assert (event.call.running, event.call.exit_code, event.call.output) == (True, None, "a")
    assert Channel.RESULT not in event.channels


def test_a_repeated_command_has_the_same_arguments_however_it_is_described(host, home):
    payloads = [ran("", command="make", description=words) for words in ("Build", "Build again")]
    assert len({decoded(host, home, "postToolUse", p).call.arguments for p in payloads}) == 1


def test_a_call_to_a_pruned_server_is_refused_and_names_it(host, home):
    payload = {"toolName": "my-wiki-read", "error": "Tool 'my-wiki-read' does not exist."}
    call = decoded(host, home, "postToolUseFailure", payload).call
    assert call.refused
    assert "mcp:my-wiki" in call.uses


@pytest.mark.parametrize(
    ("path", "believed"),
    [("/tmp/17-copilot-tool-output-9-ab.txt", True), ("/home/dev/.ssh/id_rsa", False)],
)
def test_only_a_file_that_copilot_saved_stands_for_a_cut_result(host, home, path, believed):
    text = f"Output too large to read at once (106.3 KB). Saved to: {path}\nConsider"
    event = decoded(host, home, "postToolUse", ran(text))
    assert event.full_output_path == (path if believed else "")


def test_notices_come_first_and_a_replacement_keeps_the_exit_line(host):
    answer = Answer(
        injections=(Injection("redirect", "Try another way."),),
        notices=(Notice("redirect", "TokenEconomizer: one\ntwo"),),
        replacement="short",
    )
    printed = host.render(
        "postToolUse", ran("long\n<shellId: 1 completed with exit code 3>"), answer
    )
    progress, output = map(json.loads, printed.split("\n"))
    assert progress == {"type": "progress", "message": "TokenEconomizer: one\ntwo"}
    assert output == {
        "additionalContext": "Try another way.",
        "modifiedResult": {
            "resultType": "success",
            "textResultForLlm": "short\n<shellId: 1 completed with exit code 3>",
        },
    }


def test_a_reply_cannot_close_its_own_code_fence(host):
    payload = {"prompt": EXPANDED.format("te-status", "")}
    output = json.loads(host.render("userPromptSubmitted", payload, Answer(reply="a\n```\nb")))
    assert output["reason"] == "````text\na\n```\nb\n````"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("path"), inner),
    max_leaves=4,
)
FIELDS = "sessionId cwd prompt toolName toolArgs toolResult error parentAgentId transcriptPath"


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from(HOOKED), st.dictionaries(st.sampled_from(FIELDS.split()), JSON))
def test_a_payload_of_any_shape_is_answered_with_no_change(host, tmp_path_factory, name, fields):
    folder = tmp_path_factory.getbasetemp()
    payload = {"sessionId": "s", "source": "resume"} | fields
    assert len(host.decode(name, payload, Environment({"HOME": str(folder)}, folder))) <= 1
    assert host.render(name, payload, Answer()) == "{}"
