"""Codex's folders and files."""

from __future__ import annotations

import os
from pathlib import Path

from te_core import Environment

HOST = "codex"


def codex_home(env: Environment) -> Path:
    """Spelled as Codex spells it in trust keys: links are resolved only in `CODEX_HOME`."""
    path = env.folder("CODEX_HOME", ".codex")
    return Path(os.path.realpath(path)) if env.get("CODEX_HOME") else path


def user_config(env: Environment) -> Path:
    return codex_home(env) / "config.toml"


def project_config(checkout: Path) -> Path:
    return checkout / ".codex" / "config.toml"


def skill_folders(env: Environment, checkout: Path) -> list[Path]:
    roots = (codex_home(env), env.home / ".agents", checkout / ".agents", checkout / ".codex")
    return [root / "skills" for root in roots]
