"""Measuring a new session's first request, which Codex sends to a stub on loopback.

`codex debug prompt-input` would be quicker, but leaves out the web tool, and in older versions all
tools.
"""

from __future__ import annotations

from pathlib import Path

from te_codex import home, overrides
from te_codex.catalog import Prefix
from te_codex.packages import PACKAGES
from te_core.adapting import past_proxies, printed_version
from te_core.api import Catalog, Environment, Invocation, Refusal, Trial
from te_core.logfiles import Row, as_dict, as_list, as_text
from te_core.processes import run_aside
from te_core.secrets import mask
from te_core.stub import size, stub
from te_core.text import one_line

_PROVIDER = "tokeneconomizer_probe"
_SECONDS = 90


def probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    user = home.user_config(env)
    project = home.config(home.project_path(checkout)) if home.is_trusted(env, checkout) else {}
    settings = {**overrides.ASIDE, "analytics.enabled": False, **_switches(user, project, trial)}
    if not trial.requested:
        settings |= overrides.without_servers(as_dict(project.get("mcp_servers")))
    with stub() as model:
        settings |= _provider(user, model.url)
        argv = (home.HOST, *overrides.ONE_RUN, *overrides.flags(settings), "Hello")
        invocation = Invocation(argv=argv, variables=past_proxies(env))
        done = run_aside(invocation, env, checkout, _SECONDS)
    if not model.bodies:
        cause = done.stderr[-600:] or done.stdout[-600:] or "it gave no reason"
        raise Refusal(f"Codex sent no request to measure: {one_line(mask(cause), 300)}")
    body = model.bodies[0]
    prefix = Prefix()
    prefix.add_tools(as_list(body.get("tools")))
    prefix.add_text(as_text(body.get("instructions")))
    for item in as_list(body.get("input")):
        prefix.add_item(as_dict(item))
    whole = size([body.get(part) for part in ("tools", "instructions", "input")])
    return prefix.catalog(printed_version(env, home.HOST), whole)


def _switches(user: Row, project: Row, trial: Trial) -> dict[str, object]:
    """The overrides that turn the checkout's file of today into that of the trial."""
    pruned = {item.name for item in trial.pruned}
    settings: dict[str, object] = {}
    for package in PACKAGES.values():
        for switch in package.switches:
            users, planned = (
                home.lookup(user, *switch.path),
                home.lookup(trial.settings, *switch.path),
            )
            if planned is None and package.name in pruned and users is None:
                planned = switch.off
            if planned is None and home.lookup(project, *switch.path) is not None:
                planned = switch.on if users is None else users
            if planned is not None:
                settings[".".join(switch.path)] = planned
    return settings


def _provider(user: Row, url: str) -> dict[str, object]:
    """A provider with no credentials, which is offered the web tool if the user's own is."""
    own = as_text(user.get("model_provider")) or "openai"
    search = home.lookup(user, "model_providers", own, "supports_standalone_web_search")
    provider = {
        "name": _PROVIDER,
        "base_url": f"{url}/v1",
        "request_max_retries": 0,
        "stream_max_retries": 0,
        "supports_standalone_web_search": own == "openai" or search is True,
    }
    return {"model_provider": _PROVIDER, f"model_providers.{_PROVIDER}": provider}
