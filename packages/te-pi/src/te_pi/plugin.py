"""The entry point: what Pi can do. Importing a hook here registers it."""

from __future__ import annotations

from te_core import Capability, CompactionStyle, HostInfo, hookimpl
from te_pi.answers import te_render
from te_pi.events import te_decode, te_shell_session
from te_pi.install import te_doctor, te_install, te_uninstall
from te_pi.logs import te_locate, te_logs, te_logs_at, te_title
from te_pi.marketplace import te_plugin_removal
from te_pi.model_calls import te_headless, te_question, te_reply, te_task
from te_pi.models import te_models
from te_pi.probe import te_catalog_sources, te_probe
from te_pi.records import te_last_request, te_read_log
from te_pi.settings import te_setting
from te_pi.versions import TESTED_VERSIONS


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
        levers=frozenset({"cache_lifetime", "executor_model", "keep_warm"}),
        resume_command="pi --session {id}",
        command_spelling="/te {command}",
        # A compaction keeps the last 20,000 tokens, so with much less it would follow every call.
        min_budget=40_000,
        # 20,000 is the default of its `keepRecentTokens`.
        compaction_styles=(CompactionStyle(cached=False, result_chars=2000, keeps=20_000),),
        default_rank=40,
    )


@hookimpl
def te_compacts_at(model: str, window: int) -> int:
    """Pi keeps a reserve free, and takes the window of GPT-5 and later to end at 272,000."""
    if "gpt-" in model and "gpt-4" not in model:
        window = min(window, 272_000)
    return max(window - 16_384, window // 2)
