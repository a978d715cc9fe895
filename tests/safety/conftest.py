import pytest

from te_core.runtime import launchers
from te_core.runtime.installed import mark
from te_core.state_root import StateRoot


@pytest.fixture
def hooked(box):
    """A sandbox with `te-hook` written for Claude Code, in which errors are the point."""
    pytest.importorskip("te_claude")
    root = StateRoot(box.state)
    launchers.write(root)
    mark(root, "claude", installed=True)
    box.expect_errors = True
    return box
