"""Edit TOML line by line. A table is extended in the form that its owner gave it."""

from __future__ import annotations

import re
from typing import Any

from te_core.documents import spans
from te_core.documents.scaffold import Keys, Scaffold
from te_core.documents.spans import Item, Node, descend, indent_at, line_start, newline_of
from te_core.documents.toml_layout import (
    MARKER,
    SYNTAX,
    Section,
    line_end,
    sections,
    spell_key,
    spell_pair,
    spell_value,
)
from te_core.model import Entry

_BLANK_LINE = re.compile(r"^[ \t]*\r?\n", re.M)
_DIRECTIVES = re.compile(r"(?:#:[^\n]*\n)*")  # such as `#:schema`, which must stay first


def _within(path: Keys, outer: Keys) -> bool:
    return path[: len(outer)] == outer


class TomlEditor:
    def __init__(self, text: str, scaffold: Scaffold) -> None:
        self.scaffold = scaffold
        self.newline = newline_of(text)
        self.unterminated = bool(text) and not text.endswith("\n")
        self.text = text + self.newline if self.unterminated else text

    def add(self, entry: Entry) -> None:
        layout = sections(self.text)
        path, value = entry.path, entry.value
        node, rest = self._inline(layout, path)
        if entry.member and node and not rest:
            self._add_inline(node, path, spell_value(value))
            return
        if entry.member and (elements := self._elements(layout, path)):
            if not isinstance(value, dict):
                raise ValueError(f"{spell_key(path)} is a list of tables")
            pairs = [spell_pair((key,), item) for key, item in value.items()]
            self._add_section(self._end(elements[-1][-1]), f"[[{spell_key(path)}]]", pairs)
            return
        if entry.member:
            value = [value]
            self.scaffold.note_container(path)
        if node:
            self._add_inline(node, path[: -len(rest)], spell_pair(rest, value))
        else:
            self._add_pair(layout, path, value)

    def remove(self, path: Keys, index: int | None = None) -> None:
        """Take out the key at `path`, or the element `index` of the list there."""
        layout = sections(self.text)
        if index is not None:
            node, _ = self._inline(layout, path)
            if node:
                self._remove_inline(node, path, index)
            else:
                for section in reversed(self._elements(layout, path)[index]):
                    self._remove_section(section)
            return
        # A table of ours may since have been rewritten as dotted keys or under headers.
        for section in reversed(layout):
            if _within(section.path, path):
                self._remove_section(section)
                continue
            for pair in reversed(section.pairs):
                if _within(section.path + pair.key, path):
                    self._remove_pair(pair)
        while True:
            node, rest = self._inline(sections(self.text), path[:-1])
            rest += path[-1:]
            keys = [item.key for item in node.items] if node else []
            found = [index for index, key in enumerate(keys) if _within(key, rest)]
            if not node or not found:
                return
            self._remove_inline(node, path[: -len(rest)], found[0])

    def prune(self, path: Keys) -> bool:
        """Take out a container if it is empty, and say whether it is gone."""
        layout = sections(self.text)
        node, rest = self._inline(layout, path)
        if node and not rest:
            if not spans.is_bare(self.text, node):
                return False
            self.remove(path)
        for section in layout:
            if section.path == path and not section.repeated:
                if section.pairs:
                    return False
                self._remove_section(section)
        return True

    def finish(self) -> str:
        if self.unterminated:
            return self.text.removesuffix("\n").removesuffix("\r")
        return self.text

    @staticmethod
    def _inline(layout: list[Section], path: Keys) -> tuple[Node | None, Keys]:
        """The deepest value after an equals sign on the way to `path`, and the keys below it."""
        for section in layout:
            for pair in section.pairs:
                if _within(path, key := section.path + pair.key):
                    return descend(pair.value, path[len(key) :])
        return None, path

    @staticmethod
    def _elements(layout: list[Section], path: Keys) -> list[list[Section]]:
        """The sections of each element of a list of tables."""
        elements: list[list[Section]] = []
        for section in layout:
            if section.repeated and section.path == path:
                elements.append([section])
            elif elements and _within(section.path, path):
                elements[-1].append(section)
        return elements

    def _add_pair(self, layout: list[Section], path: Keys, value: Any) -> None:
        table = path[:-1]
        above = (section for section in layout if _within(table, section.path))
        section = max(above, key=lambda section: len(section.path))
        key = path[len(section.path) :]
        kin = [pair for pair in section.pairs if pair.key[0] == key[0]]
        if len(key) > 1 and not kin:
            self.scaffold.note_container(table)
            pairs = [spell_pair(path[-1:], value)]
            self._add_section(len(self.text), f"[{spell_key(table)}]", pairs)
            return
        indent = spacer = ""
        if neighbours := kin or section.pairs:
            position = line_end(self.text, neighbours[-1].value.end)
            indent = indent_at(self.text, neighbours[-1].start)
        else:
            position = section.header_end if section.path else self._top(layout)
            if position == 0 and layout[1:] and layout[1].path in self.scaffold.containers:
                # Our header opened an empty file, so it lacks the blank line that leaves with it.
                spacer = "" if layout[1].start else self.newline
        self._insert(position, indent + spell_pair(key, value) + MARKER + self.newline + spacer)

    def _top(self, layout: list[Section]) -> int:
        """Where a first key goes: after the file's opening comment, but not after a table's."""
        if len(layout) == 1:
            return len(self.text)
        if blank := _BLANK_LINE.search(self.text, 0, layout[1].start):
            return blank.start()
        directives = _DIRECTIVES.match(self.text)
        return directives.end() if directives else 0

    def _end(self, section: Section) -> int:
        if section.pairs:
            return line_end(self.text, section.pairs[-1].value.end)
        return section.header_end

    def _add_section(self, position: int, header: str, pairs: list[str]) -> None:
        lines = "".join(line + MARKER + self.newline for line in (header, *pairs))
        self._insert(position, self.newline + lines if position else lines)

    def _add_inline(self, node: Node, path: Keys, item: str) -> None:
        if node.items:
            self.text = spans.append(self.text, node, item, SYNTAX)
            return
        gap = spans.gap_of(self.text, node)
        if "\n" in gap:
            margin = self.newline + indent_at(self.text, node.start)
            item = f"{margin}  {item}{MARKER}{margin}"
        elif node.opener == "{":
            item = f" {item} "
        self.scaffold.note_gap(path, gap)
        self.text = spans.fill(self.text, node, item)

    def _remove_inline(self, node: Node, path: Keys, index: int) -> None:
        gap = self.scaffold.take_gap(path) if len(node.items) == 1 else ""
        self.text = spans.remove(self.text, node, index, SYNTAX, gap)

    def _remove_pair(self, pair: Item) -> None:
        self._cut(line_start(self.text, pair.start), line_end(self.text, pair.value.end))

    def _remove_section(self, section: Section) -> None:
        for pair in reversed(section.pairs):
            self._remove_pair(pair)
        start = section.start
        above = line_start(self.text, max(start - 1, 0))
        self._cut(start if self.text[above:start].strip() else above, section.header_end)

    def _insert(self, position: int, lines: str) -> None:
        self.text = self.text[:position] + lines + self.text[position:]

    def _cut(self, start: int, end: int) -> None:
        self.text = self.text[:start] + self.text[end:]
