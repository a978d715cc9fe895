"""Find the logs of Copilot's sessions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from te_copilot import database, paths
from te_core import Environment, Log, Refusal, hookimpl
from te_core.logfiles import as_dict, as_text, files_under, last_rows, rows, seconds

_FORKED = re.compile(r"Forked from .*\(([\w-]+)\) as .*\(([\w-]+)\)\.", re.DOTALL)


@hookimpl
def te_logs(env: Environment) -> list[Log]:
    folder = paths.home(env) / paths.SESSIONS
    # Early versions kept each session in one file, and later ones make a folder from it.
    files = [*sorted(folder.glob("*.jsonl")), *sorted(folder.glob(f"*/{paths.EVENTS}"))]
    logs = {log.session_id: log for log in _logs_among(files)}
    return _with_deleted(list(logs.values()), [paths.home(env) / paths.DATABASE])


@hookimpl
def te_logs_at(path: Path) -> list[Log]:
    logs = list(_logs_among(files_under(path, "*.jsonl")))
    databases = [file for file in files_under(path, paths.DATABASE) if file.name == paths.DATABASE]
    return _with_deleted(logs, databases)


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    home = paths.home(env)
    files = [Path(path) for path in (log_path, paths.log_path(home, session_id)) if path]
    found = next((log for log in _logs_among(files) if log.session_id == session_id), None)
    if found or any(file.parent.is_dir() for file in files):  # a new session has a folder first
        return found
    return next((log for log in te_logs(env) if log.session_id == session_id), None)


@hookimpl
def te_title(log: Log) -> str:
    """One of several lines, which YAML marks with `|` or `>`, is just the first prompt."""
    title = _in_workspace(Path(log.path), "name") or _in_workspace(Path(log.path), "summary")
    return "" if re.fullmatch(r"[|>][-+\d]*", title) else title


def uses_own_key(env: Environment) -> bool:
    """Whether the newest session went to the user's own provider. Only newer logs say."""
    log = max(te_logs(env), key=lambda log: log.modified, default=None)
    for row in last_rows(Path(log.path)) if log else ():
        if row.get("type") == "session.usage_record":
            return as_dict(as_dict(row.get("data")).get("usage")).get("isByok") is True
    return False


def forked_from(path: Path, session_id: str) -> str:
    """The parent of a fork in which the model has not yet answered."""
    for row in last_rows(path, 1024 * 1024):
        data = as_dict(row.get("data"))
        if row.get("type") == "assistant.message" and data.get("apiCallId"):
            break
        if data.get("infoType") == "fork":
            forked = _FORKED.fullmatch(as_text(data.get("message"))[:1000])
            if forked and forked[2] == session_id:
                return forked[1]
    return ""


def _with_deleted(logs: list[Log], databases: Iterable[Path]) -> list[Log]:
    """Add the sessions whose log is gone, but whose requests are still in a database."""
    known = {log.session_id for log in logs}
    stored = (log for file in databases for log in database.sessions(file))
    return logs + [log for log in stored if log.session_id not in known]


def _in_workspace(log: Path, key: str) -> str:
    """A value in the file beside a session's log."""
    with suppress(OSError, ValueError):
        text = log.with_name("workspace.yaml").read_text("utf-8-sig")
        if found := re.search(rf"^{key}: (.+)$", text, re.MULTILINE):
            return found[1].strip("\"'")
    return ""


def _logs_among(files: Iterable[Path]) -> Iterator[Log]:
    """The files that begin as a session's log does."""
    for path in filter(os.path.isfile, files):
        try:
            status = path.stat()
            first = next((row for row, _ in rows(path)), {})
        except (OSError, Refusal):
            continue
        data = as_dict(first.get("data"))
        named = as_text(data.get("sessionId")) if first.get("type") == "session.start" else ""
        # With its first line damaged, a log is still known by where it lies.
        is_event = {"type", "data", "parentId"} <= first.keys()
        placed = path.parent.name if path.name == paths.EVENTS else path.stem
        placed *= is_event or (path.name == paths.EVENTS and bool(paths.database_beside(path)))
        context = as_dict(data.get("context"))
        remote = [as_text(context.get(key)) for key in ("repositoryHost", "repository")]
        if named or placed:
            yield Log(
                session_id=named or placed,
                path=str(path),
                cwd=as_text(context.get("cwd")) or _in_workspace(path, "cwd"),
                branch=as_text(context.get("branch")),
                remote=f"{remote[0] or 'github.com'}/{remote[1]}" if remote[1] else "",
                started=seconds(first.get("timestamp")),
                modified=status.st_mtime,
                size=status.st_size,
            )
