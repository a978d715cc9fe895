"""Claude Code's folders and files."""

from __future__ import annotations

from pathlib import Path

from te_core import Environment

PLUGIN = "tokeneconomizer"


def config_folder(env: Environment) -> Path:
    return env.folder("CLAUDE_CONFIG_DIR", ".claude")


def state_file(env: Environment) -> Path:
    return env.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"


def plugin_folder(env: Environment) -> Path:
    """A plugin in this folder loads by itself, with no entry in any settings file."""
    return config_folder(env) / "skills" / PLUGIN


def log_folders(env: Environment) -> list[Path]:
    """The user's own, and one for each local task of the desktop app."""
    applications = {
        env.folder("XDG_CONFIG_HOME", ".config"),
        env.home / "Library/Application Support",
        env.folder("APPDATA", "AppData/Roaming"),
    }
    tasks = (
        folder
        for root in sorted(applications)
        for depth in range(1, 5)  # `**` would walk through everything that the tasks made
        for folder in root.glob(f"Claude/local-agent-mode-sessions/{'*/' * depth}.claude/projects")
    )
    return [config_folder(env) / "projects", *tasks]


def project_folders(cwd: Path) -> list[Path]:
    return [folder / ".claude" for folder in (cwd, *cwd.parents)]
