"""What is particular to Pi's logs, results and folders."""

import gzip
import json
from pathlib import Path

import pytest

from te_core import (
    Answer,
    Call,
    Catalog,
    Channel,
    Environment,
    Finished,
    Interruption,
    Launchers,
    Purpose,
    Refusal,
    Request,
    Source,
    Tier,
)
from te_core.safe_files import write_atomic
from te_pi import plugin
from te_pi.catalog import catalog

SESSIONS = Path(__file__).parents[1] / "fixtures/pi/sessions"


def records(path, kind):
    (log,) = plugin.te_logs_at(path)
    return [record for record in plugin.te_read_log(log, {}) if isinstance(record, kind)]


def write_log(path, *rows, session="s1"):
    lines = [{"type": "session", "id": session}, *rows]
    write_atomic(path, "".join(json.dumps(row) + "\n" for row in lines))
    return path


def reply(key, parent, tokens, **more):
    message = {"role": "assistant", "usage": {"input": tokens}, **more}
    return {"type": "message", "id": key, "parentId": parent, "message": message}


def result(text, tool="bash", **more):
    return {"toolName": tool, "content": [{"type": "text", "text": text}], **more}


def decode(payload, name="tool_result"):
    return plugin.te_decode(name, payload)[0]


@pytest.fixture
def env(tmp_path):
    return Environment({"HOME": str(tmp_path)}, tmp_path)


def test_a_log_gives_exit_codes_and_output_without_pis_status_line():
    shell = [call for call in records(SESSIONS / "fix-1.10.0.jsonl", Call) if call.command]
    assert [call.exit_code for call in shell] == [127, 1, 0]
    assert shell[0].output == "/bin/bash: line 1: pytest: command not found\n"


def test_calls_inside_a_script_are_use_and_an_unknown_tool_never_ran():
    *_, script, unknown = records(SESSIONS / "mcp.jsonl", Call)
    assert set(script.uses) == {"codemode", "mcp__notes__search", "mcp:notes"}
    assert (unknown.refused, script.refused) == (True, False)


def test_summaries_cache_warming_subagents_and_escape_are_told_from_the_work():
    path = SESSIONS / "interactive-compact-abort.jsonl"
    (summary,) = [r for r in records(path, Request) if r.purpose is Purpose.COMPACTION]
    assert (summary.count, summary.model) == (2, "claude-sonnet-5")
    assert len(records(path, Interruption)) == 1
    assert records(SESSIONS / "cache-warm.jsonl", Request)[1].purpose is Purpose.ASIDE
    delegated = [r.model for r in records(SESSIONS / "subagent.jsonl", Request) if r.agent]
    assert delegated == ["claude-haiku-4-5"] * 2


def test_the_last_request_skips_failures_and_abandoned_branches_and_ends_at_a_compaction(tmp_path):
    rows = [reply("a", None, 10), reply("b", "a", 20), reply("c", "a", 5, stopReason="aborted")]

    def last(*rows):
        return plugin.te_last_request(plugin.te_logs_at(write_log(tmp_path / "s.jsonl", *rows))[0])

    assert last(*rows).usage.context == 10
    assert last(*rows, {"type": "compaction", "id": "d", "parentId": "c"}) is None


def test_calls_that_a_provider_numbers_from_zero_keep_apart(tmp_path):
    messages = [result("", role="toolResult", toolCallId="call_0", timestamp=t) for t in (1, 2)]
    path = write_log(tmp_path / "s.jsonl", *({"type": "message", "message": m} for m in messages))
    assert len({call.id for call in records(path, Call)}) == 2


def test_a_skill_is_used_when_its_file_is_read_whatever_its_folder_is_called(tmp_path):
    entry = "<name>release</name>\n<description>d</description>\n<location>/s/r.md</location>"
    skills = f"<available_skills>\n  <skill>\n    {entry}\n  </skill>"
    asked = {"type": "toolCall", "id": "1", "name": "read", "arguments": {"path": "/s/r.md"}}
    messages = [
        {"role": "system", "sections": {"skills": skills}},
        {"role": "assistant", "content": [asked]},
        result("Steps.", "read", role="toolResult", toolCallId="1"),
    ]
    path = write_log(tmp_path / "s.jsonl", *({"type": "message", "message": m} for m in messages))
    assert "skill:release" in records(path, Call)[0].uses
    assert [(i.name, i.tier) for i in catalog(messages[0]).items] == [("skill:release", Tier.LEAN)]


def test_pis_own_tools_are_never_proposed_nor_is_codemode_without_a_server():
    tools = [{"name": name} for name in ("bash", "grep", "codemode", "tool_search", "subagent")]
    assert {item.tier for item in catalog({"toolsAdded": tools}).items} == {Tier.NEVER}


@pytest.mark.parametrize(
    ("payload", "output", "shown"),
    [
        (result("(no output)"), "", "NEW"),
        (result("x\n\nCommand exited with code 1"), "x\n\nCommand exited with code 1", "NEW"),
        (
            result(
                "x\n\n[Showing lines 5-9 of 9. Full output: /f]\n\nCommand aborted", isError=True
            ),
            "x",
            "NEW\n\nCommand aborted",
        ),
        (
            result("x\n\nCommand timed out after 5 seconds", isError=True),
            "x",
            "NEW\n\nCommand timed out after 5 seconds",
        ),
        (
            result("Script completed\nWall time 0.4 seconds\nOutput:\n\nx", "codemode"),
            "x",
            "Script completed\nWall time 0.4 seconds\nOutput:\n\nNEW",
        ),
    ],
)
def test_a_replacement_gets_back_what_pi_put_around_the_result(payload, output, shown):
    assert decode(payload).call.output == output
    assert json.loads(plugin.te_render(payload, Answer(replacement="NEW")))["replacement"] == shown


def test_an_mcp_result_that_a_script_returns_whole_is_shortened_inside_its_envelope():
    text = 'Script completed\nWall time 1 seconds\nOutput:\n{"content":[%s],"isError":false}'
    block = '{"type":"text","text":"%s"}'
    payload = result(text % (block % "a\\nb"), "codemode")
    assert decode(payload).call.output == "a\nb"
    shown = json.loads(plugin.te_render(payload, Answer(replacement="a")))["replacement"]
    assert shown == text % (block % "a")


def test_a_result_with_an_image_cannot_be_replaced():
    payload = {"toolName": "mcp__web__shot", "content": [{"type": "image"}]}
    assert Channel.RESULT not in decode(payload).channels


def test_a_fork_that_has_gone_on_is_resumed_and_a_reload_neither_ends_nor_begins():
    header = {"parentSession": "/s/2026_p1.jsonl", "timestamp": "2026-01-02T00:00:00Z"}
    later = {"header": header, "last_message": "2026-01-03T00:00:00Z"}
    assert decode(later, "session_start").source is Source.RESUME
    assert decode({"reason": "reload"}, "session_start").source is Source.RESUME
    assert plugin.te_decode("session_shutdown", {"reason": "reload"}) == []


def test_a_bare_command_is_status_and_an_apostrophe_is_text():
    assert decode({"args": " "}, "command").argv == ("status",)
    assert decode({"args": "checkpoint it's done"}, "command").argv == (
        "checkpoint",
        "it's",
        "done",
    )


def test_sessions_are_found_in_a_moved_folder_and_in_the_default_one(env):
    write_atomic(env.home / ".pi/agent/settings.json", '{"sessionDir": "~/moved"}')
    write_log(env.home / "moved/2026_new.jsonl", session="new")
    write_log(env.home / ".pi/agent/sessions/--app--/2026_old.jsonl", session="old")
    assert {log.session_id for log in plugin.te_logs(env)} == {"new", "old"}
    assert plugin.te_locate(env, "old", "").session_id == "old"
    assert plugin.te_locate(env, "*", "") is None


def test_somebody_elses_file_is_neither_overwritten_nor_removed(env):
    file = env.home / ".pi/agent/extensions/tokeneconomizer.js"
    write_atomic(file, "// mine")
    with pytest.raises(Refusal, match="is not TokenEconomizer's"):
        plugin.te_install(env, Launchers(hook=env.home / "hook", te=env.home / "te"))
    assert (plugin.te_uninstall(env), file.read_text()) == ([], "// mine")


def test_doctor_notices_a_bridge_that_is_stale_or_switched_off(env):
    launchers = Launchers(hook=env.home / "hook", te=env.home / "te")
    write_atomic(launchers.hook, "", 0o700)
    (bridge,) = plugin.te_install(env, launchers)
    settings = {"extensions": ["-extensions/tokeneconomizer.js"]}
    write_atomic(env.home / ".pi/agent/settings.json", json.dumps(settings))
    assert "switched off" in plugin.te_doctor(env, launchers)[0].text
    bridge.write_text("// TokenEconomizer, an older one")
    assert "out of date" in plugin.te_doctor(env, launchers)[0].text


@pytest.mark.parametrize(("error", "signed_out"), [("401 invalid key", True), ("529 busy", False)])
def test_a_failed_call_that_exits_0_is_no_answer(error, signed_out):
    message = {"role": "assistant", "content": "Par", "stopReason": "error", "errorMessage": error}
    stdout = json.dumps({"type": "message_end", "message": message})
    answer = plugin.te_reply(Finished(exit_code=0, stdout=stdout))
    assert (answer.text, answer.error, answer.signed_out) == ("", error, signed_out)


def test_every_request_and_call_of_the_corpus_is_read_once(corpus):
    files = sorted((corpus / "pi").rglob("*.gz"))
    assert files
    for file in files:
        with gzip.open(file) as lines:
            messages = [json.loads(line).get("message", {}) for line in lines]
        served = [m["usage"]["output"] for m in messages if m.get("role") == "assistant"]
        assert sum({r.id: r.usage.output for r in records(file, Request)}.values()) == sum(served)
        calls = {call.id: call for call in records(file, Call)}
        assert len(calls) == sum(m.get("role") == "toolResult" for m in messages)
        assert all(call.command for call in calls.values() if call.tool == "bash")


@pytest.mark.parametrize(
    ("total", "expected"), [(0.25, 0.25), (0, None), (-1, None), ("x", None), (None, None)]
)
def test_a_request_has_the_cost_that_pi_logged_unless_it_is_unknown(tmp_path, total, expected):
    usage = {"input": 10, "cost": {"total": total}}
    summary = {"type": "compaction", "id": "b", "usage": usage}
    path = write_log(tmp_path / "s.jsonl", reply("a", None, 10, usage=usage), summary)
    assert [request.logged_usd for request in records(path, Request)] == [expected, expected]


def test_a_request_has_the_model_that_answered_whatever_id_the_gateway_gave(tmp_path):
    asked = {"model": "openrouter/auto", "responseId": "same"}
    replies = reply("a", None, 10, responseModel="gpt-5.5", **asked), reply("b", "a", 10, **asked)
    first, second = records(write_log(tmp_path / "s.jsonl", *replies), Request)
    assert (first.model, second.model) == ("gpt-5.5", "openrouter/auto")
    assert first.id != second.id


def test_a_printed_copy_of_a_session_and_other_files_are_no_sessions(tmp_path):
    saved = write_log(tmp_path / "2026-01-01_s1.jsonl", reply("a", None, 10))
    printed = {"type": "message_end", "message": reply("a", None, 10)["message"]}
    write_log(tmp_path / "stdout.jsonl", printed)
    unsaved = write_log(tmp_path / "unsaved.jsonl", printed, session="s2")
    (tmp_path / "run-history.jsonl").write_text(json.dumps(reply("a", None, 10)))
    assert [log.path for log in plugin.te_logs_at(tmp_path)] == [str(saved), str(unsaved)]


def test_a_logged_catalog_is_not_taken_for_what_was_sent():
    assert [found.sent for found in records(SESSIONS / "mcp.jsonl", Catalog)] == [False]


@pytest.mark.parametrize(
    ("model", "window", "expected"),
    [
        ("claude-sonnet-5", 1_000_000, 983_616),
        ("gpt-5.5", 922_000, 255_616),
        ("gpt-4.1", 1_000_000, 983_616),
        ("tiny", 8_000, 4_000),
    ],
)
def test_it_compacts_a_reserve_below_its_own_idea_of_the_window(model, window, expected):
    assert plugin.te_compacts_at(model, window) == expected
