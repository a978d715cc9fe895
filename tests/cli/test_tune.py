"""`te tune` and `te setup`, on a history of long Codex sessions."""

import json
import os
import subprocess
from contextlib import suppress

import pytest

from rig.sandbox import TE
from support.schemas import validated
from te_core.levers import LEVERS

pytest.importorskip("te_codex")


@pytest.fixture
def history(box):
    for day in range(1, 7):
        tools = [{"type": "function", "name": "request_user_input", "description": "Ask. " * 200}]
        rows = [
            ("session_meta", {"id": f"s{day}", "cwd": str(box.repo), "cli_version": "0.177.3"}),
            ("additional_tools", {"tools": tools}),
            ("turn_context", {"model": "gpt-5.5"}),
            ("user_message", {"message": "Work."}),
        ]
        for size in range(20_000, 220_000, 2000):
            usage = {"input_tokens": size, "cached_input_tokens": size - 2000, "output_tokens": 50}
            rows += [("token_usage_record", {"response_id": f"{day}-{size}", "usage": usage})]
        at = f"2026-12-0{day}T10:00:00Z"
        lines = (json.dumps({"timestamp": at, "type": t, "payload": p}) + "\n" for t, p in rows)
        box.write(box.home / f".codex/sessions/rollout-s{day}.jsonl", "".join(lines))
    box.env["TE_HOST"] = "codex"
    return box


def levers(box, *arguments):
    return {
        one["name"]: one for one in validated("tune", box.te_json("tune", *arguments))["levers"]
    }


def typed(box, answers, *arguments):
    """What a terminal shows of a command that is given these answers."""
    screen, own_end = os.openpty()
    os.write(screen, "".join(f"{answer}\n" for answer in answers).encode())
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), own_end)
    process = subprocess.Popen([TE, *arguments], cwd=box.repo, env=box.environ(), **streams)
    os.close(own_end)
    shown = b""
    with open(screen, "rb", buffering=0) as terminal, suppress(OSError):
        while piece := terminal.read(4096):
            shown += piece
    assert process.wait() == 0, shown
    return shown.decode()


def test_every_lever_is_listed_without_a_history(box):
    found = levers(box)
    assert set(found) == {lever.key.name for lever in LEVERS}
    assert all(one["saving_usd"] is None for one in found.values())
    assert "no history" in box.te("tune").stdout


def test_harm_is_shown_with_no_set_up_and_after_a_report_that_did_not_count_it(history):
    totals = history.te_json("report")["totals"]
    assert levers(history)["context_budget"]["harm"]["requests"] == 600
    assert "(a proxy for harm)" in " ".join(history.te("tune").stdout.split())
    assert history.te_json("report")["totals"] == totals


def test_levers_are_ranked_as_the_report_advises_and_the_replay_predicts(history):
    history.te("setup", "--yes")
    found = levers(history)
    savings = [one["saving_usd"]["mid"] for one in found.values() if one["saving_usd"]]
    assert savings == sorted(savings, reverse=True)
    budget = found["context_budget"]
    assert (budget["value"], budget["recommended"], budget["risk"]) == ("off", "auto", "context")
    predicted = history.te_json("simulate", "--set", "context_budget=auto")["saving_usd"]
    advice = {one["name"]: one for one in history.te_json("report")["suggestions"]}
    assert budget["saving_usd"] == predicted == advice["budget"]["saving_usd"]
    assert "Codex" in found["compact"]["unavailable"]


@pytest.mark.parametrize("scope", [(), ("--all",)])
def test_apply_turns_on_here_or_everywhere(history, scope):
    history.te("setup", "--yes")
    found = levers(history, *scope, "--apply", "context_budget", "fast_tier")
    assert (found["context_budget"]["value"], found["fast_tier"]["value"]) == ("auto", "off")
    assert (history.state / "config.json").exists() == bool(scope)


@pytest.mark.parametrize("name", ["nonsense", "tool_output_limit"])
def test_a_name_that_cannot_be_turned_on_changes_nothing(box, name):
    done = box.te("tune", "--apply", "context_budget", name, check=False)
    assert (done.returncode, name in done.stderr) == (2, True)
    assert levers(box)["context_budget"]["value"] == "off"


def test_in_a_terminal_setup_ends_by_offering_the_levers(history):
    history.te("setup", "--yes")
    shown = typed(history, ["y"] * 20 + ["everywhere"], "setup")
    assert "Turn on context_budget?" in shown
    assert json.loads((history.state / "config.json").read_text())["context_budget"] == "auto"


@pytest.mark.parametrize("set_up", [False, True])
def test_a_dry_run_writes_nothing_and_names_the_files_that_setup_writes(history, set_up):
    def files():
        paths = (path for top in (history.home, history.repo) for path in top.rglob("*"))
        return {path: path.is_file() and path.read_bytes() for path in paths}

    history.env["CODEX_HOME"] = str(history.home / ".codex")
    if set_up:
        history.te("setup", "--yes")
    before, shown = files(), history.te("setup", "--dry-run").stdout
    assert files() == before
    assert "6 session(s)" in shown
    planned = {line.split()[-1] for line in shown.splitlines() if "would write" in line}
    assert "~/.codex/hooks.json" in planned
    assert set_up or planned <= set(history.te("setup", "--yes").stdout.split())
