"""Measure a new session's first request, by pointing the agent at a stub on loopback."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from te_claude import paths, routing
from te_claude.calls import tool_spelling
from te_claude.catalog import CatalogBuilder, listing
from te_claude.model_calls import NOT_NESTED
from te_core import Catalog, Environment, Invocation, Refusal, Trial, documents, hookimpl, repos
from te_core.adapting import instruction_name, past_proxies
from te_core.logfiles import Row, as_dict, as_list, as_text, block_text, parse_row
from te_core.processes import run_aside
from te_core.safe_files import write_atomic
from te_core.secrets import mask
from te_core.stub import size, stub
from te_core.text import one_line

_SECONDS = 120
# Of an untrusted checkout's settings, only these are passed on: none of them can run anything.
_HARMLESS = ("permissions", "skillOverrides", "deniedMcpServers")
_INSTRUCTIONS = re.compile(r"^## (.+)\n(?:(?!## |</?system-reminder).*\n?)*", re.MULTILINE)
_FILE = re.compile(
    r"^Contents of (\S[^\n]*?) \([^()\n]*\):\n\n(.*?)"
    r"(?=\n+Contents of [^\n]*\):\n|\n+</system-reminder>|\Z)",
    re.MULTILINE | re.DOTALL,
)


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    trusted = _is_trusted(env, checkout)
    settings = {k: v for k, v in trial.settings.items() if trusted or k in _HARMLESS}
    with stub() as server:
        # In the settings as well as the environment, since a settings file's `env` would win.
        variables = {
            **routing.blanked([*env.variables, *_set_in_files(env, checkout, trial)]),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "only-measuring",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **past_proxies(env),
            # Behind a custom address, older versions would stop deferring tools.
            "ENABLE_TOOL_SEARCH": env.get("ENABLE_TOOL_SEARCH") or "true",
        }
        settings |= {"disableAllHooks": True, "env": as_dict(settings.get("env")) | variables}
        file = trial.folder / "settings.json"
        write_atomic(file, json.dumps(settings))
        argv = (
            *("claude", "-p", "--no-session-persistence", "--permission-mode", "default"),
            *("--output-format", "stream-json", "--verbose", "--settings", str(file)),
            *("--setting-sources", "user,project" if trusted else "user"),
            *(() if trusted and trial.requested else ("--strict-mcp-config",)),
        )
        command = Invocation(argv=argv, stdin="Hello", variables=variables | NOT_NESTED)
        routing.require_stub(command, env, checkout)
        finished = run_aside(command, env, checkout, _SECONDS)
    body = next((body for body in server.bodies if body.get("tools")), None)
    rows = (parse_row(line.encode()) or {} for line in finished.stdout.split("\n"))
    init = next((row for row in rows if row.get("subtype") == "init"), None)
    if body is None or init is None:
        cause = one_line(mask(finished.stderr or finished.stdout), 200) or "it timed out"
        raise Refusal(f"Claude Code sent no request to measure: {cause}")
    return _catalog(body, init, [paths.config_folder(env), *paths.project_folders(checkout)])


def _set_in_files(env: Environment, checkout: Path, trial: Trial) -> Iterator[str]:
    yield from as_dict(trial.settings.get("env"))
    folders = (paths.config_folder(env), checkout / ".claude")
    for file in (paths.state_file(env), *(folder / "settings.json" for folder in folders)):
        with suppress(Refusal, OSError):
            yield from as_dict(documents.load(file, "json").get("env"))


def _is_trusted(env: Environment, checkout: Path) -> bool:
    try:
        projects = as_dict(documents.load(paths.state_file(env), "json").get("projects"))
    except (Refusal, OSError):
        return False
    folders = (checkout, *checkout.parents, repos.main_checkout(checkout))
    return any(as_dict(projects.get(f.as_posix())).get("hasTrustDialogAccepted") for f in folders)


def _catalog(body: Row, init: Row, own_folders: list[Path]) -> Catalog:
    def names(key: str) -> list[str]:
        return [name for name in map(as_text, as_list(init.get(key))) if name]

    builder = CatalogBuilder(own_folders)
    builder.add_tools(body.get("tools"))
    messages = [as_dict(message) for message in as_list(body.get("messages"))]
    text = "\n\n".join(block_text(message.get("content")) for message in messages)
    lines = set(text.split("\n"))
    builder.add_deferred([name for name in names("tools") if name in lines])
    for paragraph in text.replace("</system-reminder>", "\n").split("\n\n"):
        entries = listing(paragraph, [])
        if entries.keys() & set(names("agents")):
            builder.agents |= listing(paragraph, names("agents"))
        elif entries.keys() & set(names("skills")):
            builder.skills |= entries  # some of them are missing from `skills`
    servers = {as_text(as_dict(server).get("name")) for server in as_list(init.get("mcp_servers"))}
    builder.server_names = servers
    blocks = (block for block in _INSTRUCTIONS.finditer(text) if block[1] in servers)
    builder.instructions = {tool_spelling(b[1]): size(b[0].partition("\n\n")[0]) for b in blocks}
    builder.texts |= {instruction_name(path): size(own) for path, own in _FILE.findall(text)}
    builder.texts["system prompt"] = size(body.get("system"))

    loaded = [tool for tool in as_list(body.get("tools")) if not as_dict(tool).get("defer_loading")]
    whole = size([loaded, body.get("system"), messages])
    named = sum(item.tokens for item in builder.build("").items)
    builder.texts["environment, instructions and headings"] = max(whole - named, 0)
    return evolve(builder.build(as_text(init.get("claude_code_version"))), tokens=whole)
