"""The logs at the paths that a command was given."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from te_core.batches import oldest_first
from te_core.hosts import Host
from te_core.model import Log, Refusal


def named_logs(host: Host, paths: Sequence[Path]) -> list[Log]:
    """Each log once, oldest first. A path that holds none is refused."""
    logs: dict[tuple[str, str], Log] = {}
    for path in paths:
        if not (found := host.logs_at(path.absolute())):
            raise Refusal(f"{path} holds no {host.info.title} log; is --host right?")
        logs |= {(log.path, log.session_id): log for log in found}
    return oldest_first(logs.values())
