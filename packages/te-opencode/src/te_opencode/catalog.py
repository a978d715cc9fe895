"""A request's fixed part as catalog items, from what the bridge saw or from a measured request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import evolve

from te_core import Catalog, CatalogItem, ItemKind, Tier, ToolKind
from te_core.adapting import instruction_name
from te_core.logfiles import Row, as_count, as_dict, as_list, as_text, canonical
from te_core.text import tokens
from te_opencode.calls import KINDS, OWN_TOOLS

_CORE = (ToolKind.SHELL, ToolKind.READ, ToolKind.EDIT, ToolKind.SEARCH)
_NEVER = {name for name, kind in KINDS.items() if kind in _CORE} | {
    *("question", "plan_enter", "plan_exit", "lsp", "context_status", "StructuredOutput"),
    "execute",  # Code Mode: without it, 2.x sends every MCP tool in full
}
_LEAN = {"todowrite", "todoread", "webfetch", "websearch", "codesearch", "skill"} | {
    *("task", "subagent")
}
_RARE = {"experimental_image_generate"}
_BUILT_IN_SKILLS = {"customize-opencode", "opencode", "report"}
# Names that are everyday words would bring their items back all the time.
_MENTIONS = {
    "task": ("task tool", "subagent", "subagents", "sub-agent"),
    "skill": ("skill tool", "use the skill", "load the skill"),
    "skill:opencode": ("opencode skill",),
    "skill:report": ("report skill",),
}
_AGENT_LISTS = ("Available agent types and the tools they have access to:", "Available subagents:")
_SKILLS_OPEN = "Skills provide specialized instructions and workflows"
_FILE_HEADING = re.compile(r"^Instructions from: (.+)$", re.MULTILINE)
_CODE_MODE = "## Code Mode tools"
# No hook of 1.x shows an MCP tool's definition or a built-in tool's schema, so a running session
# reports these typical sizes. A probe measures the real ones.
_MCP_TOOL_TOKENS = 60
_FIELD_TOKENS = 45


def build(offer: Row, version: str = "", whole: int = 0) -> Catalog:
    """`offer` has the `system` text and the `tools`, and may have `servers` (MCP's), `own` (tools
    that are not theirs), `nested` (Code Mode's), and from 1.x its `agents` and the permission
    `rules` that are still to be applied to both lists."""
    system = as_text(offer.get("system"))
    servers = sorted(filter(None, map(as_text, as_list(offer.get("servers")))), key=len)[::-1]
    tools = {as_text(as_dict(t).get("name")): as_dict(t) for t in as_list(offer.get("tools"))}
    rules = [as_dict(rule) for rule in as_list(offer.get("rules"))]
    tools = {name: tool for name, tool in tools.items() if not _denied(rules, name, "*")}
    agents = map(as_dict, as_list(offer.get("agents")))
    allowed = [agent for agent in agents if not _denied(rules, "task", as_text(agent.get("name")))]
    items: dict[str, CatalogItem] = {}

    def add(item: CatalogItem) -> None:
        if old := items.get(item.name):
            item = evolve(old, tokens=old.tokens + item.tokens, aliases=old.aliases + item.aliases)
        items[item.name] = item

    for name, tool in tools.items():
        server = next((s for s in servers if name.startswith(f"{s}_")), "")
        if server and name not in KINDS and name not in as_list(offer.get("own")):
            add(_server(server, _size(tool) if tool.get("input") else _MCP_TOOL_TOKENS, name))
        elif name and name != "invalid":
            for item in _tool(name, tool, allowed):
                add(item)

    listed = dict(_namespaces(system))
    for space, block in listed.items():
        if space == "opencode":
            add(CatalogItem(name=OWN_TOOLS, kind=ItemKind.PACKAGE, tokens=tokens(block)))
        elif space in servers:
            add(_server(space, tokens(block)))
        else:
            continue
        system = system.replace(block, "", 1)
    # A server that connects late is announced in a message, and not in the system prompt.
    for tool in map(as_dict, as_list(offer.get("nested"))):
        space, name = as_text(tool.get("namespace")), as_text(tool.get("name"))
        add(_server(space, 0 if space in listed else _size(tool), f"{space}_{name}"))

    for block in list(_blocks(system, '  <server name="', "</server>\n")):
        name = "".join(c if c.isalnum() or c == "-" else "_" for c in block.split('"')[1])
        if f"mcp:{name}" in items:
            add(_server(name, tokens(block)))
            system = system.replace(block, "", 1)

    if "skill" in items:
        for section in list(_blocks(system, _SKILLS_OPEN, "</available_skills>")):
            skills = [_skill(block) for block in _blocks(section, "  <skill>\n", "</skill>\n")]
            frame = tokens(section) - sum(skill.tokens for skill in skills)
            for item in (*skills, evolve(items["skill"], tokens=frame)):
                add(item)
            system = system.replace(section, "", 1)

    for file in _FILE_HEADING.findall(system):
        # Nothing marks where a file's text ends, so it is looked up.
        if (text := _text_of(Path(file))) and text in system:
            name = instruction_name(file)
            add(CatalogItem(name=name, kind=ItemKind.TEXT, tokens=tokens(text), tier=Tier.NEVER))
            system = system.replace(text, "", 1)

    rest = whole - sum(item.tokens for item in items.values()) if whole else tokens(system)
    add(CatalogItem(name="system prompt", kind=ItemKind.TEXT, tokens=max(rest, 0), tier=Tier.NEVER))
    return Catalog(items=tuple(items.values()), version=version, tokens=whole)


def _text_of(file: Path) -> str:
    try:
        return file.read_bytes().decode("utf-8-sig", "replace").strip() if file.is_file() else ""
    except OSError:
        return ""


def _denied(rules: list[Row], tool: str, subject: str) -> bool:
    """The last rule that matches wins, and a tool goes only if all of its use is denied."""
    permission = "edit" if KINDS.get(tool) is ToolKind.EDIT else tool
    for rule in reversed(rules):
        if fnmatchcase(permission, as_text(rule.get("permission"))):
            if fnmatchcase(subject, as_text(rule.get("pattern"))):
                return rule.get("action") == "deny"
            if subject == "*":
                break
    return False


def _size(tool: Row) -> int:
    shown = {"name": tool.get("name"), "description": tool.get("description")}
    unseen = 0 if tool.get("input") else as_count(tool.get("fields")) * _FIELD_TOKENS
    return tokens(canonical(shown | {"input_schema": tool.get("input")})) + unseen


def _server(name: str, size: int, *tools: str) -> CatalogItem:
    return CatalogItem(name=f"mcp:{name}", kind=ItemKind.MCP_SERVER, tokens=size, aliases=tools)


def _tool(name: str, tool: Row, agents: list[Row]) -> Iterator[CatalogItem]:
    size = _size(tool)
    if KINDS.get(name) is ToolKind.SUBAGENT:
        description = as_text(tool.get("description"))
        listing = "".join(description.partition(heading)[2] for heading in _AGENT_LISTS)
        lines = [line for line in listing.splitlines() if line.startswith("- ") and ": " in line]
        size -= sum(map(tokens, lines))
        lines += [f"- {a.get('name')}: {a.get('description') or ''}" for a in agents]
        for line in lines:
            agent = line[2:].partition(": ")[0]
            yield CatalogItem(
                name=f"agent:{agent}",
                kind=ItemKind.SUBAGENT,
                tokens=tokens(line),
                within=name,
                mentions=(f"@{agent}", f"{agent} agent", f"{agent} subagent"),
            )
    yield CatalogItem(
        name=name,
        kind=ItemKind.TOOL,
        tokens=size,
        tier=Tier.NEVER if name in _NEVER else Tier.LEAN if name in _LEAN else Tier.STANDARD,
        rare=name in _RARE,
        mentions=_MENTIONS.get(name, ()),
    )


def _skill(block: str) -> CatalogItem:
    # The first element is what the model asks for: `name` in 1.x, `id` in 2.x.
    name = block.split("\n")[1].partition(">")[2].partition("<")[0]
    return CatalogItem(
        name=f"skill:{name}",
        kind=ItemKind.SKILL,
        tokens=tokens(block),
        tier=Tier.STANDARD if name in _BUILT_IN_SKILLS else Tier.LEAN,
        within="skill",
        mentions=_MENTIONS.get(f"skill:{name}", ()),
    )


def _blocks(text: str, opening: str, closing: str) -> Iterator[str]:
    end = 0
    while (start := text.find(opening, end)) >= 0 and (end := text.find(closing, start)) >= 0:
        end += len(closing)
        yield text[start:end]


def _namespaces(system: str) -> Iterator[tuple[str, str]]:
    """The entries of Code Mode's list of tools, each of which starts `- NAME (N tools)`."""
    listing = system.partition(_CODE_MODE)[2].partition("\n\n")[2].partition("\n\n")[0]
    for entry in f"\n{listing}".split("\n- ")[1:]:
        yield entry.partition(" ")[0], f"- {entry}"
