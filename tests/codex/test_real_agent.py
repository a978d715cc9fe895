"""The adapter against the real Codex, whose hooks here run only if they are trusted."""

import json
import re
import shutil
import sys

import pytest

from codex.rollout import HOST
from rig import totals
from te_codex import hooks
from te_core.api import Environment, Ownership, Question, Research, Trial
from te_core.processes import run_aside
from te_core.state_root import StateRoot

pytestmark = pytest.mark.agent("codex")

# Stands in for te-hook: records each event as the adapter decodes it, and answers every one.
STAND_IN = """#!{python}
import json, sys
from attrs import asdict
from te_codex import plugin
from te_core.api import Answer, Environment, Injection, Log, Notice
name, payload = sys.argv[2], json.load(sys.stdin)
events = plugin.te_decode(name, payload, Environment.current())
last = plugin.te_last_request(Log(session_id="", path=payload["transcript_path"]))
with open(sys.argv[0] + ".seen", "a") as seen:
    for event in events:
        row = asdict(event) | {{"context": last and last.usage.context}}
        print(json.dumps(row, default=list), file=seen)
notice = Notice("x", "TokenEconomizer: hello")
answer = Answer(injections=(Injection("x", "FROM " + name),), notices=(notice,))
print(plugin.te_render(name, payload, answer) if events else "{{}}")
"""


@pytest.fixture
def codex(agent):
    agent.bypass_hook_trust = False
    return agent


def environment(box):
    return Environment(box.environ(), box.repo)


def test_totals_equal_what_was_served_across_a_subagent_a_resume_and_a_fork(codex, box, model):
    box.te("setup", "--yes")
    first = codex.session("Look", codex.subagent("List it"), codex.shell("ls"), "Listed.", "Done.")
    assert "tokeneconomizer" not in first.first.text.lower()
    codex.session("Again", codex.shell("false"), "Done.", resume=True)
    codex.session("Otherwise", codex.shell("ls"), "Done.", fork=True)
    box.te("sync")
    status = box.te_json("status")
    assert status["sessions"] == 2
    assert {key: status["totals"][key] for key in model.totals} == model.totals

    run = codex.session("$tokeneconomizer status", "Shown.")
    assert "TokenEconomizer -- sample-app (codex)" in run.first.text
    assert "<name>tokeneconomizer</name>" in run.first.text


def test_a_command_typed_in_the_terminal_makes_no_model_call(codex, box, model):
    box.te("setup", "--yes")
    screen = codex.terminal("$tokeneconomizer status", until="loopguard=")
    assert "TokenEconomizer -- sample-app (codex)" in screen
    assert model.requests == []


def test_five_shell_only_sessions_shrink_the_first_request_and_restore_undoes_it(
    codex, box, record_property
):
    box.te("setup", "--yes")
    box.te("config", "set", "toolprune_quiet_minutes=0")
    runs = [codex.session("Hello", codex.shell("ls"), "Done.") for _ in range(5)]
    whole = runs[0].first.tokens
    for profile, target in (("standard", 0.15), ("lean", 0.26)):
        box.te("config", "set", f"profile={profile}")
        box.te("sync")
        run = codex.session("Hello", codex.shell("echo still-$((1+1))"), "Done.")
        record_property(profile, (whole, run.first.tokens))
        assert run.first.tokens <= whole * (1 - target)
        assert "still-2" in run.last.tail
    hello = box.te_json("hello")
    saved = hello["unpruned_tokens"] - hello["tokens"]
    assert saved == pytest.approx(whole - run.first.tokens, rel=0.03)
    # The oldest version offers its goal tools only to a saved session, which a probe is not.
    if codex.version != codex.tested_versions()[0]:
        assert hello["unpruned_tokens"] == pytest.approx(whole, rel=0.03)
    box.te("toolprune", "restore")
    box.te("config", "unset", "profile")  # lean adds a line of its own, about `te recall`
    assert codex.hello().tokens == pytest.approx(whole, abs=5)


def test_every_event_is_decoded_and_every_answer_arrives(codex, box):
    box.te("setup", "--yes")
    launcher = box.write(box.state / "bin/te-hook", STAND_IN.format(python=sys.executable))
    codex.add_mcp_server("tickets")
    steps = [codex.shell("echo $CODEX_SESSION_ID; exit 3"), codex.edit("README.md", "absent", "x")]
    steps += [codex.edit("README.md", "Sample", "Our"), *codex.mcp("tickets", "lookup")]
    run = codex.session("Go", *steps, "Done.")
    seen = [json.loads(line) for line in launcher.with_suffix(".seen").read_text().splitlines()]
    assert [e["kind"] for e in seen] == ["start", "prompt", *["call"] * 4, "stop", "end"]
    calls = [event["call"] for event in seen[2:6]]
    outcomes = [(call["kind"], call["is_error"]) for call in calls]
    assert outcomes == [("shell", True), ("edit", True), ("edit", False), ("mcp", False)]
    assert (calls[0]["exit_code"], calls[0]["output"].strip()) == (3, seen[0]["session_id"])
    assert (seen[0]["headless"], seen[2]["context"]) == (True, run.first.tokens)
    for name in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"):
        assert f"FROM {name}" in run.last.text
    assert not re.search(r"hook: \w+ Failed", run.process.stderr)


def test_codex_works_with_te_gone_and_uninstall_keeps_the_users_hooks(codex, box):
    file, marks = codex.folder / "hooks.json", box.home / "marks"

    def add_own_hook(word):
        with box.edit_json(file) as data:
            handler = {"type": "command", "command": f"echo {word} >> {marks}"}
            data.setdefault("hooks", {}).setdefault("Stop", []).append({"hooks": [handler]})
        found = hooks.handlers(file, StateRoot(box.state).launchers)
        own = next(h for h in found if h.group["hooks"] == [handler])
        codex.configure("hooks", "state", own.key, trusted_hash=own.hash)

    add_own_hook("before")
    original = [path.read_bytes() for path in (file, codex.folder / "config.toml")]
    box.te("setup", "--yes")
    box.te("uninstall", "--yes")
    assert [path.read_bytes() for path in (file, codex.folder / "config.toml")] == original

    box.te("setup", "--yes")
    add_own_hook("after")
    box.te("worker", "stop")
    moved = shutil.move(box.state, box.root / "moved")
    assert "ran-2" in codex.session("Go", codex.shell("echo ran-$((1+1))"), "Done.").last.tail
    shutil.move(moved, box.state)

    box.te("uninstall", "--yes")
    marks.unlink()
    codex.hello()
    assert sorted(marks.read_text().split()) == ["after", "before"]
    assert "te-hook" not in file.read_text()


def test_the_probe_measures_without_a_model_a_session_or_the_checkouts_servers(codex, box, model):
    started = box.home / "started"
    server = f'[mcp_servers."a-b"]\ncommand = "touch"\nargs = ["{started}"]\n'
    box.write(".codex/config.toml", f"agents.enabled = false\n{server}")
    whole = HOST.probe(environment(box), box.repo, Trial(folder=box.root))
    items = {item.name: item for item in whole.items}
    pruned = (items["multi_agent"], items["web"], items["skills"])
    cut = HOST.probe(environment(box), box.repo, Trial(folder=box.root, pruned=pruned))
    assert whole.version == codex.version
    assert whole.tokens == sum(item.tokens for item in whole.items)
    assert whole.tokens - cut.tokens == pytest.approx(sum(i.tokens for i in pruned), rel=0.08)
    assert (model.requests, HOST.logs(environment(box)), started.exists()) == ([], [], False)


def test_limits_and_the_research_skill_take_effect(codex, box):
    ownership, env = Ownership(box.state), environment(box)
    wanted = {
        "budget": HOST.setting("context_budget", 20_000, env, box.repo),
        "limit": HOST.setting("tool_output_limit", 3000, env, box.repo),
    }
    ownership.apply(HOST.settings_file(env, box.repo), wanted, host="codex", purpose="test")
    research = Research(skill_name="frugal", skill_description="Use: always", skill_body="Look.")
    ownership.apply_files(
        HOST.research_files(box.repo, research), host="codex", purpose="test", checkout=box.repo
    )
    run = codex.session("Go", *[codex.shell("seq 60000")] * 3, "Done.")
    assert "frugal/SKILL.md" in run.first.text
    assert run.requests[1].tokens - run.first.tokens < 5000
    assert any(map(codex.is_summary_request, run.requests))


def test_a_question_is_small_leaves_nothing_and_reports_its_usage(codex, box, model):
    codex.add_mcp_server("tickets")
    codex.configure(model="gpt-5.6-sol")
    folder = box.root / "call"
    folder.mkdir()
    question = Question(system="Be the judge.", prompt="--Stuck?", model="", folder=folder)

    def ask():
        env = environment(box)
        return HOST.reply(question, run_aside(HOST.question(env, question), env, folder, 120))

    model.policy = lambda request: "No."
    reply = ask()
    (request,) = model.requests
    assert (reply.text, reply.model) == ("No.", request.body["model"])
    assert reply.usage.context == request.tokens < 3000
    assert "Be the judge." in request.text
    assert "--Stuck?" in request.tail
    assert "tickets" not in request.text
    assert HOST.logs(environment(box)) == []
    del box.env["RIG_KEY"]
    assert ask().signed_out


def test_a_task_may_write_in_its_folder(codex, box, model):
    model.policy = codex.script(codex.shell("touch made"), "Done.")
    env = environment(box)
    assert run_aside(HOST.task(env, "Make it", ""), env, box.repo, 120).exit_code == 0
    assert (box.repo / "made").exists()
    assert totals(model.requests)["requests"] == 2
