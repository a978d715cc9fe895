"""Parse and edit JSON text, with or without comments and trailing commas."""

from __future__ import annotations

import json
import re
from typing import Any

from te_core.documents import spans
from te_core.documents.scaffold import Keys, Scaffold
from te_core.documents.spans import (
    Invalid,
    Node,
    Scanner,
    Syntax,
    descend,
    indent_at,
    line_at,
    newline_of,
)
from te_core.model import Entry

# An unclosed string or comment matches too, so that no text is searched twice.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_COMMENT = r"(?P<line>//[^\r\n]*)|/\*.*?(?:\*/|(?P<unclosed>\Z))"
_TOKEN = re.compile(rf'{_STRING}|(?P<comment>{_COMMENT})|[,:\[\]{{}}]|[^\s,:\[\]{{}}"/]+', re.S)
_SYNTAX = Syntax(
    filler=re.compile(rf"\s+|{_COMMENT}", re.S),
    rest_of_line=re.compile(r"(?:[ \t]|/\*(?:(?!\*/).)*\*/)*(?://[^\r\n]*)?(?=\r?\n)"),
    key=re.compile(_STRING),
    scalar=re.compile(rf"{_STRING}|[^\s,\]}}/]+"),
    decode_key=lambda key: (json.loads(key),),
)


def parse(text: str, *, comments: bool) -> dict[str, Any]:
    plain = _plain(text, comments=comments)
    if not plain.strip(" \t\r\n"):
        return {}
    try:
        data = json.loads(plain)
    except json.JSONDecodeError as error:
        raise Invalid(f"not valid JSON ({error.msg})", error.lineno) from None
    if not isinstance(data, dict):
        raise Invalid("not a JSON object", line_at(plain, len(plain) - len(plain.lstrip())))
    _root(text)  # refuses a repeated key, on whose meaning programs disagree
    return data


def _plain(text: str, *, comments: bool) -> str:
    """The text as standard JSON, with every line where it was."""
    blanks = []
    before, last, last_start = "", "", 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token in ("NaN", "Infinity", "-Infinity"):  # only Python's parser takes these
            raise Invalid(f"not valid JSON ({token})", line_at(text, match.start()))
        if match["comment"]:
            if not comments or match["unclosed"] is not None:
                reason = "a comment is never closed" if comments else "it allows no comments"
                raise Invalid(f"not valid JSON ({reason})", line_at(text, match.start()))
            blanks.append(match.span())
            continue
        if comments and token in ("]", "}") and last == "," and before not in ("[", "{"):
            blanks.append((last_start, last_start + 1))
        before, last, last_start = last, token, match.start()
    pieces, position = [], 0
    for start, end in sorted(blanks):
        pieces += [text[position:start], " " + "\n" * text.count("\n", start, end)]
        position = end
    return "".join(pieces) + text[position:]


def _root(text: str) -> Node | None:
    scanner = Scanner(text, _SYNTAX)
    scanner.skip()
    return scanner.value() if scanner.at("{") else None


class JsonEditor:
    def __init__(self, text: str, scaffold: Scaffold) -> None:
        self.text = text
        self.scaffold = scaffold

    def add(self, entry: Entry) -> None:
        root = _root(self.text) or self._add_root()
        node, rest = descend(root, entry.path)
        path = entry.path[: len(entry.path) - len(rest)]
        value = [entry.value] if entry.member and rest else entry.value
        for key in reversed(rest[1:]):
            value = {key: value}
        for depth in range(len(path) + 1, len(entry.path) + entry.member):
            self.scaffold.note_container(entry.path[:depth])

        text, newline = self.text, newline_of(self.text)
        step, colon = self._style(root)
        space = " " if colon.endswith(" ") else ""
        spread = self._is_spread(root, path)
        item = json.dumps(
            value,
            ensure_ascii=False,
            indent=step if spread else None,
            separators=("," if spread else "," + space, colon),
        )
        if rest:
            item = json.dumps(rest[0], ensure_ascii=False) + colon + item
        if node.items:
            item = item.replace("\n", newline + indent_at(text, node.items[-1].start))
            self.text = spans.append(text, node, item, _SYNTAX, space)
            return
        if spread:
            margin = newline + indent_at(text, node.start)
            item = ("\n" + item).replace("\n", margin + step) + margin
        self.scaffold.note_gap(path, spans.gap_of(text, node))
        self.text = spans.fill(text, node, item)

    def remove(self, path: Keys, index: int | None = None) -> None:
        """Take out the key at `path`, or the element `index` of the list there."""
        holder = path[:-1] if index is None else path
        node = self._node(holder)
        assert node is not None
        if index is None:
            index = [item.key for item in node.items].index(path[-1:])
        gap = self.scaffold.take_gap(holder) if len(node.items) == 1 else ""
        self.text = spans.remove(self.text, node, index, _SYNTAX, gap)

    def prune(self, path: Keys) -> bool:
        """Take out a container if it is empty, and say whether it is gone."""
        node = self._node(path)
        if node and not spans.is_bare(self.text, node):
            return False
        if node:
            self.remove(path)
        return True

    def finish(self) -> str:
        blank = self.scaffold.blank
        root = None if blank is None else _root(self.text)
        if blank is None or not root or not spans.is_bare(self.text, root):
            return self.text
        self.scaffold.blank = None
        before, after = self.text[: root.start], self.text[root.end :]
        return before + after if after.strip() else before.rstrip() + blank

    def _add_root(self) -> Node:
        comments, newline = self.text.rstrip(), newline_of(self.text)
        self.scaffold.blank = self.text[len(comments) :]
        head = comments + newline if comments else ""
        self.text = head + "{}" + newline
        return Node(len(head), len(head) + 2, "{")

    def _node(self, path: Keys) -> Node | None:
        root = _root(self.text)
        if root is None:
            return None
        node, rest = descend(root, path)
        return None if rest else node

    def _style(self, root: Node) -> tuple[str, str]:
        """One step of the file's indentation, and how it writes a colon."""
        if not root.items:
            return "  ", ": "
        item = root.items[-1]
        colon = self.text[item.key_end : item.value.start]
        step = indent_at(self.text, item.start).removeprefix(indent_at(self.text, root.start))
        return step if item.starts_line else "  ", colon if colon in (":", " : ") else ": "

    def _is_spread(self, root: Node, path: Keys) -> bool:
        """Whether a container has an item to a line. An empty one takes after its parent."""
        node, _ = descend(root, path)
        if node.items:
            return node.items[-1].starts_line
        if not path or "\n" in self.text[node.start : node.end]:
            return True
        return self._is_spread(root, path[:-1])
