"""Sessions that span several files or are compressed, and what prices their requests."""

import sys

import msgspec
import pytest

from codex.rollout import CHILD, HOST, MAIN, Rollout, session
from te_core import Environment, Log, Refusal
from te_core.logfiles import rows

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def segment(folder, number, thread=MAIN, **options):
    """A further file of a thread, as after a revert."""
    log = Rollout(folder / "new", thread, **options)
    log.path = log.path.rename(folder / f"{log.path.stem}_{thread[:-2]}f{number}.jsonl")
    return log


def compress(file):
    packed = file.with_name(f"{file.name}.zst")
    packed.write_bytes(zstd.compress(file.read_bytes()))
    return packed


def turn(log, tokens, **settings):
    if settings:
        log.event("thread_settings_applied", thread_settings=settings)
    log.prompt("Go")
    log.answer(tokens)
    log.event("task_complete")


def test_a_reverted_thread_is_one_session_however_it_is_found(tmp_path):
    days = tmp_path / ".codex/sessions/2026/05"
    first = Rollout(days / "28")
    turn(first, 100, service_tier="priority")
    second = segment(days / "28", 1, at=50)
    second.count(100)  # the earlier file's last count, repeated
    turn(second, 200)
    spawned = {"thread_source": "subagent", "parent_thread_id": MAIN}
    turn(Rollout(days / "29", CHILD, at=60, **spawned), 7)
    turn(segment(days / "29", 2, CHILD, at=70, **spawned), 8)
    third = segment(days / "30", 3, at=90)
    turn(third, 300, model="m")

    env = Environment({"HOME": str(tmp_path)}, tmp_path)
    located = [HOST.locate(env, MAIN, path) for path in ("", str(first.path), str(third.path))]
    assert located == HOST.logs(env) * 3
    assert HOST.last_request(located[1]).usage.input == 300
    read = session(tmp_path)
    assert [(r.usage.input, r.agent, r.tier) for r in read.requests] == [
        (100, "", "priority"),
        (200, "", "priority"),
        (7, CHILD, ""),
        (8, CHILD, ""),
        (300, "", ""),
    ]
    bare = Log(session_id=MAIN, path=str(first.path))
    assert list(HOST.read_log(bare, {})) == list(HOST.read_log(read.log, {}))


def test_a_compressed_log_is_read_on_from_its_cursor_and_counts_once(tmp_path):
    log = Rollout(tmp_path)
    turn(log, 100)
    *_, bookmark = HOST.read_log(HOST.logs_at(tmp_path)[0], {})
    compress(log.path)
    turn(log, 200)
    assert session(tmp_path).usage.input == 300  # the plain copy is the newer
    compress(log.path)
    log.path.unlink()
    assert session(tmp_path).usage.input == 300
    rest = HOST.read_log(HOST.logs_at(tmp_path)[0], bookmark.cursor)
    assert [r.usage.input for r in rest if hasattr(r, "usage")] == [200]


def test_a_damaged_archive_is_named(tmp_path):
    (file := tmp_path / "rollout.jsonl.zst").write_text("not compressed at all")
    with pytest.raises(Refusal, match=r"rollout\.jsonl\.zst"):
        list(rows(file))


def test_a_session_with_subagents_can_be_sent_between_processes(tmp_path):
    Rollout(tmp_path)
    Rollout(tmp_path, CHILD, thread_source="subagent", parent_thread_id=MAIN)
    (log,) = HOST.logs_at(tmp_path)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(log), type=Log).size == log.size


def test_hosted_searches_count_on_their_request(tmp_path):
    log = Rollout(tmp_path)
    log.prompt("Look it up")
    for action in ("search", "open_page", "search"):
        log.row("response_item", {"type": "web_search_call", "action": {"type": action}})
    log.answer(100)
    log.answer(200)
    assert [request.searches for request in log.end().requests] == [2, 0]


def test_no_real_session_at_the_usual_limit_has_a_cut(corpus):
    steps = (step for log in HOST.logs_at(corpus / "codex") for step in HOST.read_log(log, {}))
    assert {step.cut_chars for step in steps if hasattr(step, "cut_chars")} == {0}
