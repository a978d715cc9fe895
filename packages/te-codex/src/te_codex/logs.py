"""Find session logs. Codex writes a "rollout" file for each thread, and a subagent is a thread."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from attrs import field, frozen

from te_codex import paths
from te_core import Environment, Log, Refusal, hookimpl
from te_core.logfiles import as_count, as_dict, as_text, files_under, rows, seconds

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DAY = 86_400
_FOLDERS = ("sessions", "archived_sessions")
_ROW_TYPES = ("session_meta", "turn_context", "event_msg", "response_item", "token_usage_record")


@frozen(kw_only=True)
class Header:
    """What a file's first row says."""

    path: Path
    id: str
    cwd: str = ""
    started: float = 0
    version: str = ""
    headless: bool | None = None
    is_subagent: bool = False
    parent: str = ""
    """The thread that started this subagent."""
    root: str = ""
    forked_from: str = ""
    first_own_row: int = 0
    """Rows with a lower ordinal are copies of the parent's."""
    replays: bool = False
    """It opens with copies of its parent's rows, and does not say where they end."""


@frozen(kw_only=True)
class Family(Log):
    """A log whose subagents' files are known already."""

    children: tuple[Header, ...] = field(default=(), eq=False, repr=False)


def header(path: Path) -> Header | None:
    """None unless the file is a Codex log with at least one whole row."""
    try:
        return _header(path, path.stat().st_ino)
    except (OSError, ValueError, Refusal):
        return None


@lru_cache(maxsize=4096)
def _header(path: Path, inode: int) -> Header:
    """A first row never changes. A missing one raises, so that its absence is not remembered."""
    opening = (row for row, _ in islice(rows(path), 20))
    row = next((r for r in opening if r.get("type") in _ROW_TYPES and "payload" in r), None)
    if row is None:
        raise ValueError(path)
    meta = as_dict(row["payload"]) if row["type"] == "session_meta" else {}
    named = _ID.search(path.name)
    subagent = as_dict(meta.get("source")).get("subagent")
    spawn = as_dict(as_dict(subagent).get("thread_spawn"))
    forked_from, originator = as_text(meta.get("forked_from_id")), as_text(meta.get("originator"))
    first_own_row = as_count(meta.get("subagent_history_start_ordinal"))
    is_subagent = bool(subagent) or meta.get("thread_source") == "subagent"
    parent = as_text(meta.get("parent_thread_id") or spawn.get("parent_thread_id"))
    return Header(
        path=path,
        id=as_text(meta.get("id")) or (named[0] if named else path.name.partition(".json")[0]),
        cwd=as_text(meta.get("cwd")),
        started=seconds(meta.get("timestamp") or row.get("timestamp")),
        version=as_text(meta.get("cli_version")),
        headless=originator == "codex_exec" or originator.startswith("codex_sdk") if meta else None,
        is_subagent=is_subagent,
        parent=parent if is_subagent else "",
        root=as_text(meta.get("session_id")) if is_subagent else "",
        forked_from=forked_from,
        first_own_row=first_own_row,
        replays=bool(forked_from) and not first_own_row and not meta.get("history_base"),
    )


@hookimpl
def te_logs(env: Environment) -> list[Log]:
    folders = [path for name in _FOLDERS if (path := paths.codex_home(env) / name).is_dir()]
    return _families(file for path in folders for file in files_under(path, "*.jsonl"))


@hookimpl
def te_logs_at(path: Path) -> list[Log]:
    """A file that is named is read by itself, without the subagents that lie beside it."""
    return _families(files_under(path, "*.jsonl"))


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    found = header(Path(log_path)) if log_path else None
    if (found is None or found.is_subagent) and _ID.fullmatch(session_id):
        pattern = f"**/rollout-*{session_id}.jsonl"
        files = (file for name in _FOLDERS for file in (paths.codex_home(env) / name).glob(pattern))
        found = next(filter(None, map(header, files)), found)
    return _family(found, children_of(found)) if found else None


def children_of(main: Header) -> tuple[Header, ...]:
    """A session's subagents at any depth. Their files date from while it was being written."""
    folders = [main.path.parent]
    day = main.path.parts[-4:-1]
    if len(day) == 3 and all(map(str.isdecimal, day)):
        with suppress(OSError, OverflowError):
            until = max(main.path.stat().st_mtime, main.started) + 2 * _DAY
            last = tuple(time.strftime("%Y %m %d", time.gmtime(until)).split())
            days = main.path.parents[3].glob("[0-9]*/[0-9]*/[0-9]*")
            folders += [path for path in days if day < path.parts[-3:] <= last]
    files = [file for path in folders for file in path.glob("*.jsonl*")]
    headers = {found.id: found for found in map(header, files) if found} | {main.id: main}
    return tuple(h for h in headers.values() if h is not main and _top(h, headers, main) is main)


def _families(files: Iterable[Path]) -> list[Log]:
    headers = {found.id: found for found in map(header, files) if found}
    members: dict[str, list[Header]] = defaultdict(list)
    for found in headers.values():
        members[_top(found, headers).id].append(found)
    logs = [
        _family(headers[top], tuple(h for h in family if h.id != top))
        for top, family in members.items()
    ]
    return sorted(logs, key=lambda log: log.started)


def _top(thread: Header, headers: dict[str, Header], stop: Header | None = None) -> Header:
    """The highest thread above this one. A subagent whose parent is gone is a session itself."""
    seen = {thread.id}
    while thread is not stop:
        above = headers.get(thread.parent) or headers.get(thread.root)
        if above is None or above.id in seen:
            break
        seen.add(above.id)
        thread = above
    return thread


def _family(main: Header, children: tuple[Header, ...]) -> Log:
    size, modified = 0, 0.0
    for thread in (main, *children):
        with suppress(OSError):
            status = thread.path.stat()
            size, modified = size + status.st_size, max(modified, status.st_mtime)
    return Family(
        session_id=main.id,
        path=str(main.path),
        cwd=main.cwd,
        started=main.started,
        modified=modified,
        size=size,
        children=children,
    )
