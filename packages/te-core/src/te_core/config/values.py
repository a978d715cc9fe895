"""Readers of one setting's value. Each takes JSON or typed text, and raises ValueError."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

Reader = Callable[[object], object]
_ON = {"on", "true", "yes", "1", "enable", "enabled"}
_OFF = {"off", "false", "no", "0", "disable", "disabled"}


def _word(value: object) -> str:
    return str(value).strip().lower()


def switch(value: object) -> bool:
    if _word(value) not in _ON | _OFF:
        raise ValueError("expected on or off")
    return _word(value) in _ON


def choice(*words: str, on: str = "on") -> Reader:
    """One of `words`. Where `off` is among them, any spelling of a switch works too."""

    def read(value: object) -> str:
        word = _word(value)
        if "off" in words and word in _ON | _OFF:
            return on if word in _ON else "off"
        if word not in words:
            raise ValueError(f"expected one of {', '.join(words)}")
        return word

    return read


def number(low: float, high: float = 1e12, *, whole: bool = False) -> Reader:
    bounds = f"from {low:g} to {high:g}" if high < 1e12 else f"of at least {low:g}"

    def read(value: object) -> float:
        try:
            parsed = float(_word(value))
        except ValueError:
            parsed = math.nan
        if not low <= parsed <= high or (whole and not parsed.is_integer()):
            raise ValueError(f"expected {'a whole' if whole else 'a'} number {bounds}")
        return int(parsed) if parsed.is_integer() else parsed

    return read


def integer(low: int) -> Reader:
    return number(low, whole=True)


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text")
    return value.strip()


def model_name(value: object) -> str:
    """`off`, `auto`, or a model's name."""
    word = _word(value)
    if word in {*_ON, *_OFF, "auto"}:
        return "off" if word in _OFF else "auto"
    if not re.fullmatch(r"\w[\w.:/@\[\]-]{0,199}", text(value)):
        raise ValueError("expected off, auto or a model's name")
    return text(value)


def percent_or_auto(value: object) -> object:
    try:
        return "auto" if _word(value) == "auto" else number(0, 1000)(_word(value).rstrip("%"))
    except ValueError:
        raise ValueError("expected auto, or a percentage from 0 to 1000") from None


def names(value: object) -> str:
    """Comma-separated names. A JSON list of them is taken too."""
    parts = value if isinstance(value, list) else text(value).split(",")
    return ",".join(name for part in parts if (name := text(part)))


def size_or(*words: str) -> Reader:
    """A number of tokens, or one of `words`, the last of which is what `on` means."""

    def read(value: object) -> object:
        for reader in (choice(*words, on=words[-1]), integer(1)):
            try:
                return reader(value)
            except ValueError:
                continue
        raise ValueError(f"expected {', '.join(words)} or a whole number of tokens")

    return read
