"""Accessibility trees from the DevTools protocol: a line for each node that says something.

A ref is `e` and the node's own `nodeId`.
"""

from __future__ import annotations

import json
from typing import Any

from te_core.mechanisms.shortening.records import Short, View
from te_core.shell.runners import names
from te_core.text import plural

_Node = dict[str, Any]
MAX_INDENT = 40

_CONTROLS = names(
    "button link textbox searchbox checkbox radio switch combobox listbox option menuitem "
    "menuitemcheckbox menuitemradio slider spinbutton tab treeitem scrollbar DisclosureTriangle "
    "PopUpButton ToggleButton ColorWell Date DateTime InputTime"
)
_STRUCTURE = names(
    "none generic presentation group paragraph list listitem section Section LabelText Legend "
    "caption rowgroup MenuListPopup LayoutTable LayoutTableRow LayoutTableCell strong emphasis "
    "code separator Pre StaticText DescriptionList"
)
_DECORATION = frozenset(("InlineTextBox", "LineBreak", "ListMarker"))
_CELLS = frozenset(("cell", "gridcell", "columnheader", "rowheader", "LayoutTableCell"))
_STATES = names(
    "checked pressed expanded selected disabled required readonly invalid focused modal busy "
    "multiselectable level valuemin valuemax valuetext"
)
_SAID_WHEN_FALSE = ("checked", "pressed", "expanded")


def nodes_of(document: Any) -> list[_Node]:
    """The nodes, if `document` is such a tree, bare or inside the protocol's reply."""
    for key in ("result", "nodes"):
        if isinstance(document, dict) and key in document:
            document = document[key]
    is_tree = isinstance(document, list) and all(
        isinstance(node, dict) and "nodeId" in node and ("role" in node or "ignored" in node)
        for node in document
    )
    return document if is_tree else []


def outline(nodes: list[_Node], view: View) -> Short | None:
    """None if the nodes form no tree."""
    by_id = {str(node["nodeId"]): node for node in nodes}
    children = _children(by_id)
    owned = {child for ids in children.values() for child in ids}
    # Each entry: a node's id, its depth, and the text that the nearest line above has said.
    pending = [(key, 0, "") for key in reversed(by_id) if key not in owned]
    seen: set[str] = set()
    lines = []
    while pending:
        key, depth, said = pending.pop()
        if key in seen:
            return None
        seen.add(key)
        node, below = by_id[key], children[key]
        if _is_shown(node, said, [by_id[child] for child in below], view):
            if view.max_depth is None or depth <= view.max_depth:
                lines.append("  " * min(depth, MAX_INDENT) + _line(node, key))
            depth, said = depth + 1, f"{_text(node, 'name')}\n{_text(node, 'value')}"[:2000]
        pending += ((child, depth, said) for child in reversed(below))
    if len(seen) < len(by_id):
        return None
    left_out = f"{len(nodes) - len(lines):,} of {plural(len(nodes), 'node')}"
    return Short("accessibility", "\n".join(lines), f"{left_out} (a ref is e + nodeId)")


def _children(by_id: dict[str, _Node]) -> dict[str, list[str]]:
    found = {
        key: dict.fromkeys(c for c in map(str, _list(node.get("childIds"))) if c in by_id)
        for key, node in by_id.items()
    }
    owned = {child for ids in found.values() for child in ids}
    for key, node in by_id.items():
        if key not in owned and (parent := str(node.get("parentId"))) in found:
            found[parent][key] = None
    return {key: list(ids) for key, ids in found.items()}


def _is_shown(node: _Node, said: str, below: list[_Node], view: View) -> bool:
    role, name = _text(node, "role"), _text(node, "name")
    if node.get("ignored") or role in _DECORATION:
        return False
    if role in _CONTROLS or (role != "RootWebArea" and _properties(node).get("focusable") is True):
        return True
    if view.interactive:
        return False
    if role == "StaticText":
        # A bullet is decoration. A lone `$` or `-` may be a value.
        return name not in "•◦▪·|" and name not in said
    if role in _CELLS and len(below) == 1 and _text(below[0], "role") in _CONTROLS:
        return name != _text(below[0], "name") or bool(below[0].get("ignored"))
    return bool(name or _text(node, "value") or (role and role not in _STRUCTURE))


def _line(node: _Node, key: str) -> str:
    role = _text(node, "role")
    parts = ["text" if role == "StaticText" else " ".join(role.split())]
    if name := _text(node, "name"):
        parts.append(_quoted(name))
    if role != "StaticText":
        parts.append(f"[ref=e{key}]")
    for field in ("value", "description"):
        if (text := _text(node, field)) and text != name:
            parts.append(f"{field}={_quoted(text)}")
    for state, value in _properties(node).items():
        word = str(value).lower() if isinstance(value, bool) else str(value)
        if state in _STATES and word and (word != "false" or state in _SAID_WHEN_FALSE):
            parts.append(f"[{state}]" if word == "true" else f"[{state}={word}]")
    return " ".join(parts).encode(errors="backslashreplace").decode()


def _text(node: _Node, field: str) -> str:
    value = node.get(field)
    value = value.get("value") if isinstance(value, dict) else value
    return "" if value is None else str(value).strip()


def _properties(node: _Node) -> dict[str, Any]:
    return {
        str(item.get("name")): item["value"].get("value", "")
        for item in _list(node.get("properties"))
        if isinstance(item, dict) and isinstance(item.get("value"), dict)
    }


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
