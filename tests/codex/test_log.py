import gzip
import json

import pytest

from codex.rollout import CHILD, EXPECTED, HOST, MAIN, SAMPLES, Rollout, command, session, sessions
from te_core.api import Call, Compaction, Log, Purpose, Request, Tier, ToolKind

DONE = "Script completed\nWall time 0.1 seconds\nOutput:\n"
FAILED = "Script failed\nWall time 0.1 seconds\nOutput:\n"


@pytest.fixture
def log(tmp_path):
    rollout = Rollout(tmp_path)
    rollout.prompt("Go")
    return rollout


@pytest.mark.parametrize("name", EXPECTED)
def test_every_sample_gives_its_expected_figures(name):
    read, expected = session(SAMPLES / name), dict(EXPECTED[name])
    del expected["model_calls"]
    assert expected == {
        "model": read.requests[-1].model,
        "requests": len(read.requests),
        "input": read.usage.context,
        "cached": read.usage.cache_read,
        "cache_write": read.usage.cache_write,
        "output": read.usage.output,
        "prompts": len(read.prompts),
        "tool_calls": len(read.calls),
        "failed_calls": sum(call.is_error for call in read.calls),
    }


@pytest.mark.parametrize("version", ["0.153.0", "0.177.3"])
def test_a_subagents_work_falls_inside_its_parents_turn(version):
    read = session(SAMPLES / version / "subagent")
    assert [bool(request.agent) for request in read.requests].count(True) == 2
    assert not read.requests[-1].agent
    assert [len(turn.requests) for turn in read.turns] == [6]
    assert {call.uses for call in read.calls if call.kind is not ToolKind.SHELL} == {
        ("multi_agent",)
    }


def test_a_polled_command_has_its_exit_code_and_the_poll_is_no_failure():
    shell, poll = session(SAMPLES / "0.177.3/slow").calls
    assert (shell.exit_code, shell.output, shell.running) == (4, "first\nlast\n", False)
    assert (poll.kind, poll.is_error) == (ToolKind.POLL, False)


def test_the_request_that_wrote_a_summary_is_marked():
    steps = session(SAMPLES / "0.177.3/compaction").steps
    (place,) = [n for n, step in enumerate(steps) if isinstance(step, Compaction)]
    marked = [s for s in steps if isinstance(s, Request) and s.purpose is Purpose.COMPACTION]
    assert marked == [steps[place - 1]]


def test_output_that_an_item_lacks_is_taken_from_what_the_script_printed():
    failing = session(SAMPLES / "0.153.0/mixed").calls[2]
    assert "FAIL: test_add" in failing.output


def test_a_log_shows_what_was_on_offer():
    items = {item.name: item for item in session(SAMPLES / "0.177.3/mcp").catalog.items}
    assert "collaboration" in items["multi_agent"].aliases
    assert (items["web"].tier, items["mcp:tickets"].tier) == (Tier.LEAN, Tier.NEVER)
    assert session(SAMPLES / "0.153.0/mixed").catalog is None


def test_an_older_logs_exit_code_arrives_in_a_later_poll(log):
    running = "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n"
    log.call("exec_command", {"cmd": "make"}, running + "one\n")
    log.call("write_stdin", {"session_id": 7}, running + "two\n")
    log.call("write_stdin", {"session_id": 7}, "Chunk ID: 2\nProcess exited with code 2\nOutput:\n")
    read = log.end()
    assert [type(step) for step in read.steps[1:]] == [Request, Call] * 3
    make = read.calls[0]
    assert (make.exit_code, make.output, make.running) == (2, "one\ntwo\n", False)
    assert make.output_chars == len(running) + 4
    assert [call.kind for call in read.calls[1:]] == [ToolKind.POLL] * 2


def test_an_exit_code_inside_a_commands_output_is_only_text(log):
    log.call("shell_command", {"command": "cat x"}, "Exit code: 0\nOutput:\nExit code: 3\n")
    assert [(c.exit_code, c.is_error) for c in log.end().calls] == [(0, False)]


@pytest.mark.parametrize(
    ("result", "refused"),
    [
        ("aborted by user after 3.1s", True),
        ('exec_command failed for `rm x`: CreateProcess { message: "Rejected(\\"no\\")" }', True),
        ("failed to parse function arguments: duplicate field", False),
    ],
)
def test_a_refusal_is_told_from_a_failure(log, result, refused):
    log.call("exec_command", {"cmd": "rm x"}, result)
    assert [(c.is_error, c.refused) for c in log.end().calls] == [(True, refused)]


def test_nested_calls_are_charged_only_what_the_script_printed(log):
    items = [command("cat a", "x" * 9000), command("cat b", "y" * 1000)]
    log.call(
        "exec", "for (const cmd of all) await tools.exec_command({cmd})", DONE, "2", items=items
    )
    big, small = log.end().calls
    assert big.output_chars + small.output_chars == len(DONE) + 1
    assert big.output_chars > small.output_chars


def test_tools_without_an_item_are_read_from_the_script_but_not_from_its_strings(log):
    source = 'text("tools.create_goal(1)"); // tools.view_image(\ntext(await tools.web__run({}))'
    log.call("exec", source, DONE, "found")
    assert [(c.kind, c.uses) for c in log.end().calls] == [(ToolKind.FETCH, ("web",))]


def test_a_command_outlives_a_script_that_printed_no_process_id(log):
    log.call("exec", "text((await tools.exec_command({cmd: 'make'})).output)", DONE, "one")
    poll = "text(await tools.write_stdin({session_id: 7}))"
    log.call("exec", poll, DONE, "two", items=[command("make", "onetwo", 2)])
    assert [(c.command, c.exit_code) for c in log.end().calls] == [("make", 2), ("", None)]


def test_a_nested_command_without_an_item_takes_its_printed_outcome(log):
    chunk = json.dumps({"chunk_id": "a", "exit_code": 3, "output": "no"})
    log.call("exec", "text(await tools.exec_command({cmd: `make`}))", DONE, chunk)
    assert [(c.command, c.exit_code, c.output) for c in log.end().calls] == [("make", 3, "no")]


def test_an_empty_item_takes_its_output_from_a_result_that_codex_cut(log):
    cut = 'Warning: truncated output\n\n{"chunk_id":"a","exit_code":2,"output":"1\\n\n…\n9\\n"}'
    source = "text(await tools.exec_command({cmd: 'make'}))"
    log.call("exec", source, DONE, cut, items=[command("make", "", 2)])
    assert [call.output for call in log.end().calls] == ["1\n\n…\n9\n"]


def test_a_nested_command_that_never_started_was_refused(log):
    item = command("rm -rf x", code=None) | {"status": "failed"}
    log.call("exec", "await tools.exec_command({cmd: 'rm -rf x'})", FAILED, "no", items=[item])
    assert [call.refused for call in log.end().calls] == [True]


def test_an_error_of_the_script_itself_blames_no_tool(log):
    log.call("exec", "oops(); tools.exec_command({cmd: 'ls'})", FAILED, "Script error:\noops")
    assert log.end().calls == []


@pytest.mark.parametrize("piece", ['"\\', "'", "`\\`", "cmd: ", "tools.a(", "\\ud800"])
def test_a_hostile_script_is_survived(log, piece):
    log.call("exec", "tools.exec_command({cmd: '" + piece * 30_000, DONE)
    assert len(log.end().requests) == 1


@pytest.mark.parametrize("turn", [CHILD, ""])
def test_an_older_fork_counts_none_of_the_rows_that_it_replays(tmp_path, turn):
    fork = Rollout(tmp_path, CHILD, at=60, forked_from_id=MAIN)
    fork.prompt("The parent's")
    fork.answer(100)
    fork.at += 0 if turn else 5
    fork.prompt("Its own", turn)
    fork.count(100, repeat=True)
    fork.answer(250)
    fork.count(250, repeat=True)
    read = fork.end()
    assert ([p.text for p in read.prompts], read.usage.input) == (["Its own"], 250)


def test_a_subagent_of_a_later_day_is_found(env):
    month = env.home / ".codex/sessions/2026/05"
    main = Rollout(month / "28")
    child = Rollout(month / "29", CHILD, source={"subagent": "review"}, parent_thread_id=MAIN)
    before = HOST.locate(env, MAIN, "")
    child.answer(70)
    (listed,) = HOST.logs(env)
    assert listed == HOST.locate(env, MAIN, str(child.path))
    assert listed.size > before.size
    records = HOST.read_log(Log(session_id=MAIN, path=str(main.path)), {})
    assert [r.agent for r in records if isinstance(r, Request)] == [CHILD]


def test_the_last_request_is_unknown_after_a_compaction(log):
    place = Log(session_id=MAIN, path=str(log.path))
    log.answer(100)
    log.answer(900)
    assert HOST.last_request(place).usage.context == 900
    log.row("compacted", {})
    log.count(0, repeat=True)
    assert HOST.last_request(place) is None


def test_each_request_of_the_corpus_is_counted_once(corpus):
    """A request's running total is the same in every copy of it, which gives a second count."""
    distinct = {}
    for file in corpus.glob("codex/*/*.gz"):
        with gzip.open(file, "rt") as lines:
            for line in lines:
                if '"type":"token_count"' in line[:120]:
                    info = json.JSONDecoder().raw_decode(line)[0]["payload"]["info"]
                    if info and (tokens := info["last_token_usage"]["input_tokens"]):
                        distinct[str(info["total_token_usage"])] = tokens
    sizes = [r.usage.context for read in sessions(corpus / "codex") for r in read.requests]
    assert sorted(sizes) == sorted(distinct.values())


def test_each_codex_fixture_of_the_corpus_is_a_session(corpus):
    files = list(corpus.glob("fixtures/*/codex*"))
    assert files
    assert all(session(file).steps for file in files)
    assert len(sessions(corpus / "fixtures")) == len(files)
