"""Measure a new session's first request, which Codex sends to a stub on loopback.

`codex debug prompt-input` would be quicker, but leaves out the web tool, and in older versions all
tools.
"""

from __future__ import annotations

from pathlib import Path

from te_codex import config, overrides, paths, routing
from te_codex.catalog import CatalogBuilder
from te_codex.packages import PACKAGES
from te_core import Catalog, Environment, Invocation, Refusal, Trial, hookimpl
from te_core.adapting import past_proxies, printed_version
from te_core.logfiles import Row, as_dict, as_list, as_text
from te_core.processes import run_aside
from te_core.secrets import mask
from te_core.stub import size, stub
from te_core.text import one_line

_PROVIDER = "tokeneconomizer_probe"
_SECONDS = 90


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    user = config.of_user(env)
    trusted = config.is_trusted(env, checkout)
    project = config.load(paths.project_config(checkout)) if trusted else {}
    settings = {**overrides.QUIET, "analytics.enabled": False, **_switches(user, project, trial)}
    if not trial.requested:
        settings |= overrides.without_servers(as_dict(project.get("mcp_servers")))
    with stub() as model:
        settings |= _provider(user, model.url)
        routing.require_stub(settings, f"{model.url}/v1", env, checkout)
        argv = (paths.HOST, *overrides.ONE_RUN, *overrides.flags(settings), "Hello")
        invocation = Invocation(argv=argv, variables=past_proxies(env))
        done = run_aside(invocation, env, checkout, _SECONDS)
    if not model.bodies:
        cause = done.stderr[-600:] or done.stdout[-600:] or "it gave no reason"
        raise Refusal(f"Codex sent no request to measure: {one_line(mask(cause), 300)}")
    body = model.bodies[0]
    builder = CatalogBuilder()
    builder.add_tools(as_list(body.get("tools")))
    builder.add_text(as_text(body.get("instructions")))
    for item in as_list(body.get("input")):
        builder.add_item(as_dict(item))
    whole = size([body.get(part) for part in ("tools", "instructions", "input")])
    return builder.build(printed_version(env, paths.HOST), whole)


def _switches(user: Row, project: Row, trial: Trial) -> dict[str, object]:
    """The overrides that turn the checkout's file of today into the one to be measured."""
    pruned = {item.name for item in trial.pruned}
    settings: dict[str, object] = {}
    for package in PACKAGES.values():
        for switch in package.switches:
            users, planned = (
                config.lookup(user, *switch.path),
                config.lookup(trial.settings, *switch.path),
            )
            if planned is None and package.name in pruned and users is None:
                planned = switch.off
            if planned is None and config.lookup(project, *switch.path) is not None:
                planned = switch.on if users is None else users
            if planned is not None:
                settings[".".join(switch.path)] = planned
    return settings


def _provider(user: Row, url: str) -> dict[str, object]:
    """A provider with no credentials, which is offered the web tool if the user's own is."""
    own = as_text(user.get("model_provider")) or "openai"
    search = config.lookup(user, "model_providers", own, "supports_standalone_web_search")
    provider = {
        "name": _PROVIDER,
        "base_url": f"{url}/v1",
        "request_max_retries": 0,
        "stream_max_retries": 0,
        "supports_standalone_web_search": own == "openai" or search is True,
    }
    return {"model_provider": _PROVIDER, f"model_providers.{_PROVIDER}": provider}
