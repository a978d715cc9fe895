"""Find what `te setup` would do, in a folder that is thrown away. No agent is probed."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from te_core.hosts import Host, Plugins
from te_core.model import Environment
from te_core.runtime import setup
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot

_STATE = ("te.db", "te.db-wal", "config.json", "prices.json", "ownership.json")
_FOLDERS = ("choices/*.json", "repos/*/config.json", "opted-out/**/*")


@contextlib.contextmanager
def copied_state(root: StateRoot, plugins: Plugins) -> Iterator[Runtime]:
    """A runtime on a copy of the state root, which starts no job."""
    with tempfile.TemporaryDirectory() as folder:
        copy = StateRoot(Path(folder))
        found = (path for pattern in (*_STATE, *_FOLDERS) for path in root.path.glob(pattern))
        for path in filter(Path.is_file, found):
            shutil.copy(path, copy.folder(copy.path / path.parent.relative_to(root.path)))
        with contextlib.closing(Runtime(copy, plugins, spawner=lambda *_: None)) as runtime:
            yield runtime


def registered_files(host: Host, env: Environment) -> list[Path]:
    """The files that registering writes. It is tried with every folder moved into an empty one."""
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder).resolve()

        def moved(path: Path) -> Path:
            return top / path.relative_to(path.anchor)

        variables = {
            name: str(moved(Path(value))) if os.path.isabs(value) and name != "PATH" else value
            for name, value in {**env.variables, "HOME": str(env.home)}.items()
        }
        empty = Environment(variables, moved(env.cwd))
        for path in (empty.cwd, empty.home):
            path.mkdir(parents=True, exist_ok=True)
        files = setup.register(StateRoot.of(empty), host, empty, lambda question: True).files
        return [Path(env.home.anchor) / path.relative_to(top) for path in files]
