"""Find session files. Each starts with a header row that names the session."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from te_core import Environment, Log, Refusal, hookimpl
from te_core.logfiles import Row, as_text, files_under, parse_row, rows, rows_with, seconds
from te_pi.paths import session_folders

_NAME = re.compile(r"\d{4}-[\dT-]+Z_([\w-]+)\.jsonl")


def _log(path: Path) -> Log | None:
    if not (header := _header(path) or _guessed_header(path)):
        return None
    stat = path.stat()
    return Log(
        session_id=header["id"],
        path=str(path),
        cwd=as_text(header.get("cwd")),
        started=seconds(header.get("timestamp")),
        modified=stat.st_mtime,
        size=stat.st_size,
    )


def _header(path: Path) -> Row | None:
    first = (row for row, _ in islice(rows(path), 5))
    return next((r for r in first if r.get("type") == "session" and as_text(r.get("id"))), None)


def _guessed_header(path: Path) -> Row | None:
    """For a damaged header. A file is named after its session, and its folder after their `cwd`."""
    first = next((row for row, _ in rows(path)), {})
    named, in_own_folder = _NAME.match(path.name), path.parent.name.startswith("--")
    if "parentId" not in first or "type" not in first:
        return None
    with path.open("rb") as file:
        if not (named or in_own_folder) and parse_row(file.readline()):
            return None  # a whole file of another kind, such as an extension's own records
    others = filter(None, map(_header, path.parent.glob("*.jsonl") if in_own_folder else ()))
    return {
        "id": named[1] if named else path.stem,
        "cwd": next(others, {}).get("cwd"),
        "timestamp": first.get("timestamp"),
    }


def _readable(paths: list[Path]) -> Iterator[Log]:
    for path in paths:
        with suppress(Refusal, OSError):
            if log := _log(path):
                yield log


def _without_copies(paths: list[Path]) -> list[Log]:
    """The logs in these files. What `--mode json` printed repeats a session under other ids."""
    logs = list(_readable(paths))
    own = {log.path: log.session_id for log in logs if f"_{log.session_id}.jsonl" in log.path}
    saved = set(own.values())
    return [log for log in logs if log.path in own or log.session_id not in saved]


@hookimpl
def te_logs(env: Environment) -> list[Log]:
    files = {file for folder in session_folders(env) for file in files_under(folder, "*.jsonl")}
    return _without_copies(sorted(files))


@hookimpl
def te_logs_at(path: Path) -> list[Log]:
    if path.is_dir():
        return _without_copies(files_under(path, "*.jsonl"))
    return [log] if (log := _log(path)) else []


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    if log_path:
        paths = [Path(log_path)]
    else:
        # A session that this very shell belongs to may be kept anywhere.
        paths = [Path(env.get("PI_SESSION_FILE"))] if env.get("PI_SESSION_FILE") else []
        if "/" not in session_id:
            name = f"*_{glob.escape(session_id)}.jsonl"
            paths += [path for folder in session_folders(env) for path in folder.rglob(name)]
    return next((log for log in _readable(paths) if log.session_id == session_id), None)


@hookimpl
def te_title(log: Log) -> str:
    found = rows_with(Path(log.path), b'"session_info"')
    names = [as_text(row.get("name")) for row in found if row.get("type") == "session_info"]
    return names[-1] if names else ""
