import gzip

import pytest

from te_core import Refusal, logfiles
from te_core.logfiles import last_rows, rows, seconds
from te_core.text import count, printable

UNTIDY = (
    b'\xef\xbb\xbf{"n": 1}\r\n\n[]\nnonsense\n'
    + '{"n": 2, "text": "a\u2028b"}\n'.encode()
    + b'\0\0\0{"n": 3, "half": "\\ud83d", "bad": "\xff"}\n{"n": 4, "torn'
)


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.gz"])
def test_an_untidy_log_gives_its_whole_rows(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(UNTIDY) if name.endswith("gz") else UNTIDY)
    assert [row["n"] for row, _ in rows(tmp_path / name)] == [1, 2, 3]


def test_a_torn_line_is_read_once_it_is_complete(tmp_path):
    file = tmp_path / "log"
    file.write_bytes(UNTIDY)
    offset = list(rows(file))[-1][1]
    file.write_bytes(UNTIDY + b'": 1}\n')
    assert [row["n"] for row, _ in rows(file, offset)] == [4]


def test_a_line_past_the_limit_is_skipped_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(logfiles, "MAX_LINE_BYTES", 20)
    (tmp_path / "log").write_bytes(b" " * 20 + b'{"n": 1}\n{"n": 2}\n')
    assert list(rows(tmp_path / "log")) == [({"n": 2}, 38)]


def test_the_end_of_a_log_is_read_backwards_across_long_lines(tmp_path):
    (tmp_path / "log").write_text(
        "".join(f'{{"n": {n}, "x": "{"y" * 50_000}"}}\n' for n in range(5))
    )
    assert [row["n"] for row in last_rows(tmp_path / "log")] == [4, 3, 2, 1, 0]


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "log.gz").write_text("plain")
    with pytest.raises(Refusal, match=r"log\.gz"):
        list(rows(tmp_path / "log.gz"))


def test_times_are_read_in_each_form():
    stamps = ["2026-01-01T00:00:00.000Z", "2026-01-01T01:00:00+01:00", 1767225600, 1767225600000]
    assert {seconds(stamp) for stamp in stamps} == {1767225600}
    assert seconds(None) == seconds("soon") == seconds(float("nan")) == 0


def test_figures_are_printed_short():
    figures = [count(n) for n in (512, 340_000, 999_949, 999_950, 1_200_000, 1e9)]
    assert figures == ["512", "340.0k", "999.9k", "1.0M", "1.2M", "1.0B"]


def test_text_cannot_steer_a_terminal():
    assert printable("a\x1b[2J\x1b]0;title\x07b\r\x08\n\tc") == "ab\n\tc"
