"""What an agent sends with every request, item by item."""

from __future__ import annotations

from enum import Enum

from attrs import frozen

INSTRUCTION_FILE = "file:"
"""Starts the name of a `TEXT` item that is one of the user's instruction files."""
INSTRUCTIONS = "instruction files"
"""Names a `TEXT` item that is all of them, on an agent that does not tell them apart."""


class ItemKind(str, Enum):
    TOOL = "tool"
    SKILL = "skill"
    SUBAGENT = "subagent"
    MCP_SERVER = "mcp_server"
    PACKAGE = "package"
    TEXT = "text"  # the system prompt and its like: measured, never pruned


class Tier(str, Enum):
    """The least aggressive profile under which an unused item is proposed for pruning."""

    STANDARD = "standard"
    LEAN = "lean"
    NEVER = "never"


@frozen(kw_only=True)
class CatalogItem:
    name: str
    """As people type it, unique on its host: `Workflow`, `skill:dataviz`, `mcp:tracker`."""
    kind: ItemKind
    tokens: int
    """Its own share of a request, without the items that lie `within` it."""
    tier: Tier = Tier.STANDARD
    rare: bool = False
    """Needed seldom by nature, so pruning it takes three times the evidence."""
    goes_with: tuple[str, ...] = ()
    """It is pruned only while these are too, and returns when one of them does."""
    within: str = ""
    """The item whose removal takes this one out of the request as well."""
    aliases: tuple[str, ...] = ()
    """Other names for commands and `toolprune_protect`, such as the tools of an MCP server."""
    mentions: tuple[str, ...] = ()
    """Phrases by which a prompt asks for it. Empty means its name, without any `kind:`."""
    launch_only: bool = False
    """Only launch flags remove it, so it goes only under `te run`."""


@frozen(kw_only=True)
class Catalog:
    """Items that were on offer. A session may have several, which add up."""

    items: tuple[CatalogItem, ...]
    version: str = ""
    tokens: int = 0
    """The size of the whole request, where it was measured."""
    sent: bool = False
    """These items went out in the session's first request, so none of them was pruned there."""
