"""List what Codex sends with every request, from a log or from a probe."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from te_codex.packages import APPS, MULTI_AGENT, PACKAGES, RESOURCE_TOOLS, SKILLS, item_of
from te_codex.versions import TESTED_VERSIONS
from te_core import Catalog, CatalogItem, ItemKind, Tier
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


class CatalogBuilder:
    """Adds up the tools and messages that a conversation opens with."""

    def __init__(self) -> None:
        self._sizes: Counter[str] = Counter()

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
                    self._sizes[_owner(nested)] += tokens
                    rest -= tokens
            self._sizes[_owner(name)] += rest

    def add_text(self, text: str) -> None:
        rest = size(text)
        if text.startswith("<tools>"):
            for line in _DEFERRED.finditer(text):
                self._sizes[_owner(line[1])] += size(line[0])
                rest -= size(line[0])
        name = next((n for start, n in _OPENINGS.items() if text.startswith(start)), "other")
        for skill, tokens in _own_skills(text) if name == SKILLS else ():
            self._sizes[f"skill:{skill}"] += tokens
            rest -= tokens
        self._sizes[name] += rest

    def build(self, version: str, tokens: int = 0) -> Catalog:
        """`tokens` is the size of the whole request, to which the items are made to add up."""
        sizes = self._sizes + Counter(other=max(tokens - sum(self._sizes.values()), 0))
        items = tuple(self._item(name, count, version) for name, count in sizes.most_common())
        return Catalog(items=items, version=version, tokens=sum(sizes.values()) if tokens else 0)

    def sent(self, version: str) -> Catalog:
        """The packages that are surely gone from the log when Codex obeys our entries.

        One with several switches is not: the user may have kept a part of it on.
        """
        whole = [n for n, package in PACKAGES.items() if len(package.switches) == 1 and n != APPS]
        items = tuple(item for item in self.build(version).items if item.name in whole)
        return Catalog(items=items, version=version, sent=True)

    def _item(self, name: str, tokens: int, version: str) -> CatalogItem:
        if name.startswith("mcp:"):
            return CatalogItem(name=name, kind=ItemKind.MCP_SERVER, tokens=tokens, tier=Tier.NEVER)
        if name.startswith("skill:"):  # a checkout cannot switch off one skill alone
            kind = ItemKind.SKILL
            return CatalogItem(name=name, kind=kind, tokens=tokens, tier=Tier.NEVER, within=SKILLS)
        lists_own = name == SKILLS and any(other.startswith("skill:") for other in self._sizes)
        package = PACKAGES.get(name)
        # An older Codex may refuse to start over a switch that it reads in another way.
        if package is None or () < _numbers(version) < _numbers(TESTED_VERSIONS[0]):
            return CatalogItem(name=name, kind=ItemKind.TEXT, tokens=tokens, tier=Tier.NEVER)
        return CatalogItem(
            name=name,
            kind=ItemKind.PACKAGE,
            tokens=tokens,
            tier=Tier.LEAN if lists_own else package.tier,
            rare=package.rare,
            aliases=tuple(a for a in (*package.namespaces, *package.tools) if a != name),
            mentions=package.mentions,
        )


def _owner(tool: str) -> str:
    # Apps are used through these, but switching apps off seldom takes them away.
    return CORE_TOOLS if tool in RESOURCE_TOOLS else item_of(tool) or CORE_TOOLS


def _sections(description: str) -> Iterator[tuple[str, int]]:
    """The tools and namespaces inside the description of `exec`, with their sizes."""
    for section in _SECTION.split(description):
        if heading := _HEADING.match(section):
            yield heading[1] or heading[2], size(section)


def _own_skills(listing: str) -> Iterator[tuple[str, int]]:
    """The listed skills with their sizes, but for Codex's own, which lie in `.system`."""
    roots = dict(_SKILL_ROOT.findall(listing))
    for line in listing.split("\n"):
        _, found, path = line.rpartition("(file: ")
        if found and ".system" not in roots.get(path.partition("/")[0], path):
            yield line.removeprefix("- ").partition(": ")[0], size(line)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:3]))
