"""The real Pi with the bridge, and a stand-in for the core that gives canned answers."""

import json
from itertools import pairwise

import pytest

from pi.stand_in import StandIn
from rig import Call, cost
from te_core import (
    NOTHING,
    Answer,
    Channel,
    Environment,
    EventKind,
    Injection,
    Masking,
    Notice,
    Plan,
    Question,
    Request,
    Research,
    Source,
    ToolKind,
    Trial,
)
from te_core.hosts import Plugins
from te_core.processes import run_aside

pytestmark = [pytest.mark.agent("pi"), pytest.mark.thorough]
HOST = Plugins().host("pi")


@pytest.fixture
def core(box):
    return StandIn(box)


@pytest.fixture
def env(agent, box):
    return Environment(box.environ(), box.repo)


def say(text, standing=False):
    return Answer(injections=(Injection("test", text, standing=standing),))


def cache_losses(requests):
    """The places of the requests that do not start with the whole of the one before."""
    pairs = enumerate(pairwise(requests), 1)
    return [n for n, (old, new) in pairs if not new.text.startswith(old.text[:-2])]


def add_skill(box, name):
    text = f"---\nname: {name}\ndescription: How the team does {name}.\n---\nSteps.\n"
    box.write(box.home / f".agents/skills/{name}/SKILL.md", text)


def test_answers_reach_the_model_and_the_person_and_survive_a_resume_and_a_fork(
    agent, box, core, env
):
    research = Research(skill_name="survey", skill_description="Ask: why?", skill_body="THE RULES")
    start = Answer(plan=Plan(gauge_tool=True, research=research))
    notice = Answer(notices=(Notice("test", "TokenEconomizer: look here"),))
    core.answer(
        {
            "session_start": start + say("THE FACTS", standing=True),
            "before_agent_start": say("THE MAP"),
            "tool_result": [
                Answer(replacement="SHORTER") + notice,
                say("NOTE ONE"),
                say("NOTE TWO"),
            ],
            "command": Answer(reply="THE READING"),
        }
    )
    run = agent.session(
        "Go",
        agent.shell("seq 30000; exit 3"),
        [agent.shell("echo $PI_SESSION_ID"), agent.shell("sleep 1")],
        Call("context_status", {}),
        agent.read(str(core.folder / "pi/skills/survey/SKILL.md")),
        Call("nosuch", {}),
        "Done.",
    )
    first, shortened, noted, gauged, read, _ = run.requests
    assert all(text in first.text for text in ("THE FACTS", "THE MAP", "Ask: why?"))
    assert "SHORTER\\n\\nCommand exited with code 3" in shortened.tail
    assert '"is_error": true' in shortened.tail
    assert "29999" not in shortened.text
    assert all(text in noted.tail for text in ("NOTE ONE", "NOTE TWO"))
    assert "THE READING" in gauged.tail
    assert "THE RULES" in read.tail
    assert "look here" in run.process.stderr
    assert "look here" not in run.last.text

    cut, *_, skill = core.events("tool_result")
    assert (cut.call.exit_code, cut.call.output.split()[-1], cut.headless) == (3, "30000", True)
    assert (box.repo / cut.full_output_path).read_text().startswith("1\n2\n")
    assert cut.context_tokens == first.tokens + first.usage.output
    assert cut.session_id in noted.tail
    assert "skill:survey" in skill.call.uses
    assert [event.call.refused for event in core.events("tool_execution_end")] == [True]
    assert [event.argv for event in core.events("command")] == [("context", "--json")]
    assert [event.kind for event in core.events()[-2:]] == [EventKind.STOP, EventKind.END]
    assert core.events()[0].source is Source.NEW
    log = HOST.locate(env, cut.session_id, "")
    assert HOST.last_request(log).usage.context == run.last.tokens

    core.answer({"session_start": start})
    resumed = agent.session("Again", "Yes.", resume=True)
    forked = agent.session("Otherwise", "No.", fork=True)
    assert cache_losses([*run.requests, resumed.first, forked.first]) == []
    starts = [(event.source, event.parent_id) for event in core.events("session_start")]
    assert starts == [(Source.RESUME, ""), (Source.FORK, cut.session_id)]
    assert box.run("git", "status", "--porcelain", "--ignored").stdout == ""


def test_a_budget_makes_pi_compact_mid_prompt_and_go_on(agent, box, core, env):
    steps = [agent.shell(f"yes 'line {n:02} of output.' | head -1000") for n in range(44)]
    core.answer(
        {"session_start": Answer(plan=Plan(budget=80_000)), "session_compact": say("ANCHOR")}
    )
    run = agent.session("Work", *steps, "Done.")
    work = [request for request in run.requests if request.tools]
    assert (len(work), run.process.stdout.strip()) == (45, "Done.")
    assert 60_000 < max(request.tokens for request in work) < 95_000
    assert len({request.body["max_tokens"] for request in work}) == 1
    after = [new for old, new in pairwise(run.requests) if new.tools and not old.tools]
    assert len(after) == len(core.events("session_compact")) >= 2
    assert all("ANCHOR" in request.tail for request in after)
    assert {event.context_tokens for event in core.events("session_compact")} == {None}
    records = HOST.read_log(HOST.logs(env)[0], {})
    assert sum(r.count for r in records if isinstance(r, Request)) == len(run.requests)
    assert box.run("git", "status", "--porcelain", "--ignored").stdout == ""

    core.answer(
        {"session_start": Answer(plan=Plan(budget=40_000)), "session_compact": say("AGAIN")}
    )
    resumed = agent.session("More", "Done.", resume=True)
    assert not resumed.requests[0].tools, "it compacts before a prompt too"
    assert "AGAIN" in resumed.first.text

    core.bridge.unlink()
    agent.model.requests.clear()  # a cold cache, as the first run had
    plain = agent.session("Work", *steps, "Done.")
    print(
        f"peak {max(r.tokens for r in work)}, cost {cost(run.requests) / cost(plain.requests):.3f}"
    )
    assert cost(run.requests) < 0.85 * cost(plain.requests)


def test_a_budget_above_the_models_window_raises_no_limit(agent, box, core):
    with box.edit_json(agent.folder / "models.json") as models:
        overrides = {"claude-sonnet-5": {"contextWindow": 50_000}}
        models["providers"]["anthropic"]["modelOverrides"] = overrides
    core.answer({"session_start": Answer(plan=Plan(budget=80_000))})
    steps = [agent.shell(f"yes 'line {n:02} of output.' | head -2000") for n in range(5)]
    run = agent.session("Work", *steps, "Done.")
    assert core.events("session_compact")
    assert max(request.tokens for request in run.requests if request.tools) < 50_000 - 16_384


def test_masking_loses_the_cache_once_and_repeats_when_the_hook_fails(agent, core):
    start = Answer(plan=Plan(masking=True))
    core.answer({"session_start": start})
    long = agent.shell("printf 'HEAD.'; yes 😀 | head -1500 | tr -d '\\n'; printf '.TAIL'")
    before = agent.session("Work", long, agent.shell("seq 900"), "Done.")
    old, new = core.events("context")[-1].results
    assert (old.age, new.age, new.chars) == (2, 0, len("".join(f"{n}\n" for n in range(1, 901))))

    masked = Answer(masking=Masking(ids=(old.id,), keep_chars=800, marker="[MASKED]"))
    core.answer({"session_start": start, "context": [NOTHING, masked, masked]})
    run = agent.session("More", *[agent.shell("true")] * 3, "Done.", resume=True)
    assert cache_losses([*before.requests, *run.requests]) == [4]
    assert run.last.text.count("[MASKED]") == 1
    assert run.last.text.count("😀") < 400
    assert all(text in run.last.text for text in ("HEAD.😀", "😀.TAIL", "\\n450\\n"))
    run.last.text.encode()  # no half of a character is left at a cut


def test_pruned_items_leave_every_request_and_the_probe_agrees(agent, box, core, env, tmp_path):
    for name in ("team-wiki", "tracker", "plain", "kept"):
        agent.add_mcp_server(name)
    with box.edit_json(agent.folder / "mcp.json") as config:
        for name in ("plain", "kept"):
            config["mcpServers"][name]["exposure"] = "direct"
    for name in ("releasing", "reviewing"):
        add_skill(box, name)
    whole = HOST.probe(env, box.repo, Trial(folder=tmp_path))
    items = {item.name: item for item in whole.items}
    assert set(items["codemode"].goes_with) == {"mcp:team_wiki", "mcp:tracker"}
    assert (agent.model.requests, core.events(), HOST.logs(env)) == ([], [], [])

    names = ("mcp:team_wiki", "mcp:plain", "mcp__kept__big", "skill:releasing", "codemode")
    core.answer({"session_start": Answer(plan=Plan(pruned=names))})
    run = agent.session("Go", *agent.mcp("tracker", "lookup"), "Done.")
    again = agent.session("Again", *agent.mcp("team_wiki", "lookup"), "Done.", resume=True)
    for request in [*run.requests, again.first]:
        assert not any(
            word in request.text for word in ("wiki", "mcp__plain", "releasing", "kept__big")
        )
        assert all(word in request.text for word in ("mcp__tracker", "reviewing", "kept__lookup"))
    assert "login page is slow" in run.last.tail, "codemode stays while a server needs it"
    assert "login page is slow" in again.last.tail, "a pruned server still answers"
    assert cache_losses(run.requests) == []
    inner, script, _, wanted = core.events("tool_result")
    assert Channel.RESULT not in inner.channels
    assert (script.call.kind, Channel.RESULT in script.channels) == (ToolKind.MCP, True)
    assert "mcp:team_wiki" in wanted.call.uses

    trial = Trial(folder=tmp_path, pruned=tuple(items[name] for name in names))
    assert HOST.probe(env, box.repo, trial).tokens == pytest.approx(run.first.tokens, rel=0.04)


def test_a_broken_silent_or_missing_hook_leaves_pi_as_it_was(agent, box, core):
    def requests():
        run = agent.session("Go", agent.shell("echo it ran"), "Done.")
        assert (run.process.stdout.strip(), run.process.stderr) == ("Done.", "")
        assert "it ran" in run.last.tail
        return [request.tokens for request in run.requests]

    nonsense = {"plan": None, "notices": 5, "replacement": [1], "context": {}, "skill": 3}
    source = core.bridge.read_text()
    core.bridge.write_text(source.replace("15_000", "500"))
    seen = []
    for command in (f"echo '{json.dumps(nonsense)}'; exit 2", "sleep 600"):
        core.run(command)
        seen.append(requests())
    core.hook.unlink()
    seen.append(requests())
    core.bridge.unlink()
    assert seen == [requests()] * 3


def test_a_command_is_answered_without_a_model_call(agent, core):
    core.answer({"command": Answer(reply="THE REPLY\n")})
    run = agent.session("/te config set 'a=b c'")
    assert (run.requests, run.process.stderr) == ([], "THE REPLY\n")
    assert core.events("command")[0].argv == ("config", "set", "a=b c")


def test_a_question_is_one_bare_request_and_a_task_is_a_session(agent, box, core, env, tmp_path):
    agent.add_mcp_server("tracker")
    box.write(agent.folder / "AGENTS.md", "PRIVATE RULES")
    marker = (
        "export default (pi) => pi.on('input', (e) => ({action: 'transform', text: e.text + '!'}))"
    )
    question = Question(
        system="One word.",
        prompt="-Stuck?",
        model="claude-haiku-4-5",
        folder=tmp_path,
        executable=env.which("pi"),
        extensions=(str(box.write(box.home / "provider.js", marker)),),
    )

    def ask():
        return HOST.reply(question, run_aside(HOST.question(env, question), env, tmp_path, 120))

    reply, (request,) = ask(), agent.model.requests
    assert (reply.text, reply.model, reply.usage.context) == ("ok", question.model, request.tokens)
    assert (request.tools, core.events(), HOST.logs(env)) == ([], [], [])
    assert "-Stuck?!" in request.text
    assert "PRIVATE" not in request.text

    agent.model.policy = agent.script(agent.shell("touch done"), "Done.")
    task = HOST.task(env, "@Do it", "")
    box.run(*task.argv, stdin=task.stdin, check=True)
    assert (box.repo / "done").exists()
    assert core.events("before_agent_start")[0].prompt == "@Do it"

    (agent.folder / "models.json").unlink()
    assert ask().signed_out
