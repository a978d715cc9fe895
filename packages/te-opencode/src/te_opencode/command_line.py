"""Build an `opencode run` that keeps apart from the person's sessions and 2.x's service."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from te_core import Environment, Refusal
from te_core.adapting import printed_version
from te_core.logfiles import Row, as_dict, parse_row

_CONTENT = "OPENCODE_CONFIG_CONTENT"
QUIET = {"share": "disabled", "snapshot": False, "autoupdate": False}


def version(env: Environment, executable: str = "opencode") -> str:
    if not (found := printed_version(env, executable)):
        raise Refusal(f"`{executable} --version` printed no version")
    return found


def is_v2(number: str) -> bool:
    return int(number.partition(".")[0]) >= 2


def run_words(executable: str, number: str, model: str) -> tuple[str, ...]:
    """The prompt goes on standard input, because an argument gains quotes."""
    private = ("--standalone",) if is_v2(number) else ()
    return (executable, "run", *private, *((f"--model={model}",) if model else ()))


def with_config(env: Environment, config: Row) -> dict[str, str]:
    """Variables that lay `config` over the user's settings, even those in the same variable."""
    merged = _merged(parse_row(env.get(_CONTENT).encode()) or {}, config)
    return {_CONTENT: json.dumps(merged), "OPENCODE_DISABLE_AUTOUPDATE": "1"}


def plugin_entry(folder: Path, name: str, text: str) -> list[str]:
    """Write a plugin for one run, and return the value of `plugin` that loads it."""
    package = folder / name
    package.mkdir(exist_ok=True)
    (package / "index.js").write_text(text, encoding="utf-8")
    manifest = {"name": name, "type": "module", "main": "index.js"}
    (package / "package.json").write_text(json.dumps(manifest), encoding="utf-8")
    return [package.absolute().as_uri()]


def _merged(under: Row, over: Mapping[str, object]) -> Row:
    return under | {
        key: _merged(as_dict(under.get(key)), value) if isinstance(value, dict) else value
        for key, value in over.items()
    }
