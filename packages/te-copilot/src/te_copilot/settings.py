"""What is written into a checkout: pruning entries, and the research skill and subagent."""

from __future__ import annotations

from pathlib import Path

from te_copilot import paths
from te_core import CatalogItem, Entry, Environment, ItemKind, Research, SettingsFile, hookimpl
from te_core.adapting import markdown

SMALL_MODEL = "claude-haiku-4.5"
DISABLING = {ItemKind.MCP_SERVER: "disabledMcpServers", ItemKind.SKILL: "disabledSkills"}
_NAMES = {"type": "array", "items": {"type": "string"}}
_SCHEMA = {"type": "object", "properties": dict.fromkeys(DISABLING.values(), _NAMES)}
# Copilot passes over the names that the model's tool set lacks.
_READ_ONLY_TOOLS = ["view", "grep", "rg", "glob", "web_fetch", "web_search"]


@hookimpl
def te_settings_file(checkout: Path) -> SettingsFile:
    return SettingsFile(path=checkout / paths.LOCAL_SETTINGS, format="json", schema=_SCHEMA)


@hookimpl
def te_distrust(env: Environment, checkout: Path) -> str | None:
    if paths.is_trusted(env, checkout):
        return None
    return (
        f"Copilot CLI does not trust this folder, so it ignores {paths.LOCAL_SETTINGS}. "
        "Start `copilot` here and let it remember the folder."
    )


@hookimpl
def te_prune_entries(item: CatalogItem) -> list[Entry]:
    key, name = DISABLING.get(item.kind), item.name.partition(":")[2]
    return [Entry((key,), name, member=True)] if key and name else []


@hookimpl
def te_research_files(checkout: Path, research: Research) -> dict[Path, str]:
    skill = {"name": research.skill_name, "description": research.skill_description}
    files = {f"skills/{research.skill_name}/SKILL.md": markdown(skill, research.skill_body)}
    if research.agent_name:
        agent = {
            "name": research.agent_name,
            "description": research.agent_description,
            "model": research.model or SMALL_MODEL,
            "tools": _READ_ONLY_TOOLS,
        }
        files[f"agents/{research.agent_name}.agent.md"] = markdown(agent, research.agent_prompt)
    return {checkout / ".github" / name: text for name, text in files.items()}
