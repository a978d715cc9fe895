"""opencode's folders and files. Its settings are only ever read."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from te_core import Environment, Refusal, documents
from te_core.logfiles import Row

CONFIG_NAMES = ("config.json", "opencode.json", "opencode.jsonc")


def config_folder(env: Environment) -> Path:
    return env.folder("XDG_CONFIG_HOME", ".config") / "opencode"


def data_folder(env: Environment) -> Path:
    return env.folder("XDG_DATA_HOME", ".local/share") / "opencode"


def bridge_file(env: Environment) -> Path:
    return config_folder(env) / "plugins" / "te.js"


def databases(env: Environment) -> list[Path]:
    """The databases that exist. A build from another release channel has one of its own."""
    folder = data_folder(env)
    named = env.get("OPENCODE_DB")
    if named and named != ":memory:":
        return [path for path in [folder / named] if path.is_file()]
    return sorted(folder.glob("opencode*.db"), key=lambda path: (path.stem != "opencode", path))


def user_configs(env: Environment) -> list[Path]:
    """The user's own settings files, weakest first."""
    named = [env.cwd / env.get("OPENCODE_CONFIG")] if env.get("OPENCODE_CONFIG") else []
    return [config_folder(env) / name for name in CONFIG_NAMES] + named


def checkout_configs(checkout: Path) -> list[Path]:
    return [f / name for f in (checkout, checkout / ".opencode") for name in CONFIG_NAMES[1:]]


def read_configs(files: Iterable[Path]) -> list[Row]:
    configs = []
    for file in files:
        with suppress(Refusal):  # opencode itself reports a file that it cannot read
            configs.append(documents.load(file, "jsonc"))
    return configs
