"""Clocks that jump, folders that are odd or gone, and a state root that is shared."""

import ast
import os
import shutil
from pathlib import Path

import pytest
from attrs import evolve

from support.bench import FakeAgent, shell, use
from te_core import CatalogItem, EventKind, ItemKind, Source, hookimpl
from te_core.runtime import upkeep

YEAR = 365 * 86400
CHART = CatalogItem(name="Chart", kind=ItemKind.TOOL, tokens=500)
UNIX_ONLY = {
    "fcntl",
    "termios",
    "pwd",
    "grp",
    "resource",
    "pty",
    "tty",
    "posix",
    "curses",
    "syslog",
}


class FullAgent(FakeAgent):
    cwd = ""

    @hookimpl
    def te_logs(self):
        logs = (self.te_locate(name) for name in self.records)
        return [evolve(log, cwd=self.cwd, started=log.modified) for log in logs]

    @hookimpl
    def te_research_files(self, checkout):
        return {checkout / ".fake/skills/research.md": "TokenEconomizer"}


def requests(bench):
    return bench.te_json("status")["totals"]["requests"]


def prune(bench):
    bench.items = [CHART]
    bench.set(toolprune_quiet_minutes=0)
    for _ in range(5):
        bench.session(shell("ls"))


@pytest.mark.parametrize("jump", [YEAR, -YEAR])
def test_a_session_that_never_ended_is_ingested_whichever_way_the_clock_jumps(bench, jump):
    bench.start()
    bench.request()
    bench.now += jump
    bench.start()
    bench.run_jobs("ingest")
    assert requests(bench) == 1


def test_a_session_resumed_after_the_clock_went_back_is_ingested_and_doctor_says_so(bench):
    for _ in range(25):
        bench.session()
    bench.now -= YEAR
    bench.start(bench.session_id, source=Source.RESUME)
    bench.request()
    bench.end()
    assert requests(bench) == 26
    assert "! clock" in bench.te("doctor").stdout


def test_a_log_given_up_on_during_a_jump_is_read_once_its_session_goes_on(bench):
    bench.send(EventKind.START, session_id="late")
    bench.now += YEAR
    bench.te("sync")
    bench.now -= YEAR
    bench.start("late")
    bench.request()
    bench.end()
    assert requests(bench) == 1


def test_a_deleted_checkout_is_not_created_again_and_uninstall_passes_over_it(bench):
    prune(bench)
    bench.set(profile="lean", context_budget=90_000)
    bench.start()
    bench.prompt()
    shutil.rmtree(bench.repo)
    bench.call(use("Chart"))
    bench.end()
    assert requests(bench) == 11
    assert "1 deleted" in bench.te("doctor").stdout
    bench.te("uninstall", "--yes")
    assert not bench.repo.exists()


def test_facts_are_learned_from_worktrees_that_are_gone_before_their_ingests(bench):
    bench.set(microskills="envfacts")
    for _ in range(3):
        bench.start()
        bench.prompt()
        bench.call(shell("pytest", "bash: pytest: command not found", 127))
        bench.call(shell("python -m pytest", "3 passed in 0.1s"))
        away = bench.repo.rename(bench.home / "away")
        bench.end()
        away.rename(bench.repo)
    assert "`python -m pytest …` works" in bench.start().for_model


def test_a_session_in_the_home_folder_writes_nothing_that_would_govern_every_project(bench):
    bench.use_agent(FullAgent())
    bench.repo = bench.home
    bench.set(research="on", context_budget=90_000)
    prune(bench)
    assert not (bench.home / ".fake").exists()


def test_a_folder_whose_name_is_not_utf8_is_counted_and_reported(bench):
    bench.repo = bench.repo.rename(bench.home / os.fsdecode(b"caf\xe9"))
    bench.session(shell("ls"))
    assert requests(bench) == 2


def test_a_log_with_an_impossible_folder_hides_no_other(bench):
    bench.use_agent(FullAgent())
    bench.agent.cwd = "/a\0b"
    bench.session()
    assert bench.te_json("history", "import", "--all")["problems"] == []


def test_doctor_names_hooks_that_never_fired_and_hooks_that_fell_silent(bench):
    bench.use_agent(FullAgent())
    bench.agent.cwd = str(bench.repo)
    os.utime(bench.root.path / "hosts/fake.installed", (bench.now, bench.now))
    bench.now += 10
    bench.session(shell("ls"))
    assert "firing" not in bench.te("doctor").stdout
    bench.now += 3600
    bench.request()
    assert "stopped firing" in bench.te("doctor").stdout
    bench.session_id, bench.now = "unseen", bench.now + 10
    bench.request()
    assert "not firing" in bench.te("doctor").stdout


def test_a_repeated_error_is_logged_once(bench):
    bench.expect_errors = True
    for _ in range(50):
        for where in ("one", "two"):
            bench.root.log_error(where, "broke")
    assert len(bench.root.last_errors(100)) in (2, 3, 4)  # more than two if the hour turned


def test_purge_erases_all_of_ours_and_nothing_else_in_a_shared_folder(bench):
    prune(bench)
    theirs = {bench.root.path / name for name in ("repos/app/main.c", "run/x.sh", "hosts/db1")}
    for file in theirs:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    bench.te("uninstall", "--purge", "--yes")
    assert {file for file in bench.root.path.rglob("*") if file.is_file()} == theirs


def test_old_marks_are_dropped_and_a_session_resumed_after_that_counts_once(bench, monkeypatch):
    monkeypatch.setattr(upkeep, "KEPT_MARKS", 8)
    monkeypatch.setattr(upkeep.os.path, "exists", lambda path: path.startswith("/logs/"))
    for _ in range(6):
        bench.session(shell("ls"))
    first = next(iter(bench.agent.records))
    bench.now += 40 * 86400
    bench.te("sync")
    assert bench.runtime.store.value("SELECT count(*) FROM seen") == 8

    for _ in range(2):
        bench.start(first, source=Source.RESUME)
        bench.request()
        bench.end()
    assert requests(bench) == 14


def test_no_module_imports_a_unix_only_one_when_it_loads():
    def imported(node):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or ""
        elif not isinstance(node, ast.FunctionDef):
            for child in ast.iter_child_nodes(node):
                yield from imported(child)

    sources = list(Path(__file__).parents[2].glob("packages/*/src/**/*.py"))
    found = {file: UNIX_ONLY & set(imported(ast.parse(file.read_bytes()))) for file in sources}
    assert sources
    assert not {file: names for file, names in found.items() if names}
