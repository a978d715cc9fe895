"""Policies as macOS' device management installs them."""

import base64
import plistlib

import pytest

from te_core import Environment, managed

REQUIREMENTS = base64.b64encode(b"allow_managed_hooks_only = true").decode()
DENY = {"action": "plugin.use", "resource": "*/te.js", "effect": "deny"}


@pytest.mark.parametrize(
    ("host", "domain", "settings"),
    [
        ("claude", "com.anthropic.claudecode", {"disableAllHooks": True}),
        ("codex", "com.openai.codex", {"requirements_toml_base64": REQUIREMENTS}),
        ("copilot", "com.github.copilot", {"allowManagedHooksOnly": True}),
        ("opencode", "ai.opencode.managed", {"policies": [DENY]}),
    ],
)
def test_a_profile_is_named_and_a_damaged_one_is_passed_over(
    tmp_path, monkeypatch, host, domain, settings
):
    adapter = pytest.importorskip(f"te_{host}.policy")
    monkeypatch.setattr(managed, "PREFERENCES", tmp_path)
    monkeypatch.setattr(managed, "folder", lambda *_, **__: tmp_path)
    env = Environment({"HOME": str(tmp_path / "home")}, tmp_path)
    arguments = (env, tmp_path) if host in ("claude", "codex") else (env,)
    profile = tmp_path / f"{domain}.plist"

    profile.write_bytes(plistlib.dumps(settings, fmt=plistlib.FMT_BINARY))
    (finding,) = adapter.findings(*arguments)
    assert f"{profile} stops our hooks" in finding.text

    profile.write_text("<?xml version='1.0'?><plist><dict>")
    assert list(adapter.findings(*arguments)) == []
