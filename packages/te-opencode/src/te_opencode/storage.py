"""Read `storage/`, where opencode before 1.2 kept a file for each session, message and part."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from attrs import evolve

from te_core.logfiles import Row, as_dict, as_text, note_damage, parse_row
from te_opencode.messages import Message, SessionInfo, from_json, session_info

NAME = "storage"


def is_storage(folder: Path) -> bool:
    return any(folder.glob("message/ses*"))


def sessions(folder: Path) -> dict[str, SessionInfo]:
    """Its sessions by id. They are read again only when one has been added or removed."""
    lists = [*folder.glob("session/*"), *folder.glob("message")]
    return _sessions(folder, tuple(path.stat().st_mtime_ns for path in lists if path.exists()))


def message_files(folder: Path, session_id: str) -> list[Path]:
    return _files(folder / "message", session_id)


def messages(folder: Path, session_id: str, known: Container[str] = ()) -> list[Message]:
    """A session's messages, oldest first and without their parts, except the `known` ids."""
    files = (file for file in message_files(folder, session_id) if file.stem not in known)
    found = [from_json(data, file.stem) for file in files if (data := _load(file))]
    return sorted(found, key=lambda message: message.created)


def parts(folder: Path, message_id: str) -> list[Row]:
    return list(filter(None, map(_load, _files(folder / "part", message_id))))


@lru_cache(maxsize=4)
def _sessions(folder: Path, _changed: tuple[int, ...]) -> dict[str, SessionInfo]:
    infos = (session_info(_load(file)) for file in sorted(folder.glob("session/*/*.json")))
    found = {info.id: info for info in infos if info.id}
    return found | {info.id: info for info in _without_a_record(folder, found)}


def _without_a_record(folder: Path, known: Container[str]) -> Iterator[SessionInfo]:
    """The sessions whose own file is gone or damaged, as far as their messages describe them."""
    for path in folder.glob("message/*"):
        if path.name not in known and (left := messages(folder, path.name)):
            info = SessionInfo(id=path.name, created=left[0].created, updated=left[-1].created)
            folders = (as_text(as_dict(message.data.get("path")).get("cwd")) for message in left)
            yield evolve(info, directory=next(filter(None, folders), ""))


def _files(folder: Path, name: str) -> list[Path]:
    """The JSON files in the folder for one id. An id that is no plain name has none."""
    return sorted((folder / name).glob("*.json")) if name.replace("_", "").isalnum() else []


def _load(file: Path) -> Row:
    with suppress(OSError):
        if (data := parse_row(file.read_bytes())) is not None:
            return data
    note_damage(file, "the whole file")
    return {}
