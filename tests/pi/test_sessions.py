"""The real Pi with the whole of `te`."""

import shutil

import pytest

pytestmark = pytest.mark.agent("pi")


def test_totals_equal_what_was_served_and_pi_outlives_te(agent, box, model):
    bridge = agent.folder / "extensions/tokeneconomizer.js"
    box.te("--host", "pi", "setup", "--yes")
    run = agent.session("Look", agent.shell("ls"), agent.read("README.md"), "Done.")
    agent.session("Again", agent.shell("false"), "Done.", resume=True)
    agent.session("Otherwise", agent.shell("true"), "Done.", fork=True)
    box.te("--host", "pi", "sync")
    totals = box.te_json("--host", "pi", "status")["totals"]
    assert {key: totals[key] for key in model.totals} == model.totals

    status = agent.session("/te status")
    assert status.requests == []
    assert "sample-app (pi)" in status.process.stderr

    box.te("worker", "stop")
    shutil.rmtree(box.state / "bin")
    orphaned = agent.session("Look", agent.shell("echo it ran"), "Done.")
    assert "it ran" in orphaned.last.tail
    assert orphaned.first.text == run.first.text, "with default settings, te adds nothing"

    box.te("--host", "pi", "uninstall")
    assert not bridge.parent.exists()


@pytest.mark.parametrize("exposure", ["codemode", "direct"])
def test_an_unused_mcp_server_goes_a_used_one_stays_and_restore_undoes_it(agent, box, exposure):
    for name in ("tracker", "wiki"):
        agent.add_mcp_server(name)
        with box.edit_json(agent.folder / "mcp.json") as config:
            config["mcpServers"][name]["exposure"] = exposure
    box.te("--host", "pi", "setup", "--yes")
    box.te("--host", "pi", "config", "set", "toolprune_quiet_minutes=0", "toolprune_sessions=2")
    before = agent.session("Look", *agent.mcp("tracker", "lookup", exposure), "Done.").first
    agent.session("Look", agent.shell("ls"), "Done.")
    box.te("--host", "pi", "sync")

    after = agent.hello()
    print(f"{exposure}: {before.tokens} -> {after.tokens}")
    assert "mcp__wiki" in before.text
    assert "mcp__wiki" not in after.text
    assert "mcp__tracker" in after.text
    assert box.run("git", "status", "--porcelain", "--ignored").stdout == ""

    box.te("--host", "pi", "toolprune", "restore")
    assert "mcp__wiki" not in agent.session("More", "Done.", resume=True).first.text
    assert "mcp__wiki" in agent.hello().text


def test_codemode_goes_with_the_last_server_after_five_shell_only_sessions(agent, box):
    agent.add_mcp_server("wiki")
    box.te("--host", "pi", "setup", "--yes")
    box.te("--host", "pi", "config", "set", "toolprune_quiet_minutes=0")
    runs = [agent.session("Hello", agent.shell("ls"), "Done.") for _ in range(5)]
    box.te("--host", "pi", "sync")
    after = agent.hello()
    print(f"only server: {runs[-1].first.tokens} -> {after.tokens}")
    assert "codemode" in runs[-1].first.tool_names
    assert after.tool_names == ["read", "bash", "edit", "write"]
    assert "Use codemode" not in after.text
    assert after.tokens < 0.8 * runs[-1].first.tokens
