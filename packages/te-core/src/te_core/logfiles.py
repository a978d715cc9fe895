"""Read the JSON-lines logs that agents write, even if torn, padded or compressed."""

from __future__ import annotations

import gzip
import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from te_core.damage import note_damage as note_damage
from te_core.model import Refusal

Row = dict[str, Any]
MAX_LINE_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 200
COMPRESSED = (".gz", ".zst")
AT_REST_SECONDS = 10 * 60
_BLANK = b"\0 \t\r\n\xef\xbb\xbf"
_BUFFER_BYTES = 256 * 1024
_WALK_BYTES = 16 * 1024  # a longer line is mostly text, and sooner walked than searched
_NUMBER = (int, float)
_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder(order="sorted").encode


def parse_row(line: bytes) -> Row | None:
    """One line's object, or None if it holds none."""
    return _parse(line, _decode)


def _parse(line: bytes, decode: Callable[[bytes], object]) -> Row | None:
    try:
        row = decode(line)
    except (ValueError, RecursionError):
        if decode is not _decode:
            return parse_row(line)
        # The slower reader also takes a lone surrogate, which JavaScript programs do write.
        try:
            text = line.strip(b"\0 \t\r\n").decode("utf-8-sig", "replace")
            row = json.loads(
                json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
            )
        except (ValueError, RecursionError):
            return None
    if not isinstance(row, dict):
        return None
    # What the parser only just takes would overflow the stack of whoever walks it next.
    return None if _may_be_deep(line) and _is_too_deep(row) else row


def _may_be_deep(line: bytes) -> bool:
    if len(line) > _WALK_BYTES:
        return True
    # `replace` finds a rare byte three times as fast as `count` does.
    return len(line) - len(line.replace(b"{", b"").replace(b"[", b"")) > MAX_DEPTH


def _is_too_deep(row: Row) -> bool:
    level: list[Any] = [row]
    for _ in range(MAX_DEPTH):
        inside = (v for held in level for v in (held.values() if type(held) is dict else held))
        if not (level := [value for value in inside if type(value) in (dict, list)]):
            return False
    return True


def rows(path: Path, offset: int = 0, shape: type | None = None) -> Iterator[tuple[Row, int]]:
    """Each object from byte `offset` on, with the offset after it. Other lines are reported.

    A torn last line is not passed, so a later read from the last offset finds it complete, and is
    reported only once the file is at rest. A file shorter than `offset` is read from its start.

    `shape` is a `TypedDict` of the keys that matter, so that no time goes to the others. A row
    that does not fit it comes whole.
    """
    decode = msgspec.json.Decoder(shape).decode if shape else _decode
    lines_before = cache(partial(_lines_before, path))
    try:
        with _open(path) as file:
            if path.suffix not in COMPRESSED and offset > os.fstat(file.fileno()).st_size:
                offset = 0
            start, number = file.seek(offset), 0
            while line := file.readline(MAX_LINE_BYTES):
                offset, number = offset + len(line), number + 1
                if len(line) >= MAX_LINE_BYTES:
                    while not line.endswith(b"\n") and (line := file.readline(1 << 20)):
                        offset += len(line)
                elif (row := _parse(line, decode)) is not None:
                    yield row, offset
                    continue
                elif not line.strip(_BLANK):
                    continue
                if line.endswith(b"\n") or _is_at_rest(path):
                    note_damage(path, f"line {lines_before(start) + number}")
    except EOFError:  # an archive cut short is a torn log like any other
        if _is_at_rest(path):
            note_damage(path, "its end")
    except (OSError, zlib.error) as error:
        raise Refusal(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def rows_with(path: Path, text: bytes) -> Iterator[Row]:
    """The objects whose lines hold `text`, for rare rows: no other line is decoded."""
    with suppress(OSError, EOFError, zlib.error), _open(path) as file:
        for line in iter(partial(file.readline, MAX_LINE_BYTES), b""):
            if text in line and (row := parse_row(line)):
                yield row


def _is_at_rest(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > AT_REST_SECONDS
    except OSError:
        return False


def _lines_before(path: Path, offset: int) -> int:
    with _open(path) as file:
        sizes = (min(_BUFFER_BYTES, offset - at) for at in range(0, offset, _BUFFER_BYTES))
        return sum(file.read(size).count(b"\n") for size in sizes)


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    if path.suffix != ".zst":
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb", _BUFFER_BYTES) as file:
            yield cast("IO[bytes]", file)
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path) as unpacked:
            yield cast("IO[bytes]", unpacked)
    except zstd.ZstdError as error:
        raise OSError(str(error)) from error


def last_rows(path: Path, within: int = 4 * 1024 * 1024) -> Iterator[Row]:
    """The objects of a plain log's last `within` bytes, newest first."""
    try:
        with path.open("rb") as file:
            end = file.seek(0, os.SEEK_END)
            floor, rest, step = max(end - within, 0), b"", 32 * 1024
            while end > floor:
                start = file.seek(max(end - step, floor))
                lines = (file.read(end - start) + rest).split(b"\n")
                rest = lines.pop(0) if start else b""
                yield from (row for line in reversed(lines) if line and (row := parse_row(line)))
                end, step = start, step * 2
    except OSError:
        return


def files_under(path: Path, *patterns: str) -> list[Path]:
    """`path` itself if it is a file, or else the files below it that match, compressed or not."""
    if not path.is_dir():
        return [path]
    found = {f for p in patterns for end in ("", *COMPRESSED) for f in path.rglob(p + end)}
    return sorted(file for file in found if file.is_file())


def seconds(stamp: object) -> float:
    """A log's time, whether ISO text, seconds or milliseconds. 0 if it is none of those."""
    if isinstance(stamp, _NUMBER):
        value = stamp / 1000 if stamp > 1e11 else float(stamp)
        return value if 0 < value < 1e11 else 0
    try:
        moment = datetime.fromisoformat(str(stamp).replace("Z", "+00:00"))
        value = (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
        return value if value > 0 else 0
    except (ValueError, OverflowError):
        return 0


def as_dict(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int:
    """A token count. Anything that cannot be one is 0."""
    return int(value) if isinstance(value, _NUMBER) and 0 < value < 1e12 else 0


def block_text(content: object) -> str:
    """The text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(t for block in as_list(content) if (t := as_text(as_dict(block).get("text"))))


def canonical(value: object) -> str:
    """JSON that is the same for equal values: what `Call.arguments` holds."""
    try:
        return _encode(value).decode()
    except UnicodeEncodeError:  # a lone surrogate
        return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
