import pytest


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
