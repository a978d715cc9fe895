"""The bridge under Node.js, with 1.x's hooks called as opencode calls them."""

import json
import shutil

import pytest

from te_opencode import install

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="Node.js comes from npm")

DRIVER = """
import bridge from "./bridge.mjs"
const client = { session: { get: async () => ({ data: {} }) } }
const hooks = await bridge.server({ client, directory: process.cwd() })
const [config, limit] = JSON.parse(process.argv[2])
const sessionID = "s", message = { time: {}, model: {} }, result = { output: "out" }
const model = { providerID: "p", id: "m", limit }
await hooks.config(config)
await hooks["chat.message"]({ sessionID }, { message, parts: [{ type: "text", text: "Hi" }] })
await hooks["chat.params"]({ sessionID, agent: "build", model, message })
await hooks["tool.execute.after"]({ sessionID, tool: "bash" }, result)
for (const hook of Object.values(hooks)) if (hook.call) await hook({}, {})
delete config.command
console.log(JSON.stringify({ config, limit: model.limit, output: result.output }))
"""
LARGE = {"context": 200_000, "output": 64_000}


SUBAGENT_DRIVER = """
import bridge from "./bridge.mjs"
const get = async ({ path }) => ({ data: path.id === "child" ? { parentID: "s" } : {} })
const hooks = await bridge.server({ client: { session: { get } }, directory: process.cwd() })
const message = {}
await hooks["chat.params"]({ sessionID: "child", agent: "general", model: {}, message })
console.log(JSON.stringify({ hidden: ["read", "edit"].filter((t) => message.tools[t] === false) }))
"""


def drive(box, script, config=None, limit=LARGE, patience="60_000", driver=DRIVER, levers=""):
    hook = box.write("te-hook", f"#!/bin/sh\n{script}\n")
    hook.chmod(0o700)
    bridge = install.bridge_text({"id": "te", "hook": str(hook)}) + levers
    box.write("bridge.mjs", bridge.replace("PROMPT_MS = 60_000", f"PROMPT_MS = {patience}"))
    box.write("driver.mjs", driver)
    arguments = json.dumps([config or {}, limit])
    return json.loads(box.run("node", "driver.mjs", arguments, check=True, timeout=50).stdout)


def planning(**plan):
    return f"echo '{json.dumps({'plan': plan})}'"


@pytest.mark.parametrize("script", ["exit 1", "echo '{torn'", "echo null", "exec sleep 600"])
def test_a_hook_that_fails_or_hangs_changes_nothing(box, script):
    assert drive(box, script, patience="300") == {"config": {}, "limit": LARGE, "output": "out"}


def test_a_lever_gets_its_value_and_one_that_throws_stops_nothing(box):
    levers = """
    lever("a", { v1() { throw 1 } })
    lever("b", { v1: () => ({ config() { throw 1 } }) })
    lever("c", { v1: ({ loaded }) => ({ config: (config) => (config.seen = loaded) }) })
    """
    assert drive(box, planning(settings={"c": 7}), levers=levers)["config"] == {"seen": 7}


def test_a_budget_lowers_a_limit_but_never_raises_one_or_overrides_the_users(box):
    script, small = planning(budget=80_000), {"context": 64_000, "output": 8000}
    own = LARGE | {"input": 150_000}
    config = {"provider": {"p": {"models": {"m": {"limit": own}}}}}

    assert drive(box, script)["limit"] == LARGE | {"input": 100_000}
    assert drive(box, script, limit=small)["limit"] == small
    assert drive(box, script, config, own)["limit"] == own


def test_pruning_a_subagent_adds_only_a_deny_and_leaves_the_users_rules_alone(box):
    script, ruled = planning(pruned=["agent:explore"]), {"permission": {"task": "ask"}}

    assert drive(box, script)["config"] == {
        "agent": {"build": {"permission": {"task": {"explore": "deny"}}}}
    }
    assert drive(box, script, ruled)["config"] == ruled


def test_a_subagent_whose_type_is_not_known_keeps_its_tools(box):
    assert drive(box, planning(), driver=SUBAGENT_DRIVER) == {"hidden": []}
