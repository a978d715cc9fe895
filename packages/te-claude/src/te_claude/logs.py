"""Find session logs. A session is `<id>.jsonl`, with its subagents under `<id>/subagents/`.

Where only the subagents are left, the session's path is the folder `<id>`.
"""

from __future__ import annotations

import glob
from contextlib import suppress
from itertools import islice
from pathlib import Path

from te_claude import paths
from te_core import Environment, Log, Refusal, hookimpl
from te_core.logfiles import COMPRESSED, as_text, files_under, rows, rows_with, seconds

_HEAD_ROWS = 50
_OWN_ROWS = ("user", "assistant", "system", "attachment", "progress")


@hookimpl
def te_logs(env: Environment) -> list[Log]:
    found = []
    for folder in paths.log_folders(env):
        files = set(folder.glob("*/*.jsonl"))
        owners = (subagents.parent for subagents in folder.glob("*/*/subagents"))
        orphans = {one for one in owners if one.with_name(f"{one.name}.jsonl") not in files}
        for path in sorted(files | orphans):
            with suppress(Refusal, OSError):  # one unreadable file must not hide the others
                found.append(_describe(path))
    return [log for log in found if log]


@hookimpl
def te_logs_at(path: Path) -> list[Log]:
    files = files_under(path, "*.jsonl")
    children = {child for file in files for child in subagent_files(file)}
    sessions = {_owner(file) if file != path else file for file in files if file not in children}
    return [log for session in sorted(sessions) if (log := _describe(session))]


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    """This runs inside hooks, so it opens no file."""
    file: Path | None = Path(log_path)
    if not (log_path and Path(log_path).is_file()):
        name = glob.escape(Path(f"{session_id}.jsonl").name)
        file = next(
            (f for folder in paths.log_folders(env) for f in folder.glob(f"*/{name}")), None
        )
    return _log(file, session_id) if file else None


@hookimpl
def te_title(log: Log) -> str:
    """A `summary` row is no title: it is often that of another session."""
    last = {as_text(row.get("type")): row for row in rows_with(Path(log.path), b'-title"')}
    own, made = last.get("custom-title", {}), last.get("ai-title", {})
    return as_text(own.get("customTitle")) or as_text(made.get("aiTitle"))


def subagent_files(session: Path) -> list[Path]:
    folder = session.parent / (_stem(session) or session.name) / "subagents"
    return files_under(folder, "*.jsonl") if folder.is_dir() else []


def _owner(file: Path) -> Path:
    """The session's folder, for a subagent's file. Any other file stands for itself."""
    is_subagent = file.name.startswith("agent-")
    return next((p.parent for p in file.parents if is_subagent and p.name == "subagents"), file)


def _describe(session: Path) -> Log | None:
    """None for what is no session: summaries alone, or the desktop app's audit copy of one."""
    files = subagent_files(session) if session.is_dir() else [session]
    head = (row for file in files for row, _ in rows(file) if row.get("type") != "summary")
    cwd, started, ours = "", 0.0, False
    for row in islice(head, _HEAD_ROWS):
        if "_audit_timestamp" in row:
            return None
        ours = ours or row.get("type") in _OWN_ROWS
        cwd = cwd or as_text(row.get("cwd"))
        started = started or seconds(row.get("timestamp"))
        if ours and cwd and started:
            break
    name = _stem(session)
    return _log(session, name, cwd, started) if ours and name != "audit" else None


def _stem(file: Path) -> str:
    return (file.stem if file.suffix in COMPRESSED else file.name).removesuffix(".jsonl")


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
