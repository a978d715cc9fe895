"""Find session logs. A session is `<id>.jsonl`, with its subagents under `<id>/subagents/`."""

from __future__ import annotations

import glob
from itertools import islice
from pathlib import Path

from te_claude import paths
from te_core import Environment, Log, Refusal, hookimpl
from te_core.logfiles import as_text, files_under, rows, seconds

_HEAD_ROWS = 50
_OWN_ROWS = ("user", "assistant", "system", "attachment", "summary", "progress")


@hookimpl
def te_logs(env: Environment) -> list[Log]:
    found = []
    for file in sorted((paths.config_folder(env) / "projects").glob("*/*.jsonl")):
        try:
            found.append(_describe(file))
        except (Refusal, OSError):
            continue  # one unreadable file must not hide the others
    return [log for log in found if log]


@hookimpl
def te_logs_at(path: Path) -> list[Log]:
    files = files_under(path, "*.jsonl")
    children = {child for file in files for child in subagent_files(file)}
    return [log for file in files if file not in children and (log := _describe(file))]


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    """This runs inside hooks, so it opens no file."""
    file: Path | None = Path(log_path)
    if not (log_path and Path(log_path).is_file()):
        name = glob.escape(Path(f"{session_id}.jsonl").name)
        file = next((paths.config_folder(env) / "projects").glob(f"*/{name}"), None)
    return _log(file, session_id) if file else None


def _describe(file: Path) -> Log | None:
    """None for a file that is no Claude Code log."""
    cwd, started, ours = "", 0.0, False
    for row, _ in islice(rows(file), _HEAD_ROWS):
        ours = ours or row.get("type") in _OWN_ROWS
        cwd = cwd or as_text(row.get("cwd"))
        started = started or seconds(row.get("timestamp"))
        if ours and cwd and started:
            break
    return _log(file, _stem(file), cwd, started) if ours else None


def subagent_files(file: Path) -> list[Path]:
    folder = file.with_name(_stem(file) or file.name) / "subagents"
    return files_under(folder, "*.jsonl") if folder.is_dir() else []


def _stem(file: Path) -> str:
    return file.name.removesuffix(".gz").removesuffix(".jsonl")


def _log(file: Path, session_id: str, cwd: str = "", started: float = 0) -> Log:
    stats = [part.stat() for part in (file, *subagent_files(file))]
    return Log(
        session_id=session_id,
        path=str(file),
        cwd=cwd,
        started=started,
        modified=max(stat.st_mtime for stat in stats),
        size=sum(stat.st_size for stat in stats),
    )
