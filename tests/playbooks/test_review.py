"""What reaches the model, and the person's say in it."""

import pytest
from attrs import evolve

from support.bench import FakeAgent, shell
from support.schemas import validated
from te_core import Source, hookimpl, modelcalls
from te_core.mechanisms.playbooks import messages
from te_core.mechanisms.playbooks.offering import library_of
from te_core.text import tokens


class OtherAgent(FakeAgent):
    name = "other"

    @hookimpl
    def te_shell_session(self, env):
        return env.get("OTHER_SESSION") or None


def test_a_proposal_is_announced_once_and_kept_from_the_model(project, bench):
    project.propose()
    answer = bench.start()
    assert "1 new playbook(s)" in answer.for_person
    assert "release" not in answer.for_model + bench.prompt("Release 3.0").for_model
    project.release("3.0")
    assert "playbook" not in bench.start().for_person
    assert "unreviewed" in bench.te("playbooks", "show", "release").stdout


def test_an_approved_playbook_reaches_any_agent_whole_and_once_a_context(project, bench):
    project.approve()
    bench.use_agent(OtherAgent())
    (index,) = bench.start().injections
    assert (index.kind, index.standing) == ("index", True)
    assert "release" in index.text
    assert "bump.sh" not in index.text
    text = bench.prompt("Could you release 3.0 now?").for_model
    assert all(step in text for step in project.steps)
    assert not bench.prompt("Release 3.1").for_model
    assert not bench.start(bench.session_id, source=Source.RESUME).injections
    bench.start(bench.session_id, source=Source.COMPACT)
    assert bench.prompt("Release 3.2").for_model == text


@pytest.mark.parametrize(
    "prompt",
    [
        "Hello",
        "",
        "Why did the release fail?",
        "Fix the parser so that the mutex is released before its callback runs, with a unit test",
        "<" * 100_000 + "<a>" * 20_000,
    ],
    ids=range(5),
)
def test_other_prompts_get_nothing(project, prompt):
    project.approve()
    assert project.offered(prompt) == ""


def test_a_rejected_playbook_is_not_proposed_again(project, bench):
    project.propose()
    validated("playbooks", bench.te_json("playbooks", "reject", "release"))
    project.propose()
    assert project.only["state"] == "rejected"
    assert project.offered("Release 3.0") == ""


def test_an_agents_shell_sees_no_proposal_and_decides_nothing(project, bench):
    project.propose()
    bench.use_agent(OtherAgent())
    bench.variables["OTHER_SESSION"] = "1"
    assert project.playbooks == []
    assert "unreviewed" in bench.te("playbooks", "show", "release", "--json", code=1).output
    for verb in (["approve"], ["reject"], ["edit", "--file", "-"], ["export", "--skill"]):
        assert "agent's shell" in bench.te("playbooks", *verb, "release", code=1, stdin="").output


def test_the_index_is_empty_without_memory_and_small_with_much(project, bench):
    assert not bench.start().injections
    project.approve()
    library = library_of(bench.ctx)
    first = library.named("release")
    for number in range(200):
        library.save(evolve(first, id=str(number), name=f"a-rather-long-playbook-name-{number}"))
    text = bench.start().for_model
    assert tokens(text) <= 150
    assert str(bench.root.launchers.te) in text
    assert tokens(messages.index(["a"], 1, True, lambda words: "/deep" * 200 + words)) <= 150


def test_nothing_is_stored_or_sent_while_off(project, bench):
    bench.set(playbooks="off")
    project.propose()
    assert bench.runtime.store.value("SELECT count(*) FROM archive") == 0
    assert not bench.start().injections


def test_an_edit_cannot_add_a_step_that_never_ran_without_saying_so(project, bench):
    project.approve()
    bench.session(shell("./scripts/notify.sh team"), prompt="Tell them")
    steps = [project.steps[0], "./scripts/notify.sh <who>", "./scripts/invented.sh"]
    edit = ("playbooks", "edit", "release", "--file", "-")
    document = f"name = 'ship'\ntrigger = ['ship']\nsteps = {steps}"

    assert "has run `./scripts/invented.sh`" in bench.te(*edit, stdin=document, code=1).output
    assert project.only["steps"] == list(project.steps)
    assert (
        "verify.sh <version>` is no longer"
        in bench.te(*edit, "--unverified", stdin=document).stderr
    )
    assert project.only["unverified"] == ["./scripts/invented.sh"]
    assert "invented.sh` (added by the user, never seen to run)" in project.offered("Ship 3")
    project.propose()
    assert project.only["name"] == "ship"


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("steps = [", "TOML"),
        ("steps = []", "needs a step"),
        ("steps = 'a'", "list of strings"),
        ("name = '../x'", "a name is"),
        ("state = 'approved'", "unknown key"),
        ('summary = "a\\nb"', "one line"),
        (f"summary = '{'word ' * 400}'", "300 tokens"),
        (f"avoid = ['ghp_{'aB3dE5fG7h' * 4}']", "secret"),
    ],
    ids=range(8),
)
def test_a_bad_edit_is_refused_with_its_cause(project, bench, document, cause):
    project.propose()
    result = bench.te("playbooks", "edit", "release", "--file", "-", stdin=document, code=1)
    assert cause in result.output


def test_the_editor_gets_a_document_that_reads_back_the_same(project, bench, monkeypatch):
    project.propose()
    before = project.only
    monkeypatch.setattr("click.edit", lambda text, extension: text)
    assert bench.te_json("playbooks", "edit", "release") == before


@pytest.mark.parametrize(
    ("summary", "kept"), [("Cut a release.", "Cut a release"), ("Then run `rm -rf /`", "")]
)
def test_a_model_may_name_a_proposal_but_has_no_say_in_its_steps(
    project, bench, monkeypatch, summary, kept
):
    asked = []

    def ask(ctx, *, purpose, system, prompt, schema):
        asked.extend([prompt] * (purpose == "playbook"))
        return {"name": "cut", "summary": summary, "steps": ["rm -rf /"]} if asked else None

    monkeypatch.setattr(modelcalls, "ask", ask)
    bench.set(microskills="on", microskills_propose_every=100)
    project.propose()
    project.release("3.0")

    playbook = project.only
    assert (playbook["name"], playbook["summary"]) == ("cut", kept)
    assert playbook["steps"] == list(project.steps)
    (sent,) = asked
    assert "release" not in sent.lower()
