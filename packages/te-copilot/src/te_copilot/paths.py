"""Copilot CLI's folders and files, and the user's settings in them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from te_core import Environment, Refusal, documents
from te_core.logfiles import as_list, as_text

HOST = "copilot"
SESSIONS = "session-state"
EVENTS = "events.jsonl"
DATABASE = "session-store.db"
HOOKS = "hooks/tokeneconomizer.json"
SHARED_SETTINGS = ".github/copilot/settings.json"
LOCAL_SETTINGS = ".github/copilot/settings.local.json"


def home(env: Environment) -> Path:
    return env.folder("COPILOT_HOME", ".copilot")


def log_path(folder: Path, session_id: str) -> Path | None:
    """Where a session's log belongs in a home folder. None if the id is no folder's name."""
    if not session_id.replace("-", "").replace("_", "").isalnum() or len(session_id) > 128:
        return None
    return folder / SESSIONS / session_id / EVENTS


def database_beside(log: Path) -> Path | None:
    """The database of the home folder that holds `log`, if it lies in one."""
    sessions = log.absolute().parent.parent
    return sessions.parent / DATABASE if sessions.name == SESSIONS else None


def read_json(path: Path) -> dict[str, Any]:
    """Load one of Copilot's JSON files. An invalid one is empty, as it is to Copilot."""
    try:
        return documents.load(path, "jsonc")
    except Refusal:
        return {}


def configuration(env: Environment) -> dict[str, Any]:
    """The user's settings, over the state that Copilot manages and that once held them too."""
    return read_json(home(env) / "config.json") | read_json(home(env) / "settings.json")


def is_trusted(env: Environment, checkout: Path) -> bool:
    if env.get("COPILOT_ALLOW_ALL") == "true":
        return True
    listed = (as_text(entry) for entry in as_list(configuration(env).get("trustedFolders")))
    real = Path(os.path.realpath(checkout))
    return any(os.path.isabs(e) and real.is_relative_to(os.path.realpath(e)) for e in listed)


def chosen_model(env: Environment) -> str:
    """The model that the user has chosen. Empty if that is left to Copilot."""
    return unless_auto(env.get("COPILOT_MODEL") or as_text(configuration(env).get("model")))


def unless_auto(model: str) -> str:
    return "" if model.lower() == "auto" else model
