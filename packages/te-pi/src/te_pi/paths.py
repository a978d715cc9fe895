"""Where Pi keeps its files."""

from __future__ import annotations

from pathlib import Path

from te_core import Environment
from te_core.logfiles import Row, as_text, parse_row


def agent_folder(env: Environment) -> Path:
    return env.folder("PI_CODING_AGENT_DIR", ".pi/agent")


def bridge_file(env: Environment) -> Path:
    return agent_folder(env) / "extensions" / "tokeneconomizer.js"


def user_settings(env: Environment) -> Row:
    try:
        return parse_row((agent_folder(env) / "settings.json").read_bytes()) or {}
    except OSError:
        return {}


def session_folders(env: Environment) -> list[Path]:
    """The default folder too when another is set: it holds the sessions from before."""
    chosen = (env.get("PI_CODING_AGENT_SESSION_DIR"), as_text(user_settings(env).get("sessionDir")))
    moved = [env.home / p[2:] if p.startswith("~/") else env.cwd / p for p in chosen if p]
    return [
        path for path in dict.fromkeys([*moved, agent_folder(env) / "sessions"]) if path.is_dir()
    ]
