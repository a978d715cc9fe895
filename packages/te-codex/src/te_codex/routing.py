"""Make sure that a probe's request goes to the stub, by asking Codex before it is sent."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from te_codex import overrides, paths
from te_core import Environment, Invocation
from te_core.logfiles import Row, as_dict, as_text, parse_row
from te_core.processes import run_aside
from te_core.secrets import mask
from te_core.stub import UnsureRoute
from te_core.text import one_line

_TITLE = "Codex"
_SECONDS = 60


def require_stub(settings: Mapping[str, object], url: str, env: Environment, cwd: Path) -> None:
    """Managed configuration outranks `settings`, and only Codex knows all of its sources."""
    config, required = _in_force(settings, env, cwd)
    if any(value and "provider" in key.lower() for key, value in required.items()):
        raise UnsureRoute(_TITLE, "managed requirements choose its provider")
    name = as_text(config.get("model_provider"))
    if as_dict(as_dict(config.get("model_providers")).get(name)).get("base_url") != url:
        raise UnsureRoute(_TITLE, f"managed settings choose the provider {one_line(name, 60)!r}")


def _in_force(settings: Mapping[str, object], env: Environment, cwd: Path) -> tuple[Row, Row]:
    client = {"clientInfo": {"name": "tokeneconomizer", "version": "1"}}
    messages = (
        {"id": "start", "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": "config", "method": "config/read", "params": {"cwd": str(cwd)}},
        {"id": "requirements", "method": "configRequirements/read"},
    )
    invocation = Invocation(
        argv=(paths.HOST, "app-server", *overrides.flags(settings)),
        stdin="".join(json.dumps(message) + "\n" for message in messages),
    )
    awaited = ('"id":"config"', '"id":"requirements"')
    done = run_aside(invocation, env, cwd, _SECONDS, awaited=awaited)
    rows = (parse_row(line.encode()) or {} for line in done.stdout.split("\n"))
    said = {as_text(row.get("id")): as_dict(row.get("result")) for row in rows}
    if not all(name in said.get(name, {}) for name in ("config", "requirements")):
        cause = one_line(mask(done.stderr[-600:]), 200) or "it gave no reason"
        raise UnsureRoute(_TITLE, f"it did not say which provider it would use ({cause})")
    return as_dict(said["config"]["config"]), as_dict(said["requirements"]["requirements"])
