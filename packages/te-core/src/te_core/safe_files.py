"""Write files so that a crash, a full disk or a second writer never leaves half of one."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from te_core.model.errors import Refusal

SIGNATURE = "tokeneconomizer"
"""The word, in any case, by which a whole file is known to be ours."""

_TEMPORARY = ".te-tmp"
# Windows refuses to replace a file while a reader has it open.
_RETRY_PAUSES = (0.01, 0.03, 0.1, 0.3) if sys.platform == "win32" else ()


def write_atomic(
    path: Path,
    data: bytes | str,
    mode: int | None = None,
    *,
    check: Callable[[], None] | None = None,
) -> None:
    """Replace a file's content all at once, creating its folder if need be.

    An existing file keeps its mode and a new one gets 0600, unless `mode` is given. A symlink
    stays one: its target is written. `check` runs just before the rename, and stops it by raising.
    """
    content = data.encode() if isinstance(data, str) else data
    target = Path(os.path.realpath(path))
    try:
        old = target.stat()
    except FileNotFoundError:
        old = None
        target.parent.mkdir(parents=True, exist_ok=True)
    if mode is None:
        mode = stat.S_IMODE(old.st_mode) if old else 0o600
    temporary = target.with_name(f"{_temporary_prefix(target)}{os.urandom(6).hex()}{_TEMPORARY}")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if old and sys.platform != "win32":
            with suppress(OSError):  # under sudo, the file must stay its owner's
                os.chown(temporary, old.st_uid, old.st_gid)
        os.chmod(temporary, mode)
        _replace(temporary, target, check)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def _temporary_prefix(target: Path) -> str:
    return f".{target.name[:48]}."  # short enough for any file system's limit on a name


def _replace(source: Path, target: Path, check: Callable[[], None] | None) -> None:
    for pause in (*_RETRY_PAUSES, None):
        if check:
            check()
        try:
            os.replace(source, target)
        except PermissionError:
            if pause is None:
                raise
            time.sleep(pause)
        else:
            return


def leftovers(path: Path) -> list[Path]:
    """The temporary files of writers of `path` that were killed, or are still at work."""
    target = Path(os.path.realpath(path))
    prefix = _temporary_prefix(target)
    try:
        names = os.listdir(target.parent)
    except OSError:
        return []
    return [
        target.with_name(name)
        for name in names
        if name.endswith(_TEMPORARY) and name[: name.rfind(".", 0, -len(_TEMPORARY)) + 1] == prefix
    ]


def remove_leftovers(path: Path) -> None:
    """Clear up after killed writers of `path`. Hold the lock that its writers share."""
    for leftover in leftovers(path):
        leftover.unlink(missing_ok=True)


def private_dir(path: Path) -> Path:
    """Make sure that `path` is a folder that only its owner can enter, and return it."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & 0o077 and sys.platform != "win32":
        path.chmod(mode & 0o700)
    return path


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """Hold the lock file `path`, or raise `TimeoutError`. The lock dies with its process."""
    import filelock

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = filelock.FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.01)
    except filelock.Timeout:
        raise TimeoutError(f"{path} is still locked after {timeout:g} s") from None
    try:
        yield
    finally:
        lock.release()


def is_ours(content: bytes) -> bool:
    return SIGNATURE.encode() in content.lower()


def check_own_file(path: Path, text: str, old: bytes | None) -> None:
    """Refuse to put `text` in the place of `old`, unless both are ours."""
    if not is_ours(text.encode()):
        raise ValueError(f"the text for {path} lacks the word {SIGNATURE!r} that marks it as ours")
    if old is not None and not is_ours(old):
        raise Refusal(f"{path} exists and is not TokenEconomizer's. Move it away to go on.")


def write_own_file(path: Path, text: str, mode: int = 0o644) -> None:
    """Write a whole file of ours into another program's folder, never over somebody else's."""
    content = text.encode()
    try:
        old = path.read_bytes() if path.exists() else None
        check_own_file(path, text, old)
        if old != content:
            write_atomic(path, content, mode)
        elif mode & 0o100 and not os.access(path, os.X_OK):
            path.chmod(mode)
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from error


def remove_own_file(path: Path) -> bool:
    """Delete a file if it is ours, and say whether it was."""
    try:
        if not path.is_file() or not is_ours(path.read_bytes()):
            return False
        path.unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise Refusal(f"{path} cannot be removed: {error.strerror}.") from error
    return True
