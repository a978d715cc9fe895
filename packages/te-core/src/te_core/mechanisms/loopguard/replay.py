"""Replay the guard's decisions over logged sessions, with no judge and no store."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from attrs import define, evolve, field, frozen

from te_core.batches import read_batches
from te_core.config import Settings
from te_core.hosts import Host
from te_core.mechanisms.loopguard.deciding import Act, decide
from te_core.mechanisms.loopguard.observing import ObservedCall, observe
from te_core.mechanisms.loopguard.thresholds import (
    HISTORY,
    PRESETS,
    Counters,
    Limits,
    UsualTurn,
    configured,
    limits_of,
    usual_of,
)
from te_core.mechanisms.loopguard.watch import BackOff, TurnState, Verdict, with_call
from te_core.model import Call, Interruption, Log, Prompt, Purpose, Refusal, Request, Step

_PRODUCTIVE = Verdict(stuck=False, confidence=1)


@frozen(kw_only=True)
class LoggedTurn:
    number: int
    """Within its session, from 1."""
    calls: tuple[tuple[float, ObservedCall], ...]
    """Each with its time."""
    whole: bool
    """The log shows its prompt, and that it stopped by itself."""


@frozen(kw_only=True)
class Intervention:
    """A point at which the guard would have acted."""

    session: str
    turn: int
    call: int
    at: float
    act: Act
    tag: str
    action: str
    segment: Counters


@define
class _OpenTurn:
    prompted: bool = False
    calls: list[tuple[float, ObservedCall]] = field(factory=list)
    edited: set[str] = field(factory=set)
    requested: bool = False
    unanswered: bool = False
    """No request followed the last call, in a log that shows requests."""
    interrupted: bool = False

    def closed(self, number: int) -> LoggedTurn:
        whole = self.prompted and not (self.interrupted or self.unanswered)
        return LoggedTurn(number=number, calls=tuple(self.calls), whole=whole)


def logged_turns(steps: Iterable[Step], top: str) -> Iterator[LoggedTurn]:
    """The turns of one session's main conversation. No call's text is held on to."""
    turn, number = _OpenTurn(), 1
    for step in steps:
        if isinstance(step, Prompt):
            if turn.prompted or turn.calls:
                yield turn.closed(number)
                number += 1
            turn = _OpenTurn(prompted=True)
        elif isinstance(step, Interruption):
            turn.interrupted = True
        elif isinstance(step, Request) and not step.agent and step.purpose is Purpose.WORK:
            turn.requested, turn.unanswered = True, False
        elif isinstance(step, Call) and not step.agent:
            seen = observe(step, top, turn.edited)
            turn.calls.append((step.at, seen))
            turn.edited.update(seen.edits)
            turn.unanswered = turn.requested
    if turn.prompted or turn.calls:
        yield turn.closed(number)


def play(
    turn: LoggedTurn, limits: Limits, session: str = ""
) -> tuple[TurnState, list[Intervention]]:
    """Replay one turn. The judge is taken to answer "productive", which changes only the pacing."""
    watch, moments = TurnState(), []
    for at, seen in turn.calls:
        watch, decision = decide(with_call(watch, seen), seen, limits, at)
        if decision is None:
            continue
        if decision.act is Act.ASK:
            pacing = watch.pacing.asked("", watch.calls, at).answered("", _PRODUCTIVE)
            watch = evolve(watch, pacing=pacing)
        moments.append(
            Intervention(
                session=session,
                turn=turn.number,
                call=watch.calls,
                at=at,
                act=decision.act,
                tag=decision.tag,
                action=seen.action,
                segment=decision.segment,
            )
        )
    return watch, moments


def green_turns(turns: Iterable[LoggedTurn], settings: Settings) -> list[tuple[float, Counters]]:
    """The counters of those that ended green, each with the time of its last call."""
    limits = limits_of(settings, UsualTurn())
    played = ((turn, play(turn, limits)[0]) for turn in turns if turn.whole)
    return [(turn.calls[-1][0], watch.counters) for turn, watch in played if watch.is_green]


@define
class Replay:
    """One repository's turns, oldest first, under one set of settings. It learns as it goes."""

    settings: Settings
    turns: int = 0
    working_turns: int = 0
    """Those that made a call."""
    calls: int = 0
    moments: list[Intervention] = field(factory=list)
    greens: deque[Counters] = field(factory=lambda: deque(maxlen=HISTORY))
    back_off: BackOff = field(factory=BackOff)

    @property
    def limits(self) -> Limits:
        pct = configured(self.settings).envelope_pct
        return limits_of(self.settings, usual_of(self.greens, pct))

    def add(self, session: str, turn: LoggedTurn) -> None:
        resting = self.back_off.resting > 0
        watch, moments = play(turn, evolve(self.limits, judge_rests=resting), session)
        for _ in (moment for moment in moments if moment.act is Act.ASK):
            self.back_off = self.back_off.after(_PRODUCTIVE)
        self.back_off = self.back_off.after_turn()
        self.turns += 1
        self.working_turns += bool(turn.calls)
        self.calls += len(turn.calls)
        self.moments += moments
        if turn.whole and watch.is_green:
            self.greens.append(watch.counters)

    def of(self, act: Act) -> Sequence[Intervention]:
        return [moment for moment in self.moments if moment.act is act]

    def turns_with(self, act: Act) -> int:
        return len({(moment.session, moment.turn) for moment in self.of(act)})


@define
class Replayed:
    presets: dict[str, Replay]
    sessions: int = 0
    problems: list[str] = field(factory=list)


def replay_logs(host: Host, logs: Iterable[Log], settings: Settings) -> Replayed:
    """Replay `logs` under every preset, as one repository's history. They come oldest first."""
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
    """Read a log's steps in batches, skipping what a fork has copied from its parent."""
    for batch in read_batches(host, log, {}):
        for key, step in batch.keyed.items():
            if key not in known:
                known.add(key)
                yield step
