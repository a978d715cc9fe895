"""The entry point. Importing a hook here registers it."""

from __future__ import annotations

from te_codex.answers import te_render
from te_codex.events import te_decode, te_shell_session
from te_codex.install import te_consent, te_doctor, te_grant, te_install, te_uninstall
from te_codex.limits import te_last_limits, te_read_limits
from te_codex.logs import te_locate, te_logs, te_logs_at, te_title
from te_codex.marketplace import te_plugin_removal
from te_codex.model_calls import te_headless, te_question, te_reply, te_task
from te_codex.models import te_compacts_at, te_models
from te_codex.paths import HOST
from te_codex.probe import te_probe
from te_codex.records import te_last_request, te_read_log
from te_codex.settings import (
    te_catalog_sources,
    te_distrust,
    te_prune_entries,
    te_setting,
    te_settings_file,
)
from te_codex.skills import COMMAND_SKILL, te_research_files
from te_codex.versions import TESTED_VERSIONS
from te_core import Capability, CompactionStyle, HostInfo, hookimpl


@hookimpl
def te_host() -> HostInfo:
    return HostInfo(
        name=HOST,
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
        levers=frozenset({"fast_tier", "subagent_model", "wait_for_commands"}),
        levers_since=dict.fromkeys(("fast_tier", "wait_for_commands"), "0.177"),
        fast_models=("gpt-6-sol", "gpt-6-luna"),
        resume_command="codex resume {id}",
        command_spelling=f"${COMMAND_SKILL} {{command}}",
        stop_hint="Press Esc to interrupt it, then /stop to end its background commands.",
        prune_noun="capabilities",
        # The fixed prefix is about 15,000 tokens, and a limit below it compacts at every step.
        min_budget=20_000,
        settings_per_worktree=True,
        # 0.153 leaves its tools out of the request for a summary, and 0.177 does not.
        compaction_styles=(CompactionStyle(cached=False), CompactionStyle(since=(0, 177))),
        default_rank=20,
    )
