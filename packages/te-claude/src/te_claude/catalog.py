"""List what Claude Code sends with every request, from a log or from a probe."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import define, field

from te_claude.calls import server_of, tool_spelling
from te_core import Catalog, CatalogItem, Deferral, ItemKind, Tier
from te_core.adapting import instruction_name
from te_core.logfiles import Row, as_dict, as_list, as_text
from te_core.stub import size

# No log shows the size of a deferred tool. These are the least of the tested versions'.
DEFERRAL = Deferral(
    loader="ToolSearch",
    since=(2, 1, 300),
    rarely_used={
        "Workflow": 1350,
        "ScheduleWakeup": 1176,
        "ReportFindings": 568,
        "ListAgents": 294,
    },
)
_NEVER = {
    *("Bash", "PowerShell", "BashOutput", "KillShell", "KillBash", "TaskOutput", "TaskStop"),
    *("Read", "Edit", "MultiEdit", "Write", "Grep", "Glob", "LS", "ToolSearch"),
    *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode"),
    # A caller's own channel to the person or to a script.
    *("StructuredOutput", "SendUserMessage", "EndConversation"),
}
_LEAN = {
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
    *("WebFetch", "WebSearch", "Skill", "Agent", "Task"),
}
# No log says whose a skill is. One that is not listed here counts as the user's own.
_BUNDLED_SKILLS = {
    *("dataviz", "claude-api", "code-review", "update-config", "run", "loop", "plugin-authoring"),
    *("keybindings-help", "workflow-authoring", "simplify", "fewer-permission-prompts"),
    *("security-review", "init", "schedule"),
}
# Names that prompts hold all the time without meaning the item.
_EVERYDAY = {"run", "loop", "init", "simplify", "schedule", "review", "claude", "Plan", "Explore"}
_MENTIONS = {
    "Workflow": ("Workflow", "use a workflow", "/workflows", "ultracode"),
    "ScheduleWakeup": ("ScheduleWakeup", "/loop"),
    "ReportFindings": ("ReportFindings", "/code-review"),
    "Agent": ("Agent tool", "subagent", "subagents", "sub-agent", "sub-agents"),
    "Task": ("Task tool", "subagent", "subagents", "sub-agent", "sub-agents"),
    "Skill": ("Skill tool",),
    "Monitor": ("Monitor tool",),
}
# Without this skill in the listing, Workflow carries the skill's whole text: 4,400 tokens more.
_WORKFLOW, _AUTHORING = "Workflow", "workflow-authoring"


@define
class CatalogBuilder:
    """Collects the sizes of tools, skills, subagents and MCP servers, by name."""

    own_folders: list[Path] = field(factory=list)
    """Where the user's own skills are: the configuration folder and the project's `.claude`."""
    tools: dict[str, int] = field(factory=dict)
    skills: dict[str, int] = field(factory=dict)
    agents: dict[str, int] = field(factory=dict)
    instructions: dict[str, int] = field(factory=dict)
    server_names: set[str] = field(factory=set)
    """As they are configured. Tool names spell a dot or a space as `_`."""
    texts: dict[str, int] = field(factory=dict)

    def add_tools(self, tools: object) -> None:
        for tool in map(as_dict, as_list(tools)):
            name = as_text(tool.get("name"))
            if name and not tool.get("defer_loading"):
                # A log's snapshot wraps the definition that is sent in `schema`.
                schema = as_dict(tool.get("schema"))
                self.tools[name] = size(schema if "input_schema" in schema else tool)

    def add_deferred(self, names: list[str]) -> None:
        """Until the model loads such a tool, it costs only its name."""
        for name in names:
            self.tools.setdefault(name, size(name))

    def add_attachment(self, attachment: Row) -> None:
        def texts(key: str) -> list[str]:
            return [text for text in map(as_text, as_list(attachment.get(key))) if text]

        kind = attachment.get("type")
        if kind == "prompt_snapshot":
            self.add_tools(attachment.get("tools"))
            self.texts["system prompt"] = size(attachment.get("systemPrompt"))
        elif kind == "instructions":
            for file in map(as_dict, as_list(attachment.get("files"))):
                if path := as_text(file.get("path")):
                    self.texts[instruction_name(path)] = size(as_text(file.get("content")))
        elif kind == "deferred_tools_delta":
            self.add_deferred(texts("addedNames"))
        elif kind == "agent_listing_delta":
            self.agents |= listing("\n".join(texts("addedLines")), texts("addedTypes"))
        elif kind == "skill_listing":
            self.skills |= listing(as_text(attachment.get("content")), texts("names"))
        elif kind == "mcp_instructions_delta":
            self.server_names.update(texts("addedNames"))
            blocks = zip(texts("addedNames"), texts("addedBlocks"), strict=False)
            self.instructions |= {tool_spelling(name): size(block) for name, block in blocks}

    def build(self, version: str) -> Catalog:
        servers: dict[str, dict[str, int]] = {name: {} for name in self.instructions}
        for name, tokens in self.tools.items():
            servers.setdefault(server_of(name), {})[name] = tokens
        built_in = servers.pop("", {})
        items = [
            *(self._tool(name, tokens) for name, tokens in built_in.items()),
            *(self._skill(name, tokens) for name, tokens in self.skills.items()),
            *(self._agent(name, tokens) for name, tokens in self.agents.items()),
            *(self._server(name, servers[name]) for name in sorted(servers)),
            *(
                CatalogItem(name=name, kind=ItemKind.TEXT, tokens=tokens, tier=Tier.NEVER)
                for name, tokens in self.texts.items()
            ),
        ]
        return Catalog(items=tuple(items), version=version)

    def sent(self, version: str) -> Catalog:
        """What was collected, without the MCP servers of which only the instructions are left.

        A deny rule takes a server's tools away, but not its instructions.
        """
        bare = {f"mcp:{name}" for name in self.instructions.keys() - map(server_of, self.tools)}
        items = tuple(item for item in self.build(version).items if item.name not in bare)
        return Catalog(items=items, version=version, sent=True)

    def _tool(self, name: str, tokens: int) -> CatalogItem:
        goes_with: tuple[str, ...] = ()
        if name == _WORKFLOW and _AUTHORING in self.skills:
            goes_with = (f"skill:{_AUTHORING}",)
        elif name == "Skill" and _WORKFLOW in self.tools:
            goes_with = (_WORKFLOW,)
        return CatalogItem(
            name=name,
            kind=ItemKind.TOOL,
            tokens=tokens,
            tier=Tier.NEVER if name in _NEVER else Tier.LEAN if name in _LEAN else Tier.STANDARD,
            rare=name == "NotebookEdit",
            goes_with=goes_with,
            mentions=_MENTIONS.get(name, ()),
        )

    def _skill(self, name: str, tokens: int) -> CatalogItem:
        places = (f"skills/{name}", f"commands/{name}.md")
        bundled = name in _BUNDLED_SKILLS and not any(
            os.path.exists(f"{folder}/{place}") for folder in self.own_folders for place in places
        )
        return CatalogItem(
            name=f"skill:{name}",
            kind=ItemKind.SKILL,
            tokens=tokens,
            # No setting hides a plugin's skill.
            tier=Tier.NEVER if ":" in name else Tier.STANDARD if bundled else Tier.LEAN,
            goes_with=(_WORKFLOW,) if name == _AUTHORING else (),
            within="Skill",
            mentions=(f"/{name}", f"{name} skill" if name in _EVERYDAY else name),
        )

    def _agent(self, name: str, tokens: int) -> CatalogItem:
        qualified = (f"{name} agent".lower(), f"{name} subagent".lower(), f"@agent-{name}")
        return CatalogItem(
            name=f"agent:{name}",
            kind=ItemKind.SUBAGENT,
            tokens=tokens,
            # A call that names no type starts this one, so it goes only with the tool itself.
            tier=Tier.NEVER if name == "general-purpose" else Tier.STANDARD,
            within="Task" if "Task" in self.tools else "Agent",
            aliases=(f"Agent({name})",),
            mentions=qualified if name in _EVERYDAY else (name, *qualified),
        )

    def _server(self, name: str, tools: dict[str, int]) -> CatalogItem:
        instructions = 0 if is_hosted(name) else self.instructions.get(name, 0)
        short = name.removeprefix("claude_ai_").rpartition("_")[2] if is_hosted(name) else name
        configured = sorted(real for real in self.server_names if tool_spelling(real) == name)
        return CatalogItem(
            name=f"mcp:{name}",
            kind=ItemKind.MCP_SERVER,
            tokens=sum(tools.values()) + instructions,
            tier=Tier.NEVER if name == "ide" else Tier.STANDARD,
            aliases=(f"mcp__{name}", f"mcp__{name}__*", *tools, *configured),
            mentions=(*map(str.lower, dict.fromkeys((short, *configured))), f"mcp__{name}", *tools),
        )


def is_hosted(server: str) -> bool:
    """A connector's or a plugin's server, whose real name its tools do not show."""
    return server.startswith(("claude_ai_", "plugin_"))


def listing(text: str, names: list[str]) -> dict[str, int]:
    """The size of each `- name: description` entry. Descriptions can run over several lines."""
    entries: dict[str, str] = {}
    current = ""
    for line in text.split("\n"):
        name = line[2:].partition(": ")[0] if line.startswith("- ") else ""
        if name and (name in names if names else " " not in name):
            current = name
        if current:
            entries[current] = f"{entries.get(current, '')}{line}\n"
    return {name: size(entry) for name, entry in entries.items()}
