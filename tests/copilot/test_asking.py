"""Our own question to the model, as a command and as a reply."""

import pytest

from te_core import Finished, Question


@pytest.fixture
def question(tmp_path):
    (tmp_path / "call").mkdir()
    return Question(system="Judge.", prompt="Stuck?", model="", folder=tmp_path / "call")


@pytest.mark.parametrize(("chosen", "used"), [("gpt-5.4",) * 2, ("auto", "claude-haiku-4.5")])
def test_the_model_is_the_users_but_never_auto(host, home, question, chosen, used):
    home.write("settings.json", {"model": chosen})
    assert f"--model={used}" in host.question(home.env, question).argv


def test_a_saved_token_is_handed_on_and_never_written(host, home, question):
    user = {"host": "https://github.com", "login": "dev"}
    tokens = {"https://github.com:dev": "dummy-token"}
    home.write("config.json", {"lastLoggedInUser": user, "copilotTokens": tokens})
    assert host.question(home.env, question).variables["COPILOT_GITHUB_TOKEN"] == "dummy-token"
    written = (question.folder / "home/config.json").read_text()
    assert "dev" in written
    assert "dummy-token" not in written


@pytest.mark.parametrize(
    ("finished", "signed_out"),
    [
        (Finished(exit_code=1, stderr="Error: No authentication information found."), True),
        (Finished(exit_code=1, stderr="Error: rate limit exceeded"), False),
        (Finished(exit_code=None, stdout="half an"), False),
        (Finished(exit_code=0, stdout="\n"), False),
    ],
)
def test_a_failed_call_is_no_answer(host, question, finished, signed_out):
    reply = host.reply(question, finished)
    assert (reply.text, reply.usage, reply.signed_out) == ("", None, signed_out)
    assert reply.error


def test_the_work_of_an_own_key_session_is_not_sent_to_github(host, home, question):
    assert "COPILOT_OFFLINE" not in host.question(home.env, question).variables
    home.add("1.0.102/green")
    assert host.question(home.env, question).variables["COPILOT_OFFLINE"] == "true"
