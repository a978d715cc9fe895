"""Every kind of answer reaches the real agent's requests. A stand-in for the core gives them."""

import json
import sys

import pytest

from rig import Call
from te_core import Environment, Launchers, Ownership, Question, Research, Trial
from te_core.processes import run_aside

pytestmark = [pytest.mark.agent("copilot"), pytest.mark.thorough]

STAND_IN = """\
import json, pathlib, sys
from te_copilot import plugin
from te_core import Answer, Channel, Environment, Injection, Notice

name, payload, env = sys.argv[2], json.load(sys.stdin), Environment.current()
answer = Answer()
for event in plugin.te_decode(name, payload, env):
    word = event.kind.value.upper()
    if Channel.MODEL in event.channels:
        answer += Answer(injections=(Injection("test", word + "-CONTEXT"),))
    if Channel.PERSON in event.channels:
        answer += Answer(notices=(Notice("test", word + "-NOTICE"),))
    if Channel.RESULT in event.channels and event.call.kind.value in ("shell", "mcp"):
        saved = event.full_output_path
        whole = pathlib.Path(saved).read_text() if saved else event.call.output
        answer += Answer(replacement="ENDS-IN " + whole.split()[-1])
    if word == "CALL" and not event.call.agent:
        log = plugin.te_locate(env, event.session_id, event.log_path)
        with open(env.home / "gauge", "a") as file:
            print(plugin.te_last_request(log).usage.context, file=file)
print(plugin.te_render(name, payload, answer))
"""


def environment(box, **more):
    return Environment(box.environ() | more, box.repo)


def install_stand_in(host, box):
    hook = box.write(box.root / "te-hook", f"#!{sys.executable}\n{STAND_IN}")
    hook.chmod(0o755)
    host.install(environment(box), Launchers(hook=hook, te=hook), Ownership(box.root / "journal"))


def test_context_notices_and_replacements_arrive(host, agent, box):
    install_stand_in(host, box)
    box.env["TMPDIR"] = str(box.root)
    agent.add_mcp_server("tickets")
    run = agent.session(
        "Work",
        agent.shell("seq 20000; exit 3"),
        *agent.mcp("tickets", "big"),
        *agent.mcp("tickets", "fail"),
        agent.subagent("Look"),
        agent.shell("echo many words"),
        "Looked.",
        "Done.",
    )
    first, shell, mcp, failed, sub_first, sub_shell, _ = (r.tail for r in run.requests)
    assert "START-CONTEXT" in first
    assert "PROMPT-CONTEXT" in first
    assert r"ENDS-IN 20000\n<shellId: 0 completed with exit code 3>" in shell
    assert "CALL-CONTEXT" in shell
    assert "ENDS-IN ms" in mcp
    assert "The ticket is locked" in failed
    assert "CALL-CONTEXT" in failed
    assert "ENDS-IN words" in sub_shell
    assert "-CONTEXT" not in sub_first + sub_shell
    assert all(f"{w}-NOTICE" in run.process.stdout for w in ("START", "PROMPT", "CALL", "STOP"))
    assert "-NOTICE" not in run.last.text
    gauge = list(map(int, (box.home / "gauge").read_text().split()))
    assert gauge == [request.tokens for request in run.requests[:4]]


def test_a_question_has_no_tools_hooks_or_session_and_reports_its_usage(host, agent, box, model):
    install_stand_in(host, box)
    agent.add_mcp_server("tickets")
    model.policy = lambda request: '{"stuck": false}'

    def ask(env, name):
        (folder := box.root / name).mkdir()
        question = Question(system="--Be a judge.", prompt="Stuck?", model="", folder=folder)
        return host.reply(question, run_aside(host.question(env, question), env, folder, 120))

    reply = ask(environment(box), "one")
    (request,) = model.requests
    assert (reply.text, reply.model) == ('{"stuck": false}', box.env["COPILOT_MODEL"])
    assert (reply.usage.context, reply.usage.output) == (request.tokens, request.usage.output)
    assert "Be a judge." in request.text
    assert not request.tools
    assert "-CONTEXT" not in request.text
    assert not (agent.folder / "session-state").exists()

    keyless = {k: v for k, v in box.environ().items() if not k.startswith("COPILOT_PROVIDER_")}
    assert ask(Environment(keyless, box.repo), "two").signed_out


def test_research_goes_to_a_read_only_subagent_on_the_cheap_model(host, agent, box, model):
    research = Research(
        skill_name="te-research",
        skill_description="Research: cheaply, with 'rules'",
        skill_body="Delegate.",
        agent_name="te-scout",
        agent_description="Reads long sources: returns locators",
        agent_prompt="Answer briefly.",
    )
    for path, text in host.research_files(box.repo, research).items():
        box.write(path, text)
    task = agent.subagent("Find it").input | {"agent_type": "te-scout"}
    model.policy = agent.script(
        Call("task", task), agent.read("README.md"), "FOUND", agent.shell("touch made"), "Done."
    )
    # As an experiment's task, which must be able to change the checkout.
    box.run(*host.task(environment(box), "Research", "claude-sonnet-5").argv, check=True)
    first, scout, read, back, _ = model.requests
    assert "<name>te-research</name>" in first.text
    assert "haiku" in scout.body["model"]
    assert not {"bash", "edit", "create", "task"} & set(scout.tool_names)
    assert "# Sample app" in read.tail
    assert "FOUND" in back.tail
    assert "# Sample app" not in back.text
    assert (box.repo / "made").exists()


def test_the_probe_matches_a_real_request_and_runs_nothing_of_the_checkout(host, agent, box, model):
    def probe(name, **conditions):
        (folder := box.root / name).mkdir()
        return host.probe(environment(box), box.repo, Trial(folder=folder, **conditions))

    agent.add_mcp_server("my.wiki")
    box.write("AGENTS.md", "Keep functions short.\n" * 100)
    box.write(".github/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship\n---\nGo.\n")
    real = agent.hello()

    mark = box.root / "started"
    server = {"command": "touch", "args": [str(mark)]}
    box.write(".mcp.json", json.dumps({"mcpServers": {"theirs": server}}))
    hook = {"type": "command", "bash": f"touch {mark}"}
    box.write(".github/hooks/h.json", json.dumps({"version": 1, "hooks": {"sessionStart": [hook]}}))
    box.write(".github/copilot/settings.local.json", '{"disabledMcpServers": ["my.wiki"]}')
    catalog = probe("trusted")
    items = {item.name: item for item in catalog.items}
    assert catalog.tokens == sum(item.tokens for item in catalog.items)
    assert catalog.tokens == pytest.approx(real.tokens, rel=0.02)
    assert {"mcp:my.wiki", "skill:deploy", "task"} <= items.keys()

    with box.edit_json(agent.folder / "config.json") as config:
        config["trustedFolders"] = []
    smaller = probe("untrusted", requested=True, pruned=(items["task"],))
    assert "task" not in {item.name for item in smaller.items}
    assert not mark.exists()
    assert len(model.requests) == len(list(agent.folder.glob("session-state/*/events.*"))) == 1
