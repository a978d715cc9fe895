"""The entry point: each hook hands over to the module that does the work."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from te_codex import (
    events,
    home,
    install,
    notices,
    probe,
    questions,
    rollouts,
    settings,
    skills,
    tail,
)
from te_codex import log as reading
from te_codex.versions import TESTED_VERSIONS
from te_core.api import (
    Answer,
    Capability,
    Catalog,
    CatalogItem,
    CompactionStyle,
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
        name=home.HOST,
        title="Codex",
        executable="codex",
        tested_versions=TESTED_VERSIONS,
        capabilities=frozenset(
            {
                Capability.PRUNE_BY_FILE,
                Capability.PROMPT_CONTEXT,
                Capability.OUTPUT_LIMIT,
                Capability.BUDGET,
                Capability.FREE_COMMANDS,
                Capability.MODEL_CALLS,
            }
        ),
        command_spelling=f"${skills.COMMAND_SKILL} {{command}}",
        stop_hint="Press Esc to interrupt it, then /stop to end its background commands.",
        prune_noun="capabilities",
        # The fixed prefix is about 15,000 tokens, and a limit below it compacts at every step.
        min_budget=20_000,
        # 0.153 leaves its tools out of the request for a summary, and 0.177 does not.
        compaction_styles=(CompactionStyle(cached=False), CompactionStyle(since=(0, 177))),
        default_rank=20,
    )


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    session = env.get("CODEX_SESSION_ID") or env.get("CODEX_THREAD_ID")
    return session if session or env.get("CODEX_SANDBOX") else None


@hookimpl
def te_install(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    return install.install(env, launchers, ownership)


@hookimpl
def te_consent(env: Environment, launchers: Launchers) -> str | None:
    return install.consent(env, launchers)


@hookimpl
def te_grant(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    return install.grant(env, launchers, ownership)


@hookimpl
def te_uninstall(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    return install.uninstall(env, launchers, ownership)


@hookimpl
def te_doctor(env: Environment, launchers: Launchers) -> Sequence[Finding]:
    return install.doctor(env, launchers)


@hookimpl
def te_decode(name: str, payload: Mapping[str, Any]) -> Sequence[Event]:
    return events.decode(name, payload)


@hookimpl
def te_render(name: str, payload: Mapping[str, Any], answer: Answer) -> str:
    return notices.render(name, payload, answer)


@hookimpl
def te_logs(env: Environment) -> Iterable[Log]:
    return rollouts.every_log(env)


@hookimpl
def te_logs_at(path: Path) -> Iterable[Log]:
    return rollouts.logs_at(path)


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    return rollouts.locate(env, session_id, log_path)


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterable[Record]:
    return reading.read(log, cursor)


@hookimpl
def te_last_request(log: Log) -> Request | None:
    return tail.last_request(Path(log.path))


@hookimpl
def te_settings_file(env: Environment, checkout: Path) -> SettingsFile | None:
    return settings.settings_file(env, checkout)


@hookimpl
def te_distrust(env: Environment, checkout: Path) -> str | None:
    return settings.distrust(env, checkout)


@hookimpl
def te_prune_entries(env: Environment, checkout: Path, item: CatalogItem) -> Sequence[Entry]:
    return settings.prune_entries(env, checkout, item)


@hookimpl
def te_budget_entries(env: Environment, budget: int) -> Sequence[Entry]:
    return settings.budget_entries(env, budget)


@hookimpl
def te_output_limit_entries(limit: int) -> Sequence[Entry]:
    return settings.output_limit_entries(limit)


@hookimpl
def te_research_files(checkout: Path, research: Research) -> Mapping[Path, str]:
    return skills.research_files(checkout, research)


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    return probe.probe(env, checkout, trial)


@hookimpl
def te_catalog_sources(env: Environment, checkout: Path) -> Sequence[Path]:
    return settings.catalog_sources(env, checkout)


@hookimpl
def te_question(env: Environment, question: Question) -> Invocation:
    return questions.invocation(env, question)


@hookimpl
def te_reply(question: Question, finished: Finished) -> ModelReply:
    return questions.reply(question, finished)


@hookimpl
def te_task(prompt: str, model: str) -> Invocation:
    return questions.task(prompt, model)
