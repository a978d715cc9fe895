"""The logs at the paths that a command was given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from te_core.batches import oldest_first
from te_core.hosts import Host
from te_core.model import Log, Refusal


def named_logs(host: Host, paths: Sequence[Path]) -> list[Log]:
    return logs_of_any_agent(lambda: [host], paths).get(host, [])


def logs_of_any_agent(
    hosts: Callable[[], Iterable[Host]], paths: Sequence[Path]
) -> dict[Host, list[Log]]:
    """Each log once, under the first agent that knows it, oldest first."""
    owners: dict[str, Host] = {}
    logs: dict[Host, dict[tuple[str, str], Log]] = defaultdict(dict)
    for path in paths:
        for host, log in _logs_at(hosts(), path):
            if owners.setdefault(log.path, host) is host:
                logs[host][log.path, log.session_id] = log
    return {host: oldest_first(own.values()) for host, own in logs.items()}


def _logs_at(hosts: Iterable[Host], path: Path) -> list[tuple[Host, Log]]:
    """A path that holds none is refused."""
    files = filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]
    size = sum(file.stat().st_size for file in files)
    found, asked = [], []
    for host in hosts:
        found += [(host, log) for log in host.logs_at(path.absolute())]
        asked.append(host.info.title)
        if found and sum(log.size for _, log in found) == size:
            break  # every byte is accounted for, and loading an adapter takes time
    if not found and len(asked) == 1:
        raise Refusal(f"{path} holds no {asked[0]} log; is --host right?")
    if not found:
        raise Refusal(f"{path} holds no log of {', '.join(asked) or 'an installed adapter'}")
    return found
