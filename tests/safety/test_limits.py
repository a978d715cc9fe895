"""Input at a stated limit is taken, input past it is not, and nothing is read twice."""

import pytest

from support.bench import FakeAgent, shell
from te_core import Bookmark, Refusal, Source, documents, hookimpl
from te_core.batches import read_batches
from te_core.mechanisms.shortening import shortening


class ReadingOn(FakeAgent):
    given = 0

    @hookimpl
    def te_read_log(self, log, cursor):
        records = self.records[log.session_id]
        new = records[cursor.get("next", 0) :]
        self.given += len(new)
        return [*new, Bookmark(cursor={"next": len(records)})]


def test_a_growing_log_is_read_from_where_the_last_ingest_stopped(bench):
    bench.use_agent(ReadingOn())
    bench.session(shell("ls"))
    bench.start(bench.session_id, source=Source.RESUME)
    bench.request()
    bench.end()
    assert bench.agent.given == len(bench.agent.records[bench.session_id])


def test_a_long_log_is_held_in_memory_only_in_stretches(bench):
    bench.start()
    bench.log(*(shell("ls", "x" * 20_000) for _ in range(3000)))
    log = bench.host.locate(bench.env, bench.session_id, "")
    sizes = [len(part.session.steps) for part in read_batches(bench.host, log, {})]
    assert (sum(sizes), max(sizes) < 1500) == (3000, True)


def test_a_result_past_the_limit_is_left_as_it_is(tmp_path, monkeypatch):
    lines = (f"2026-01-01 10:00:{n % 60:02} INFO sent café {n}\n" for n in range(300))
    call = shell("./serve.sh", "".join(lines))
    monkeypatch.setattr(shortening, "MAX_BYTES", len(call.output.encode()))
    assert shortening.shorten(call, tmp_path)
    monkeypatch.setattr(shortening, "MAX_BYTES", len(call.output.encode()) - 1)
    assert shortening.shorten(call, tmp_path) is None


def test_a_settings_file_may_be_64_levels_deep(tmp_path):
    def nested(levels):
        return b'{"a":' * levels + b"1" + b"}" * levels

    assert documents.parse(nested(64), "json", tmp_path)
    with pytest.raises(Refusal, match="more than 64 levels"):
        documents.parse(nested(65), "json", tmp_path)


def test_a_settings_file_may_be_16_mib(tmp_path):
    file = tmp_path / "settings.json"
    file.write_bytes(b" " * (16 << 20))
    assert documents.read(file)
    file.write_bytes(b" " * ((16 << 20) + 1))
    with pytest.raises(Refusal, match="larger than 16 MB"):
        documents.read(file)
