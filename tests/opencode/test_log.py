"""Reading sessions from opencode's database and from its export files."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from opencode import samples
from te_core.model import (
    Bookmark,
    Call,
    Compaction,
    Environment,
    Interruption,
    Prompt,
    Purpose,
    Refusal,
    Request,
    Source,
    Usage,
)
from te_opencode import logs, plugin
from te_opencode.usage import usage_of


def of(kind, records):
    return [record for record in records if isinstance(record, kind)]


def change(database, sql, *values):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(sql, values)


def add_message(database, version, session_id, name, kind, data, at=1798300000000):
    if version[0] == "1":
        row = (name, session_id, at, at, json.dumps(data | {"role": kind}))
        change(database, "INSERT OR REPLACE INTO message VALUES (?, ?, ?, ?, ?)", *row)
    else:
        row = (name, session_id, kind, at, at, at, json.dumps(data))
        change(database, "INSERT OR REPLACE INTO session_message VALUES (?,?,?,?,?,?,?)", *row)


def test_every_sample_session_gives_its_expected_totals(env, database, version):
    for session_id, row in samples.sessions(version).items():
        records = list(plugin.te_read_log(plugin.te_locate(env, session_id, ""), {}))
        agent = "explore" if "parent" in row else ""
        requests = [r for r in of(Request, records) if r.agent == agent]
        work = [r.usage for r in requests if r.purpose is Purpose.WORK]
        titles = [r.usage for r in requests if r.purpose is Purpose.ASIDE]
        calls = [call for call in of(Call, records) if call.agent == agent]

        assert (len(work), sum(work, Usage())) == (row["requests"], samples.usage(row))
        recorded = version == "2.2.5" and "title_request" in row
        assert titles == ([samples.usage(row["title_request"])] if recorded else [])
        assert len(calls) == row["tool_calls"]
        assert sum(bool(call.exit_code) for call in calls) == row["nonzero_exits"]
        assert sum(call.is_error for call in calls) == row["failed_calls"]
        assert agent or len(of(Prompt, records)) == row["prompts"]


def test_a_subagents_session_belongs_to_its_parent(env, database, version):
    *roots, child = samples.sessions(version)
    shell = Environment({**env.variables, "OPENCODE_SESSION_ID": child}, env.cwd)

    assert [found.session_id for found in plugin.te_logs(env)] == roots
    assert plugin.te_locate(env, child, "") == list(plugin.te_logs(env))[-1]
    assert plugin.te_shell_session(shell) == roots[-1]
    assert plugin.te_shell_session(env) is None


def test_reading_leaves_the_database_and_its_folder_as_they_were(env, database):
    change(database, "PRAGMA journal_mode = WAL")
    before = database.read_bytes()

    assert all(list(plugin.te_read_log(found, {})) for found in plugin.te_logs(env))
    assert list(database.parent.iterdir()) == [database]
    assert database.read_bytes() == before


def test_a_response_is_read_again_until_it_is_finished(env, database, version):
    session_id = next(iter(samples.sessions(version)))
    add_message(database, version, session_id, "msg_x", "assistant", {})
    add_message(database, version, session_id, "msg_y", "user", {}, 1798300000500)
    before = plugin.te_locate(env, session_id, "")
    [mark] = of(Bookmark, plugin.te_read_log(before, {}))

    with closing(sqlite3.connect(database)) as running:
        running.execute("PRAGMA journal_mode = WAL")
        running.execute("SELECT * FROM project").fetchall()
        done = {"time": {"completed": 1}, "tokens": {"input": 5, "output": 1, "reasoning": 2}}
        add_message(database, version, session_id, "msg_x", "assistant", done)
        records = list(plugin.te_read_log(before, mark.cursor))

        assert [r.usage for r in of(Request, records)] == [Usage(input=5, output=3)]
        assert of(Request, plugin.te_read_log(before, records[-1].cursor)) == []


def test_a_compaction_is_paid_for_and_leaves_no_last_request(env, database, version):
    session_id = next(iter(samples.sessions(version)))
    found = plugin.te_locate(env, session_id, "")
    assert plugin.te_last_request(found).usage.output == 5
    summary = {"tokens": {"input": 9}, "time": {"completed": 1}}
    if version == "1.19.5":
        add_message(
            database, version, session_id, "msg_x", "assistant", summary | {"summary": True}
        )
    else:
        add_message(database, version, session_id, "msg_x", "compaction", summary)

    *_, request, compaction, _ = plugin.te_read_log(found, {})

    assert (request.purpose, type(compaction)) == (Purpose.COMPACTION, Compaction)
    assert plugin.te_last_request(found) is None
    assert plugin.te_locate(env, session_id, "").size != found.size


def test_an_interruption_is_read(env, database, version):
    session_id = next(iter(samples.sessions(version)))
    aborted = ("assistant", {"error": {"name": "MessageAbortedError"}})
    row = aborted if version == "1.19.5" else ("idle", {"outcome": "interrupted"})
    add_message(database, version, session_id, "msg_x", *row)

    assert len(of(Interruption, plugin.te_read_log(plugin.te_locate(env, session_id, ""), {}))) == 1


def test_a_start_is_told_to_be_new_resumed_or_forked(env, database, version):
    original, fork, *_ = samples.sessions(version)
    table = "message" if version == "1.19.5" else "session_message"
    started = plugin.te_locate(env, fork, "").started * 1000
    change(
        database, f"DELETE FROM {table} WHERE session_id = ? AND time_created > ?", fork, started
    )

    assert logs.origin(env, "ses_unknown")[:2] == (Source.NEW, "")
    assert logs.origin(env, original)[:2] == (Source.RESUME, "")
    assert logs.origin(env, fork)[:2] == (Source.FORK, original)


def test_an_undone_request_is_not_taken_for_a_title(env):
    database = samples.load_database("2.2.5", env.home / "copy.db")
    change(database, "DELETE FROM session_message WHERE seq = 61")

    records = plugin.te_read_log(next(plugin.te_logs_at(database)), {})

    assert {request.purpose for request in of(Request, records)} == {Purpose.WORK}


def test_rows_that_are_not_what_they_should_be_are_skipped(env, database, version):
    session_id, row = next(iter(samples.sessions(version).items()))
    add_message(database, version, session_id, "msg_x", "assistant", {})
    table = "message" if version == "1.19.5" else "session_message"
    for data in ("{torn", "[]", b"\xff\x00", '{"role": "assistant", "tokens": 7, "content": [3]}'):
        change(database, f"UPDATE {table} SET data = ? WHERE id = 'msg_x'", data)

        assert (
            len(of(Request, plugin.te_read_log(plugin.te_locate(env, session_id, ""), {})))
            == row["requests"]
        )


def test_a_damaged_database_is_refused_by_name(env, database):
    database.write_bytes(database.read_bytes()[:100] + b"\xff" * 4096)

    with pytest.raises(Refusal, match=r"opencode\.db"):
        list(plugin.te_logs(env))


@pytest.mark.parametrize("line", [1, 2])
def test_an_export_of_either_line_is_read_plain_or_gzipped(tmp_path, line):
    when, tokens = {"created": 1798300000000}, {"input": 4000, "output": 2}
    answer = {"id": "m2", "time": when | {"completed": 1}, "tokens": tokens}
    if line == 1:
        text = {"type": "text", "text": '"Fix it"'}
        asked = {"info": {"id": "m1", "role": "user", "time": when}, "parts": [text]}
        info, stored = {"directory": "/app"}, [asked, {"info": answer | {"role": "assistant"}}]
    else:
        info = {"location": {"directory": "/app"}, "tokens": {"input": 4500, "output": 3}}
        asked = {"id": "m1", "type": "user", "time": when, "text": "Fix it"}
        stored = [asked, answer | {"type": "assistant"}]
    text = json.dumps({"info": info | {"id": "ses_1", "time": when}, "messages": stored}, indent=2)
    (tmp_path / "one.json").write_text(f"Exporting session: ses_1\n{text}")
    (tmp_path / "two.json.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "package.json").write_text('{"name": "no session"}')

    plain, packed = plugin.te_logs_at(tmp_path)
    records = list(plugin.te_read_log(plain, {}))

    assert (plain.session_id, plain.cwd) == ("ses_1", "/app")
    assert [prompt.text for prompt in of(Prompt, records)] == ["Fix it"]
    assert [r.usage.input for r in of(Request, records)] == [4000, 500][:line]
    assert list(plugin.te_read_log(packed, {})) == records


def test_reasoning_is_counted_once_whether_or_not_output_includes_it():
    counts = {"input": 100, "output": 30, "reasoning": 20}

    assert usage_of(counts | {"total": 150}).output == 50
    assert usage_of(counts | {"total": 130}).output == 30


def test_the_corpus_gives_the_totals_of_its_step_records(corpus):
    found = list(plugin.te_logs_at(corpus / "opencode"))

    assert len(found) == len(list((corpus / "opencode").rglob("*.gz")))
    for one in found:
        with gzip.open(one.path) as file:
            parts = [part for message in json.load(file)["messages"] for part in message["parts"]]
        steps = [usage_of(p["tokens"]) for p in parts if p["type"] == "step-finish"]
        records = list(plugin.te_read_log(one, {}))
        assert sum((r.usage for r in of(Request, records)), Usage()) == sum(steps, Usage())
        assert len(of(Call, records)) == sum(part["type"] == "tool" for part in parts)


def test_token_counts_written_as_text_are_read():
    tokens = {"input": "3", "output": "5", "reasoning": "2", "cache": {"read": "7", "write": "11"}}
    assert usage_of(tokens) == Usage(input=3, cache_read=7, cache_write=11, output=7)


def test_an_undone_request_counts_unless_it_was_read_before(env):
    database = samples.load_database("2.2.5", env.home / "copy.db")
    log = next(plugin.te_logs_at(database))
    *before, mark = plugin.te_read_log(log, {})
    change(database, "DELETE FROM session_message WHERE seq = 61")

    after = of(Request, plugin.te_read_log(log, {}))

    assert Usage.total(r.usage for r in after) == Usage.total(r.usage for r in of(Request, before))
    assert sum(request.count for request in after) == len(of(Request, before))
    assert of(Request, plugin.te_read_log(log, mark.cursor)) == []


def test_a_subagent_whose_parent_is_gone_counts_as_a_subagent(env, database, version):
    *_, parent, child = samples.sessions(version)
    change(database, f"DELETE FROM session{'_v2' * (version[0] == '2')} WHERE id = ?", parent)

    records = list(plugin.te_read_log(plugin.te_locate(env, child, ""), {}))

    assert child in [log.session_id for log in plugin.te_logs(env)]
    assert [r.agent for r in of(Request, records)] == ["explore"] * samples.sessions(version)[
        child
    ]["requests"]
    assert of(Prompt, records) == []


@pytest.mark.parametrize(("cost", "expected"), [(0.5, 0.5), (0, None), ("x", None)])
def test_a_request_has_its_logged_cost_tier_and_searches(env, cost, expected):
    database = samples.load_database("2.2.5", env.home / "copy.db")
    log = next(plugin.te_logs_at(database))
    search = {"type": "tool", "name": "web_search", "state": {"status": "completed"}}
    data = {"tokens": {"input": 5}, "cost": cost, "native": {"serviceTier": "priority"}}
    data["content"] = [search | {"executed": True}, search | {"executed": False}]
    add_message(database, "2.2.5", log.session_id, "msg_x", "assistant", data)

    first, *_, last = of(Request, plugin.te_read_log(log, {}))

    assert (last.logged_usd, last.tier, last.searches) == (expected, "priority", 1)
    assert (first.logged_usd > 0, first.tier, first.searches) == (True, "", 0)


def test_copies_and_other_programs_files_in_a_folder_add_no_session(env, database, version):
    expected = [log.session_id for log in plugin.te_logs(env)]
    samples.load_database(version, database.with_name("opencode-beta.db"))
    for table in ("session", "message"):
        change(database.with_name("chat.db"), f"CREATE TABLE {table} (id)")
    database.with_name("auth.json").write_text("{}")
    export = {"info": {"id": expected[0]}, "messages": []}
    database.with_name("export.json").write_text(json.dumps(export))

    assert [log.session_id for log in plugin.te_logs_at(database.parent)] == expected


@pytest.mark.parametrize(
    ("window", "expected"), [(1_000_000, 850_000), (60_000, 44_000), (20_000, 17_000)]
)
def test_it_compacts_a_buffer_below_the_window(window, expected):
    assert plugin.te_compacts_at(window) == expected
