"""What cannot be read of a log is counted and named, for named logs and for stored sessions."""

import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reports.test_log_cases import CASES, lay_out, run
from te_core.damage import collecting, warnings
from te_core.logfiles import rows

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOGS = {
    "claude": "claude/projects/-home-dev-sample-app/f58ebc53-*.jsonl",
    "codex": "codex/0.177.3/green/rollout-*.jsonl",
    "copilot": "copilot/1.0.102/fix.events.jsonl",
    "pi": "pi/sessions/green.jsonl",
}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "sample-app").mkdir()
    return tmp_path


def told(home, host, path):
    """The warnings of a report on `path`, which its import and the stored report must repeat."""
    pytest.importorskip(f"te_{host}")
    found = []
    for words in (["report", path], ["history", "import", path], ["report"], ["simulate"]):
        result = run(home, "--host", host, *words, "--json")
        found.append(json.loads(result.stdout)["warnings"])
        assert all(warning in result.stderr for warning in found[-1])
    assert found[1:] == found[:-1]
    return found[0]


def damage_in(path, offset=0):
    found = []
    list(collecting(lambda: rows(path, offset), found))
    return [place for _, place in found]


@pytest.mark.parametrize("number", [1, 7])
@pytest.mark.parametrize("host", LOGS)
def test_a_cut_line_is_named_wherever_it_is(home, host, number):
    (sample,) = FIXTURES.glob(LOGS[host])
    lines = sample.read_bytes().splitlines(keepends=True)
    lines[number - 1] = lines[number - 1][:40] + b"\n"
    (log := home / "logs" / sample.name).parent.mkdir()
    log.write_bytes(b"".join(lines))
    (warning,) = told(home, host, log.parent)
    assert f"{log}: 1 damaged line could not be read (line {number})" in warning


def test_opencodes_rows_files_and_exports_are_named(home):
    lay_out(CASES / "opencode-json-store", logs := home / "logs")
    message = sorted(logs.rglob("message/*/*.json"))[0]
    message.write_bytes(message.read_bytes()[:40])
    (logs / "export.json").write_text('{\n "info": {\n  "id": "ses_cut", "title": "Fi')
    shutil.rmtree(logs / "sample-app")
    with closing(sqlite3.connect(logs / "other.db")) as db:
        db.executescript("""
            CREATE TABLE session (id, parent_id, time_created, time_updated);
            CREATE TABLE message (id, session_id, time_created, time_updated, data);
            INSERT INTO session VALUES ('ses_db', NULL, 1, 2);
            INSERT INTO message VALUES ('msg_1', 'ses_db', 1, 2, '{"role": "assi');
        """)
    text = "\n".join(told(home, "opencode", logs))
    for place in (message.name, "export.json", "other.db: 1 damaged record", "row msg_1"):
        assert place in text


def test_a_torn_end_is_damage_only_once_the_log_is_at_rest(tmp_path):
    plain, packed = tmp_path / "log.jsonl", tmp_path / "log.jsonl.gz"
    plain.write_bytes(b'\xef\xbb\xbf{"a": 1}\r\n\r\n\0\0\n{"a": ')
    packed.write_bytes(gzip.compress(b'{"a": 1}\n' * 99)[:-9])
    assert damage_in(plain) == damage_in(packed) == []
    for path in (plain, packed):
        os.utime(path, (1, 1))
    assert (damage_in(plain), damage_in(packed)) == (["line 4"], ["its end"])


def test_lines_keep_their_numbers_when_a_log_is_read_on(tmp_path):
    (path := tmp_path / "log.jsonl").write_bytes(b"{}\n{}\nnot JSON\n[]\n")
    assert damage_in(path, 3) == damage_in(path) == ["line 3", "line 4"]


def test_much_damage_takes_few_warnings():
    found = warnings((f"log-{n}", f"line {line}") for n in range(30) for line in range(9))
    assert len(found) == 21
    assert "9 damaged lines" in found[0]
    assert found[-1].startswith("90 damaged records in 10 more files")
