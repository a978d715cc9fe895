"""Find opencode's sessions, in its own stores and in export files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from te_core import Environment, Log, Source, hookimpl
from te_core.logfiles import files_under, seconds
from te_opencode import exports, paths, storage
from te_opencode.messages import SessionInfo
from te_opencode.store import Store, is_store, opened

ASIDE_TITLE = "TokenEconomizer's own call"
_UNTITLED = ("New session - ", "Child session - ")
LOOK_BACK = 50
"""How many of a session's newest messages a hook may read."""


@hookimpl
def te_logs(env: Environment) -> Iterator[Log]:
    yield from _stored_logs(_stores(env))


@hookimpl
def te_logs_at(path: Path) -> Iterator[Log]:
    """A subagent's export stands alone, since its parent's file does not lead to it."""
    folders = list(filter(storage.is_storage, [path, *path.rglob(storage.NAME)]))
    files = files_under(path, "*.db", "*.json", "*.jsonl")
    files = [file for file in files if not any(map(file.is_relative_to, folders))]
    databases = list(filter(is_store, files))
    stored = _stored_logs(_with_storage(databases, folders))
    yield from stored
    known = {log.session_id for log in stored}
    for file in files:
        export = None if file in databases else exports.load(file)
        if export and export.session.id not in known:
            yield Log(
                session_id=export.session.id,
                path=str(file),
                cwd=export.session.directory,
                started=seconds(export.session.created),
                modified=seconds(export.session.updated) or file.stat().st_mtime,
                size=file.stat().st_size,
            )


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    """The log that holds this session, which for a subagent's is the main conversation's."""
    named = [Path(log_path)] if log_path and Path(log_path).exists() else []
    for path in dict.fromkeys(named + _stores(env)):
        if is_store(path):
            with opened(path) as store:
                if session := store.session(session_id):
                    return _log(path, store, store.root(session))
        elif path.is_file():
            for log in te_logs_at(path):
                if log.session_id == session_id:
                    return log
    return None


@hookimpl
def te_title(log: Log) -> str:
    if is_store(path := Path(log.path)):
        with opened(path) as store:
            session = store.session(log.session_id)
    else:
        session = export.session if (export := exports.load(path)) else None
    return session.title if session and not session.title.startswith(_UNTITLED) else ""


def origin(env: Environment, session_id: str) -> tuple[Source, str, str]:
    """Why a session starts, the session that it copies and its database, before it is prompted."""
    for path in paths.databases(env):
        with opened(path) as store:
            if not (session := store.session(session_id)):
                continue
            recent = islice(store.newest_first(session), LOOK_BACK)
            last = next((m for m in recent if m.kind in ("user", "assistant")), None)
            if last and last.created < session.created:
                return Source.FORK, store.original(session), str(path)
            return Source.RESUME if last else Source.NEW, "", str(path)
    return Source.NEW, "", ""


def _stores(env: Environment) -> list[Path]:
    folder = paths.data_folder(env) / storage.NAME
    return _with_storage(paths.databases(env), [folder] if storage.is_storage(folder) else [])


def _with_storage(databases: list[Path], folders: list[Path]) -> list[Path]:
    """Add the `storage` folders that are not read with a database beside them."""
    beside = {database.parent / storage.NAME for database in databases}
    return databases + [folder for folder in folders if folder not in beside]


def _stored_logs(stores: Iterable[Path]) -> list[Log]:
    """Each session once: of copies in several stores, the one that was written last."""
    logs: dict[str, Log] = {}
    for path in stores:
        with opened(path) as store:
            sessions = store.sessions()
            ids = {session.id for session in sessions}
            roots = (s for s in sessions if s.parent not in ids and s.title != ASIDE_TITLE)
            for log in (_log(path, store, root) for root in roots):
                if log.session_id not in logs or log.modified > logs[log.session_id].modified:
                    logs[log.session_id] = log
    return list(logs.values())


def _log(path: Path, store: Store, root: SessionInfo) -> Log:
    activity = [store.activity(session) for session in store.family(root)]
    written = max(root.created, *(written for _, written in activity))
    summed = root.totals.context if root.totals else 0  # a title's usage comes without a message
    return Log(
        session_id=root.id,
        path=str(path),
        cwd=root.directory,
        started=seconds(root.created),
        modified=seconds(written),
        size=written - root.created + sum(size for size, _ in activity) + summed,
    )
