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


def project_folders(cwd: Path) -> list[Path]:
    return [folder / ".claude" for folder in (cwd, *cwd.parents)]
