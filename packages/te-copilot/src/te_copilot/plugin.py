"""The adapter's entry point. What hooks never need is imported where it is used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from te_copilot import asking, commands, events, install, notices, sessions, settings
from te_copilot.log import read
from te_copilot.versions import TESTED_VERSIONS
from te_core import (
    Answer,
    Capability,
    Catalog,
    CatalogItem,
    Entry,
    Environment,
    Event,
    Finding,
    Finished,
    HostInfo,
    Invocation,
    Launchers,
    Log,
    ModelReply,
    Ownership,
    Question,
    Record,
    Request,
    Research,
    SettingsFile,
    Trial,
    hookimpl,
)


@hookimpl
def te_host() -> HostInfo:
    return HostInfo(
        name=install.HOST,
        title="Copilot CLI",
        executable="copilot",
        tested_versions=TESTED_VERSIONS,
        capabilities=frozenset(
            {
                Capability.PRUNE_BY_FILE,
                Capability.PRUNE_BY_LAUNCH,
                Capability.PROMPT_CONTEXT,
                Capability.RESEND_START,
                Capability.REPLACE_RESULTS,
                Capability.RESEARCH_SUBAGENT,
                Capability.FREE_COMMANDS,
                Capability.MODEL_CALLS,
            }
        ),
        command_spelling=f"/{commands.PREFIX}{{command}}",
        stop_hint="Press Esc twice to interrupt it.",
        prune_noun="MCP servers",
    )


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    return env.get("COPILOT_AGENT_SESSION_ID") or ("" if env.get("COPILOT_CLI") else None)


@hookimpl
def te_install(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    return install.install(env, launchers, ownership)


@hookimpl
def te_uninstall(env: Environment, ownership: Ownership) -> Sequence[Path]:
    return install.uninstall(env, ownership)


@hookimpl
def te_doctor(env: Environment, launchers: Launchers, checkout: Path) -> Sequence[Finding]:
    return install.doctor(env, launchers, checkout)


@hookimpl
def te_decode(name: str, payload: Mapping[str, Any], env: Environment) -> Sequence[Event]:
    return events.decode(name, payload, env)


@hookimpl
def te_render(name: str, payload: Mapping[str, Any], answer: Answer) -> str:
    return notices.render(name, payload, answer)


@hookimpl
def te_logs(env: Environment) -> Iterable[Log]:
    return sessions.of_user(env)


@hookimpl
def te_logs_at(path: Path) -> Iterable[Log]:
    return sessions.at(path)


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    return sessions.locate(env, session_id, log_path)


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterable[Record]:
    return read(log, cursor)


@hookimpl
def te_last_request(log: Log) -> Request | None:
    return sessions.last_request(log)


@hookimpl
def te_settings_file(checkout: Path) -> SettingsFile:
    return settings.file(checkout)


@hookimpl
def te_distrust(env: Environment, checkout: Path) -> str | None:
    return settings.distrust(env, checkout)


@hookimpl
def te_prune_entries(item: CatalogItem) -> Sequence[Entry]:
    return settings.prune_entries(item)


@hookimpl
def te_research_files(checkout: Path, research: Research) -> Mapping[Path, str]:
    return settings.research_files(checkout, research)


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    from te_copilot import probe

    return probe.probe(env, checkout, trial)


@hookimpl
def te_catalog_sources(env: Environment, checkout: Path) -> Sequence[Path]:
    from te_copilot import probe

    return probe.sources(env, checkout)


@hookimpl
def te_launch(
    env: Environment, pruned: Sequence[CatalogItem], arguments: Sequence[str]
) -> Sequence[str]:
    from te_copilot import launch

    return launch.arguments(pruned, arguments, env)


@hookimpl
def te_question(env: Environment, question: Question) -> Invocation:
    return asking.question(env, question)


@hookimpl
def te_reply(question: Question, finished: Finished) -> ModelReply:
    return asking.reply(question, finished)


@hookimpl
def te_task(prompt: str, model: str) -> Invocation:
    return asking.task(prompt, model)
