"""`te` as it is installed, under the real opencode."""

import shutil

import pytest

from rig import protocols, totals
from te_opencode import plugin

pytestmark = pytest.mark.agent("opencode")


def test_five_sessions_prune_what_is_unused_and_every_request_is_counted(agent, record_property):
    box = agent.box
    for name in ("tickets", "idle"):
        agent.add_mcp_server(name)
    box.te("setup", "--host", "opencode", "--yes")
    box.te("config", "set", "profile=lean", "toolprune_quiet_minutes=0", "gauge=notify")
    # 2.x does not wait for its MCP servers to connect.
    work = (agent.shell("sleep 1" if agent.is_2x else "echo hello"), "Done.")

    whole = agent.session("Hello", *agent.mcp("tickets", "lookup"), "Done.")
    agent.session("Go on", *work, resume=True)
    agent.session("Try another way", *work, fork=True)
    for _ in range(3):
        agent.session("Hello", *work)
    box.te("sync")
    lean = agent.session("Hello", *agent.mcp("tickets", "lookup"), "Done.")

    saving = 1 - lean.first.tokens / whole.first.tokens
    record_property("saving", saving)
    print(f"{agent.version}: {whole.first.tokens} to {lean.first.tokens} tokens, {saving:.1%}")
    assert saving >= 0.25
    assert "Ticket T-1" in lean.last.tail
    assert "The idle server" in whole.last.text
    assert "The idle server" not in lean.last.text
    assert lean.last.text.count("Close a ticket") == 1
    assert {"mcp:idle", "webfetch"} <= set(box.te_json("--host", "opencode", "status")["pruned"])

    box.te("--host", "opencode", "toolprune", "restore")
    restored = agent.session(
        "Hello", agent.subagent("Look around"), work[0], "Nothing here.", *work
    )
    box.te("sync")

    assert restored.first.tool_names == whole.first.tool_names
    assert "The idle server" in restored.last.text
    counted = box.te_json("--host", "opencode", "status")["totals"]
    served = totals(agent.model.requests)
    assert {name: counted[name] for name in served} == served


def test_opencode_works_with_te_gone_and_uninstall_leaves_nothing(agent):
    box, bridge = agent.box, agent.folder / "plugins/te.js"
    box.te("setup", "--host", "opencode", "--yes")
    assert bridge.is_file()
    steps = (agent.shell("echo product=$((6 * 7))"), "Done.")

    (box.state / "bin/te-hook").write_text("#!/gone/python\n")
    without_packages = agent.session("Multiply", *steps)
    shutil.rmtree(box.state)
    without_state = agent.session("Multiply", *steps)

    assert "product=42" in without_packages.last.tail
    assert "product=42" in without_state.last.tail
    assert without_packages.first.text == without_state.first.text
    assert not box.state.exists()

    box.te("uninstall", "--host", "opencode", "--yes")

    assert not bridge.exists()


def test_a_request_is_read_with_the_tier_that_served_it_and_its_cost(agent, monkeypatch):
    def on_priority(*answer):
        reply = protocols.openai_responses(*answer)
        reply.events[-1]["response"]["service_tier"] = "priority"
        return reply

    monkeypatch.setitem(protocols.BY_PATH_ENDING, "/responses", on_priority)
    with agent.box.edit_json(agent.folder / "opencode.json") as config:
        options = config["provider"]["anthropic"]["options"]
        config["provider"]["openai"] = {"options": options}
    agent.session("Hello", "Hi.", args=["--model", "openai/gpt-5.5"])

    (log,) = plugin.te_logs_at(agent.box.home / ".local/share/opencode")
    request = plugin.te_last_request(log)
    assert request.tier == ("priority" if agent.is_2x else "")  # 1.x does not log it
    assert request.logged_usd > 0
