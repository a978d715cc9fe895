"""Approve, reject or edit a playbook, as the person decides."""

from __future__ import annotations

import os.path
from collections.abc import Sequence
from typing import Any

import tomlkit
from attrs import evolve
from tomlkit.exceptions import TOMLKitError

from te_core.context import Context
from te_core.mechanisms.playbooks import archive, messages, prompts, track_record
from te_core.mechanisms.playbooks.commands import commands_in
from te_core.mechanisms.playbooks.offering import library_of
from te_core.mechanisms.playbooks.records import Kind, Playbook, Result, Run, State, Step
from te_core.mechanisms.playbooks.templates import PLACEHOLDER, could_be
from te_core.model import Refusal
from te_core.secrets import mask
from te_core.shell import parse
from te_core.text import printable

_TEXTS = ("name", "summary")
_LISTS = ("trigger", "steps", "files", "avoid")
_MAX_CHARS = 20_000


def approve(ctx: Context, playbook: Playbook) -> Playbook:
    approved = _watching(ctx, evolve(playbook, state=State.APPROVED, reason="", since=ctx.now))
    library_of(ctx).save(approved, news=False)
    return approved


def reject(ctx: Context, playbook: Playbook) -> Playbook:
    rejected = evolve(playbook, state=State.REJECTED, reason="", since=ctx.now)
    library_of(ctx).save(rejected, news=False)
    return rejected


def as_document(playbook: Playbook) -> str:
    document = tomlkit.document()
    document.add(tomlkit.comment("A prompt matches if it has most of the trigger's words."))
    document.add(tomlkit.comment("In a step, <name> is a parameter and <name...> a list."))
    for key, value in _fields(playbook).items():
        document[key] = tomlkit.item(value).multiline(True) if key in _LISTS[1:] else value
    return tomlkit.dumps(document)


def edit(ctx: Context, playbook: Playbook, document: str, *, unverified: bool) -> Playbook:
    """Store `playbook` with the keys that `document` sets."""
    library = library_of(ctx)
    fields = _fields(playbook) | _parsed(document)
    name = fields["name"]
    if len(name) > messages.MAX_NAME or not messages.NAME.fullmatch(name):
        raise Refusal(f"a name is up to {messages.MAX_NAME} lower-case letters, digits and hyphens")
    if name != playbook.name and library.find(name):
        raise Refusal(f"there is a playbook {name!r} already")
    if not fields["steps"] or not prompts.terms(fields["trigger"]):
        raise Refusal(
            "a playbook needs a step, and a trigger word other than a filler such as 'the'"
        )
    old = {step.text: step for step in playbook.steps}
    runs = archive.minable(ctx.store, ctx.repo.key) if set(fields["steps"]) - set(old) else []
    steps = tuple(old.get(text) or _new_step(text, runs) for text in fields["steps"])
    if not unverified and (unseen := [s.text for s in steps if not s.runs and s.text not in old]):
        raise Refusal(
            f"no green turn here has run `{unseen[0]}`; with --unverified it is added all the "
            "same, and marked as never seen to run"
        )
    files, changed = tuple(fields["files"]), steps != playbook.steps
    place = playbook.edit_before if files or not playbook.files else None
    edited = evolve(
        playbook,
        name=name,
        summary=fields["summary"],
        trigger=tuple(fields["trigger"]),
        steps=steps,
        parameters=tuple(
            dict.fromkeys(n for step in steps for n in PLACEHOLDER.findall(step.text))
        ),
        files=files,
        edit_before=0 if files and place is None else place and min(place, len(steps)),
        avoid=tuple(fields["avoid"]),
        edited=True,
        # Its uses so far, and an exported script, were those of other steps.
        since=ctx.now if changed else playbook.since,
        script="" if changed else playbook.script,
    )
    if not messages.fits(edited) or len(edited.trigger) > 2 * prompts.MAX_TERMS:
        raise Refusal(f"a playbook is at most {messages.MAX_TOKENS} tokens; shorten it")
    edited = _watching(ctx, edited)
    with ctx.store.transaction():
        if changed:
            library.drop_uses(edited)
        library.save(edited)
    return edited


def _watching(ctx: Context, playbook: Playbook) -> Playbook:
    files = track_record.own_files(playbook)
    return evolve(
        playbook, watched=tuple(f for f in files if os.path.exists(ctx.repo.checkout / f))
    )


def _fields(playbook: Playbook) -> dict[str, Any]:
    return {
        "name": playbook.name,
        "summary": playbook.summary,
        "trigger": list(playbook.trigger),
        "steps": [step.text for step in playbook.steps],
        "files": list(playbook.files),
        "avoid": list(playbook.avoid),
    }


def _parsed(document: str) -> dict[str, Any]:
    if len(document) > _MAX_CHARS:
        raise Refusal(f"a playbook is at most {messages.MAX_TOKENS} tokens; shorten it")
    try:
        fields = tomlkit.parse(document).unwrap()
    except TOMLKitError as error:
        raise Refusal(f"the playbook is not valid TOML: {error}") from None
    for key, value in fields.items():
        if key not in (*_TEXTS, *_LISTS):
            raise Refusal(f"unknown key {key!r}; a playbook has {', '.join((*_TEXTS, *_LISTS))}")
        texts = value if key in _LISTS else [value]
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise Refusal(f"{key} must be {'a list of strings' if key in _LISTS else 'a string'}")
        if any("\n" in t or printable(t) != t or (key in _LISTS and not t.strip()) for t in texts):
            raise Refusal(f"each text in {key} must be one line, and not empty")
        if any(mask(plain := PLACEHOLDER.sub("$X", text)) != plain for text in texts):
            raise Refusal(f"{key} seems to hold a secret; use a variable or a <parameter>")
    return fields


def _new_step(text: str, runs: Sequence[Run]) -> Step:
    seen = [
        [c for c in run.commands if c.result is Result.OK and could_be(text, c.text)]
        for run in runs
    ]
    command = next(commands_in(parse(PLACEHOLDER.sub("0", text)), ""), None)
    if command is None:
        return Step(text=text, key="")
    return Step(
        text=text,
        key=command.key,
        verb=command.verb,
        check=command.kind in (Kind.CHECK, Kind.PROBE),
        script=command.script,
        runs=sum(any(c.key == command.key for c in found) for found in seen),
    )
