"""The checkout's `.claude/settings.local.json`, and the files of the research skill."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any

from te_claude import paths, request_settings
from te_claude.calls import tool_spelling
from te_claude.catalog import is_hosted
from te_core import (
    CatalogItem,
    Entry,
    Environment,
    ItemKind,
    Refusal,
    Research,
    SettingsFile,
    documents,
    hookimpl,
    repos,
)
from te_core.adapting import markdown
from te_core.logfiles import as_dict

# The agent compacts this far below the window that is set, and ignores a window under 100,000.
_COMPACTION_MARGIN = 35_000
_WINDOWS = (100_000, 1_000_000)
_WINDOW_VARIABLE = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
_OWN_VARIABLES = (
    _WINDOW_VARIABLE,
    "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
    "DISABLE_AUTO_COMPACT",
    "DISABLE_COMPACT",
)
MIN_BUDGET = _WINDOWS[0] - _COMPACTION_MARGIN
_BY_MODULE = ("defer", "clear_when_cold", "keep_warm", "subagent_model", "executor_model")
_SAFE_NAME = re.compile(r"[A-Za-z0-9][\w:.-]*", re.ASCII)
_STRINGS = {"type": "array", "items": {"type": "string"}}
# One invalid value voids the whole file, the user's own deny rules included.
_SCHEMA = {
    "type": "object",
    "properties": {
        "permissions": {"type": "object", "properties": {"deny": _STRINGS}},
        "skillOverrides": {"type": "object", "additionalProperties": {"type": "string"}},
        "deniedMcpServers": {"type": "array", "items": {"type": "object"}},
        "autoCompactWindow": {"type": "integer"},
    },
}


@hookimpl
def te_settings_file(checkout: Path) -> SettingsFile:
    """The main checkout's file applies in its linked worktrees too, so that is the one to keep."""
    main = repos.main_checkout(checkout)
    path = main / ".claude" / "settings.local.json"
    holder = None if main == checkout else main
    return SettingsFile(path=path, format="json", schema=_SCHEMA, checkout=holder)


@hookimpl
def te_prune_entries(item: CatalogItem) -> list[Entry]:
    name = item.name if item.kind is ItemKind.TOOL else item.name.partition(":")[2]
    if not _SAFE_NAME.fullmatch(name):
        return []
    if item.kind is ItemKind.SKILL:
        return [Entry(("skillOverrides", name), "user-invocable-only")]
    if item.kind is ItemKind.MCP_SERVER and not is_hosted(name):
        configured = [alias for alias in item.aliases if tool_spelling(alias) == name]
        names = configured or [name]
        by_name = [Entry(("deniedMcpServers",), {"serverName": n}, member=True) for n in names]
        # `my_docs` may be how tools spell `my.docs`, which only the rule would match.
        by_rule = Entry(("permissions", "deny"), f"mcp__{name}", member=True)
        return [*by_name, by_rule] if "_" in name and not configured else by_name
    rules = {ItemKind.TOOL: "{}", ItemKind.SUBAGENT: "Agent({})", ItemKind.MCP_SERVER: "mcp__{}"}
    rule = rules.get(item.kind)
    return [Entry(("permissions", "deny"), rule.format(name), member=True)] if rule else []


@hookimpl
def te_setting(lever: str, value: Any, env: Environment, checkout: Path) -> list[Entry] | None:
    if lever == "cache_lifetime":
        return request_settings.cache_lifetime(env, checkout, value)
    if lever == "side_requests":
        return request_settings.side_requests(env, checkout)
    if lever in _BY_MODULE and _has_first_module(env):
        raise Refusal("its code for Claude Code is new, and `te setup` adds it.")
    return _budget(env, checkout, value) if lever == "context_budget" else None


def _has_first_module(env: Environment) -> bool:
    """Whether the installed module is the first release's, which asks for no plan."""
    folder = paths.plugin_folder(env) / "hooks"
    return (folder / "hooks.json").is_file() and not (folder / "core.ts").is_file()


def _budget(env: Environment, checkout: Path, budget: int) -> list[Entry]:
    if _has_own_window(env, checkout):
        return []
    _refuse_own_variables(env, checkout)
    window = min(max(budget + _COMPACTION_MARGIN, _WINDOWS[0]), _WINDOWS[1])
    return [Entry(("autoCompactWindow",), window)]


def _refuse_own_variables(env: Environment, checkout: Path) -> None:
    """These turn compaction off, or multiply with our window."""
    folder, local = checkout / ".claude", te_settings_file(checkout).path
    variables: dict[str, object] = dict(env.variables)
    for path in (paths.config_folder(env) / "settings.json", folder / "settings.json", local):
        with contextlib.suppress(Refusal, OSError):
            variables |= as_dict(documents.load(path, "json").get("env"))
    for name in _OWN_VARIABLES:
        if str(variables.get(name, "")).strip().lower() not in ("", "0", "false", "no", "off"):
            raise Refusal(f"your {name} decides when Claude Code compacts.")


def _has_own_window(env: Environment, checkout: Path) -> bool:
    """Whether the user or the project has chosen when to compact, outside the file that we edit."""
    for path in (paths.config_folder(env) / "settings.json", checkout / ".claude/settings.json"):
        with contextlib.suppress(Refusal, OSError):
            own = documents.load(path, "json")
            if "autoCompactWindow" in own or _WINDOW_VARIABLE in as_dict(own.get("env")):
                return True
    return bool(env.get(_WINDOW_VARIABLE))


@hookimpl
def te_research_files(checkout: Path, research: Research) -> dict[Path, str]:
    skill = {"name": research.skill_name, "description": research.skill_description}
    files = {f"skills/{research.skill_name}/SKILL.md": markdown(skill, research.skill_body)}
    if research.agent_name:
        agent: dict[str, object] = {
            "name": research.agent_name,
            "description": research.agent_description,
            "model": research.model or "haiku",
            "tools": "Read, Grep, Glob, WebFetch, WebSearch",
            "omitClaudeMd": True,
        }
        files[f"agents/{research.agent_name}.md"] = markdown(agent, research.agent_prompt)
    return {checkout / ".claude" / name: text for name, text in files.items()}
