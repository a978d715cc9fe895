"""Find session logs. Codex writes a "rollout" file for each thread, and a subagent is a thread."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from glob import escape
from itertools import chain, islice
from pathlib import Path

from attrs import field, frozen

from te_codex import paths
from te_core import Environment, Log, Refusal, hookimpl
from te_core.logfiles import as_count, as_dict, as_text, files_under, rows, rows_with, seconds

_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SEGMENT = re.compile(rf"{_ID.pattern}(_[\w-]+)\.jsonl")
_DAY = 86_400
_FOLDERS = ("sessions", "archived_sessions")
_NAMES = "session_index.jsonl"
_ROW_TYPES = ("session_meta", "turn_context", "event_msg", "response_item", "token_usage_record")


@frozen(kw_only=True)
class Header:
    """What a file's first row says."""

    path: Path
    id: str
    """The thread's. After a revert to an earlier turn, a thread goes on in a further file."""
    segment: str = ""
    """What tells such a file from the thread's first: `_` and an id."""
    cwd: str = ""
    branch: str = ""
    remote: str = ""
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

    @property
    def key(self) -> str:
        return self.id + self.segment

    @property
    def continues(self) -> bool:
        """Whether its conversation began in another file."""
        return bool(self.forked_from or self.segment)


@frozen(kw_only=True)
class SessionLog(Log):
    """A log whose files are known already. It is sent between processes, so its data is plain."""

    files: tuple[str, ...] = field(default=(), eq=False, repr=False)


def header(path: Path) -> Header | None:
    """None unless the file is a Codex log with at least one whole row."""
    try:
        return _header(path, path.stat().st_ino)
    except (OSError, ValueError, Refusal):
        return None


@lru_cache(maxsize=4096)
def _header(path: Path, inode: int) -> Header:
    """A first row never changes. A missing one raises, so that its absence is not remembered."""
    first = (row for row, _ in islice(rows(path), 20))
    opening = (row for row in first if row.get("type") in _ROW_TYPES and "payload" in row)
    row = next(opening, None)
    if row is None:
        raise ValueError(path)
    meta = as_dict(row["payload"]) if row["type"] == "session_meta" else {}
    # Where the first row is damaged, a turn still names the folder.
    turns = (r["payload"] for r in chain([row], opening) if r["type"] == "turn_context")
    cwd = as_text((meta or as_dict(next(turns, None))).get("cwd"))
    named, segment = _ID.search(path.name), _SEGMENT.search(path.name)
    subagent = as_dict(meta.get("source")).get("subagent")
    spawn = as_dict(as_dict(subagent).get("thread_spawn"))
    forked_from, originator = as_text(meta.get("forked_from_id")), as_text(meta.get("originator"))
    first_own_row = as_count(meta.get("subagent_history_start_ordinal"))
    is_subagent = bool(subagent) or meta.get("thread_source") == "subagent"
    parent = as_text(meta.get("parent_thread_id") or spawn.get("parent_thread_id"))
    return Header(
        path=path,
        id=as_text(meta.get("id")) or (named[0] if named else path.name.partition(".json")[0]),
        segment=segment[1] if segment else "",
        cwd=cwd,
        branch=as_text(as_dict(meta.get("git")).get("branch")),
        remote=as_text(as_dict(meta.get("git")).get("repository_url")),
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
    return _sessions(file for path in folders for file in files_under(path, "*.jsonl"))


@hookimpl
def te_logs_at(path: Path) -> list[Log]:
    """A file that is named is read by itself, without the subagents that lie beside it."""
    return _sessions(files_under(path, "*.jsonl"))


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    found = header(Path(log_path)) if log_path else None
    if (found is None or found.is_subagent or found.segment) and _ID.fullmatch(session_id):
        pattern = f"**/rollout-*{session_id}*.jsonl*"
        files = (file for name in _FOLDERS for file in (paths.codex_home(env) / name).glob(pattern))
        found = next(iter(_headers(files)), found)
    return _log(_files_around(found)) if found else None


@hookimpl
def te_title(log: Log) -> str:
    homes = [folder.parent for folder in Path(log.path).parents if folder.name in _FOLDERS]
    named = rows_with(homes[0] / _NAMES, log.session_id.encode(errors="replace")) if homes else ()
    names = [as_text(row.get("thread_name")) for row in named if row.get("id") == log.session_id]
    return names[-1] if names else ""


def files_of(log: Log) -> list[Header]:
    """A session's files: its first, then the others by age."""
    main = header(Path(log.path))
    if main is None:
        return []
    if isinstance(log, SessionLog):
        return [found for file in log.files if (found := header(Path(file)))]
    return _files_around(main)


def _files_around(main: Header) -> list[Header]:
    """Subagents' files date from while the main thread was written, so only those days are read."""
    folders = [main.path.parent]
    day = main.path.parts[-4:-1]
    if len(day) == 3 and all(map(str.isdecimal, day)):
        with suppress(OSError, OverflowError):
            days = main.path.parents[3].glob("[0-9]*/[0-9]*/[0-9]*")
            later = [path for path in days if day < path.parts[-3:]]
            own = [f for path in (*folders, *later) for f in path.glob(f"*{escape(main.id)}_*")]
            until = max(main.started, *(file.stat().st_mtime for file in (main.path, *own)))
            last = tuple(time.strftime("%Y %m %d", time.gmtime(until + 2 * _DAY)).split())
            folders += [path for path in later if path.parts[-3:] <= last]
    headers = _headers(file for path in folders for file in path.glob("*.jsonl*"))
    threads = {found.id: found for found in reversed(headers)} | {main.id: main}
    others = (found for found in headers if found.key != main.key)
    return [main, *(h for h in others if _top(threads[h.id], threads, main) is main)]


def _headers(files: Iterable[Path]) -> list[Header]:
    """Oldest first. Of several copies of one file, the uncompressed one is the newest."""
    found = filter(None, map(header, sorted(files, key=lambda file: file.suffix == ".jsonl")))
    return sorted({h.key: h for h in found}.values(), key=lambda h: (h.started, h.segment))


def _sessions(files: Iterable[Path]) -> list[Log]:
    headers = _headers(files)
    threads = {found.id: found for found in reversed(headers)}
    others: dict[Header, list[Header]] = defaultdict(list)
    for found in headers:
        top = _top(threads[found.id], threads)
        others[top] += [] if found is top else [found]
    return [_log([top, *rest]) for top, rest in others.items()]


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


def _log(files: list[Header]) -> Log:
    main, size, modified = files[0], 0, 0.0
    for thread in files:
        with suppress(OSError):
            status = thread.path.stat()
            size, modified = size + status.st_size, max(modified, status.st_mtime)
    return SessionLog(
        session_id=main.id,
        path=str(main.path),
        cwd=main.cwd,
        branch=main.branch,
        remote=main.remote,
        started=main.started,
        modified=modified,
        size=size,
        files=tuple(str(thread.path) for thread in files),
    )
