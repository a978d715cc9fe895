"""Putting an item between brackets and taking it out. Each splice is the other's inverse."""

from __future__ import annotations

from te_core.documents.spans import Node, Syntax, indent_at, newline_of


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
