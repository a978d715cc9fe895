"""Replaying an agent's log files under every preset."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import define, evolve, field

from te_core.batches import read_batches
from te_core.config import Settings
from te_core.hosts import Host
from te_core.mechanisms.loopguard.replay import Replay, logged_turns
from te_core.mechanisms.loopguard.thresholds import PRESETS
from te_core.model import Log, Refusal, Step


@define
class Replayed:
    presets: dict[str, Replay]
    sessions: int = 0
    problems: list[str] = field(factory=list)


def replay_logs(host: Host, logs: Iterable[Log], settings: Settings) -> Replayed:
    """`logs` are taken as one repository's history, and must come oldest first."""
    result = Replayed({name: Replay(evolve(settings, loopguard_aggr=name)) for name in PRESETS})
    known: set[int] = set()
    for log in logs:
        try:
            turns = list(logged_turns(_new_steps(host, log, known), log.cwd))
        except Refusal as refusal:
            result.problems.append(str(refusal))
            continue
        result.sessions += 1
        for replay in result.presets.values():
            for turn in turns:
                replay.add(log.session_id, turn)
    return result


def _new_steps(host: Host, log: Log, known: set[int]) -> Iterator[Step]:
    """A stretch at a time, and without what a fork has copied from its parent."""
    for part in read_batches(host, log, {}):
        for key, step in part.keyed.items():
            if key not in known:
                known.add(key)
                yield step
