"""Learn that a wrapper, such as `timeout` or `rtk`, cannot run here, whatever stands behind it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from te_core.mechanisms.facts.commands import ShellRun
from te_core.mechanisms.facts.records import Fact, Kind, Saw, Sighting, Verdict, fact_id


def observe(run: ShellRun) -> Iterator[Sighting]:
    if run.error and run.error.blames_wrapper:
        yield Sighting(Saw.WRAPPER_FAILED, name=run.error.name, value=run.error.kind.value)
    elif run.succeeded and run.cmds[-1].operator != "||":
        # Only the last command's status is known.
        yield from (Sighting(Saw.WRAPPER_WORKED, name=name) for name in run.cmds[-1].wrappers)


def suggest(seen: Sequence[Sighting]) -> Iterator[Fact]:
    for name, last in _last_outcomes(seen).items():
        if last.saw is Saw.WRAPPER_FAILED:
            yield Fact(
                id=fact_id(Kind.WRAPPER, name), kind=Kind.WRAPPER, name=name, value=last.value
            )


def judge(fact: Fact, seen: Sequence[Sighting], given: bool) -> Verdict:
    if (last := _last_outcomes(seen).get(fact.name)) is None:
        return Verdict()
    failed = last.saw is Saw.WRAPPER_FAILED
    return Verdict(relevant=True, needed=failed, confirmed=failed, doubted=not failed)


def describe(fact: Fact) -> str:
    return f"`{fact.name} …` fails here with {fact.value}, whichever command follows it."


def _last_outcomes(seen: Sequence[Sighting]) -> dict[str, Sighting]:
    return {one.name: one for one in seen if one.saw in (Saw.WRAPPER_FAILED, Saw.WRAPPER_WORKED)}
