"""The entry point: what Copilot CLI can do. Importing a hook here registers it."""

from __future__ import annotations

from te_copilot.answers import te_render
from te_copilot.commands import PREFIX
from te_copilot.events import te_decode, te_shell_session
from te_copilot.extension import LEVERS, te_consent, te_grant, te_setting
from te_copilot.install import te_doctor, te_install, te_uninstall
from te_copilot.launch import te_launch
from te_copilot.logs import te_locate, te_logs, te_logs_at, te_title
from te_copilot.marketplace import te_plugin_removal
from te_copilot.model_calls import te_headless, te_question, te_reply, te_task
from te_copilot.paths import HOST
from te_copilot.probe import te_catalog_sources, te_probe
from te_copilot.records import te_last_request, te_read_log
from te_copilot.settings import (
    SMALL_MODEL,
    te_distrust,
    te_prune_entries,
    te_research_files,
    te_settings_file,
)
from te_copilot.versions import TESTED_VERSIONS
from te_core import Capability, CompactionStyle, HostInfo, hookimpl


@hookimpl
def te_host() -> HostInfo:
    return HostInfo(
        name=HOST,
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
                Capability.BUDGET,
                Capability.RESEARCH_SUBAGENT,
                Capability.FREE_COMMANDS,
                Capability.MODEL_CALLS,
            }
        ),
        levers=LEVERS | {"wait_for_commands"},
        resume_command="copilot --resume={id}",
        command_spelling=f"/{PREFIX}{{command}}",
        stop_hint="Press Esc twice to interrupt it.",
        prune_noun="MCP servers",
        cheap_model=SMALL_MODEL,
        hidden_sign_in=(
            "It keeps your own provider's key from hooks, so that key allows no calls. "
            "Once you use a GitHub login"
        ),
        min_budget=40_000,
        # It goes by its own count of tokens, which can be far above the provider's.
        compaction_styles=(CompactionStyle(earliest=0.5),),
    )


@hookimpl
def te_compacts_at(window: int) -> int:
    """Copilot starts a summary in the background at four fifths of the model's limit."""
    return window * 4 // 5
