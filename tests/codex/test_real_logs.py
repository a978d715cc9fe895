"""What is read from the real agent's logs is what the scripted model received."""

import json

import pytest

from codex.rollout import HOST, sessions
from rig import Call
from te_codex.models import usual_output_limit
from te_codex.packages import PACKAGES
from te_core import Catalog, Tier

pytestmark = pytest.mark.agent("codex")


def sent_items(agent):
    log = HOST.logs_at(agent.folder / "sessions")[-1]
    catalogs = [r for r in HOST.read_log(log, {}) if isinstance(r, Catalog) and r.sent]
    return {item.name for catalog in catalogs for item in catalog.items}


def result_sizes(request):
    outputs = [m["output"] for m in request.messages if m.get("type", "").endswith("_output")]
    return [len(o if isinstance(o, str) else "".join(p["text"] for p in o)) for o in outputs]


@pytest.mark.parametrize("direct", [False, True], ids=["code mode", "direct"])
def test_sent_and_cut_characters_are_what_a_lower_limit_changes(agent, direct):
    if agent.version.startswith("0.153.") and not direct:
        pytest.skip("this version does not log the limit")
    inputs = [{"cmd": f"seq 1 {lines}"} for lines in (500, 4000, 60_000)]
    inputs += [{"cmd": "seq 1 4000", "max_output_tokens": asked} for asked in (1000, 3000)]
    steps = [
        Call("exec_command", given)
        if direct
        else Call("exec", f"text(await tools.exec_command({json.dumps(given)}))")
        for given in inputs
    ]
    args = ["-m", "gpt-5.5"] if direct else []
    usual = result_sizes(agent.session("Go.", *steps, "Done.", args=args).last)
    agent.box.write(".codex/config.toml", "tool_output_token_limit = 2000\n")
    lowered = result_sizes(agent.session("Go.", *steps, "Done.", args=args).last)

    before, after = sessions(agent.folder / "sessions")
    assert [(c.output_chars, c.cut_chars) for c in before.calls] == [(n, 0) for n in usual]
    assert [c.output_chars for c in after.calls] == pytest.approx(lowered, rel=0.01)
    assert [c.output_chars + c.cut_chars for c in after.calls] == pytest.approx(usual, rel=0.02)


@pytest.mark.parametrize("name", ["gpt-6.3-astra", "gpt-6.2-sol", "gpt-5.6-luna"])
def test_pruned_packages_are_in_the_sent_catalog_only_if_the_agent_ignores_our_entries(agent, name):
    if agent.version.startswith("0.153."):
        pytest.skip("this version does not log its tools")
    agent.configure(model=name)
    pruned = [package for package in PACKAGES.values() if package.tier is not Tier.NEVER]
    lines = [f"{'.'.join(s.path)} = {json.dumps(s.off)}\n" for p in pruned for s in p.switches]
    agent.box.write(".codex/config.toml", "".join(lines))
    obeying = agent.hello()
    assert sent_items(agent) == {"questions"}
    agent.configure("projects", str(agent.box.repo), trust_level="untrusted")
    assert agent.hello().tokens > obeying.tokens + 1000
    assert sent_items(agent) >= {"skills", "web"}
    agent.session("Branch off.", "Done.", fork=True)
    assert sent_items(agent) == set()


def test_each_bundled_model_has_the_limits_that_we_assume(agent):
    listed = json.loads(agent.box.run("codex", "debug", "models", "--bundled").stdout)["models"]
    for model in listed:
        policy = model["truncation_policy"]
        limit = policy["limit"] // (4 if policy["mode"] == "bytes" else 1)
        assert usual_output_limit(model["slug"]) == limit
        assert HOST.compacts_at(model["slug"], 1_000_000) == model["context_window"] * 9 // 10
