import json

import pytest

from te_core import Environment, Refusal
from te_core.hosts import Plugins


@pytest.mark.parametrize(
    ("host", "own_file", "own_text", "ours"),
    [
        ("claude", ".claude/settings.json", '{"autoCompactWindow": 150000}', ".claude"),
        ("codex", ".codex/config.toml", "model_auto_compact_token_limit = 150000\n", ".codex"),
    ],
)
def test_a_user_level_value_is_not_overridden(box, host, own_file, own_text, ours):
    pytest.importorskip(f"te_{host}")
    box.te("--host", host, "config", "set", "context_budget=90000")
    assert (box.repo / ours).exists()
    box.write(box.home / own_file, own_text)
    assert (
        "your own value" in box.te("--host", host, "config", "set", "context_budget=80000").stdout
    )
    assert not (box.repo / ours).exists()


@pytest.mark.parametrize("where", ["shell", "user", "local"])
@pytest.mark.parametrize(
    "name", ["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"]
)
def test_claude_codes_own_variables_keep_the_budget_out_and_are_named(tmp_path, name, where):
    pytest.importorskip("te_claude")
    host, checkout = Plugins().host("claude"), tmp_path / "repo"

    def entries(value):
        own = {"user": tmp_path / ".claude/settings.json"}
        file = own.get(where, checkout / ".claude/settings.local.json")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({} if where == "shell" else {"env": {name: value}}))
        variables = {"HOME": str(tmp_path)} | ({name: value} if where == "shell" else {})
        return host.setting("context_budget", 80_000, Environment(variables, checkout), checkout)

    assert entries("0")
    with pytest.raises(Refusal, match=name):
        entries("1")
