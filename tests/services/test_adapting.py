"""The helpers that adapters share."""

import re
import shutil
from pathlib import Path

import pytest

from te_core import Environment, adapting
from te_core.batches import read_sessions
from te_core.hosts import Plugins

FIXTURES = Path(__file__).parents[1] / "fixtures"
COUNT = re.compile(r'(?i)("\w*(?:tokens|input|output|reasoning|total|read|write)": ?)(\d+)(?=[,}])')


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("claude", "projects/*/*.jsonl"),
        ("codex", "0.177.3/green/rollout-*"),
        ("copilot", "1.0.102/fix.events.jsonl"),
        ("copilot", "1.0.83/fix.events.jsonl"),
        ("pi", "sessions/green.jsonl"),
    ],
)
def test_token_counts_written_as_text_give_the_same_totals(tmp_path, name, pattern):
    pytest.importorskip(f"te_{name}")
    host = Plugins().host(name)
    log = Path(shutil.copy(min((FIXTURES / name).glob(pattern)), tmp_path))

    def usages():
        return [session.usage for session in read_sessions(host, host.logs_at(log))]

    expected = usages()
    quoted, changes = COUNT.subn(r'\1"\2"', log.read_text("utf-8"))
    log.write_text(quoted, "utf-8")

    assert changes
    assert expected[0].output
    assert usages() == expected


@pytest.mark.parametrize("value", ["", "many", "-5", "1e3", "²", "9" * 5000, None, [12]])
def test_anything_else_counts_no_tokens(value):
    assert adapting.token_count(value) == 0


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "127.0.0.1"),
        ({"no_proxy": "a,b", "NO_PROXY": "c"}, "a,b,c,127.0.0.1"),
        ({"NO_PROXY": "*"}, "*"),
    ],
)
def test_the_stub_joins_the_users_exceptions_from_a_proxy(variables, expected):
    found = adapting.past_proxies(Environment(variables, Path("/")))
    assert found == {"no_proxy": expected, "NO_PROXY": expected}
