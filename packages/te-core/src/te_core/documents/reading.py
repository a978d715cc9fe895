"""Read a settings file into data, or refuse it with its name and the line at fault."""

from __future__ import annotations

import stat
from pathlib import Path
from typing import Any, Literal

from te_core.documents import json_text
from te_core.documents.spans import Invalid
from te_core.model import Refusal

Format = Literal["json", "jsonc", "toml"]

MAX_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 64


def load(path: Path, format: Format) -> dict[str, Any]:
    """What a settings file holds. One that is missing or empty holds nothing."""
    return parse(read(path), format, path)


def read(path: Path) -> bytes | None:
    """A file's bytes, or None if there is no such file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would never end
            raise Refusal(f"{path} is not a regular file.")
        if status.st_size > MAX_BYTES:
            raise Refusal(f"{path} is larger than {MAX_BYTES >> 20} MB.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from error


def parse(content: bytes | None, format: Format, path: Path) -> dict[str, Any]:
    """The data in `content`. `path` only names it in a refusal."""
    try:
        text = (content or b"").decode("utf-8-sig")
        if format == "toml":
            from te_core.documents import toml_layout

            data = toml_layout.parse(text)
        else:
            data = json_text.parse(text, comments=format == "jsonc")
        if _is_shallow(data):
            return data
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    except Invalid as error:
        raise Refusal(f"{path}, {error}.") from None
    except ValueError as error:
        raise Refusal(f"{path} cannot be read: {error}.") from None
    except RecursionError:
        pass
    raise Refusal(f"{path} is nested more than {MAX_DEPTH} levels deep.")


def _is_shallow(value: Any, levels: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in items)
