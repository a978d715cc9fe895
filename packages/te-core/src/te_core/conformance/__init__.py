"""The tests that every adapter must pass. They need pytest, and no agent.

    class TestMyAgent(AdapterSuite):
        plugin = my_adapter
        logs = (LogSample(SAMPLES / "one.jsonl", requests=2, usage=Usage(6, 1462, 1530, 9)),)
        hooks = (HookSample("Stop", {"session_id": "s1"}, kinds=(EventKind.STOP,)),)

A test of a hook that the plugin does not implement is skipped.
"""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{part}" for part in ("declarations", "hooks", "installation", "logs"))
)

from te_core.conformance.base import HookSample, LogSample, ReplySample  # noqa: E402
from te_core.conformance.declarations import Declarations  # noqa: E402
from te_core.conformance.hooks import Hooks  # noqa: E402
from te_core.conformance.installation import Installation  # noqa: E402
from te_core.conformance.logs import Logs  # noqa: E402

__all__ = ["AdapterSuite", "HookSample", "LogSample", "ReplySample"]


class AdapterSuite(Declarations, Installation, Hooks, Logs):
    """The whole suite. Derive a class named `Test...`, and set `plugin` and the samples."""
