"""The adapter's hooks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from te_claude import events, finding, install, notices, oneshot, settings, statusline
from te_claude import log as trace
from te_claude.paths import PLUGIN
from te_claude.versions import TESTED_VERSIONS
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
    Question,
    Record,
    Request,
    Research,
    SettingsFile,
    Trial,
    Vitals,
    hookimpl,
)


@hookimpl
def te_host() -> HostInfo:
    return HostInfo(
        name="claude",
        title="Claude Code",
        executable="claude",
        tested_versions=TESTED_VERSIONS,
        capabilities=frozenset(
            {
                Capability.PRUNE_BY_FILE,
                Capability.PROMPT_CONTEXT,
                Capability.REPLACE_RESULTS,
                Capability.BUDGET,
                Capability.RESEARCH_SUBAGENT,
                Capability.STATUS_LINE,
                Capability.FREE_COMMANDS,
                Capability.MODEL_CALLS,
            }
        ),
        command_spelling=f"/{PLUGIN}:{{command}}",
        cheap_model=oneshot.CHEAP_MODEL,
        min_budget=settings.MIN_BUDGET,
        default_rank=0,
    )


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    return env.get("CLAUDE_CODE_SESSION_ID") if env.get("CLAUDECODE") else None


@hookimpl
def te_install(env: Environment, launchers: Launchers) -> Sequence[Path]:
    return install.install(env, launchers)


@hookimpl
def te_uninstall(env: Environment, launchers: Launchers) -> Sequence[Path]:
    return install.uninstall(env, launchers)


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
def te_status_line_setting(env: Environment, launchers: Launchers) -> tuple[SettingsFile, Entry]:
    return statusline.setting(env, launchers)


@hookimpl
def te_vitals(payload: Mapping[str, Any]) -> Vitals:
    return statusline.vitals(payload)


@hookimpl
def te_logs(env: Environment) -> Iterable[Log]:
    return finding.all_logs(env)


@hookimpl
def te_logs_at(path: Path) -> Iterable[Log]:
    return finding.logs_at(path)


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    return finding.locate(env, session_id, log_path)


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterable[Record]:
    return trace.read(log, cursor)


@hookimpl
def te_last_request(log: Log) -> Request | None:
    return trace.last_request(log)


@hookimpl
def te_settings_file(checkout: Path) -> SettingsFile:
    return settings.settings_file(checkout)


@hookimpl
def te_prune_entries(item: CatalogItem) -> Sequence[Entry]:
    return settings.prune_entries(item)


@hookimpl
def te_budget_entries(env: Environment, checkout: Path, budget: int) -> Sequence[Entry]:
    return [] if settings.has_own_window(env, checkout) else settings.budget_entries(budget)


@hookimpl
def te_research_files(checkout: Path, research: Research) -> Mapping[Path, str]:
    return settings.research_files(checkout, research)


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    from te_claude.probe import probe  # brings in an HTTP server, which no hook needs

    return probe(env, checkout, trial)


@hookimpl
def te_question(question: Question) -> Invocation:
    return oneshot.question(question)


@hookimpl
def te_reply(finished: Finished) -> ModelReply:
    return oneshot.reply(finished)


@hookimpl
def te_task(prompt: str, model: str) -> Invocation:
    return oneshot.task(prompt, model)
