"""`te doctor` names a managed policy exactly where the real agent then runs no hook of ours."""

import json
import subprocess

import pytest

from rig.sandbox import TE
from safety.harm import query

# In a mount namespace of its own, /etc gains the files of the folder $0 for one command alone.
WITH_ETC = ("unshare", "-rm", "sh", "-c", 'mount -t overlay -o "lowerdir=$0:/etc" x /etc && "$@"')
CLAUDE, COPILOT = "claude-code/managed-settings.json", "github-copilot/managed-settings.json"
DENY = {"action": "plugin.use", "resource": "*", "effect": "deny"}
POLICIES = {
    "claude": [
        (CLAUDE, {"disableAllHooks": True}),
        ("claude-code/managed-settings.d/firm.json", {"allowManagedHooksOnly": True}),
        (CLAUDE, {"strictPluginOnlyCustomization": True}),
        (CLAUDE, {"strictPluginOnlyCustomization": ["skills"]}),
        (CLAUDE, {"strictPluginOnlyCustomization": ["hooks"]}),
        (CLAUDE, {"strictKnownMarketplaces": []}),
        (CLAUDE, {"strictKnownMarketplaces": [{"source": "skills-dir"}]}),
        (CLAUDE, {"blockedMarketplaces": [{"source": "skills-dir"}]}),
        (CLAUDE, {"enabledPlugins": {"tokeneconomizer@skills-dir": False}}),
    ],
    "codex": [
        ("codex/requirements.toml", "allow_managed_hooks_only = true"),
        ("codex/requirements.toml", "features.hooks = false"),
        ("codex/managed_config.toml", "features.hooks = false"),
        ("codex/managed_config.toml", "allow_managed_hooks_only = true"),
        ("codex/config.toml", "features.codex_hooks = false"),
    ],
    "copilot": [
        (COPILOT, {"allowManagedHooksOnly": True}),
        (COPILOT, {"strictPluginOnlyCustomization": ["hooks"]}),
        (COPILOT, {"strictPluginOnlyCustomization": ["agents"]}),
    ],
    "opencode": [
        ("opencode/opencode.json", {"policies": [DENY]}),
        ("opencode/opencode.json", {"policies": [DENY, DENY | {"effect": "allow"}]}),
        ("opencode/opencode.json", {"plugins": ["-te"]}),
    ],
}


def under(box, name, policy):
    """The words that run a command under this policy alone."""
    etc = box.root / f"etc-{len(list(box.root.glob('etc-*')))}"
    box.write(etc / name, policy if isinstance(policy, str) else json.dumps(policy))
    try:
        subprocess.run([*WITH_ETC, etc, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this system allows no private mount namespace")
    return (*WITH_ETC, etc)


def named(agent, words):
    report = agent.box.run(*words, TE, "doctor", "--json", "--host", agent.name, check=True)
    return [f["text"] for f in json.loads(report.stdout)["findings"] if f["topic"] == "policy"]


def disagreements(agent, policies):
    agent.box.te("setup", "--yes")
    for name, policy in policies:
        words = under(agent.box, name, policy)
        before = query(agent.box, "SELECT count(*) FROM sessions WHERE live")
        agent.session("Hello", "Hi.", launcher=(*words, agent.name))
        fired = query(agent.box, "SELECT count(*) FROM sessions WHERE live") != before
        if fired == any(f"/etc/{name} stops our hooks" in text for text in named(agent, words)):
            yield name, policy, "ran" if fired else "did not run"


@pytest.mark.agent("claude")
def test_a_policy_that_stops_our_hooks_is_named(agent):
    assert list(disagreements(agent, POLICIES["claude"][:1])) == []


@pytest.mark.thorough
@pytest.mark.agent(*POLICIES)
def test_each_policy_is_named_if_and_only_if_it_stops_them(agent):
    if agent.name == "opencode" and agent.version.startswith("1."):
        pytest.skip("these policies came with opencode 2")
    assert list(disagreements(agent, POLICIES[agent.name])) == []


@pytest.mark.thorough
@pytest.mark.agent("claude", "codex")
def test_a_policy_that_voids_our_rules_or_outranks_a_lever_is_named(agent):
    agent.box.te("setup", "--yes")
    agent.box.te("config", "set", "context_budget=80000")
    if agent.name == "claude":
        policy = CLAUDE, {"autoCompactWindow": 500_000, "allowManagedPermissionRulesOnly": True}
    else:
        policy = "codex/managed_config.toml", "model_auto_compact_token_limit = 500000"
    said = "\n".join(named(agent, under(agent.box, *policy)))
    assert f"/etc/{policy[0]} overrides what context_budget sets" in said
    assert ("voids our deny rules" in said) == (agent.name == "claude")
