"""Find session files. Each starts with a header row that names the session."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from te_core import Environment, Log, Refusal, hookimpl
from te_core.logfiles import as_text, files_under, rows, seconds
from te_pi.paths import session_folders


def _log(path: Path) -> Log | None:
    for row, _ in islice(rows(path), 5):
        if row.get("type") == "session" and as_text(row.get("id")):
            stat = path.stat()
            return Log(
                session_id=row["id"],
                path=str(path),
                cwd=as_text(row.get("cwd")),
                started=seconds(row.get("timestamp")),
                modified=stat.st_mtime,
                size=stat.st_size,
            )
    return None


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
