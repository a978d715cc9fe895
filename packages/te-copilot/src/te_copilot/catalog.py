"""Split a first request into catalog items, and say which of them may be pruned."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from te_core import Catalog, CatalogItem, ItemKind, Tier
from te_core.adapting import INSTRUCTIONS
from te_core.logfiles import Row, as_dict, as_list, as_text, block_text
from te_core.stub import size

_DOCUMENTATION = "fetch_copilot_cli_documentation"
GUIDED = (_DOCUMENTATION, "skill", "sql", "task")
"""The prunable tools that have a section of their own in the system prompt."""


def _tool(name: str, tier: Tier, *mentions: str, goes_with: tuple[str, ...] = ()) -> CatalogItem:
    return CatalogItem(
        name=name,
        kind=ItemKind.TOOL,
        tokens=0,
        tier=tier,
        mentions=mentions,
        goes_with=goes_with,
        launch_only=True,
    )


# Any other built-in tool stays: the agent's own loop may depend on one that is new.
# `task`, `sql` and `skill` are everyday words, so a prompt has to say more to ask for them.
_PRUNABLE = {
    item.name: item
    for item in (
        _tool("session_store_sql", Tier.STANDARD, "session_store_sql", "/chronicle"),
        _tool(_DOCUMENTATION, Tier.STANDARD),
        _tool("sql", Tier.LEAN, "sql tool", "todo list", "to-do list"),
        _tool("skill", Tier.LEAN, "skill tool"),
        _tool("task", Tier.LEAN, "task tool", "subagent", "subagents", "sub-agent", "sub-agents"),
        _tool("read_agent", Tier.LEAN, goes_with=("task",)),
        _tool("write_agent", Tier.LEAN, goes_with=("task",)),
        _tool("list_agents", Tier.LEAN, goes_with=("task",)),
    )
}
_CUSTOM = re.compile(r"<custom_instruction>.*?</custom_instruction>", re.DOTALL)
_SKILL = re.compile(r"<skill>\s*<name>([^<]+)</name>[^<]*(?:<(?!/?skill>)[^<]*)*</skill>\n?")
_AGENT = re.compile(r"^- \*\*([^*\n]+)\*\*: .*$", re.MULTILINE)


def guide(system: str, tag: str) -> str:
    """A section of the system prompt, with its tags."""
    start = system.find(f"\n<{tag}>\n")
    # Each listed skill has the same tag as the section that holds them all.
    inside = max(system.find("</available_skills>", start), start) if tag == "skill" else start
    end = system.find(f"</{tag}>", inside)
    return system[start : end + len(tag) + 3] if 0 <= start < end else ""


def from_request(body: Row, servers: Sequence[str]) -> Catalog:
    """`body` is in Anthropic's format, and `servers` are the MCP servers that were loaded."""
    system = block_text(body.get("system"))
    guides = guide(system, "tools")
    items: list[CatalogItem] = []
    by_server: dict[str, list[Row]] = {}
    for tool in map(as_dict, as_list(body.get("tools"))):
        if server := _server_of(as_text(tool.get("name")), servers):
            by_server.setdefault(server, []).append(tool)
        else:
            items += _built_in(tool, guides)
    items += [_server(server, tools) for server, tools in by_server.items()]
    if own := sum(map(size, _CUSTOM.findall(system))):
        items.append(
            CatalogItem(name=INSTRUCTIONS, kind=ItemKind.TEXT, tokens=own, tier=Tier.NEVER)
        )
    whole = size([body.get("tools"), body.get("system"), body.get("messages")])
    rest = max(whole - sum(item.tokens for item in items), 0)
    items.append(
        CatalogItem(name="system prompt", kind=ItemKind.TEXT, tokens=rest, tier=Tier.NEVER)
    )
    return Catalog(items=tuple(items), tokens=whole)


def _server_of(tool: str, servers: Sequence[str]) -> str:
    fitting = (server for server in servers if tool.startswith(_prefix(server)))
    return max(fitting, key=len, default="")


def _prefix(server: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", server) + "-"


def _server(server: str, tools: Sequence[Row]) -> CatalogItem:
    names = [as_text(tool.get("name")) for tool in tools]
    as_called = {f"mcp:{_prefix(server)[:-1]}"} - {f"mcp:{server}"}
    return CatalogItem(
        name=f"mcp:{server}",
        kind=ItemKind.MCP_SERVER,
        tokens=sum(map(size, tools)),
        aliases=(*names, *as_called),
    )


def _built_in(tool: Row, guides: str) -> list[CatalogItem]:
    """The tool with its guide, and what it lists."""
    name = as_text(tool.get("name"))
    text = guide(guides, name)
    listed: list[CatalogItem] = []
    if name == "skill":
        listed = list(_skills(text))
    elif name == "task":
        listed = list(_custom_agents(as_text(tool.get("description"))))
    tokens = size(tool) + size(text) - sum(item.tokens for item in listed)
    kept = CatalogItem(name=name, kind=ItemKind.TOOL, tokens=0, tier=Tier.NEVER)
    return [evolve(_PRUNABLE.get(name, kept), tokens=max(tokens, 0)), *listed]


def _skills(listing: str) -> Iterator[CatalogItem]:
    for entry in _SKILL.finditer(listing):
        yield CatalogItem(
            name=f"skill:{html.unescape(entry[1])}",
            kind=ItemKind.SKILL,
            tokens=size(entry[0]),
            tier=Tier.STANDARD if "<location>builtin<" in entry[0] else Tier.LEAN,
            within="skill",
        )


def _custom_agents(description: str) -> Iterator[CatalogItem]:
    """No repository setting removes one of these alone."""
    for entry in _AGENT.finditer(description.partition("custom agents:")[2]):
        yield CatalogItem(
            name=f"agent:{entry[1]}",
            kind=ItemKind.SUBAGENT,
            tokens=size(entry[0]),
            tier=Tier.NEVER,
            within="task",
        )
