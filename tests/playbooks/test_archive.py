"""The archive, and `te recall`."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.bench import edit, shell
from support.schemas import validated
from te_core import Call, Prompt, Refusal, ToolKind, Turn
from te_core.accounting.pricing import Prices
from te_core.mechanisms.playbooks import archive, turns
from te_core.mechanisms.playbooks.records import Run
from te_core.runtime import history
from te_core.store import Store
from te_core.text import tokens

KEY = "ghp_" + "aB3dE5fG7h" * 4
SHELL_WORDS = "a ./b.sh python -c | && || ; > < <<E ' \" $( ) cd X=1 git"
EMPTY = Store.in_memory()


def found(bench, *query):
    return validated("recall", bench.te_json("recall", *query))["excerpts"]


def stored(bench):
    return b"".join(path.read_bytes() for path in bench.root.path.glob("te.db*"))


def test_recall_prints_dated_commands_with_their_outcomes(project, bench):
    failure = shell("make deploy", "Error: bucket quota exceeded", 2)
    bench.session(failure, edit("infra.tf"), shell("make deploy"), prompt="Deploy to staging")
    bench.session(shell("ls"), prompt="Hello")
    heading, *lines = bench.te("recall", "what about the quota?").stdout.splitlines()
    assert heading.startswith("2027-01-1")
    assert heading.endswith("fake: Deploy to staging")
    assert lines == [
        "  $ make deploy -> exit 2: Error: bucket quota exceeded",
        "  $ make deploy -> ok",
        "  edited infra.tf",
    ]


def test_korean_and_cyrillic_words_match_in_other_forms(project, bench):
    korean, russian = "스테이징서버에 배포를 해줘", "Почини МИГРАЦИЮ базы, ёлка"
    bench.session(prompt=korean)
    bench.session(prompt=russian)
    for query in ("배포", "배포를", "배포는", "서버", "스테이징"):
        assert [excerpt["prompt"] for excerpt in found(bench, query)] == [korean], query
    for query in ("миграцию", "Миграция", "база", "елка"):
        assert [excerpt["prompt"] for excerpt in found(bench, query)] == [russian], query
    assert found(bench, "삭제") == found(bench, "тест") == []


def test_a_query_is_text_and_never_syntax(project, bench):
    bench.session(shell("git push --force"), prompt="alpha NOT beta")
    for query in ("alpha NOT beta", '"alpha', "body:alpha", "NEAR(alpha", "^alpha*", "--force"):
        assert len(found(bench, query)) == 1, query
    assert "no word" in bench.te("recall", '"*"', code=1).output


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text())
def test_no_query_is_an_sql_error(query):
    try:
        excerpts = archive.search(EMPTY, "repo", query, 0, 5)
    except Refusal:
        excerpts = []
    assert excerpts == []


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                "a",
                "./b.sh",
                "python",
                "-c",
                "|",
                "&&",
                "||",
                ";",
                ">",
                "<",
                "<<E",
                "\n",
                "'",
                '"',
                "$(",
                ")",
                "cd",
                "X=1",
                "git",
            ]
        )
    )
)
def test_any_command_is_read_into_one_bounded_line(words):
    entry = turns.Entry(Run(session=1, turn="t", at=0, host="h", prompt=""))
    turn = Turn(prompt=Prompt(id="p", at=0, text=""), calls=(shell(" ".join(words), "no", 1),))
    lines = turns.extend(entry, turn, "/top", "/top", Prices()).lines
    assert all("\n" not in line and len(line) < 400 for line in lines)


def test_the_answer_keeps_to_its_cap(project, bench):
    for number in range(6):
        calls = [shell(f"./deploy.sh {'region ' * 30}{n}") for n in range(6)]
        bench.session(*calls, prompt=f"deploy {number} " + "soon " * 300)
    for cap in (30, 200, 500):
        text = bench.te("recall", "deploy", "--tokens", cap).stdout
        assert "deploy" in text
        assert tokens(text) <= cap


def test_no_secret_and_no_files_content_is_stored(project, bench):
    commands = [
        "cat > a.py <<'EOF'\nzebra = 1\nEOF",
        "python3 - <<EOF\nopen('a').write('zebra')\nEOF",
        "python3 -c \"open('a', 'w').write('zebra')\"",
        "uv run python -c 'import zebra'",
        "docker exec db node -e 'f(zebra)'",
        "echo zebra > a.txt",
        "printf 'zebra' | tee -a b.txt",
        "echo zebra | ./load.sh",
        "tee a.txt <<< zebra",
        "sed -i 's/x/zebra/' a.py",
        "perl -pi -e 's/x/zebra/' a.py",
        "bash -c 'echo zebra >> a.txt'",
        "git apply <<EOF\n--- a/x\n+++ b/x\n+zebra\nEOF",
        "apply_patch '*** Begin Patch\n*** Add File: x\n+zebra\n*** End Patch'",
        "@'\nit's\nzebra\n'@ | Set-Content a.txt",
        "cat a.py",
        "git diff && make",
    ]
    calls = [shell(c, "Error: zebra", code) for c in commands for code in (0, 1)]
    read = Call(tool="read", kind=ToolKind.READ, paths=("a.py",), output="zebra")
    secret = shell(f"API_TOKEN=hunter2hunter2 ./up.sh {KEY}", f"Error: bad key {KEY}", 1)
    prompt = f'Use {KEY} here\n```\nzebra\n```\n<file name="a.py">zebra</file>'
    bench.session(*calls, read, secret, prompt=prompt)

    rows = str([tuple(row) for row in bench.runtime.store.rows("SELECT * FROM archive")])
    assert "up.sh" in rows
    assert [word for word in ("zebra", KEY, "hunter2") if word in rows] == []


@pytest.mark.parametrize("sessions", [0, 20])
def test_forgetting_a_repository_leaves_nothing_in_the_databases_bytes(project, bench, sessions):
    project.approve()
    project.release("3.0")
    for number in range(sessions + 1):
        bench.session(shell(f"./quokka.sh {number}"), prompt="Feed the wombat 배포")
    words = [word.encode() for word in ("quokka", "bump.sh", "releas")]
    assert all(word in stored(bench) for word in words)
    bench.te("repos", "forget", "--yes")
    assert [word for word in words if word in stored(bench)] == []
    assert not bench.start().injections


def test_old_turns_expire_even_once_playbooks_are_off(project, bench):
    project.approve()
    bench.set(archive_days=10, playbooks="off")
    bench.now += 11 * 86400
    assert found(bench, "release") == []
    bench.session()
    store = bench.runtime.store
    assert [store.value(f"SELECT count(*) FROM {t}") for t in ("archive", "archive_words")] == [
        0,
        0,
    ]
    assert {turn["prompt"] for turn in project.only["evidence"]} == {""}


def test_sessions_ingested_while_off_can_be_learned_from_once(project, bench):
    bench.set(playbooks="off")
    project.propose()
    bench.set(playbooks="on")
    logs = [bench.agent.te_locate(session) for session in bench.agent.records]
    for _ in range(2):
        history.import_logs(bench.runtime, bench.ctx, logs, again=True)
        assert len(project.only["evidence"]) == len(found(bench, "release")) == 3


def test_memory_is_the_repositorys_own_and_moves_with_it(project, bench):
    project.approve()
    project.release("3.0")
    remote = ["git", "remote", "add", "origin", "https://example.com/team/app.git"]
    subprocess.run(remote, cwd=bench.repo, env=bench.variables, check=True)
    assert found(bench, "release") == project.playbooks == []
    bench.te("repos", "migrate")
    assert len(found(bench, "release")) == 4
    assert (project.only["state"], len(project.only["uses"])) == ("approved", 1)
    assert "bump.sh" in project.offered("Release 4.0")
