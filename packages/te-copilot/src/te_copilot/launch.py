"""The flag that takes built-in tools out of a session under `te run`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from te_copilot import catalog, logs
from te_core import CatalogItem, Environment, Log, hookimpl
from te_core.logfiles import as_dict, as_text, rows

_OWN_CHOICE = {"--available-tools", "--excluded-tools", "--agent", "--fleet", "--connect"}
_RESUMING = ("--resume", "-r", "--session-id", "--continue")
_SUBCOMMANDS = {
    *("app", "completion", "config", "help", "init", "instruction", "login", "lsp", "mcp"),
    *("memories", "plugin", "sandbox", "sessions", "skill", "update", "version", "workflow"),
}


@hookimpl
def te_launch(
    env: Environment, pruned: Sequence[CatalogItem], arguments: Sequence[str]
) -> list[str]:
    options = _options(arguments)
    if _OWN_CHOICE & options.keys() or (arguments and arguments[0] in _SUBCOMMANDS):
        return list(arguments)
    tools = [item for item in pruned if item.launch_only]
    if tools and (flag := next((flag for flag in _RESUMING if flag in options), "")):
        log = _resumed(env, flag, options[flag])
        if log:
            tools = _absent_from(log, tools)
        elif flag != "--session-id":  # which otherwise names a new session
            tools = []
    # Before any `--`, and after the rest: the flag takes a list, and would swallow a bare word.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *excluding(tools), *arguments[end:]]


def excluding(pruned: Sequence[CatalogItem]) -> list[str]:
    names = sorted(item.name for item in pruned if item.launch_only)
    return [f"--excluded-tools={','.join(names)}"] if names else []


def _options(arguments: Sequence[str]) -> dict[str, str]:
    """Each option, with the word that would be its value."""
    words = list(takewhile(lambda word: word != "--", arguments))
    options = {}
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name, has_value, value = word.partition("=")
        if name.startswith("-"):
            options[name] = value if has_value or following.startswith("-") else following
    return options


def _resumed(env: Environment, flag: str, wanted: str) -> Log | None:
    """The session that Copilot will take up, unless it is chosen by name or from a list."""
    found = [log for log in logs.te_logs(env) if Path(log.path).exists()]
    if flag == "--continue":
        found = [log for log in found if Path(log.cwd) == env.cwd] or found
    else:
        found = [log for log in found if wanted and log.session_id.startswith(wanted)]
    return max(found, key=lambda log: log.modified, default=None)


def _absent_from(log: Log, tools: Sequence[CatalogItem]) -> list[CatalogItem]:
    """Those of `tools` that the session ran without, so that its cached prefix stays as it is.

    Copilot forgets the flag and logs no tool list, but the logged system prompt has a guide for
    most tools on offer. The others are taken to have gone if any has.
    """
    prompt = ""
    for row, _ in rows(Path(log.path)):
        if row.get("type") == "system.message" and not row.get("agentId"):
            prompt = as_text(as_dict(row.get("data")).get("content"))
    if not catalog.guide(prompt, "tools"):
        return []
    offered = {name for name in catalog.GUIDED if catalog.guide(prompt, name)}
    absent = [tool for tool in tools if not offered & {tool.name, *tool.goes_with}]
    return absent if any(tool.name in catalog.GUIDED for tool in absent) else []
