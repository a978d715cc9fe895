"""Normalise paths as commands spell them. Nothing here looks at the disk."""

from __future__ import annotations

import posixpath


def relative_path(path: str, top: str = "", directory: str = "") -> str:
    """`path`, seen from `directory`, as a key: relative inside `top` and absolute outside it.

    The top itself is the empty string. Separators are `/` on every system.
    """
    path, top = path.replace("\\", "/"), top.replace("\\", "/").rstrip("/")
    if not is_absolute(path):
        path = posixpath.join(directory.replace("\\", "/"), path)
    if top and not is_absolute(path):
        path = f"{top}/{path}"
    path = posixpath.normpath(path)
    head = path[: len(top) + 1].rstrip("/")
    if top and (head == top or (top[1:2] == ":" and head.lower() == top.lower())):
        return path[len(top) + 1 :]
    return "" if path == "." else path


def is_absolute(path: str) -> bool:
    """Whether `path` means the same from every folder. One that opens with a variable may."""
    return path.startswith(("/", "~", "$", "%")) or path[1:3] == ":/"


def program_name(word: str) -> str:
    """`pytest` for `.venv\\Scripts\\Pytest.exe`, `python` for `python3.12`, `tsc` for `tsc@5`."""
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    if name.endswith((".exe", ".cmd", ".bat")):
        name = name[:-4]
    elif "node_modules" in word:
        name = name.removesuffix(".js").removesuffix(".mjs")
    stem = name.rstrip("0123456789.")
    if stem in ("python", "pypy", "pip", "ruby"):
        return "python" if stem == "pypy" else stem
    return name.partition("@")[0] or name
