"""Locate values in valid JSON or inline TOML, and splice items in and out of their brackets."""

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


def gap_of(text: str, node: Node) -> str:
    """The white space before a container's closing bracket."""
    inside = text[node.start + 1 : node.end - 1]
    return inside[len(inside.rstrip()) :]


def is_bare(text: str, node: Node) -> bool:
    """Whether this is a container with nothing in it, not even a comment."""
    return bool(node.opener) and not text[node.start + 1 : node.end - 1].strip()


def fill(text: str, node: Node, content: str) -> str:
    """Put `content` in the place of an empty container's gap."""
    closer = node.end - 1
    return text[: closer - len(gap_of(text, node))] + content + text[closer:]


def append(text: str, node: Node, item: str, syntax: Syntax, space: str = " ") -> str:
    """Add an item after the last, on a line of its own and with a comma if the last is so."""
    last = node.items[-1]
    if last.comma is None:
        end = position = last.value.end
        comma = ","
    else:
        end = position = last.comma + 1
        comma, item = "", item + ","
    if last.starts_line:
        space = newline_of(text) + indent_at(text, last.start)
        if rest := syntax.rest_of_line.match(text, end):
            position = rest.end()  # a comment stays with the item that it is about
            item += syntax.marker
    return text[:end] + comma + text[end:position] + space + item + text[position:]


def remove(text: str, node: Node, index: int, syntax: Syntax, gap: str = "") -> str:
    """Take an item out, and leave people's comments. `gap` is for a container left empty."""
    item = node.items[index]
    head, tail = text[: item.start], text[item.value.end :]
    if item.comma is not None:
        tail = text[item.value.end : item.comma].rstrip(" \t") + text[item.comma + 1 :]
    if syntax.marker and tail.startswith((syntax.marker + "\n", syntax.marker + "\r")):
        tail = tail[len(syntax.marker) :]
    ends_line = tail.lstrip(" \t").startswith(("\n", "\r"))
    is_last = index == len(node.items) - 1
    emptied = is_last and index == 0 and tail.lstrip().startswith(("]", "}"))

    if emptied and ("\n" in gap or not item.after_line_comment):
        return head.rstrip() + gap + tail.lstrip()
    hands_over_place = not is_last and (index == 0 or item.starts_line)
    if not ends_line and (hands_over_place or item.after_line_comment):
        tail = tail.lstrip(" \t")
    else:
        head = head.rstrip(" \t").removesuffix("\n").removesuffix("\r")
    if item.comma is None and index and (comma := node.items[index - 1].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    return head + tail
