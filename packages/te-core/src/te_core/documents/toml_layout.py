"""Parse and spell TOML with tomlkit, and locate its tables and lines."""

from __future__ import annotations

import re
from bisect import bisect_left
from typing import Any

import tomlkit
from attrs import Factory, define
from tomlkit.exceptions import ParseError, TOMLKitError

from te_core.documents.scaffold import Keys
from te_core.documents.spans import Invalid, Item, Scanner, Syntax, line_at, line_start

MARKER = "  # added by TokenEconomizer"

_CLASH = "not valid TOML (a key or a table is given twice)"
_STRING = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_LONG_STRING = r'"""(?:[^\\]|\\.)*?"{3,5}' + r"|'''.*?'{3,5}"
_KEY_PART = re.compile(rf"{_STRING}|[\w-]+")
SYNTAX = Syntax(
    filler=re.compile(r"\s+|(?P<line>#[^\r\n]*)"),
    rest_of_line=re.compile(r"[ \t]*(?:#[^\r\n]*)?(?=\r?\n)"),
    key=re.compile(rf"(?:{_KEY_PART.pattern})(?:[ \t]*\.[ \t]*(?:{_KEY_PART.pattern}))*"),
    # A space can stand between a date and its time.
    scalar=re.compile(rf"{_LONG_STRING}|{_STRING}|[^\s,\]}}#]+(?: \d[^\s,\]}}#]*)?", re.S),
    decode_key=lambda key: tuple(
        str(tomlkit.value(part)) if part[0] in "\"'" else part for part in _KEY_PART.findall(key)
    ),
    marker=MARKER,
)
_OPEN_HEADER = re.compile(r"\[\[?[ \t]*")
_CLOSE_HEADER = re.compile(r"[ \t]*\]\]?")


@define
class Section:
    """A header with the keys under it. The first section of a file has no header and no path."""

    path: Keys
    start: int = 0
    header_end: int = 0
    repeated: bool = False
    """Its header has double brackets: it is one element of a list."""
    pairs: list[Item] = Factory(list)


def parse(text: str) -> dict[str, Any]:
    text = text.replace("\r\n", "\n")  # or a long string would depend on how the file was saved
    try:
        return tomlkit.parse(text).unwrap()
    except ParseError as error:
        if _is_clash(error):
            raise Invalid(_CLASH, _line_of_clash(text)) from None
        reason = re.split("[\"':]| at line ", str(error))[0].strip()  # the rest quotes the file
        raise Invalid(f"not valid TOML ({reason})", error.line) from None
    except TOMLKitError:
        raise Invalid(_CLASH, _line_of_clash(text)) from None


def _is_clash(error: TOMLKitError) -> bool:
    """Whether a key or a table is defined twice, which tomlkit notices only further on."""
    return not isinstance(error, ParseError) or isinstance(error.__cause__, TOMLKitError)


def _line_of_clash(text: str) -> int:
    """The first line with which the text stops being valid."""

    def clashes(end: int) -> bool:
        try:
            tomlkit.parse(text[:end]).unwrap()
        except TOMLKitError as error:
            return _is_clash(error)
        return False

    ends = [match.end() for match in re.finditer(r"\n|\Z", text)]
    return min(bisect_left(ends, True, key=clashes) + 1, line_at(text, len(text)))


def sections(text: str) -> list[Section]:
    scanner = Scanner(text, SYNTAX)
    found = [Section(())]
    while True:
        scanner.skip()
        if scanner.position >= len(text):
            return found
        if not scanner.at("["):
            found[-1].pairs.append(scanner.item(keyed=True))
            continue
        start = line_start(text, scanner.position)
        repeated = scanner.expect(_OPEN_HEADER).startswith("[[")
        path = SYNTAX.decode_key(scanner.expect(SYNTAX.key))
        scanner.expect(_CLOSE_HEADER)
        found.append(Section(path, start, line_end(text, scanner.position), repeated))


def line_end(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def spell_key(path: Keys) -> str:
    return ".".join(tomlkit.key(part).as_string() for part in path)


def spell_pair(path: Keys, value: Any) -> str:
    return f"{spell_key(path)} = {spell_value(value)}"


def spell_value(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        pairs = ", ".join(spell_pair((key,), item) for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spell_value, value))}]"
    spelling: str = tomlkit.item(value).as_string()
    return spelling
