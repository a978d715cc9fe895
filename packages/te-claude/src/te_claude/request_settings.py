"""Settings for how long requests are cached, and for which ones are sent beside the work."""

from __future__ import annotations

import contextlib
from pathlib import Path

from te_claude import paths
from te_core import Entry, Environment, Refusal, documents, repos
from te_core.logfiles import Row, as_dict

_BOTH_LIFETIMES = ("FORCE_PROMPT_CACHING_5M", "ENABLE_PROMPT_CACHING_1H", "DISABLE_PROMPT_CACHING")
_MAIN = ("promptCacheTtl", "CLAUDE_CODE_PROMPT_CACHE_TTL")
# By the parts of the lever's value.
_LIFETIMES = {
    "5m": _MAIN,
    "1h": _MAIN,
    "subagents:1h": ("subagentPromptCacheTtl", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL"),
}
_SUGGESTIONS = "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"
_NO_SIDE_REQUESTS = {
    "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
    "CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES": "1",
    _SUGGESTIONS: "false",
}


def cache_lifetime(env: Environment, checkout: Path, value: str) -> list[Entry]:
    """None at all if the user has chosen one of these lifetimes, since that would be credited."""
    shared = _shared_settings(env, checkout)
    local = _load(repos.main_checkout(checkout) / ".claude/settings.local.json")
    variables = _variables(env, [*shared, local])
    entries = []
    for part in (part for part in value.split(",") if part in _LIFETIMES):
        key, variable = _LIFETIMES[part]
        chosen = any(variables.get(name) for name in (variable, *_BOTH_LIFETIMES))
        if chosen or any(key in own for own in shared):
            return []
        entries.append(Entry((key,), part.rpartition(":")[2]))
    return entries


def side_requests(env: Environment, checkout: Path) -> list[Entry]:
    """Hooks inherit the variables that we set, so only another value is the user's own."""
    shared = _shared_settings(env, checkout)
    variables = _variables(env, shared)
    if any(own.get("promptSuggestionEnabled") is True for own in shared):
        variables[_SUGGESTIONS] = "true"
    return [
        Entry(("env", name), value)
        for name, value in _NO_SIDE_REQUESTS.items()
        if variables.get(name, value) == value
    ]


def _shared_settings(env: Environment, checkout: Path) -> list[Row]:
    """The user's and the project's, which the file that we edit would override."""
    files = (paths.config_folder(env) / "settings.json", checkout / ".claude/settings.json")
    return [_load(path) for path in files]


def _load(path: Path) -> Row:
    with contextlib.suppress(Refusal, OSError):
        return documents.load(path, "json")
    return {}


def _variables(env: Environment, settings: list[Row]) -> dict[str, object]:
    in_files = {name: value for own in settings for name, value in as_dict(own.get("env")).items()}
    return {**env.variables, **in_files}
