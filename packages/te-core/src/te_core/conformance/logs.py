"""Check that sample logs give their totals, however they are damaged, packed or split."""

from __future__ import annotations

import gzip
import json
import pickle
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pytest
from attrs import evolve

from te_core.accounting.pricing import Prices
from te_core.batches import read_batches
from te_core.conformance.bad_input import padded, spoiled
from te_core.conformance.base import Base, LogSample, mistyped, needs
from te_core.hosts import Host
from te_core.logfiles import files_under, rows
from te_core.model import (
    Bookmark,
    Call,
    Catalog,
    Environment,
    Log,
    Prompt,
    Purpose,
    Record,
    Request,
    Step,
    Usage,
)
from te_core.reports import reading
from te_core.reports.reading import Detail, Job

BOOKMARKS_TRIED = 40
Steps = dict[tuple[type, str], Step]


def sessions(host: Host, sample: LogSample) -> list[Log]:
    return [log for log in host.logs_at(sample.path) if sample.session_id in ("", log.session_id)]


def read(host: Host, sample: LogSample) -> list[Record]:
    return [record for log in sessions(host, sample) for record in host.read_log(log, {})]


def counted(records: Iterable[Record]) -> Steps:
    """The steps as the core keeps them: each id once, and of a request the most complete."""
    steps: Steps = {}
    for record in records:
        if isinstance(record, Bookmark | Catalog):
            continue
        held = steps.setdefault((type(record), record.id), record)
        if isinstance(record, Request) and isinstance(held, Request):
            steps[Request, record.id] = max(held, record, key=lambda one: one.usage.output)
    return steps


def check_totals(records: Iterable[Record], sample: LogSample) -> None:
    steps = counted(records).values()
    requests = [step for step in steps if isinstance(step, Request)]
    calls = [step for step in steps if isinstance(step, Call)]
    usage = Usage.total(request.usage for request in requests)
    assert sum(request.count for request in requests) == sample.requests
    assert (
        usage if sample.usage.cache_write_1h else evolve(usage, cache_write_1h=0)
    ) == sample.usage
    assert sample.prompts in (None, sum(isinstance(step, Prompt) for step in steps))
    assert sample.calls in (None, len(calls))
    assert sample.failed_calls in (None, sum(call.is_error for call in calls))


def stored(bookmark: Bookmark) -> Mapping[str, Any]:
    """A cursor as it comes back from the store."""
    cursor: dict[str, Any] = json.loads(json.dumps(dict(bookmark.cursor), allow_nan=False))
    return cursor


def line_files(sample: LogSample) -> list[Path]:
    files = [file for file in files_under(sample.path, "*.jsonl") if file.suffix == ".jsonl"]
    if not files:
        pytest.skip("the sample is not in JSON lines")
    return files


class Logs(Base):
    @pytest.fixture
    def copy(self, log_sample: LogSample, tmp_path: Path) -> LogSample:
        """The sample in another place, with its neighbours: a subagent's log may be one."""
        path = log_sample.path
        source = path if path.is_dir() else path.parent
        target = tmp_path / "copy" / source.name
        shutil.copytree(source, target, copy_function=shutil.copyfile)
        return evolve(log_sample, path=target if path.is_dir() else target / path.name)

    def test_a_log_gives_its_stated_totals(self, host: Host, log_sample: LogSample) -> None:
        assert sessions(host, log_sample), "te_logs_at found no session"
        check_totals(read(host, log_sample), log_sample)

    def test_records_are_well_formed(self, host: Host, log_sample: LogSample) -> None:
        assert not mistyped(tuple(sessions(host, log_sample)))
        for record in read(host, log_sample):
            assert not mistyped(record)
            if isinstance(record, Catalog):
                assert len({item.name for item in record.items}) == len(record.items)
            elif not isinstance(record, Bookmark):
                assert record.id
                assert 0 <= record.at < 1e11, "times are in seconds"
            if isinstance(record, Request):
                assert min(record.usage.input, record.usage.cache_read, record.usage.output) >= 0
                assert 0 <= record.usage.cache_write_1h <= record.usage.cache_write

    def test_ids_are_the_same_wherever_the_log_lies(
        self, host: Host, log_sample: LogSample, copy: LogSample
    ) -> None:
        assert counted(read(host, copy)).keys() == counted(read(host, log_sample)).keys()

    def test_sessions_share_an_id_only_for_the_same_request(self, host: Host) -> None:
        needs(host, "te_read_log")
        seen: dict[str, int] = {}
        for sample in self.logs:
            for step in counted(read(host, sample)).values():
                if isinstance(step, Request):
                    assert seen.setdefault(step.id, step.usage.context) == step.usage.context

    def test_cursors_are_json_and_hold_no_text_of_the_session(
        self, host: Host, log_sample: LogSample
    ) -> None:
        records = read(host, log_sample)
        cursors = "\n".join(json.dumps(stored(r)) for r in records if isinstance(r, Bookmark))
        assert cursors, "give a bookmark at least at the end"
        texts = [r.text for r in records if isinstance(r, Prompt)]
        texts += [text for r in records if isinstance(r, Call) for text in (r.output, r.command)]
        for text in texts:
            assert " " not in text.strip() or json.dumps(text[:60])[1:-1] not in cursors

    def test_reading_on_from_any_bookmark_loses_nothing(
        self, host: Host, log_sample: LogSample
    ) -> None:
        for log in sessions(host, log_sample):
            records = list(host.read_log(log, {}))
            marks = [(n, r) for n, r in enumerate(records) if isinstance(r, Bookmark)]
            for place, mark in marks[:: len(marks) // BOOKMARKS_TRIED + 1] + marks[-1:]:
                rest = host.read_log(log, stored(mark))
                assert counted([*records[:place], *rest]) == counted(records)

    def test_a_log_that_is_read_while_it_grows_gives_the_same_totals(
        self, host: Host, copy: LogSample
    ) -> None:
        whole = {file: file.read_bytes() for file in line_files(copy)}
        records: list[Record] = []
        cursors: dict[str, Mapping[str, Any]] = {}
        for sevenths in range(8):  # most cuts fall inside a row
            for file, content in whole.items():
                file.write_bytes(content[: len(content) * sevenths // 7])
            for log in sessions(host, copy):
                for record in host.read_log(log, cursors.get(log.session_id, {})):
                    records.append(record)
                    if isinstance(record, Bookmark):
                        cursors[log.session_id] = stored(record)
        check_totals(records, copy)

    def test_noise_and_unknown_rows_change_no_total(self, host: Host, copy: LogSample) -> None:
        for file in line_files(copy):
            file.write_bytes(padded(file.read_bytes()))
        check_totals(read(host, copy), copy)

    def test_rows_with_wrongly_typed_fields_are_survived(self, host: Host, copy: LogSample) -> None:
        wrongs: tuple[object, ...] = (None, 7, "text", [None], {})
        for file in line_files(copy):
            good = [row for row, _ in rows(file)]
            bad = [spoiled(r, w, depth) for depth in range(4) for w in wrongs for r in good[1:40]]
            file.write_text("".join(f"{json.dumps(row)}\n" for row in good + bad), "utf-8")
        assert not mistyped(tuple(read(host, copy)))
        for log in sessions(host, copy):
            assert not mistyped(host.last_request(log))

    def test_a_gzipped_log_gives_the_same_totals(self, host: Host, copy: LogSample) -> None:
        for file in line_files(copy):
            file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
        if not copy.path.exists():
            copy = evolve(copy, path=copy.path.with_name(f"{copy.path.name}.gz"))
        check_totals(read(host, copy), copy)

    def test_a_log_is_tallied_alike_in_another_process(
        self, host: Host, log_sample: LogSample
    ) -> None:
        """A large report sends each `Log` to a process, which sends its tally back."""
        for log in sessions(host, log_sample):
            sent = pickle.loads(pickle.dumps(log))
            ((_, here),) = reading.read_all([Job(host=host, log=log)], Prices(), Detail.REPLAYS)
            there = reading.packed(Job(host=host, log=sent), Prices(), Detail.REPLAYS)
            assert reading.unpacked(there).tally == here.tally

    def test_reading_only_requests_gives_the_same_ones(
        self, host: Host, log_sample: LogSample
    ) -> None:
        for log in sessions(host, log_sample):
            whole, quick = (
                [
                    r
                    for batch in read_batches(host, log, {}, only_requests=only)
                    for r in batch.session.requests
                ]
                for only in (False, True)
            )
            assert quick == whole

    def test_the_last_request_is_the_main_conversations_newest(
        self, host: Host, log_sample: LogSample
    ) -> None:
        needs(host, "te_last_request")
        for log in sessions(host, log_sample):
            requests = [
                s for s in counted(host.read_log(log, {})).values() if isinstance(s, Request)
            ]
            work = [r for r in requests if not r.agent and r.purpose is Purpose.WORK]
            last = host.last_request(log)
            if last and work and work[-1].count == 1:
                assert last.usage.context == work[-1].usage.context

    def test_an_empty_home_and_foreign_files_hold_no_session(
        self, host: Host, env: Environment
    ) -> None:
        needs(host, "te_read_log")
        assert host.logs(env) == []
        assert host.locate(env, "no-such-session", "") is None
        assert host.locate(env, "no-such-session", str(env.home / "gone.jsonl")) is None
        (env.cwd / "data.jsonl").write_text('{"name": "not a session"}\n', "utf-8")
        (env.cwd / "notes.txt").write_text("Not a session.\n", "utf-8")
        found = [r for log in host.logs_at(env.cwd) for r in host.read_log(log, {})]
        assert not counted(found)
