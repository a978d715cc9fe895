"""What goes into a checkout's `.codex/config.toml`. A bad file there stops Codex from starting."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from te_codex import config, hooks, paths, skills
from te_codex.packages import MULTI_AGENT, PACKAGES, SKILLS
from te_core import CatalogItem, Entry, Environment, ItemKind, Refusal, SettingsFile, Tier, hookimpl
from te_core.logfiles import Row
from te_core.text import tilde

_TABLE = {"type": "object"}
_TEXT = {"type": "string"}
_TOKENS = {"type": "integer"}
_SCHEMA = {
    "type": "object",
    "properties": {
        **dict.fromkeys(("agents", "features", "skills", "tools"), _TABLE),
        **dict.fromkeys(("model_auto_compact_token_limit", "tool_output_token_limit"), _TOKENS),
        **dict.fromkeys(("service_tier", "web_search"), _TEXT),
    },
}
_LIMITS = {
    "context_budget": "model_auto_compact_token_limit",
    "tool_output_limit": "tool_output_token_limit",
}
_TIER_KEYS = (("service_tier",), ("features", "fast_mode"))
_SUBAGENTS = ("agents", "default_subagent_model")
_LARGEST_LIMIT = 2**31 - 1


@hookimpl
def te_settings_file(env: Environment, checkout: Path) -> SettingsFile | None:
    path = paths.project_config(checkout)
    if os.path.realpath(path) == os.path.realpath(paths.user_config(env)):
        return None  # in the home folder it is the user's file, which governs every project
    return SettingsFile(path=path, format="toml", schema=_SCHEMA)


@hookimpl
def te_distrust(env: Environment, checkout: Path) -> str | None:
    if config.is_trusted(env, checkout):
        return None
    return (
        f"Codex does not trust {tilde(checkout, env.home)}, so it ignores .codex/config.toml "
        "there. Start `codex` in that folder and choose to trust it."
    )


@hookimpl
def te_prune_entries(env: Environment, checkout: Path, item: CatalogItem) -> list[Entry]:
    """An MCP server has none: once the user drops it, our line alone would stop Codex."""
    package = PACKAGES.get(item.name)
    if package is None or item.kind is ItemKind.TEXT:
        return []
    user = config.of_user(env)
    if item.name == MULTI_AGENT and _forces_subagents(user):
        return []
    if item.name == SKILLS and skills.has_research_skill(checkout):
        return []
    # The user has added a skill since the listing was seen to hold only Codex's own.
    is_bundled_only = item.name == SKILLS and item.tier is Tier.STANDARD
    if is_bundled_only and skills.has_listed_skills(env, checkout):
        return []
    return [switch.entry for switch in package.switches if not _is_set(user, switch.path)]


@hookimpl
def te_setting(lever: str, value: Any, env: Environment) -> list[Entry] | None:
    if lever == "fast_tier" and value == "off":
        return (
            [] if _has_chosen_tier(config.of_user(env)) else [Entry(("service_tier",), "default")]
        )
    if lever == "wait_for_commands" and hooks.lack_holding(env):
        raise Refusal("its hook is new, and `te setup` adds it.")
    if lever == "subagent_model":
        return [] if _is_set(config.of_user(env), _SUBAGENTS) else [Entry(_SUBAGENTS, value)]
    if lever not in _LIMITS:
        return None
    entry = Entry((_LIMITS[lever],), min(value, _LARGEST_LIMIT))
    own = config.of_user(env).get(_LIMITS[lever])
    # The person may cut results shorter in one repository, but we never raise their limit.
    lowers = lever == "tool_output_limit" and isinstance(own, int) and value < own
    return [entry] if own is None or lowers else []


@hookimpl
def te_catalog_sources(env: Environment, checkout: Path) -> list[Path]:
    return [paths.user_config(env), *paths.skill_folders(env, checkout)]


def _has_chosen_tier(user: Row) -> bool:
    layers = (user, config.lookup(user, "profiles", str(user.get("profile"))) or {})
    return any(_is_set(layer, path) for layer in layers for path in _TIER_KEYS)


def _forces_subagents(user: Row) -> bool:
    feature = ("features", "multi_agent_v2")
    return True in (config.lookup(user, *feature), config.lookup(user, *feature, "enabled"))


def _is_set(data: object, path: tuple[str, ...]) -> bool:
    """Whether the user has set this key, or a plain value that a table of ours would replace."""
    for key in path:
        if not isinstance(data, dict):
            return True
        if key not in data:
            return False
        data = data[key]
    return True
