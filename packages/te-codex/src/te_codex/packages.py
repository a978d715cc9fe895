"""Capability packages: the groups of tools that one or two settings switch off together."""

from __future__ import annotations

from attrs import frozen

from te_core import Entry, Tier

SKILLS = "skills"
APPS = "apps"
MULTI_AGENT = "multi_agent"
RESOURCE_TOOLS = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")


@frozen
class Switch:
    path: tuple[str, ...]
    off: object = False
    on: object = True
    """Codex's default, which a probe passes to undo `off`."""

    @property
    def entry(self) -> Entry:
        return Entry(self.path, self.off)


@frozen(kw_only=True)
class Package:
    name: str
    switches: tuple[Switch, ...]
    namespaces: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    mentions: tuple[str, ...]
    """Most names are everyday words, so a prompt asks for a package by one of these."""
    tier: Tier = Tier.STANDARD
    rare: bool = False


PACKAGES = {
    package.name: package
    for package in (
        Package(
            name=MULTI_AGENT,
            switches=(Switch(("agents", "enabled")),),
            namespaces=("collaboration", "multi_agent_v1"),
            tools=(
                "spawn_agent",
                "wait_agent",
                "close_agent",
                "resume_agent",
                "send_input",
                "list_agent_models",
            ),
            mentions=(
                *("multi_agent", "spawn_agent", "subagent", "subagents"),
                *("sub-agent", "sub-agents", "spawn an agent", "spawn agents", "parallel agents"),
            ),
        ),
        Package(
            name="web",
            switches=(Switch(("web_search",), "disabled", "cached"),),
            namespaces=("web",),
            tools=("web_search", "webrun"),
            mentions=("web_search", "web search", "search the web", "search online"),
            tier=Tier.LEAN,
        ),
        Package(
            name="image_media",
            switches=(Switch(("features", "image_generation")), Switch(("features", "view_image"))),
            namespaces=("image_gen",),
            tools=("view_image", "image_generation", "image_genimagegen"),
            mentions=("image_media", "view_image", "imagegen", "generate an image", "screenshot"),
            rare=True,
        ),
        Package(
            name="goals",
            switches=(Switch(("features", "goals")),),
            namespaces=("goals",),
            tools=("create_goal", "get_goal", "update_goal"),
            mentions=("create_goal", "/goal", "set a goal", "create a goal"),
        ),
        Package(
            name=SKILLS,
            switches=(Switch(("skills", "include_instructions")),),
            mentions=("SKILL.md", "your skills", "skill-creator", "skill-installer"),
        ),
        Package(
            name="clock",
            switches=(
                Switch(("features", "sleep_tool")),
                Switch(("features", "code_mode", "excluded_tool_namespaces"), ["clock"], []),
            ),
            namespaces=("clock",),
            tools=("clocksleep", "clockcurr_time"),
            mentions=("sleep tool", "clock tool", "curr_time"),
        ),
        Package(
            name=APPS,
            switches=(Switch(("features", "apps")),),
            namespaces=("mcp__codex_apps",),
            tools=RESOURCE_TOOLS,
            mentions=("app://", "connected app", "connected apps", "codex_apps"),
        ),
        Package(
            name="questions",
            switches=(Switch(("tools", "experimental_request_user_input", "enabled")),),
            namespaces=("message_user",),
            tools=("request_user_input", "request_user_input_async"),
            mentions=("request_user_input",),
            tier=Tier.NEVER,
        ),
    )
}
_BY_TOOL = {tool: package.name for package in PACKAGES.values() for tool in package.tools}
_BY_NAMESPACE = {space: p.name for p in PACKAGES.values() for space in p.namespaces}


def item_of(name: str) -> str:
    """The catalog item behind a namespace, or a tool spelled `namespace__tool`. Empty if none."""
    if name.startswith("mcp__"):
        server = name.split("__")[1]
        return _BY_NAMESPACE.get(f"mcp__{server}", f"mcp:{server}")
    return _BY_TOOL.get(name) or _BY_NAMESPACE.get(name.partition("__")[0], "")
