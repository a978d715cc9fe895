"""What each format keeps and what it drops."""

import json
import re
from pathlib import Path

import pytest

from shortening.samples import DIAGNOSTICS, LOGS, PROGRESS, RUNS, each
from te_core import ToolKind
from te_core.mechanisms.shortening.records import View
from te_core.text import strip_ansi

OUTPUTS = Path(__file__).parents[1] / "fixtures/shortening"
CASES = json.loads((OUTPUTS / "manifest.json").read_bytes())


@pytest.mark.parametrize("with_command", [True, False])
def test_recorded_outputs_lose_no_needed_string_and_most_of_their_bytes(shown, with_command):
    sizes = {}
    for case in CASES:
        text = (OUTPUTS / case["file"]).read_bytes().decode()
        short = shown(text, case["command"] * with_command, exit_code=case["exit_code"])
        assert [need for need in case["must_keep"] if need not in short] == []
        assert all(n in strip_ansi(short) for n in case.get("must_keep_after_ansi_strip", ()))
        sizes[case["name"]] = len(text.encode()), len(short.encode())

    before, after = map(sum, zip(*sizes.values(), strict=True))
    assert after <= 0.15 * before
    assert sizes["axtree_orders"][1] <= 0.03 * sizes["axtree_orders"][0]


ASKED_FOR = json.loads((OUTPUTS / "cases/manifest.json").read_bytes())


@pytest.mark.parametrize("case", ASKED_FOR, ids=lambda case: case["name"])
def test_what_was_asked_for_stays_and_noise_shrinks(bench, case):
    data = (OUTPUTS / "cases" / case["file"]).read_bytes()
    options = [f"--command={case['command']}", f"--exit-code={case['exit_code']}"]

    short = bench.te("compact", *options, stdin=data).stdout

    assert [need for need in case["must_keep"] if need not in short] == []
    if case.get("noise"):
        assert len(short.encode()) < 0.3 * len(data)
    elif wanted := case.get("expand"):
        part = bench.te("expand", re.search(r"te expand (\w+)", short)[1], *wanted["args"]).stdout
        assert [need for need in wanted["must_keep"] if need not in part] == []
        assert len(part) <= wanted.get("max_chars", len(data))
        assert "[secret]" not in part
    elif "json" not in case["name"]:
        assert short == data.decode()


@pytest.mark.parametrize("with_command", [True, False])
@pytest.mark.parametrize("runner", RUNS)
def test_a_run_loses_its_passes_and_keeps_its_failures_and_totals(shown, runner, with_command):
    command, opening, noise, needed = RUNS[runner]

    short = shown(opening + noise + needed, command * with_command, exit_code=1)

    assert short.startswith(opening + needed + "[te left out ")
    assert "Exit status 1" in short


@pytest.mark.parametrize("with_command", [True, False])
@pytest.mark.parametrize("command", DIAGNOSTICS)
def test_no_diagnostic_is_cut_however_many_there_are(shown, command, with_command):
    text = DIAGNOSTICS[command]

    assert shown(text, command * with_command, exit_code=1) == text


def test_passes_that_were_searched_for_stay(shown):
    text = each("--- PASS: TestSomethingQuiteLong{n} (0.00s)", 100)

    assert shown(text, "go test -v ./... | grep PASS") == text


@pytest.mark.parametrize("layout", LOGS)
def test_a_log_keeps_both_ends_and_the_line_that_stands_out(shown, layout):
    template, needed = LOGS[layout]
    lines = each(template, 300).splitlines()

    short = shown("\n".join([*lines[:150], needed, *lines[150:]]), "./serve")

    assert needed in short
    assert short.startswith(lines[0])
    assert lines[-1] in short
    assert len(short) < 2000


@pytest.mark.parametrize(
    "command",
    [
        "tail -n 300 app.log",
        "docker logs api",
        "./serve | awk '/served/'",
        "journalctl -u api",
        "psql -At -f slow.sql",
        "aws logs filter-log-events --log-group-name api",
        "ssh web1 ./recent",
        "python tools/search_logs.py 587",
        "python -c 'print(open(name).read())'",
        "python clean.py --dry-run",
        "DRY_RUN=1 ./clean",
        "pytest -s",
        "curl -s localhost:8080/events",
        "./audit --state served",
        "python audit.py --day=2026-01-05",
    ],
)
def test_log_lines_that_a_command_asked_for_stay(shown, command):
    text = each("2026-01-05 10:00:01 INFO order {n} served", 300)

    assert shown(text, command) == text


@pytest.mark.parametrize(
    "line",
    [
        "10:00:01 DEBUG total is now {n}",
        "10:00:01 ERROR job {n} stopped",
        "10:00:01 INFO would delete invoice-{n}.pdf",
        "step {n} has the balance 1{n}",
        "  ✓ host-{n} is reachable",
        "./packages/shop/src/parts/part{n}.py",
        "<html><p>item {n}</p></html>",
        "Processed {n}/900 invoice-{n}.pdf",
        "Progress: {n}% (loss 0.{n})",
        "checking for part{n}.h... no",
    ],
)
def test_lines_that_are_not_known_noise_stay(shown, line):
    assert shown(each(line, 900), "./run") == each(line, 900)


def test_rows_that_an_mcp_tool_was_asked_for_stay(shown):
    text = each("10:00:01 INFO order {n} served", 300)

    assert shown(text, kind=ToolKind.MCP, arguments='{"logQuery": "customer=5"}') == text


@pytest.mark.parametrize(
    "command",
    [
        "pytest -v -k refund",
        "pytest -v tests/test_a.py",
        "go test -v -run=Refund ./...",
        "cargo test refund",
        "npm test -- --grep=refund",
        "mvn test -Dtest=Refund",
        "./check refund",
        "pytest -v --lf",
        "pytest -v -s",
        "npx jest --onlyChanged",
    ],
)
def test_passes_stay_when_the_command_picks_tests(shown, command):
    text = each("tests/test_a.py::test_refund_{n} PASSED", 100) + "100 passed in 0.10s\n"

    assert shown(text, command) == text


@pytest.mark.parametrize(("command", "line"), PROGRESS.items())
def test_progress_goes_and_what_follows_it_stays(shown, command, line):
    short = shown(each(line, 100) + "Warnung: fast voll\nDone.\n", command)

    assert "Warnung: fast voll\nDone.\n" in short
    assert len(short) < 500


def test_a_build_keeps_each_new_set_of_flags_and_the_command_that_failed(shown):
    failed = "cc -O2 -c -o bad.o bad.c\nbad.c:1:1: Fehler: unbekannter Typname\n"
    text = each("cc -O2 -c -o a{n}.o a{n}.c", 200) + "cc -O0 -c -o b.o b.c\n" + failed

    assert shown(text, "make").startswith("cc -O2 -c -o a0.o a0.c\ncc -O0 -c -o b.o b.c\n" + failed)
    assert shown(text, "ninja -n") == shown(text, "make -n") == shown(text, "make V=1") == text


@pytest.mark.parametrize(
    ("command", "row"),
    [
        ("ls -l", "-rw-r--r-- 1 root root 1{n} Jan  5 10:00 photo{n}.png"),
        ("", "-rw-r--r-- 1 root root 1{n} Jan  5 10:00 photo{n}.png"),
        ("./export", "{n},north,{n}.50,2026-01-05,some-more-text"),
        ("psql -c 'select 1'", "  {n} | north | {n}.50 | some more text"),
        ("sqlite3 db 'select 1'", "{n} | north | {n}.50 | 2026-01-05 10:00:00"),
    ],
)
def test_rows_of_data_are_no_log(shown, command, row):
    assert shown(each(row, 100), command) == each(row, 100)


def test_json_keeps_every_value_and_tells_strings_from_other_types(shown):
    rows = [{"id": n, "user": {"name": f"u{n}"}, "note": "a|b"} for n in range(40)]
    text = json.dumps({"price": 0, "zip": "01234", "on": "true", "rows": rows}, indent=4)

    short = shown(text.replace('"price": 0', '"price": 0.10000000000000000001'))

    assert short.startswith('price: 0.10000000000000000001\nzip: "01234"\non: "true"\n')
    assert " id | user.name | note\n" in short
    assert all(f' {n} | u{n} | "a|b"\n' in short for n in range(40))


def test_a_long_array_shows_the_rows_that_stand_out(shown):
    rows = [{"id": f"row-{n}", "state": "up", "ms": 20 + n % 9, "zone": n % 3} for n in range(900)]
    rows[600]["ms"] = 19
    rows[100]["state"] = "draining"
    rows[200]["ms"] = 4000
    rows[300]["ms"] = "n/a"
    rows[400]["reason"] = "moved"
    del rows[500]["zone"]

    short = shown(json.dumps({"hosts": rows}, indent=2))

    assert all(f"row-{n} " in short for n in (0, 100, 200, 300, 400, 500, 600, 899))
    assert "row-50 " not in short
    assert "900 rows" in short


def test_json_that_does_not_parse_passes(shown):
    text = json.dumps([{"id": n} for n in range(2000)], indent=2)[:-30]

    assert shown(text) == text


def node(identity, role, name="", children=(), **more):
    fields = {"role": {"value": role}, "name": {"value": name}, "padding": "x" * 300}
    return {"nodeId": identity, "childIds": list(children), **fields, **more}


PAGE = [
    node("1", "RootWebArea", "Shop", ["2"]),
    node("2", "none", children=["3", "5"], ignored=True),
    node("3", "button", "Sign in", ["4"], properties=[{"name": "disabled", "value": {"value": 1}}]),
    node("4", "StaticText", "Sign in"),
    node("5", "navigation", "Main", ["6"]),
    node("6", "generic", children=["7"]),
    node("7", "link", "Help"),
]


@pytest.mark.parametrize(
    ("view", "names"),
    [
        (
            View(),
            ['RootWebArea "Shop"', '  button "Sign in"', '  navigation "Main"', '    link "Help"'],
        ),
        (View(interactive=True), ['button "Sign in"', 'link "Help"']),
        (View(max_depth=1), ['RootWebArea "Shop"', '  button "Sign in"', '  navigation "Main"']),
    ],
)
def test_an_ignored_nodes_children_move_up(shown, view, names):
    short = shown(json.dumps({"nodes": PAGE}), view=view)

    assert [line.partition(" [ref=")[0] for line in short.splitlines()[:-1]] == names
    assert 'button "Sign in" [ref=e3] [disabled' in short


def test_a_cyclic_tree_passes(shown):
    text = json.dumps({"nodes": [*PAGE[:-1], node("7", "link", "Help", ["2"])]})

    assert shown(text) == text


WORDS = [
    f"{a}{b}{c}{d}" for a in "bcdfghjklm" for b in "aeiou" for c in "nprstvwxyz" for d in "aeo"
]


@pytest.mark.parametrize(
    "error",
    [
        "fatal: the disk is full\n    while writing /data",
        "cp: der Aufruf von stat für 'a.png' ist nicht möglich",
        "cp: tiedoston 'a.png' tilaa ei voi lukea",
        "cp: ファイルがありません",
        "cp: 'a.png' eksik",
    ],
)
def test_a_sample_keeps_both_ends_and_an_error_in_any_language(shown, error):
    lines = [f"'assets/{word}.png' -> 'public/img/{word}.png'" for word in WORDS]
    lines.insert(700, error)

    short = shown("\n".join(lines), "cp -v assets/* public/img")

    assert short.startswith(lines[0])
    assert error in short
    assert lines[-1] in short
    assert len(short) < 17_000
    assert "only a sample" in short


@pytest.mark.parametrize("mark", [",", ";", "\t", " | ", "   "])
def test_a_sample_keeps_rare_values_and_each_columns_extremes(shown, mark):
    rows = [
        [w, f"{w}@example.com", "paid", str(100 + n * 7 % 800), "1.50"] for n, w in enumerate(WORDS)
    ]
    rows[300][2], rows[400][3], rows[500][3], rows[600][3] = "held", "905", "99", "n/a"
    rows[700][4] = "1.75"
    lines = [mark.join([*row, "2026-01-05"]) for row in rows]

    short = shown("\n".join(lines), "python orders.py")

    assert [n for n in (300, 400, 500, 600, 700) if lines[n] not in short] == []
    assert len(short) < 17_000


def test_a_dry_run_or_a_search_is_never_sampled(shown):
    text = each("Would remove uploads/invoice-{n}.pdf", 5000)

    assert shown(text, "git clean -nd") == shown(text, "grep remove plan.log") == text
