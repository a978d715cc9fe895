"""A probe sends nothing to the user's provider, which a second model on loopback stands for."""

import json
import subprocess

import pytest

from rig import ModelServer
from rig.agent import KEY
from rig.sandbox import TE

# Managed settings lie in /etc, so they are laid over it for one command alone.
OVER_ETC = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"'


@pytest.fixture
def provider(agent):
    with ModelServer() as server:
        yield server
        assert (server.requests, agent.model.failures) == ([], [])


def managed(box, files):
    """The words that run a command with `files` in a private /etc."""
    for name, text in files.items():
        box.write(box.root / "etc" / name, text)
    words = ("unshare", "--map-root-user", "--mount", "sh", "-c", OVER_ETC, box.root / "etc")
    try:
        subprocess.run([*words, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this system allows no private mount namespace")
    return words


def hello(agent, *before, **env):
    earlier = len(agent.model.requests)
    done = agent.box.run(*before, TE, "--host", agent.name, "hello", env=env)
    assert len(agent.model.requests) == earlier
    return done


@pytest.mark.agent("claude")
def test_a_managed_address_stops_the_probe_and_the_logs_are_used(agent, box, provider):
    agent.hello()
    policy = json.dumps({"env": {"ANTHROPIC_BASE_URL": provider.url}})
    done = hello(agent, *managed(box, {"claude-code/managed-settings.d/gateway.json": policy}))
    assert "managed settings set ANTHROPIC_BASE_URL" in done.stderr
    assert "tokens a request now" in done.stdout


@pytest.mark.thorough
@pytest.mark.agent("claude")
@pytest.mark.parametrize("where", ["shell", "settings"])
def test_a_provider_that_the_user_chose_is_set_aside(agent, box, provider, where):
    variables = {
        "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "1",
        "CLAUDE_CODE_SKIP_ANTHROPIC_GOOGLE_CLOUD_AUTH": "1",
        "ANTHROPIC_GOOGLE_CLOUD_BASE_URL": provider.url,
    }
    if where == "settings":
        box.write(box.home / ".claude/settings.json", json.dumps({"env": variables}))
    policy = json.dumps({"env": {"OTEL_LOG_LEVEL": "none"}})
    before = managed(box, {"claude-code/managed-settings.json": policy})
    done = hello(agent, *before, **(variables if where == "shell" else {}))
    assert "tokens a request now" in done.stdout, done.stderr


@pytest.mark.thorough
@pytest.mark.agent("codex")
@pytest.mark.parametrize("file", ["managed_config.toml", "requirements.toml"])
def test_a_managed_provider_stops_the_probe(agent, box, provider, file):
    if file == "requirements.toml" and agent.version.startswith("0.153."):
        pytest.skip("this version takes no provider from its requirements")
    policy = (
        'model_provider = "firm"\n[model_providers.firm]\nname = "firm"\n'
        f'base_url = "{provider.url}/v1"\n'
    )
    done = hello(agent, *managed(box, {f"codex/{file}": policy}))
    assert "not probed, as that might call a real model: managed" in done.stderr


@pytest.mark.thorough
@pytest.mark.agent("copilot")
def test_a_file_of_providers_is_set_aside(agent, box, provider):
    own = {"name": "firm", "type": "anthropic", "baseUrl": provider.url, "apiKey": KEY}
    model = {"id": "claude-sonnet-5", "provider": "firm"}
    file = box.write(box.home / "own.json", json.dumps({"providers": [own], "models": [model]}))
    done = hello(agent, COPILOT_PROVIDERS_CONFIG=str(file), COPILOT_MODEL="claude-sonnet-5")
    assert "tokens a request now" in done.stdout, done.stderr


@pytest.mark.thorough
@pytest.mark.agent("pi")
def test_an_extension_that_switches_models_stops_the_probe(agent, box):
    switch = 'pi.setModel(ctx.modelRegistry.find("anthropic", "claude-haiku-4-5"))'
    extension = f'export default (pi) => pi.on("session_start", async (_, ctx) => {switch})'
    box.write(agent.folder / "extensions/preset.js", extension)
    assert "an extension chose another model" in hello(agent).stderr


@pytest.mark.thorough
@pytest.mark.agent("opencode")
def test_a_plugin_that_switches_models_stops_the_probe(agent, box):
    box.write(
        agent.folder / "plugins/router.js",
        """const providerID = "anthropic", id = "claude-haiku-4-5"
        export default {
          id: "router",
          server: () => ({
            config: (config) => { delete config.enabled_providers },
            "chat.message": (_, { message }) => { message.model = { providerID, modelID: id } },
          }),
          setup: async (ctx) => { await ctx.session?.hook?.("prompt", ({ sessionID }) =>
            ctx.session.switchModel({ sessionID, model: { providerID, id } })) },
        }""",
    )
    done = hello(agent)
    assert "tokens a request now" not in done.stdout
    assert "chose 'anthropic'" in done.stderr or "sent no request" in done.stderr
