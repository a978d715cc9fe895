"""Take over from the state root that an agent's hooks still name, once the user has changed it."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from te_core.hosts import Host
from te_core.model import Environment, Refusal
from te_core.ownership import Ownership
from te_core.runtime import detached, installed, launchers, rehearsal
from te_core.state_root import StateRoot

_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


def take_over(root: StateRoot, host: Host, env: Environment) -> None:
    """What was written for `host` under such a root is then `root`'s to keep or take out."""
    for folder in sorted({hook.parents[1] for hook in _hooks_named(host, env)}):
        former = StateRoot(folder)
        if host.name in installed.since(former) and not folder.samefile(root.path):
            detached.stop_all(former)
            Ownership(root.path).take_over(Ownership(folder), host.name)
            installed.mark(former, host.name, installed=False)
            if not installed.since(former):
                launchers.remove(former)


def _hooks_named(host: Host, env: Environment) -> Iterator[Path]:
    """Each adapter writes the hook's path as a JSON string, by itself or in a command line."""
    try:
        places = rehearsal.registered_files(host, env)
    except (Refusal, OSError, ValueError):
        return
    for file in (path for place in places for path in (place, *place.rglob("*"))):
        with suppress(OSError, ValueError):
            text = file.read_text("utf-8", "replace") if file.is_file() else ""
            for literal in (found for found in _JSON_STRING.findall(text) if "te-hook" in found):
                with suppress(ValueError):
                    line = json.loads(literal)
                    words = [line] if line.endswith("te-hook") else shlex.split(line)
                    paths = (path for path in map(Path, words) if path.is_absolute())
                    yield from (path for path in paths if path.match("bin/te-hook"))
