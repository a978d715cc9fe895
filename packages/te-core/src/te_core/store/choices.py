"""Copies, outside the database, of the records that hold what the person chose.

No log can rebuild those, so they must outlive a database that is lost.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from attrs import frozen

from te_core.safe_files import private_dir, write_atomic

FOLDER = "choices"


@frozen
class Choices:
    folder: Path

    def get(self, key: str) -> str | None:
        return _read(self._file(key)).get("value")

    def put(self, key: str, repo: str | None, value: str) -> None:
        record, file = {"key": key, "repo": repo or "", "value": value}, self._file(key)
        if _read(file) != record:
            private_dir(self.folder)
            write_atomic(file, json.dumps(record))

    def of(self, repo: str, prefix: str) -> list[str]:
        """The values of a repository's records whose key starts with `prefix`."""
        own = (r for r in map(_read, self.folder.glob("*.json")) if r.get("repo") == repo)
        return [record.get("value", "") for record in own if record["key"].startswith(prefix)]

    def rewrite(self, prefix: str, change: Callable[[str], str]) -> None:
        for record in map(_read, self.folder.glob("*.json")):
            if record.get("key", "").startswith(prefix):
                self.put(record["key"], record.get("repo"), change(record.get("value", "")))

    def drop(self, key: str) -> None:
        self._file(key).unlink(missing_ok=True)

    def forget(self, repo: str) -> None:
        for file in self.folder.glob("*.json"):
            if _read(file).get("repo") == repo:
                file.unlink(missing_ok=True)

    def _file(self, key: str) -> Path:
        digest = hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
        return self.folder / f"{digest[:20]}.json"


def _read(file: Path) -> dict[str, str]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
