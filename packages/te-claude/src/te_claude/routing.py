"""Make sure that a probe's request goes to the stub, by asking Claude Code before it is sent."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from te_core import Environment, Invocation
from te_core.logfiles import Row, as_dict, as_list, as_text, parse_row
from te_core.processes import run_aside
from te_core.secrets import mask
from te_core.stub import UnsureRoute
from te_core.text import one_line

_TITLE = "Claude Code"
_SECONDS = 60
# All of these families may choose a provider, except what names a model, a beta or a tool.
_ROUTING = re.compile(r"(?:ANTHROPIC_|CLAUDE_CODE_USE_)(?!.*(?:MODEL|BETAS|_TOOL$))")
_HARMLESS = re.compile(r"(?:OTEL|BASH|MCP|MAX|(?:CLAUDE_CODE_)?DISABLE)_|.*_(?:TELEMETRY|CERTS)$")
_QUESTIONS = "".join(
    json.dumps({"type": "control_request", "request_id": name, "request": {"subtype": name}}) + "\n"
    for name in ("initialize", "get_settings")
)


def blanked(names: Iterable[str]) -> dict[str, str]:
    """Empty values for those of the user's variables that could lead elsewhere."""
    return dict.fromkeys(filter(_ROUTING.match, names), "")


def require_stub(probe: Invocation, env: Environment, checkout: Path) -> None:
    """Start the same command with no prompt. Only the agent knows all sources of its policy."""
    asking = evolve(probe, argv=(*probe.argv, "--input-format", "stream-json"), stdin=_QUESTIONS)
    finished = run_aside(asking, env, checkout, _SECONDS)
    rows = (parse_row(line.encode()) or {} for line in finished.stdout.split("\n"))
    replies = (as_dict(row.get("response")) for row in rows)
    said = {as_text(reply.get("request_id")): as_dict(reply.get("response")) for reply in replies}
    provider = as_text(as_dict(said.get("initialize", {}).get("account")).get("apiProvider"))
    if not provider or "sources" not in said.get("get_settings", {}):
        cause = one_line(mask(finished.stderr), 200) or "it gave no reason"
        raise UnsureRoute(_TITLE, f"it did not say which provider it would use ({cause})")
    if names := _managed_variables(said["get_settings"]):
        raise UnsureRoute(_TITLE, f"managed settings set {one_line(', '.join(names), 200)}")
    if provider != "firstParty":
        raise UnsureRoute(_TITLE, f"it insists on the provider {one_line(provider, 60)}")


def _managed_variables(settings: Row) -> list[str]:
    ours = ("userSettings", "projectSettings", "localSettings", "flagSettings")
    managed = (s for s in map(as_dict, as_list(settings["sources"])) if s.get("source") not in ours)
    names = (name for s in managed for name in as_dict(as_dict(s.get("settings")).get("env")))
    return [name for name in names if not _HARMLESS.match(name)]
