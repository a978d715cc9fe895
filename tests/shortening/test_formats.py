"""What each format keeps and what it drops."""

import json
from pathlib import Path

import pytest

from shortening.samples import DIAGNOSTICS, LOGS, RUNS, each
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


def test_log_lines_that_differ_in_a_name_are_one_pattern(shown):
    users = [a + b for a in "abcdefghij" for b in ("nn", "rt", "do", "lu")]
    text = "".join(f"10:00:01 INFO session opened for {user}\n" for user in users * 3)

    assert "120× # INFO session opened for <*>" in shown(text)


def test_a_repeated_error_is_counted_and_a_new_traceback_under_it_stays(shown):
    error = (
        "10:00:01 ERROR job {n} failed\nTraceback (most recent call last):\n  File FILE\nKeyError"
    )
    usual = each(error.replace("FILE", '"a.py", line 1'), 40)

    short = shown(usual + each(error.replace("FILE", '"b.py", line 2'), 1) + usual, "./serve")

    assert "81× # ERROR job # failed" in short
    assert '"b.py", line 2' in short
    assert short.count('"a.py"') < 10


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
    rows[100]["state"] = "draining"
    rows[200]["ms"] = 4000
    rows[300]["ms"] = "n/a"
    rows[400]["reason"] = "moved"
    del rows[500]["zone"]

    short = shown(json.dumps({"hosts": rows}))

    assert all(f"row-{n} " in short for n in (0, 100, 200, 300, 400, 500, 899))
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


def test_a_page_keeps_its_visible_text_links_and_controls(shown):
    text = (
        f"<!doctype html><html><head><title>Shop</title><style>{'a{color:red}' * 200}</style>"
        '<script>let s = "<p>code</p>"</script></head><body><h1>Fish &amp; chips</h1>'
        '<div hidden><div>unseen</div>too</div><a href="/cart">Your <b>cart</b></a>'
        '<form action="/pay"><input name="card" required><button>Pay</button></form>'
        "<pre>if a:\n  b()</pre></body></html>"
    )

    assert shown(text, "curl localhost").splitlines()[:-1] == [
        "Shop",
        "# Fish & chips",
        "[Your cart](/cart)",
        '[form action="/pay"] [input name="card" required] [button] Pay',
        "if a:",
        "  b()",
    ]


def test_a_search_keeps_every_place(shown):
    text = each("src/part{n}.py:3:from shop.settings import get_setting, put_setting")

    short = shown(text + "src/a.py:9:    def get_setting(name):\n", "rg -n get_setting")

    assert short.count("from shop.settings") == 1
    assert "src/a.py:9:    def get_setting(name):\n" in short
    assert all(f"src/part{n}.py:3" in short for n in range(60))


def test_a_list_of_paths_names_each_folder_once(shown):
    short = shown(each("./packages/shop/src/parts/part{n}.py", 100), "find . -name '*.py'")

    assert short.startswith("./packages/shop/src/parts/: part0.py part1.py ")
    assert " part99.py\n" in short


def test_other_long_text_keeps_both_ends_and_the_errors_between(shown):
    words = [f"{a}{b}{c}" for a in "bcdfghjklm" for b in "aeiou" for c in "nprstvwxyz"]
    lines = [f"{word} is a word, and so is {word[::-1]}" for word in words]
    lines[250:250] = ["fatal: the disk is full", "    while writing /data"]

    short = shown("\n".join(lines), "./words")

    assert short.startswith(lines[0])
    assert "]\nfatal: the disk is full\n    while writing /data\n[… lines 253-" in short
    assert lines[-1] in short
    assert len(short) < 6000
