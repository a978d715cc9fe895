"""Write tests/fixtures/released by running the first release. Its output is never edited.

    PYTHONPATH=RELEASE/tests:tests RELEASE_PYTHON -m released.record RELEASE

RELEASE is a checkout of commit e322d2b, and RELEASE_PYTHON has its packages and pytest installed.
"""

import importlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from released import surface
from released.home import (
    COMMANDS,
    FIXTURES,
    HOME,
    ITEMS,
    OWN_SETTINGS,
    START,
    Agent,
    request_ids,
    run,
)
from support.bench import MODEL, Bench, shell
from te_core import Bookmark, Compaction, EventKind, ModelReply, Source, Usage, model
from te_core.hosts import Plugins

TRAP = (
    shell("pytest", "bash: pytest: command not found", 127),
    shell("python -m pytest", "3 passed in 0.1s"),
)
TEST_RUN = "\n".join(
    [
        "============================= test session starts ==============================",
        *(f"tests/test_app.py::test_case_{n} PASSED [ 50%]" for n in range(50)),
        "============================== 50 passed in 0.52s ==============================",
    ]
)
SCRIPTS = ("bump", "package", "verify")
DAY = 86400
SAMPLE_LOGS = {
    "claude": ("projects/*/b27358db*.jsonl", "projects/*/0bd49f10*.jsonl"),
    "codex": ("0.177.3/subagent", "0.177.3/compaction"),
    "copilot": ("1.0.83/resume*", "1.0.102/compact*"),
    "pi": ("sessions/resumed.jsonl", "sessions/fix-1.10.0.jsonl"),
}


def use_for_months(bench):
    git = ["git", "remote", "add", "origin", "https://example.com/team/sample-app.git"]
    subprocess.run(git, cwd=bench.repo, env=bench.variables, check=True)
    for name in (".fake", "scripts"):
        (bench.repo / name).mkdir()
    (bench.repo / ".fake/settings.json").write_text(OWN_SETTINGS)
    for name in SCRIPTS:
        (bench.repo / f"scripts/{name}.sh").write_text("#!/bin/sh\n")
    bench.now, bench.items = START, ITEMS
    bench.te("config", "set", "toolprune_quiet_minutes=0", "loopguard=off")
    for _ in range(7):
        bench.session(shell("ls"))
    charge_a_model_call(bench)

    # The limits are lowered, and only the archive holds a session back, so
    # that a few old sessions are enough for a roll-up.
    rollups = importlib.import_module("te_core.store.rollups")
    rollups.KEPT_SESSIONS = rollups.KEPT_A_REPOSITORY = 1
    rollups.HOLDERS = {"archive": "archive"}
    bench.now += 40 * DAY
    bench.session(shell("ls"))

    bench.te("config", "unset", "loopguard")
    bench.te("config", "set", "microskills=envfacts", "playbooks=on", "compact=on")
    bench.te("config", "set", "--global", "context_budget=80000", "tool_output_limit=8000")
    bench.te("config", "set", "loopguard.min_turns=30")
    for _ in range(4):
        bench.session(*TRAP, prompt="Run the tests")
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        steps = [shell(f"./scripts/{name}.sh {version}") for name in SCRIPTS]
        bench.session(
            shell("ls scripts"), shell("cat README.md"), *steps, prompt=f"Release {version}"
        )
    bench.te("playbooks", "approve", "release")
    bench.te("toolprune", "apply", "Web")
    work_past_the_budget(bench)
    charge_a_model_call(bench)


def work_past_the_budget(bench):
    bench.start("long")
    bench.prompt("Mend the parser")
    answer = bench.send(EventKind.CALL, call=shell("python -m pytest -v", TEST_RUN))
    bench.log(shell("python -m pytest -v", answer.replacement, at=bench.now))
    for size in range(20_000, 80_001, 10_000):
        bench.call(shell(f"cat part{size}.py", "pass"), context=size)
    bench.log(Compaction(id="compaction", at=bench.now))
    bench.send(EventKind.START, source=Source.COMPACT)
    for size in range(15_000, 45_001, 1_000):
        bench.call(shell(f"cat rest{size}.py", "pass"), context=size)
    bench.stop()
    bench.end()


def charge_a_model_call(bench):
    reply = ModelReply(model=MODEL, usage=Usage(input=900, output=40))
    importlib.import_module("te_core.modelcalls.asking")._charge(bench.ctx, "judge", "", reply)


def dump(database):
    """The database as SQL. `iterdump` cannot write a full-text index."""
    connection = sqlite3.connect(database)
    sql = "SELECT type, name, sql FROM sqlite_master WHERE sql NOTNULL AND name NOT GLOB ?"
    objects = connection.execute(sql, ("archive_words_*",)).fetchall()
    yield from (f"{sql};" for _, name, sql in objects if name != "sqlite_sequence")
    tables = [name for kind, name, _ in objects if kind == "table" and name != "sqlite_sequence"]
    for table in (*tables, "sqlite_sequence"):
        columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
        target = table
        if table == "archive_words":
            columns, target = ["rowid", *columns], "archive_words (rowid, prompt, body)"
        if table == "sqlite_sequence":
            yield "DELETE FROM sqlite_sequence;"
        values = " || ',' || ".join(f'quote("{column}")' for column in columns)
        for (row,) in connection.execute(f"SELECT {values} FROM {table}"):
            yield f"INSERT INTO {target} VALUES ({row});"
    yield f"PRAGMA user_version = {connection.execute('PRAGMA user_version').fetchone()[0]};"


def cursors(samples):
    """For sample logs of each agent: a cursor from the middle, and the requests on both sides."""
    for name, patterns in SAMPLE_LOGS.items():
        host = Plugins().host(name)
        for path in sorted(path for pattern in patterns for path in (samples / name).glob(pattern)):
            for log in host.logs_at(path):
                records = list(host.read_log(log, {}))
                marks = [n for n, record in enumerate(records) if isinstance(record, Bookmark)]
                middle = marks[(len(marks) - 1) // 2]
                yield {
                    "host": name,
                    "path": path.relative_to(samples).as_posix(),
                    "session": log.session_id,
                    "cursor": dict(records[middle].cursor),
                    "before": request_ids(records[:middle]),
                    "after": request_ids(records[middle:]),
                }


def public_names(guide):
    table = guide.partition("### Public API")[2].partition("\n### ")[0]
    for module, names in re.findall(r"(?m)^\| `(te_core[\w.]*)` \| (.*?) \|", table):
        yield from (f"{module}.{name}" for name in re.findall(r"`(\w+)`", names))
    for module in ("te_core", "te_core.api", "te_core.model"):
        yield from (f"{module}.{name}" for name in model.__all__)
    yield from ("te_core.api.hookimpl", "te_core.api.Ownership")


def main(release, folder):
    def save(name, text):
        (FIXTURES / name).write_text(text.replace(str(bench.home), HOME) + "\n", "utf-8")

    bench = Bench(folder, Agent())
    use_for_months(bench)
    bench.runtime.close()
    assert not bench.root.last_errors(1)
    printed = {words: json.loads(run(bench.home, f"{words} --json")) for words in COMMANDS}
    others = [p for p in bench.home.rglob("*") if ".git" not in p.parts and p.is_file()]
    files = {
        path.relative_to(bench.home).as_posix(): path.read_text("utf-8")
        for path in sorted([bench.repo / ".git/config", *others])
        if not path.name.startswith("te.db")
    }
    keys = importlib.import_module("te_core.config.keys")
    settings = {key: getattr(keys.Settings(), key) for key in keys.KEYS}
    settings |= {keys.PIN_PREFIX + name: 1 for name in keys.THRESHOLDS}
    guide = (release / "docs/writing-an-adapter.md").read_text("utf-8")
    save("te.sql", "\n".join(dump(bench.root.database)))
    save("files.json", json.dumps(files, indent=1))
    save("printed.json", json.dumps(printed, indent=1))
    save("settings.json", json.dumps(settings, indent=1))
    save("surface.txt", "\n".join(surface.lines(public_names(guide))))
    save("cursors.jsonl", "\n".join(map(json.dumps, cursors(release / "tests/fixtures"))))
    shutil.copytree(release / "examples/te-example", FIXTURES / "te-example", dirs_exist_ok=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch).resolve())
