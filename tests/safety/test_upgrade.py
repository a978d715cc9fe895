"""`te setup` by a later release, which is how the install command ends."""

import pytest

from safety.installation import Installation


def test_codexs_hook_trust_survives_an_upgrade(box):
    pytest.importorskip("te_codex")
    own, home = Installation(box), box.home / ".codex"
    own.te("setup", "--yes", "--host", "codex")
    trusted = [(home / name).read_text() for name in ("hooks.json", "config.toml")]
    assert "trusted_hash" in trusted[1]

    own.upgrade()
    said = own.te("setup", "--host", "codex").stdout

    assert own.NEWER in (box.state / "bin/te-hook").read_text()
    assert [(home / name).read_text() for name in ("hooks.json", "config.toml")] == trusted
    assert "until you agree" not in said
