"""The hooks that the core calls. What runs opencode is imported late, to stay off the hook path."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from te_core.api import Ownership, hookimpl
from te_core.model import (
    Answer,
    Capability,
    Catalog,
    CompactionStyle,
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
    Refusal,
    Request,
    Trial,
)
from te_opencode import events, install, places
from te_opencode import log as logs
from te_opencode.versions import TESTED_VERSIONS

INFO = HostInfo(
    name=install.HOST,
    title="opencode",
    executable="opencode",
    tested_versions=TESTED_VERSIONS,
    capabilities=frozenset(
        {
            Capability.PRUNE_BY_PLAN,
            Capability.PROMPT_CONTEXT,
            Capability.RESEND_START,
            Capability.REPLACE_RESULTS,
            Capability.BUDGET,
            Capability.MASK_HISTORY,
            Capability.GAUGE_TOOL,
            Capability.RESEARCH_SUBAGENT,
            Capability.FREE_COMMANDS,
            Capability.MODEL_CALLS,
        }
    ),
    command_spelling="te --host opencode {command}",
    # A summary keeps about 15,000 recent tokens beside the prefix; much less compacts endlessly.
    min_budget=40_000,
    compaction_styles=(
        CompactionStyle(cached=False, result_chars=2000, keeps=10_000),
        CompactionStyle(since=(2,)),
    ),
    default_rank=50,
)


@hookimpl
def te_host() -> HostInfo:
    return INFO


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    session_id = env.get("OPENCODE_SESSION_ID")
    if not session_id:
        return "" if env.get("OPENCODE") else None
    with suppress(Refusal):
        if found := logs.locate(env, session_id, ""):  # 2.x gives a subagent's shell its own id
            return found.session_id
    return session_id


@hookimpl
def te_install(env: Environment, launchers: Launchers, ownership: Ownership) -> Sequence[Path]:
    return install.install(env, launchers, ownership)


@hookimpl
def te_uninstall(env: Environment, ownership: Ownership) -> Sequence[Path]:
    return install.uninstall(env, ownership)


@hookimpl
def te_doctor(env: Environment, launchers: Launchers) -> Sequence[Finding]:
    return install.doctor(env, launchers)


@hookimpl
def te_decode(name: str, payload: Mapping[str, Any], env: Environment) -> Sequence[Event]:
    return events.decode(name, payload, env)


@hookimpl
def te_render(payload: Mapping[str, Any], answer: Answer) -> str:
    return events.render(payload, answer)


@hookimpl
def te_logs(env: Environment) -> Iterable[Log]:
    return logs.logs(env)


@hookimpl
def te_logs_at(path: Path) -> Iterable[Log]:
    return logs.logs_at(path)


@hookimpl
def te_locate(env: Environment, session_id: str, log_path: str) -> Log | None:
    return logs.locate(env, session_id, log_path)


@hookimpl
def te_read_log(log: Log, cursor: Mapping[str, Any]) -> Iterable[Record]:
    return logs.read(log, cursor)


@hookimpl
def te_last_request(log: Log) -> Request | None:
    return logs.last_request(log)


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    from te_opencode.probe import probe

    return probe(env, checkout, trial)


@hookimpl
def te_catalog_sources(env: Environment, checkout: Path) -> Sequence[Path]:
    return places.catalog_sources(env, checkout)


@hookimpl
def te_question(env: Environment, question: Question) -> Invocation:
    from te_opencode import asking

    return asking.question(env, question)


@hookimpl
def te_reply(question: Question, finished: Finished) -> ModelReply:
    from te_opencode import asking

    return asking.reply(question, finished)


@hookimpl
def te_task(env: Environment, prompt: str, model: str) -> Invocation:
    from te_opencode import asking

    return asking.task(env, prompt, model)
