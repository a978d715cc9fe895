"""Measuring a new session's first request against a stand-in for the model."""

from __future__ import annotations

from pathlib import Path

from attrs import asdict

from te_core import Catalog, Environment, Invocation, Refusal, Trial, hookimpl, stub
from te_core.adapting import empty_repository, past_proxies
from te_core.logfiles import Row, as_dict, as_list, as_text, block_text, parse_row
from te_core.processes import run_aside
from te_core.secrets import mask
from te_core.text import one_line
from te_opencode import catalog, command_line, install, paths

PROVIDER = "te-probe"
DEFAULT_MODEL = "claude-sonnet-4-5"
SECONDS = 120


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    version = command_line.version(env)
    # The system prompt and the editing tools depend on the model's name.
    configs = paths.read_configs([*paths.user_configs(env), *paths.checkout_configs(checkout)])
    configured = next((as_text(c["model"]) for c in reversed(configs) if c.get("model")), "")
    model = configured.partition("/")[2].partition("#")[0]
    model = model if model and "{" not in model else DEFAULT_MODEL
    report = trial.folder / "names.json"
    plan = asdict(trial.plan) | {"pruned": [item.name for item in trial.pruned]}
    bridge = install.bridge_text({"id": PROVIDER, "plan": plan, "report": str(report)})
    bridge += install.script("probe.js")
    with stub.stub() as server:
        config = command_line.QUIET | _provider(server.url, model)
        config["plugin"] = command_line.plugin_entry(trial.folder, PROVIDER, bridge)
        variables = command_line.with_config(env, config) | {
            "OPENCODE_DB": ":memory:",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "npm_config_offline": "true",  # 1.x installs a package as soon as it has a plugin
            **past_proxies(env),
        }
        folder = checkout
        if not trial.requested:
            variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
            # 1.19 loads a checkout's plugins in spite of that variable.
            folder = empty_repository(trial.folder / "repository")
        argv = (
            *command_line.run_words("opencode", version, f"{PROVIDER}/{model}"),
            "--title=probe",
        )
        invocation = Invocation(argv=argv, stdin="Hello", variables=variables)
        finished = run_aside(invocation, env, folder, SECONDS)
    body = next((body for body in server.bodies if body.get("tools")), None)
    names = parse_row(report.read_bytes()) if report.is_file() else None
    if names and "elsewhere" in names:
        chosen = one_line(as_text(names["elsewhere"]), 60)
        raise stub.UnsureRoute("opencode", f"a plugin or managed setting chose {chosen!r}")
    if body is None or names is None:
        said = one_line(mask(finished.stderr or finished.stdout), 300) or "it printed nothing"
        raise Refusal(f"opencode sent no request that could be measured: {said}")
    tools = [tool | {"input": tool.get("input_schema")} for tool in map(as_dict, body["tools"])]
    offer = names | {"tools": tools}
    offer["system"] = block_text(body.get("system"))
    whole = stub.size([body["tools"], body.get("system"), as_list(body.get("messages"))])
    return catalog.build(offer, version, whole)


@hookimpl
def te_catalog_sources(env: Environment, checkout: Path) -> list[Path]:
    kinds = ("skill", "skills", "agent", "agents", "tool", "tools")
    folders = (paths.config_folder(env), checkout / ".opencode")
    return [*paths.user_configs(env), *paths.checkout_configs(checkout)] + [
        folder / kind for folder in folders for kind in kinds
    ]


def _provider(url: str, model: str) -> Row:
    """A provider of our own: a login's plugin may send a known one's requests to its real host."""
    provider = {
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": f"{url}/v1", "apiKey": "none"},
        "models": {model: {"limit": {"context": 200_000, "output": 32_000}}},
    }
    return {"provider": {PROVIDER: provider}, "enabled_providers": [PROVIDER]}
