"""The entry point: what opencode can do. Importing a hook here registers it."""

from __future__ import annotations

from te_core import Capability, CompactionStyle, HostInfo, hookimpl
from te_opencode.answers import te_render
from te_opencode.events import te_decode, te_shell_session
from te_opencode.install import HOST, te_doctor, te_install, te_uninstall
from te_opencode.logs import te_locate, te_logs, te_logs_at, te_title
from te_opencode.model_calls import te_headless, te_question, te_reply, te_task
from te_opencode.models import te_models
from te_opencode.probe import te_catalog_sources, te_probe
from te_opencode.records import te_last_request, te_read_log
from te_opencode.versions import TESTED_VERSIONS


@hookimpl
def te_host() -> HostInfo:
    return HostInfo(
        name=HOST,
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
        levers=frozenset({"cache_lifetime", "executor_model", "side_requests", "subagent_model"}),
        reading_subagents=("explore",),
        resume_command="opencode --session {id}",
        command_spelling="te --host opencode {command}",
        # A summary keeps about 15,000 recent tokens, so much less would compact endlessly.
        min_budget=40_000,
        compaction_styles=(
            CompactionStyle(cached=False, result_chars=2000, keeps=10_000),
            CompactionStyle(since=(2,)),
        ),
        default_rank=50,
    )


@hookimpl
def te_compacts_at(window: int) -> int:
    """2.x keeps 15% of the window free, and at least 16,000 tokens of all but the smallest."""
    return window - max(window * 15 // 100, 16_000 if window >= 32_000 else 0)
