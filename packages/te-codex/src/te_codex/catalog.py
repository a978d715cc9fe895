"""Splitting the start of a request into catalog items. Logs and probes hold the same parts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from te_codex.packages import APPS, MULTI_AGENT, PACKAGES, RESOURCE_TOOLS, SKILLS, item_of
from te_codex.versions import TESTED_VERSIONS
from te_core.api import Catalog, CatalogItem, ItemKind, Tier
from te_core.logfiles import Row, as_dict, as_list, as_text
from te_core.stub import size

CORE_TOOLS = "core tools"
_OPENINGS = {
    "<skills_instructions>": SKILLS,
    "<apps_instructions>": APPS,
    "<multi_agent_": MULTI_AGENT,
    "You are `/root`": MULTI_AGENT,
    "<plugins_instructions>": "plugin instructions",
    "<permissions": "permissions",
    "<environment_context>": "environment",
    "# AGENTS.md": "AGENTS.md",
    "You are ": "system prompt",
}
_SECTION = re.compile(r"^(?=### `[\w-]+`|## [a-z_]\w*$)", re.M)
_HEADING = re.compile(r"### `([\w-]+)`|## ([a-z_]\w*)$", re.M)
_DEFERRED = re.compile(r"^- ([\w-]+).*$", re.M)
_SKILL_ROOT = re.compile(r"^- `(r\d+)` = `(.*)`$", re.M)


class Prefix:
    """Adds up the tools and messages that a conversation opens with."""

    def __init__(self, *, has_servers: bool = True) -> None:
        self._sizes: Counter[str] = Counter()
        self._own_skills = False
        self._has_servers = has_servers

    def add_item(self, item: Row) -> None:
        self.add_tools(as_list(item.get("tools")))
        for part in as_list(item.get("content")):
            self.add_text(as_text(as_dict(part).get("text")))

    def add_tools(self, tools: list[object]) -> None:
        for tool in map(as_dict, tools):
            name = as_text(tool.get("name") or tool.get("type"))
            if name == "functions":
                self.add_tools(as_list(tool.get("tools")))
                continue
            rest = size(tool)
            if name == "exec":
                for nested, tokens in _sections(as_text(tool.get("description"))):
                    self._sizes[self._owner(nested)] += tokens
                    rest -= tokens
            self._sizes[self._owner(name)] += rest

    def add_text(self, text: str) -> None:
        rest = size(text)
        if text.startswith("<tools>"):
            for line in _DEFERRED.finditer(text):
                self._sizes[self._owner(line[1])] += size(line[0])
                rest -= size(line[0])
        name = next((n for start, n in _OPENINGS.items() if text.startswith(start)), "other")
        self._own_skills |= name == SKILLS and _lists_own_skills(text)
        self._sizes[name] += rest

    def catalog(self, version: str, tokens: int = 0) -> Catalog:
        """`tokens` is the size of the whole request, to which the items are made to add up."""
        sizes = self._sizes + Counter(other=max(tokens - sum(self._sizes.values()), 0))
        items = tuple(self._item(name, count, version) for name, count in sizes.most_common())
        return Catalog(items=items, version=version, tokens=sum(sizes.values()) if tokens else 0)

    def _owner(self, tool: str) -> str:
        # Any MCP server brings these, and then they stay when apps are switched off.
        if tool in RESOURCE_TOOLS and self._has_servers:
            return CORE_TOOLS
        return item_of(tool) or CORE_TOOLS

    def _item(self, name: str, tokens: int, version: str) -> CatalogItem:
        if name.startswith("mcp:"):
            return CatalogItem(name=name, kind=ItemKind.MCP_SERVER, tokens=tokens, tier=Tier.NEVER)
        package = PACKAGES.get(name)
        # An older Codex may refuse to start over a switch that it reads in another way.
        if package is None or () < _numbers(version) < _numbers(TESTED_VERSIONS[0]):
            return CatalogItem(name=name, kind=ItemKind.TEXT, tokens=tokens, tier=Tier.NEVER)
        return CatalogItem(
            name=name,
            kind=ItemKind.PACKAGE,
            tokens=tokens,
            tier=Tier.LEAN if name == SKILLS and self._own_skills else package.tier,
            rare=package.rare,
            aliases=tuple(a for a in (*package.namespaces, *package.tools) if a != name),
            mentions=package.mentions,
        )


def _sections(description: str) -> Iterator[tuple[str, int]]:
    """The tools and namespaces inside the description of `exec`, with their sizes."""
    for section in _SECTION.split(description):
        if heading := _HEADING.match(section):
            yield heading[1] or heading[2], size(section)


def _lists_own_skills(listing: str) -> bool:
    """Whether it names a skill other than those that come with Codex, which lie in `.system`."""
    roots = dict(_SKILL_ROOT.findall(listing))
    paths = [line.rpartition("(file: ")[2] for line in listing.splitlines() if "(file: " in line]
    return any(".system" not in roots.get(path.partition("/")[0], path) for path in paths)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))
