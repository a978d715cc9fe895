"""What is noted about a session, and the text that a model is given after a compaction. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve, frozen

from te_core.accounting.sources import names_in, names_used
from te_core.calls import read_call
from te_core.model import Call, ToolKind
from te_core.secrets import mask
from te_core.text import CHARS_PER_TOKEN, both_ends, printable

MAX_TOKENS = 400
HEADING = "TokenEconomizer anchor: a record of this session up to the compaction."
POINT_CHARS = 600
_PROMPT_CHARS, _EARLIER_CHARS, _COMMAND_CHARS, _PATH_CHARS = 900, 160, 160, 200
_MASKED_CHARS = 16_000
_TURNS, _FILES, _POINTS, _NAMES = 5, 40, 8, 60
_NAMES_LABEL, _NAMES_BYTES, _NAMED_CHARS = "\nNames in recent calls: ", 300, 2000
# Every part's room is scaled by the first of these at which the whole fits.
_SCALES = (3, 2, 1.5, 1.2, 1, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.1)


@frozen(kw_only=True)
class TurnNote:
    prompt: str = ""
    calls: int = 0
    edits: int = 0
    check: str = ""


@frozen(kw_only=True)
class Notes:
    """All text in it is masked, and on one line. Only `storable` notes are stored."""

    since: float = 0
    """When the conversation was last cleared."""
    origin: str = ""
    """The id of the session that it was first forked from."""
    due: bool = False
    """A compaction has not been answered yet."""
    task: str = ""
    turns: tuple[TurnNote, ...] = ()
    files: tuple[str, ...] = ()
    """The most recently edited comes last."""
    check: str = ""
    edited_since_check: bool = False
    points: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """Files and identifiers that calls have named, the latest last."""


def safe_line(text: str, limit: int) -> str:
    """Both ends are kept: after a pasted log, the request is at the end."""
    masked = mask(printable(both_ends(text, _MASKED_CHARS)))
    return _cut(" ".join(masked.split()), limit)


def with_prompt(notes: Notes, text: str) -> Notes:
    prompt = safe_line(text, _PROMPT_CHARS)
    if not prompt:
        return notes
    earlier = [evolve(t, prompt=_cut(t.prompt, _EARLIER_CHARS)) for t in notes.turns[1 - _TURNS :]]
    return evolve(notes, task=notes.task or prompt, turns=(*earlier, TurnNote(prompt=prompt)))


def with_call(notes: Notes, call: Call, top: str) -> Notes:
    *earlier, turn = notes.turns or (TurnNote(),)
    turn = evolve(turn, calls=turn.calls + 1)
    if call.kind in (ToolKind.SHELL, ToolKind.POLL, ToolKind.EDIT):
        reading = read_call(call, top, notes.files)
        if reading.edits:
            edited = dict.fromkeys(safe_line(p, _PATH_CHARS) for p in reading.edits[-_FILES:])
            files = (*(file for file in notes.files if file not in edited), *edited)
            notes = evolve(notes, files=files[-_FILES:], edited_since_check=True)
            turn = evolve(turn, edits=turn.edits + 1)
        if reading.check:
            result = {True: "passed", False: "failed", None: "ran"}[reading.passed]
            own = next((piece.text for piece in reversed(reading.pieces) if piece.is_check), "")
            command = safe_line(own or call.command or call.tool, _COMMAND_CHARS)
            cause = reading.error_line if reading.passed is False else ""
            check = f"{result}: `{command}`" + (f" -> {cause}" if cause else "")
            notes = evolve(notes, check=check, edited_since_check=reading.edited_after_check)
            turn = evolve(turn, check=result)
    named = _named(call, top)
    names = (*(name for name in notes.names if name not in named), *sorted(named))
    return evolve(notes, turns=(*earlier, turn), names=names[-_NAMES:])


def _named(call: Call, top: str) -> set[str]:
    command, arguments = (mask(text[:_NAMED_CHARS]) for text in (call.command, call.arguments))
    paths = tuple(mask(path[:_NAMED_CHARS]) for path in call.paths[:_FILES])
    names = names_used(evolve(call, command=command, arguments=arguments, paths=paths))
    return {name for name in names - names_in(top) if " " not in name}


def storable(notes: Notes) -> Notes:
    """Without what may hold a password: prompts, names, and the last check's words."""
    turns = tuple(evolve(turn, prompt="") for turn in notes.turns)
    return evolve(notes, task="", turns=turns, names=(), check=notes.check.partition(":")[0])


def with_point(notes: Notes, text: str) -> Notes:
    point = safe_line(text, POINT_CHARS)
    if not point:
        return notes
    return evolve(notes, points=(*(p for p in notes.points if p != point), point)[-_POINTS:])


def render(notes: Notes) -> str:
    """Empty if there is nothing to say. Bytes are counted, as other scripts take more tokens."""
    most = MAX_TOKENS * CHARS_PER_TOKEN
    for_names = min(len(", ".join(notes.names).encode()), _NAMES_BYTES)
    for scale in _SCALES:
        lines = _lines(notes, scale)
        text = "\n".join([HEADING, *lines]) if lines else ""
        if len(text.encode()) <= most - for_names:
            return text and text + _names_line(notes.names, text, most - len(text.encode()))
    return ""


def _names_line(names: Sequence[str], said: str, room: int) -> str:
    """The latest names that fit: those are the likeliest to be needed again."""
    shown, room = [], room - len(_NAMES_LABEL)
    for name in (name for name in reversed(names) if name not in said):
        if (room := room - len(name.encode()) - 2) < 0:
            break
        shown.append(name)
    return _NAMES_LABEL + ", ".join(shown) if shown else ""


def _lines(notes: Notes, scale: float) -> list[str]:
    def room(chars: int) -> int:
        return int(chars * scale)

    latest = notes.turns[-1].prompt if notes.turns else ""
    stale = " (files were edited since)" if notes.check and notes.edited_since_check else ""
    parts = {
        "Task, in the user's words": _cut(notes.task, room(320)),
        "Latest request": _cut(latest, room(260)) if latest != notes.task else "",
        "Key points": _newest(notes.points, " | ", room(450)),
        "Files edited": _newest(notes.files, ", ", room(220)),
        "Last check": notes.check and _cut(notes.check, room(200), head=True) + stale,
    }
    lines = [f"{label}: {text}" for label, text in parts.items() if text]
    if turns := [_summary(turn, min(room(50), 80)) for turn in notes.turns]:
        lines += ["Latest turns:", *turns[-max(room(3), 1) :]]
    return lines


def _summary(turn: TurnNote, room: int) -> str:
    facts = [f"{turn.calls} call(s)"]
    facts += [f"{turn.edits} edit(s)"] if turn.edits else []
    facts += [f"check {turn.check}"] if turn.check else []
    said = f'"{_cut(turn.prompt, room, head=True)}": ' if turn.prompt else ""
    return f"- {said}{', '.join(facts)}"


def _newest(items: Sequence[str], separator: str, room: int) -> str:
    """As many of the last items as fit, and always some of the very last."""
    shown = list(items)
    while len(shown) > 1 and len(separator.join(shown)) > room:
        del shown[0]
    left_out = len(items) - len(shown)
    return _cut(separator.join(shown), room) + (f" (and {left_out} earlier)" if left_out else "")


def _cut(text: str, limit: int, *, head: bool = False) -> str:
    if head and len(text) > limit:
        return text[: limit - 1] + "…"
    return both_ends(text, limit, " … ")
