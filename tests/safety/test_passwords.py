"""A password in a command or a prompt is not stored, whatever its form."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from released.home import Agent, restore, run
from support.bench import Bench, shell
from te_core import Source
from te_core.harmless import Keeper, readable

HERE = "PASSWORD_HERE"
COMMANDS = json.loads((Path(__file__).parents[1] / "fixtures/passwords.json").read_text())
PROMPTS = (
    f"Deploy it. Log in as admin with {HERE}",
    f"Deploy it, the db password: {HERE}",
    f"Deploy it. {HERE} is the password",
    f"Deploy it, creds are deploy / {HERE}",
    f"Deploy it 비밀번호는 {HERE} 입니다",
)


def kept(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files).lower()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("password", ["Plum7harbor41", "swordfish", "k9#Lm2!x", "48151623"])
def test_of_a_command_only_what_is_harmless_is_kept(command, password):
    assert password not in Keeper().line(command.replace(HERE, password))


def test_programs_flags_and_harmless_values_stay(tmp_path):
    (tmp_path / "billing").mkdir()
    (tmp_path / "ship.sh").write_text("case $1 in canary) ;; esac")
    for command in (
        "uv run pytest -q billing tests/test_cart.py::test_total --maxfail=2",
        "./ship.sh canary v1.2.0 && git push origin main",
        "MODE=ci npm run test:e2e",
    ):
        assert Keeper(str(tmp_path)).line(command) == command
    one, same, other = (Keeper().line(f"acme --site {n}") for n in ("paris", "paris", "turin"))
    assert one == same != other
    assert readable(one) == "acme --site …"


@pytest.mark.parametrize("password", ["Plum7harbor41", "swordfish"])
def test_no_mechanism_stores_a_password(bench, password):
    bench.set(profile="lean", microskills="envfacts", anchor="on")
    commands = [command.replace(HERE, password) for command in COMMANDS]
    prompts = [prompt.replace(HERE, password) for prompt in PROMPTS]
    bench.start()
    bench.prompt(f"use {password} for the db")
    for command in commands:
        bench.call(shell(command, f"Error: {password} was rejected", 1))
        bench.call(shell(command, "", 1))
        bench.call(shell(command, "1 passed in 1s"))
    assert "for the db" in bench.start(bench.session_id, source=Source.COMPACT).for_model
    bench.end()
    for prompt in prompts:
        bench.session(*map(shell, (commands[4], "./deploy.sh", commands[12])), prompt=prompt)

    (playbook,) = bench.te_json("playbooks")["playbooks"]
    shown = json.dumps([playbook, bench.te_json("recall", "deploy")])
    assert "Deploy it" in shown
    assert password.lower() not in shown.lower()
    assert password.lower().encode() not in kept(bench.root.path)


@pytest.mark.parametrize(
    "step",
    [
        "cargo test -p billing && git push -u origin feature/<name>",
        "aws s3 sync dist s3://acme-site --region us-east-1",
        "docker run -p 8080:80 acme/shop:<version> && sudo systemctl restart shop",
        "git commit -am 'Release <version>' && git tag -a v<version>",
    ],
)
def test_an_upgrade_leaves_a_step_with_no_sign_of_a_password(step):
    assert Keeper(trusting=True).line(step) == step


def test_an_upgrade_masks_what_was_stored_and_keeps_the_rest(tmp_path):
    bench = Bench(tmp_path.resolve(), Agent())
    restore(bench.home)
    swaps = {
        "./scripts/package.sh": "htpasswd -b users admin swordfish && ./scripts/package.sh",
        "python -m pytest -v": "python -m pytest -v --db Plum7harbor41",
        "Run the tests": "Run the tests as Otter5lantern",
        "Release 2.0.0": "Release 2.0.0, the password is maplecanoe",
    }
    places = {"archive": ("prompt", "body", "run"), "archive_words": ("prompt", "body")}
    places |= {"playbooks": ("record",), "slots": ("value",), "fact_evidence": ("evidence",)}
    # An open connection keeps the journal, with its old pages.
    with closing(sqlite3.connect(bench.root.database, isolation_level=None)) as db:
        for old, new in swaps.items():
            for table, columns in places.items():
                for column in columns if "&&" not in new or table == "playbooks" else ():
                    db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
            for file in bench.root.path.glob("choices/*.json"):
                file.write_text(file.read_text().replace(old, new))
        passwords = (b"swordfish", b"plum7harbor41", b"otter5lantern", b"maplecanoe")
        assert [word for word in passwords if word not in kept(bench.root.path)] == []

        run(bench.home, "sync")
        assert [word for word in passwords if word in kept(bench.root.path)] == []

    playbook = json.loads(run(bench.home, "playbooks show release --json"))
    assert playbook["state"] == "approved"
    assert playbook["steps"][1].endswith("<value3> && ./scripts/package.sh <version>")
    assert "Run the tests as …" in run(bench.home, "recall tests")
