"""Reading the JSON files in which opencode before 1.2 kept its sessions."""

import json
import sqlite3
from contextlib import closing

import pytest

from opencode import samples
from te_core.batches import read_sessions
from te_core.hosts import Plugins
from te_core.safe_files import write_atomic


@pytest.fixture(scope="module")
def host():
    return Plugins().host("opencode")


@pytest.fixture
def database(env):
    """The sample sessions in a database, and again in the files that it was made from."""
    path = samples.load_database("1.19.5", env.home / ".local/share/opencode/opencode.db")

    def write(name, data):
        write_atomic(path.parent / "storage" / f"{name}.json", json.dumps(data, indent=2))

    with closing(sqlite3.connect(path)) as connection:
        columns = "id, parent_id, directory, time_created, time_updated"
        for name, parent, folder, *times in connection.execute(f"SELECT {columns} FROM session"):
            time = dict(zip(("created", "updated"), times, strict=True))
            info = {"id": name, "parentID": parent, "directory": folder, "time": time}
            write(f"session/global/{name}", info)
        for table, owner in (("message", "session_id"), ("part", "message_id")):
            for name, folder, data in connection.execute(f"SELECT id, {owner}, data FROM {table}"):
                write(f"{table}/{folder}/{name}", json.loads(data) | {"id": name})
    return path


def summary(host, logs):
    return [
        (s.log.session_id, s.log.cwd, s.usage, len(s.requests), len(s.calls), len(s.prompts))
        for s in read_sessions(host, logs)
    ]


@pytest.mark.parametrize(
    "missed",
    [
        "",
        "DELETE FROM part",
        "DELETE FROM message WHERE rowid % 3 = 0",
        "DELETE FROM session WHERE parent_id IS NULL",
        "DELETE FROM session WHERE parent_id IS NOT NULL",
        "DELETE FROM session; DELETE FROM message; DELETE FROM part",
        None,
    ],
)
def test_whatever_the_move_to_the_database_missed_counts_once(host, env, database, missed):
    alone = samples.load_database("1.19.5", env.home / "alone/opencode.db")
    expected = summary(host, host.logs_at(alone))
    if missed is None:
        database.unlink()
    else:
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(missed)

    logs = host.logs(env)

    assert len(expected) == 3
    assert summary(host, logs) == expected
    assert summary(host, host.logs_at(database.parent)) == expected
    assert summary(host, host.logs_at(database.parent / "storage")) == expected
    assert [host.locate(env, log.session_id, log.path) for log in logs] == logs
    assert host.last_request(logs[0]) == host.last_request(host.logs_at(alone)[0])


def test_messages_count_although_their_sessions_file_is_damaged(host, env, database):
    database.unlink()
    expected = summary(host, host.logs(env))[0]
    file = database.parent / f"storage/session/global/{expected[0]}.json"
    write_atomic(file, "{torn")

    assert summary(host, host.logs(env))[0] == expected


def test_a_whole_turn_in_one_message_is_a_request_for_each_step(host, tmp_path):
    def write(name, **data):
        write_atomic(tmp_path / f"{name}.json", json.dumps(data))

    call = {"type": "tool", "tool": "bash", "callID": "call_0", "state": {"status": "completed"}}
    write("message/ses_1/msg_1", role="assistant", time={"created": 1}, tokens={"input": 20})
    write("part/msg_1/prt_1", **call)
    write("part/msg_1/prt_2", type="step-finish", tokens={"input": 10}, cost=0.1)
    write("part/msg_1/prt_3", type="step-finish", tokens={"input": 20}, cost=0.2)
    write("message/ses_1/msg_2", role="assistant", time={"created": 2}, tokens={"input": 30})
    write("part/msg_2/prt_4", **call)

    (session,) = read_sessions(host, host.logs_at(tmp_path))

    requests = [(request.usage.input, request.logged_usd) for request in session.requests]
    assert requests == [(10, 0.1), (20, 0.2), (30, None)]
    assert len(session.calls) == 2  # although the provider gave both the same id
