"""Find the procedures that recur in green turns with similar prompts. No I/O."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set

from attrs import evolve, frozen

from te_core.mechanisms.playbooks import prompts
from te_core.mechanisms.playbooks.alignment import Column, align, head, worked
from te_core.mechanisms.playbooks.drafting import draft
from te_core.mechanisms.playbooks.records import Command, Kind, Playbook, Result, Run
from te_core.mechanisms.playbooks.templates import could_be

MIN_TURNS = 3
MAX_PARAMETERS = 6
MAX_TURNS = 8
"""A playbook is made from its latest turns, so that it follows a change of habit."""
_SUBSTANTIAL = (Kind.WORK, Kind.CHECK)


@frozen(eq=False)
class _Turn:
    run: Run
    commands: Sequence[Command]
    keys: frozenset[str]
    """What tells its procedure from another: its work, or for lack of that its checks."""
    terms: frozenset[str]
    values: frozenset[str]
    """The terms among its commands' operands."""


@frozen
class Verdict:
    """What became of a group of similar turns."""

    runs: Sequence[Run]
    playbook: Playbook | None = None
    flaw: str = ""


def mine(
    runs: Sequence[Run], prompt_of: Callable[[int, str], str] = lambda session, turn: ""
) -> Iterator[Verdict]:
    """Look for procedures in `runs`, which are green turns, newest first."""
    turns = [turn for run in runs if (turn := _turn(run)).keys and turn.terms]
    by_key: dict[str, list[int]] = defaultdict(list)
    for at, turn in enumerate(turns):
        for key in turn.keys:
            by_key[key].append(at)
    taken: set[int] = set()
    judged: set[int] = set()
    for at, seed in enumerate(turns):
        if at in taken or at in judged:
            continue
        near = sorted({other for key in seed.keys for other in by_key[key]} - taken)
        group = [other for other in near if _belong_together(seed, turns[other])]
        if len(group) >= MIN_TURNS:
            verdict = _judge([turns[other] for other in group[:MAX_TURNS]], prompt_of)
            (taken if verdict.playbook else judged).update(group)
            yield verdict


def overlap(one: Set[str], other: Set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _turn(run: Run) -> _Turn:
    commands = worked(run)
    kinds = ({Kind.WORK}, {Kind.CHECK}, {Kind.CHORE})
    keys = (frozenset(c.key for c in commands if c.kind in kind) for kind in kinds)
    operands = " ".join(c.words[at] for c in commands for at in c.operands)
    return _Turn(
        run,
        commands,
        next(filter(None, keys), frozenset()) | {c.key for c in commands if c.script},
        prompts.terms_of(run),
        frozenset(prompts.digests(prompts.terms(prompts.split(operands)[:100]))).union(
            *(command.terms for command in commands)
        ),
    )


def _belong_together(one: _Turn, other: _Turn) -> bool:
    if overlap(one.keys, other.keys) < 0.6:
        return False
    # What each prompt names as an argument of its own says nothing about the kind of task.
    mine = one.terms - (one.values - other.terms)
    theirs = other.terms - (other.values - one.terms)
    return prompts.are_similar(mine, theirs)


def _judge(turns: Sequence[_Turn], prompt_of: Callable[[int, str], str]) -> Verdict:
    runs = [turn.run for turn in turns]
    columns = align([turn.commands for turn in turns])
    usual = [column for column in columns if _is_usual(column, len(turns))]
    core = [c for c in usual if len(c) >= MIN_TURNS and head(c).kind is not Kind.PROBE]
    if any(command.opaque for column in usual for command in column.values()):
        return Verdict(runs, flaw="a step cannot be written down")
    if not any(head(column).kind is not Kind.CHORE for column in core):
        return Verdict(runs, flaw="only everyday commands")
    if _has_unproven_step(runs, columns):
        return Verdict(runs, flaw="a step's result was never seen")
    if _leaves_out_work(columns, usual, len(turns)):
        return Verdict(runs, flaw="most of the work differs from turn to turn")
    runs = [evolve(run, prompt=run.prompt or prompt_of(run.session, run.turn)) for run in runs]
    playbook = draft(runs, _with_every_check(columns, usual), _trigger(turns, runs))
    if playbook is None:
        return Verdict(runs, flaw="too long")
    trigger = set(prompts.digests(prompts.terms(playbook.trigger)))
    if sum(prompts.matches(trigger, turn.terms) for turn in turns) < len(turns) / 2:
        return Verdict(runs, flaw="the prompts have too little in common")
    if len(playbook.parameters) > MAX_PARAMETERS:
        return Verdict(runs, flaw="too much varies")
    works = any(head(column).kind is Kind.WORK for column in core)
    if not works and playbook.edit_before is not None and not _edits_are_routine(runs, playbook):
        return Verdict(runs, flaw="only the checks after ordinary edits")
    substance = sum(head(column).kind is not Kind.PROBE for column in core) + bool(playbook.files)
    if substance + (len(usual) > len(core)) < 2:
        return Verdict(runs, flaw="a single command")
    return Verdict(runs, playbook)


def _is_usual(column: Column, turns: int) -> bool:
    if head(column).kind is Kind.PROBE:
        return len(column) >= max(MIN_TURNS, turns * 2 / 3)
    return len(column) >= max(2, turns / 2)


def _with_every_check(columns: Sequence[Column], usual: Sequence[Column]) -> list[Column]:
    """Keep every check, even if one turn alone ran it: turns that skip it must not teach that."""
    chosen = list(usual)
    for column in sorted(columns, key=len)[::-1]:  # of equals, the latest first
        first = head(column)
        covered = any(head(other).key == first.key for other in chosen)
        if first.kind is Kind.CHECK and not covered and not any(c.opaque for c in column.values()):
            chosen.append(column)
    return [column for column in columns if any(column is other for other in chosen)]


def _has_unproven_step(runs: Sequence[Run], columns: Sequence[Column]) -> bool:
    """Whether the procedure needs a step that cannot be shown to work, as in `lint || true`."""
    unproven = Counter(
        key
        for run in runs
        for key in {
            c.key for c in run.commands if c.result is Result.UNKNOWN and c.kind in _SUBSTANTIAL
        }
    )
    proven = {head(c).key for c in columns if head(c).kind is Kind.CHECK or _is_usual(c, len(runs))}
    return any(count >= len(runs) / 2 and key not in proven for key, count in unproven.items())


def _leaves_out_work(columns: Sequence[Column], usual: Sequence[Column], turns: int) -> bool:
    def work(among: Sequence[Column]) -> Counter[int]:
        return Counter(turn for c in among if head(c).kind is Kind.WORK for turn in c)

    done, kept = work(columns), work(usual)
    return sum(kept[turn] < 0.6 * done[turn] for turn in range(turns)) > turns / 2


def _edits_are_routine(runs: Sequence[Run], playbook: Playbook) -> bool:
    """Whether separate sessions edited just its files. One that keeps at a bug is no routine."""
    routine = {
        run.session
        for run in runs
        if run.files and all(any(could_be(t, path) for t in playbook.files) for path in run.files)
    }
    return len(routine) >= max(MIN_TURNS, len({run.session for run in runs}) * 2 / 3)


def _trigger(turns: Sequence[_Turn], runs: Sequence[Run]) -> tuple[str, ...]:
    counts = Counter(term for turn in turns for term in turn.terms)
    words: dict[str, str] = {}
    for run in runs:
        for term, word in prompts.keywords(run.prompt).items():
            if counts[prompts.digests([term])[0]] >= len(turns) * 2 / 3:
                words.setdefault(term, word)
    return tuple(words.values())
