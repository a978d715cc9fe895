"""Where the values of an already validated text lie. JSON and inline TOML share one shape."""

from __future__ import annotations

import re
from collections.abc import Callable

from attrs import Factory, define, frozen

from te_core.documents.scaffold import Keys


class Invalid(ValueError):
    """The text cannot be used. The reason never quotes a value, which could be a secret."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(f"line {line}: {reason}")


@frozen(kw_only=True)
class Syntax:
    filler: re.Pattern[str]
    """One run of white space or one comment. The group `line` is a comment that ends its line."""
    rest_of_line: re.Pattern[str]
    """White space and comments up to a line's end."""
    key: re.Pattern[str]
    scalar: re.Pattern[str]
    decode_key: Callable[[str], Keys]
    marker: str = ""
    """The comment that follows an item of ours which has a line to itself."""


@define
class Node:
    start: int
    end: int
    opener: str = ""
    """`{`, `[`, or nothing for a scalar."""
    items: list[Item] = Factory(list)


@define
class Item:
    key: Keys
    """Empty in a list. Only TOML's dotted keys have several parts."""
    start: int
    key_end: int
    value: Node
    starts_line: bool = False
    after_line_comment: bool = False
    comma: int | None = None


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def indent_at(text: str, position: int) -> str:
    line = text[line_start(text, position) : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def newline_of(text: str) -> str:
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"


def descend(node: Node, path: Keys) -> tuple[Node, Keys]:
    """The deepest value on the way to `path`, and the keys that remain below it."""
    for item in node.items:
        if item.key and path[: len(item.key)] == item.key:
            return descend(item.value, path[len(item.key) :])
    return node, path


class Scanner:
    def __init__(self, text: str, syntax: Syntax) -> None:
        self.text = text
        self.syntax = syntax
        self.position = 0

    def at(self, prefix: str) -> bool:
        return self.text.startswith(prefix, self.position)

    def skip(self) -> bool:
        """Pass white space and comments, and say whether the last comment ran to its line's end."""
        line_comment = False
        while match := self.syntax.filler.match(self.text, self.position):
            self.position = match.end()
            if not match[0].isspace():
                line_comment = match.lastgroup == "line"
        return line_comment

    def expect(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.position)
        if not match:
            raise Invalid("unexpected text", line_at(self.text, self.position))
        self.position = match.end()
        return match[0]

    def item(self, *, keyed: bool) -> Item:
        start = self.position
        key = self.syntax.decode_key(self.expect(self.syntax.key)) if keyed else ()
        key_end = self.position
        if keyed:
            self.skip()
            self.position += 1  # the colon or the equals sign
            self.skip()
        return Item(key, start, key_end, self.value())

    def value(self) -> Node:
        start = self.position
        opener = self.text[start : start + 1]
        if opener not in ("{", "["):
            self.expect(self.syntax.scalar)
            return Node(start, self.position)
        self.position += 1
        items = self._items(opener)
        self.position += 1
        return Node(start, self.position, opener, items)

    def _items(self, opener: str) -> list[Item]:
        items: list[Item] = []
        seen: set[Keys] = set()
        while True:
            before = self.position
            after_line_comment = self.skip()
            if self.at("}" if opener == "{" else "]"):
                return items
            item = self.item(keyed=opener == "{")
            if item.key and item.key in seen:
                reason = f"the key {'.'.join(item.key)!r:.60} is given twice"
                raise Invalid(reason, line_at(self.text, item.start))
            seen.add(item.key)
            item.starts_line = "\n" in self.text[before : item.start]
            item.after_line_comment = after_line_comment
            items.append(item)
            self.skip()
            if self.at(","):
                item.comma = self.position
                self.position += 1
