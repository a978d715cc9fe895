"""Reading what a model, or the agent that called it, wrote back."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from te_core.text import one_line

MAX_REPLY_CHARS = 100_000
_MAX_ATTEMPTS = 200
_ECHO_CHARS = 20
_OPENING = re.compile(r"[{\[]")


def document_in(text: str, schema: Mapping[str, Any]) -> Any | None:
    """The last JSON object or array in `text` that meets `schema`.

    Models wrap their answer in fences and prose, and sometimes draft it first.
    """
    from jsonschema import Draft202012Validator

    if len(text) > MAX_REPLY_CHARS:
        return None
    validator = Draft202012Validator(dict(schema))
    try:
        return next(filter(validator.is_valid, reversed(list(_documents(text)))), None)
    except (RecursionError, ValueError):  # nested too deeply, or with a number that is none
        return None


def without_echo(error: str, sent: str) -> str:
    """An agent's complaint, without the lines in which it repeats what it was sent."""
    sent = " ".join(sent.split())

    def echoes(line: str) -> bool:
        starts = range(max(len(line) - _ECHO_CHARS, 0) + 1)
        return any(line[at : at + _ECHO_CHARS] in sent for at in starts)

    lines = (one_line(line, 300) for line in error.splitlines()[-20:])
    return " ".join(line for line in lines if not echoes(line)) or "the agent reported an error"


def _documents(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, strict=False)
    at = 0
    for _ in range(_MAX_ATTEMPTS):
        if not (opening := _OPENING.search(text, at)):
            return
        try:
            document, at = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            # From where it broke: a whole part of a broken document is no answer.
            at = max(error.pos, opening.end())
        else:
            yield document


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(literal)
    return number
