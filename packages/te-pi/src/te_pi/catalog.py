"""What a system message offers, item by item. `prune` in bridge.js removes the same pieces."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from te_core import Catalog, CatalogItem, ItemKind, Tier
from te_core.adapting import instruction_name
from te_core.logfiles import Row, as_dict, as_list, as_text
from te_core.stub import size
from te_core.text import tokens

_SERVER_SECTIONS = ("mcp_servers", "codemode")
_SERVER_LINE = re.compile(r"\n- mcp__([\w-]+)[^\n]*")
_SERVER_BLOCK = re.compile(r"\n\n## mcp__([\w-]+) \(.*?(?=\n\n## |\Z)", re.DOTALL)
_SERVER_TOOL = re.compile(r"mcp__(.+?)__")
_SKILL = re.compile(
    r"\n  <skill>\n    <name>([^<]*)</name>\s*<description>[^<]*</description>"
    r"\s*<location>([^<]*)</location>\s*</skill>"
)
_FILE = re.compile(r'<project_instructions path="([^"\n]+)">.*?</project_instructions>', re.DOTALL)
# Before Pi 1.0, these tools list the servers in their own descriptions.
_LISTS_SERVERS = {"codemode": _SERVER_BLOCK, "tool_search": _SERVER_LINE}


def server_item(server: str) -> str:
    """Pi spells a server's name with `-` or `_`, depending on its version and the place."""
    return f"mcp:{server.replace('-', '_')}"


def unusual_skill_files(message: Mapping[str, Any]) -> dict[str, str]:
    """The skills whose name cannot be told from their file's path, by that path."""
    listed = _SKILL.findall(as_text(as_dict(message.get("sections")).get("skills")))
    return {file: name for name, file in listed if not file.endswith(f"/{name}/SKILL.md")}


def catalog(message: Mapping[str, Any]) -> Catalog:
    """The items of the system message that starts a conversation."""
    sections = {key: as_text(text) for key, text in as_dict(message.get("sections")).items()}
    listed: Counter[str] = Counter()
    items: list[CatalogItem] = []
    text_tokens = tokens(as_text(message.get("content")))
    for key, text in sections.items():
        if key in _SERVER_SECTIONS and (shares := _shares(_SERVER_LINE, text)):
            listed.update({server_item(name): share for name, share in shares.items()})
        elif key == "skills" and (shares := _shares(_SKILL, text)):
            items += [_skill(name, share) for name, share in shares.items()]
        elif key == "project_context" and (shares := _shares(_FILE, text)):
            items += [text_item(instruction_name(file), share) for file, share in shares.items()]
        elif key in ("docs", "project_context"):
            items.append(text_item(key.replace("_", " "), tokens(text)))
        else:
            text_tokens += tokens(text)
    tools = [as_dict(tool) for tool in as_list(message.get("toolsAdded"))]
    tools = [_without_servers(tool, listed) for tool in tools if as_text(tool.get("name"))]
    items += [_tool(tool, tuple(listed)) for tool in tools]
    servers = dict.fromkeys([*listed, *(item.within for item in items if item.within)])
    items += [_server(name, listed[name], items) for name in servers]
    if text_tokens:
        items.append(text_item("system prompt", text_tokens))
    return Catalog(items=tuple(items))


def text_item(name: str, share: int) -> CatalogItem:
    return CatalogItem(name=name, kind=ItemKind.TEXT, tokens=share, tier=Tier.NEVER)


def _shares(entry: re.Pattern[str], text: str) -> dict[str, int]:
    """Each entry's size, with an equal part of the heading that goes with the last of them."""
    sizes = {found[1]: tokens(found[0]) for found in entry.finditer(text)}
    heading = max(tokens(text) - sum(sizes.values()), 0)
    return {name: own + heading // len(sizes) for name, own in sizes.items()}


def _skill(name: str, share: int) -> CatalogItem:
    # Pi comes with no skills, so each is the user's own.
    return CatalogItem(name=f"skill:{name}", kind=ItemKind.SKILL, tokens=share, tier=Tier.LEAN)


def _without_servers(tool: Row, listed: Counter[str]) -> Row:
    """`tool` without the servers that it lists, whose sizes are added to `listed`."""
    if pattern := _LISTS_SERVERS.get(tool["name"]):
        description = as_text(tool.get("description"))
        for found in pattern.finditer(description):
            listed[server_item(found[1])] += size(found[0])
        return {**tool, "description": pattern.sub("", description)}
    return tool


def _tool(tool: Row, listed: tuple[str, ...]) -> CatalogItem:
    name = tool["name"]
    share = size({key: tool.get(key) for key in ("name", "description", "parameters")})
    if server := _SERVER_TOOL.match(name):
        within = server_item(server[1])
        return CatalogItem(
            name=name, kind=ItemKind.TOOL, tokens=share, tier=Tier.LEAN, within=within
        )
    if name == "codemode" and listed:  # Pi adds it for these servers
        return CatalogItem(name=name, kind=ItemKind.TOOL, tokens=share, goes_with=listed)
    return CatalogItem(name=name, kind=ItemKind.TOOL, tokens=share, tier=Tier.NEVER)


def _server(name: str, share: int, items: list[CatalogItem]) -> CatalogItem:
    bare = name.removeprefix("mcp:")
    spellings = tuple(dict.fromkeys([bare, bare.replace("_", "-")]))
    return CatalogItem(
        name=name,
        kind=ItemKind.MCP_SERVER,
        tokens=share,
        aliases=(
            *(f"mcp:{spelling}" for spelling in spellings[1:]),
            *(f"mcp__{spelling}__*" for spelling in spellings),
            *(item.name for item in items if item.within == name),
        ),
        mentions=spellings,
    )
