import subprocess

import pytest

from support.scenarios import NOISE, Scenario


class LongResults(Scenario):
    setting, quick = "tool_output_limit=1000", ("codex",)
    unlogged_in = ("0.153.0",)
    commands = tuple(NOISE.format(n=n) for n in range(10, 16))


SCENARIO = LongResults()


def set_limit(box, limit):
    pytest.importorskip("te_codex")
    return box.te("--host", "codex", "config", "set", f"tool_output_limit={limit}").stdout


def test_the_users_own_lower_limit_is_never_raised(box):
    box.write(box.home / ".codex/config.toml", "tool_output_token_limit = 500\n")
    assert "your own value" in set_limit(box, 2000)
    assert not (box.repo / ".codex").exists()
    set_limit(box, 300)
    assert "= 300" in (box.repo / ".codex/config.toml").read_text()


def test_a_limit_that_could_not_be_written_is_reported(box):
    box.write(".codex/config.toml", "")
    subprocess.run(["git", "add", "-f", ".codex"], cwd=box.repo, check=True)
    assert "could not be applied" in set_limit(box, 2000)
    assert "tracked by git" in box.te("--host", "codex", "status").stdout
