"""Learn how a runner wants test labels: without some prefix, or with dots for `::`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from te_core.calls import argument_mistake
from te_core.harmless import Keeper
from te_core.mechanisms.facts import vetting
from te_core.mechanisms.facts.commands import ShellRun, form_of
from te_core.mechanisms.facts.records import Fact, Kind, Saw, Sighting, Verdict, fact_id

_COLONS = "::"
_MAX_LABELS = 4
_MAX_PREFIX_PARTS = 3
_LABEL = re.compile(r"[A-Za-z_][\w./:-]{0,199}", re.ASCII)
_NOT_LOADED = re.compile(r"No module named|Failed to import test|has no attribute|not found")


def observe(run: ShellRun) -> Iterator[Sighting]:
    checks = [cmd for cmd in run.cmds if cmd.is_check]
    if len(checks) != 1 or (form := form_of(checks[0])) is None:
        return
    if run.tests_ran:
        saw = Saw.LABEL_LOADED
    elif run.reading.failed and run.error is None and _did_not_load(run):
        saw = Saw.LABEL_FAILED
    else:
        return
    given = checks[0].arguments
    kept = Keeper(trusting=True).words(given, checks[0], context=form.text)
    labels = [
        word.removeprefix("./")
        for before, word, own in zip(("", *given), given, kept, strict=False)
        # One word after a flag may be its value, and so a password.
        if word == own and not (before[:1] == "-" and word.isalnum())
    ]
    for label in list(filter(_LABEL.fullmatch, labels))[:_MAX_LABELS]:
        # Beside a label that loads, the runner reports one that does not as one more error.
        unloaded = run.tests_ran and "_FailedTest" in run.call.output
        if not unloaded and not vetting.holds_secret(label):
            yield Sighting(saw, form, label)


def suggest(seen: Sequence[Sighting]) -> Iterator[Fact]:
    for at, bad in enumerate(seen):
        if bad.saw is not Saw.LABEL_FAILED or bad.form is None:
            continue
        for good in seen[at + 1 :]:
            if good.saw is Saw.LABEL_LOADED and good.form == bad.form:
                for shape in _shapes_mended(bad.name, good.name):
                    id = fact_id(Kind.LABEL, bad.form.key, shape)
                    yield Fact(id=id, kind=Kind.LABEL, form=bad.form, name=shape)


def judge(fact: Fact, seen: Sequence[Sighting], given: bool) -> Verdict:
    own = [s for s in seen if s.saw in (Saw.LABEL_FAILED, Saw.LABEL_LOADED) and s.form == fact.form]
    outcomes = {(s.saw, _has_shape(s.name, fact.name)) for s in own}
    failed, used = (Saw.LABEL_FAILED, True) in outcomes, (Saw.LABEL_LOADED, False) in outcomes
    return Verdict(
        relevant=bool(own),
        needed=failed or (given and used),
        confirmed=failed or used,
        contradicted=(Saw.LABEL_LOADED, True) in outcomes,
    )


def describe(fact: Fact) -> str:
    assert fact.form
    if fact.name == _COLONS:
        return f"Test labels for {fact.form.shown} load here when joined with `.`, not with `::`."
    return f"Test labels for {fact.form.shown} load here only without a leading `{fact.name}`."


def _did_not_load(run: ShellRun) -> bool:
    return argument_mistake(run.call.output) or bool(_NOT_LOADED.search(run.reading.error_line))


def _has_shape(label: str, shape: str) -> bool:
    return _COLONS in label if shape == _COLONS else label.startswith(shape)


def _shapes_mended(bad: str, good: str) -> list[str]:
    """What was wrong with `bad`, if `good` is the same label in another shape."""
    cuts = [found.end() for found in re.finditer(r"[./]", bad)][:_MAX_PREFIX_PARTS]
    for cut in (0, *cuts):
        if _dotted(bad[cut:]) == _dotted(good):
            shapes = [bad[:cut]] if cut else []
            if _COLONS in bad and _COLONS not in good:
                shapes.append(_COLONS)
            return list(filter(vetting.is_token, shapes))
    return []


def _dotted(label: str) -> str:
    return re.sub(r"\.py(?=::|$)", "", label).replace(_COLONS, ".").replace("/", ".").rstrip(".")
