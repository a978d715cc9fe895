"""Measuring a first request: Copilot runs against a stub, in a scratch home and repository.

The scratch repository has the checkout's Markdown and none of its programs, hooks or git
configuration, so that nothing of a checkout runs unless it is trusted and the person asked.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from te_copilot import catalog, launch, paths, settings
from te_core import Catalog, Environment, Invocation, Refusal, Trial, hookimpl
from te_core.adapting import empty_repository, past_proxies
from te_core.logfiles import as_dict, as_list, as_text, parse_row
from te_core.processes import run_aside
from te_core.safe_files import write_atomic
from te_core.secrets import mask
from te_core.stub import stub
from te_core.text import one_line

_MODEL = "claude-sonnet-5"  # The name picks the tool set, where the user has chosen none.
_SECONDS = 90
_MAX_FILE_BYTES = 1024 * 1024
_USER_TEXTS = (
    "copilot-instructions.md",
    "instructions/**/*.md",
    "agents/*.md",
    "skills/*/SKILL.md",
)
_CHECKOUT_TEXTS = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md", ".agents/skills/*/SKILL.md"),
    *(".claude/agents/*.md", ".claude/commands/*.md", ".claude/skills/*/SKILL.md"),
    *(f".github/{pattern}" for pattern in _USER_TEXTS),
)
_CHECKOUT_SERVERS = (".mcp.json", ".github/mcp.json")
# The settings that shape a request and start nothing.
_CHECKOUT_KEYS = (*settings.DISABLING.values(), "includeCoAuthoredBy")
_USER_KEYS = (
    *_CHECKOUT_KEYS,
    *("enabledPlugins", "experimental", "extraKnownMarketplaces", "skillDirectories", "subagents"),
)
# Any of Copilot's variables may choose a provider, except those known to do something else.
_WITHHELD = re.compile(r"COPILOT_(?!.*(?:_DIRS|CACHE_HOME|AUTO_UPDATE|FEATURE_FLAGS)$)|OTEL_|GIT_")


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    trusted = paths.is_trusted(env, checkout)
    repository = _scratch_repository(checkout, trial)
    scratch_home = _scratch_home(env, trial.folder / "home", [repository] if trusted else [])
    server_files = [paths.home(env) / "mcp-config.json"]
    if trusted and trial.requested:
        server_files.append(_checkout_servers(checkout, trial.folder / "servers.json"))
    argv = (
        *("copilot", "--prompt=Hello", "--output-format=json", "--disable-builtin-mcps"),
        f"--model={paths.chosen_model(env) or _MODEL}",
        *(
            f"--additional-mcp-config=@{f}"
            for f in server_files
            if paths.read_json(f).get("mcpServers")
        ),
        *launch.excluding(trial.pruned),
    )
    kept = {name: value for name, value in env.variables.items() if not _WITHHELD.match(name)}
    with stub() as model:
        invocation = Invocation(argv=argv, variables=_variables(env, scratch_home, model.url))
        finished = run_aside(invocation, Environment(kept, env.cwd), repository, _SECONDS)
    body = next((body for body in model.bodies if body.get("tools")), None)
    if body is None:
        why = "it timed out" if finished.exit_code is None else finished.stderr
        raise Refusal(f"Copilot CLI sent no request to measure: {one_line(mask(why), 300)}")
    return catalog.from_request(body, list(_servers_loaded(finished.stdout)))


@hookimpl
def te_catalog_sources(env: Environment, checkout: Path) -> list[Path]:
    user = ("mcp-config.json", "settings.json", "skills", "agents", "installed-plugins")
    project = (".github/skills", ".github/agents", ".claude/skills", ".agents/skills")
    return [
        *(paths.home(env) / name for name in user),
        env.home / ".agents/skills",
        *(checkout / name for name in (*project, paths.SHARED_SETTINGS)),
    ]


def _variables(env: Environment, scratch_home: Path, url: str) -> dict[str, str]:
    return {
        "COPILOT_HOME": str(scratch_home),
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_API_KEY": "none",
        **past_proxies(env),
    }


def _scratch_home(env: Environment, target: Path, trusted: list[Path]) -> Path:
    _copy_texts(paths.home(env), target, _USER_TEXTS)
    user = paths.configuration(env)
    _write(target / "settings.json", _only(user, _USER_KEYS) | {"disableAllHooks": True})
    state = _only(user, ("installedPlugins",))
    _write(target / "config.json", state | {"trustedFolders": list(map(os.path.realpath, trusted))})
    return target


def _scratch_repository(checkout: Path, trial: Trial) -> Path:
    target = empty_repository(trial.folder / "repository")
    _copy_texts(checkout, target, _CHECKOUT_TEXTS)
    shared = paths.read_json(checkout / paths.SHARED_SETTINGS)
    _write(target / paths.SHARED_SETTINGS, _only(shared, _CHECKOUT_KEYS))
    _write(target / paths.LOCAL_SETTINGS, _only(trial.settings, _CHECKOUT_KEYS))
    return target


def _checkout_servers(checkout: Path, target: Path) -> Path:
    servers = {
        name: as_dict(server) | {"cwd": str(checkout / as_text(as_dict(server).get("cwd")))}
        for file in _CHECKOUT_SERVERS
        for name, server in as_dict(paths.read_json(checkout / file).get("mcpServers")).items()
    }
    _write(target, {"mcpServers": servers})
    return target


def _copy_texts(source: Path, target: Path, patterns: tuple[str, ...]) -> None:
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        with suppress(OSError):  # Copilot could not read it either
            if file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES:
                copy = target / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)


def _servers_loaded(stdout: str) -> Iterator[str]:
    for line in stdout.encode().split(b"\n"):
        row = parse_row(line) or {}
        if row.get("type") == "session.mcp_servers_loaded":
            for server in as_list(as_dict(row.get("data")).get("servers")):
                yield as_text(as_dict(server).get("name"))


def _only(data: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: data[key] for key in keys if key in data}


def _write(path: Path, data: Mapping[str, Any]) -> None:
    write_atomic(path, json.dumps(data))
