"""Which agents `te` has been set up for. It is kept in files, which outlive a lost database."""

from __future__ import annotations

import os

from te_core.state_root import StateRoot


def mark(root: StateRoot, host: str, *, installed: bool, by_plugin: bool = False) -> None:
    """The marketplace's plugin reads these files too."""
    folder = root.folder(root.path / "hosts")
    if by_plugin:
        (folder / f"{host}.plugin").touch(0o600)
    else:
        (folder / f"{host}.plugin").unlink(missing_ok=True)
    now, before = ("installed", "removed") if installed else ("removed", "installed")
    if not (folder / f"{host}.{now}").exists():
        (folder / f"{host}.{now}").touch(0o600)
    (folder / f"{host}.{before}").unlink(missing_ok=True)


def was_removed(root: StateRoot, host: str) -> bool:
    return os.path.exists(f"{root.path}/hosts/{host}.removed")


def by_plugin(root: StateRoot, host: str) -> bool:
    return (root.path / f"hosts/{host}.plugin").exists()


def since(root: StateRoot) -> dict[str, float]:
    """Each host that is set up, with the time at which it first was."""
    return {path.stem: path.stat().st_mtime for path in root.path.glob("hosts/*.installed")}
