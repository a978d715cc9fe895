"""The entry point. Importing a hook here registers it."""

from __future__ import annotations

from te_claude.answers import te_render
from te_claude.catalog import DEFERRAL
from te_claude.events import te_decode, te_shell_session
from te_claude.install import te_doctor, te_install, te_uninstall
from te_claude.logs import te_locate, te_logs, te_logs_at, te_title
from te_claude.marketplace import te_plugin_removal
from te_claude.model_calls import CHEAP_MODEL, te_headless, te_question, te_reply, te_task
from te_claude.models import te_compacts_at
from te_claude.paths import PLUGIN
from te_claude.probe import te_probe
from te_claude.records import te_last_request, te_read_log, te_read_requests
from te_claude.settings import (
    MIN_BUDGET,
    te_prune_entries,
    te_research_files,
    te_setting,
    te_settings_file,
)
from te_claude.statusline import te_status_line_setting, te_vitals
from te_claude.versions import TESTED_VERSIONS
from te_core import Capability, CompactionStyle, HostInfo, hookimpl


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
                Capability.SESSION_PLAN,
                Capability.PROMPT_CONTEXT,
                Capability.REPLACE_RESULTS,
                Capability.BUDGET,
                Capability.RESEARCH_SUBAGENT,
                Capability.STATUS_LINE,
                Capability.FREE_COMMANDS,
                Capability.MODEL_CALLS,
            }
        ),
        levers=frozenset(
            {
                "clear_when_cold",
                "cache_lifetime",
                "keep_warm",
                "side_requests",
                "executor_model",
                "subagent_model",
            }
        ),
        levers_since=dict.fromkeys(("clear_when_cold", "keep_warm"), "2.1.358"),
        resume_command="claude --resume {id}",
        reading_subagents=("Explore",),
        compaction_styles=(CompactionStyle(own_model=True),),
        command_spelling=f"/{PLUGIN}:{{command}}",
        cheap_model=CHEAP_MODEL,
        hidden_sign_in=(
            "It keeps CLAUDE_CODE_OAUTH_TOKEN from hooks, so that token alone allows no calls. "
            "After `claude auth login`"
        ),
        min_budget=MIN_BUDGET,
        deferral=DEFERRAL,
        default_rank=0,
    )
