"""Which agents `te` has been set up for. It is kept in files, which outlive a lost database."""

from __future__ import annotations

import os

from te_core.state_root import StateRoot


def mark(root: StateRoot, host: str, *, installed: bool) -> None:
    folder = root.folder(root.path / "hosts")
    now, before = ("installed", "removed") if installed else ("removed", "installed")
    if not (folder / f"{host}.{now}").exists():
        (folder / f"{host}.{now}").touch(0o600)
    (folder / f"{host}.{before}").unlink(missing_ok=True)


def was_removed(root: StateRoot, host: str) -> bool:
    return os.path.exists(f"{root.path}/hosts/{host}.removed")


def since(root: StateRoot) -> dict[str, float]:
    """Each host that is set up, with the time at which it first was."""
    return {path.stem: path.stat().st_mtime for path in root.path.glob("hosts/*.installed")}
