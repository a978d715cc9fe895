"""The entry point: what Pi can do, and the hooks that the other modules implement."""

from __future__ import annotations

from te_core import Capability, CompactionStyle, Environment, HostInfo, hookimpl
from te_pi.events import te_decode, te_render
from te_pi.install import te_doctor, te_install, te_uninstall
from te_pi.locate import te_locate, te_logs, te_logs_at
from te_pi.log import te_last_request, te_read_log
from te_pi.model_calls import te_question, te_reply, te_task
from te_pi.probe import te_catalog_sources, te_probe
from te_pi.versions import TESTED_VERSIONS

__all__ = [
    "te_catalog_sources",
    "te_decode",
    "te_doctor",
    "te_host",
    "te_install",
    "te_last_request",
    "te_locate",
    "te_logs",
    "te_logs_at",
    "te_probe",
    "te_question",
    "te_read_log",
    "te_render",
    "te_reply",
    "te_shell_session",
    "te_task",
    "te_uninstall",
]


@hookimpl
def te_host() -> HostInfo:
    return HostInfo(
        name="pi",
        title="Pi",
        executable="pi",
        tested_versions=TESTED_VERSIONS,
        capabilities=frozenset(
            {
                Capability.PRUNE_BY_PLAN,
                Capability.PROMPT_CONTEXT,
                Capability.REPLACE_RESULTS,
                Capability.BUDGET,
                Capability.MASK_HISTORY,
                Capability.GAUGE_TOOL,
                Capability.FREE_COMMANDS,
                Capability.MODEL_CALLS,
            }
        ),
        command_spelling="/te {command}",
        # A compaction keeps the last 20,000 tokens, so with much less it would follow every call.
        min_budget=40_000,
        # 20,000 is the default of its `keepRecentTokens`.
        compaction_styles=(CompactionStyle(cached=False, result_chars=2000, keeps=20_000),),
        default_rank=40,
    )


@hookimpl
def te_shell_session(env: Environment) -> str | None:
    return env.get("PI_SESSION_ID") or ("" if env.get("AI_AGENT") == "pi" else None)
