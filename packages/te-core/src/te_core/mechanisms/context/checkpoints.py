"""Finding `te checkpoint` in a finished call: inside a sandbox it cannot save anything itself."""

from __future__ import annotations

from te_core.model import Call, ToolKind
from te_core.shell import parse

SAVED = "Checkpoint saved."
LEFT_TO_HOOK = "Checkpoint noted: "
_OPTIONS_WITH_VALUE = ("--host", "--cwd", "--session")


def points_in(call: Call) -> list[str]:
    if call.kind is not ToolKind.SHELL or call.refused or "checkpoint" not in call.command:
        return []
    commands = [_plain(piece.words[1:]) for piece in parse(call.command) if piece.program == "te"]
    typed = [" ".join(words[1:]) for words in commands if words[:1] == ["checkpoint"]]
    if not typed:
        return []
    # What the command printed has the shell's expansions done, which the command line has not.
    lines = call.output.split("\n")
    if printed := [x.removeprefix(LEFT_TO_HOOK) for x in lines if x.startswith(LEFT_TO_HOOK)]:
        return printed[: len(typed)]
    return [] if SAVED in call.output or call.is_error else [text for text in typed if text != "-"]


def _plain(words: tuple[str, ...]) -> list[str]:
    """`words` without options. None at all, if they only ask for help."""
    if "--help" in words or "-h" in words:
        return []
    return [
        word
        for before, word in zip(("", *words), words, strict=False)
        if before not in _OPTIONS_WITH_VALUE
        and word.partition("=")[0] not in (*_OPTIONS_WITH_VALUE, "--")
    ]
