"""Which files may be shortened when they are printed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from te_core.mechanisms.shortening.signs import compiled
from te_core.mechanisms.shortening.tracked import is_tracked

# A file of any other name is taken for source, tracked or not.
_OUTPUT_NAME = r".*\.(?:log(?:\.[\w-]+)*|txt|out|output|err|stdout|stderr|tap|jsonl?|ndjson|har)$"
_SYSTEM_LOG = r"/var/log/|.*/(?:syslog|[\w-]+_log)$"
_EDITED_NAME = (
    r"\.|(?:package|composer|deno|manifest|cmakelists|requirements)|.*(?:config|settings)"
)
_FILE_KEY = r"(?i).*(?:path|file|filename|uri)s?$"


def is_output(file: Path, checkout: Path) -> bool:
    """Whether `file` is something that a program wrote, which nobody is going to edit."""
    path, name = file.as_posix(), file.name.lower()
    if len(path) > 1000 or compiled(r"[*?$`{\0]").search(path):
        return False
    saved_page = name.endswith((".html", ".htm")) and not file.is_relative_to(checkout)
    if not (saved_page or re.match(_OUTPUT_NAME, name) or re.match(_SYSTEM_LOG, path)):
        return False
    if name.endswith((".json", ".txt")) and re.match(_EDITED_NAME, name):
        return False
    return not is_tracked(file, checkout)


def named_files(arguments: str) -> Iterator[str]:
    """The files among a tool's arguments, going by the arguments' names."""
    try:
        pending: list[tuple[str, object]] = [("", json.loads(arguments))]
    except (ValueError, RecursionError):
        return
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)
        elif isinstance(value, str) and value.startswith("file://"):
            yield value.removeprefix("file://")
        elif isinstance(value, str) and "://" not in value and re.match(_FILE_KEY, key[:80]):
            yield value
