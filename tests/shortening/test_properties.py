"""Whatever comes in: nothing raises, nothing grows, and the answer is always the same."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortening.samples import LOGS, RUNS
from support.bench import shell
from te_core.mechanisms.shortening.estimate import saved_chars
from te_core.mechanisms.shortening.shortening import finish, shorten

NOWHERE = Path("/nonexistent")
KNOWN = [
    *(line for _, *parts in RUNS.values() for part in parts for line in part.splitlines()[:4]),
    *(line for pair in LOGS.values() for line in pair),
    *("<html>", "<a href='x'>", "<![x", "<pre>", "</div>", "├── a@1", "│ └─┬ b (*)", "./a:", ""),
    *(
        "TAP version 13",
        "ok {n}",
        "  ---",
        "Traceback",
        "a/b.py:{n}:x",
        "\x1b[31m",
        "9%\r",
        "a/{n}",
    ),
]
RUNS_OF_LINES = st.lists(
    st.tuples(st.sampled_from(KNOWN) | st.text(max_size=30), st.integers(1, 60)), max_size=8
).map(lambda runs: "\n".join(t.replace("{n}", str(n)) for t, size in runs for n in range(size)))
KEYS = st.sampled_from(["id", "a", "a.id", "", "value", "name"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
TABLES = st.lists(st.dictionaries(KEYS, VALUES), max_size=5).map(lambda rows: rows * 150)
IDS = st.integers(0, 4)
NODES = st.fixed_dictionaries(
    {"nodeId": IDS, "role": VALUES},
    optional={"childIds": st.lists(IDS) | VALUES, "name": VALUES, "properties": VALUES},
)
DOCUMENTS = (VALUES | TABLES | st.lists(NODES, max_size=5)).map(lambda v: json.dumps(v, indent=4))


def check(text, command=""):
    call = shell(command, text, 1)
    short = shorten(call, NOWHERE)
    assert short == shorten(call, NOWHERE)
    shown = short and finish(short, call, "te expand 0123456789")
    if shown:
        assert len(shown.encode()) <= 0.8 * len(text.encode())
    assert 0 <= saved_chars(call, NOWHERE) <= len(text)
    return shown


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(RUNS_OF_LINES | DOCUMENTS, st.sampled_from(["", "make test", "ls", "rg a", "./run"]))
def test_no_output_grows_varies_or_raises(text, command):
    check(text, command)


HOSTILE = {
    "binary": "\0\1\2" * 9000,
    "surrogates": "line \udcff\n" * 3000,
    "one line": "word 12 " * 100_000,
    "one word": "0a" * 400_000,
    "deep arrays": "[" * 10_000 + "]" * 10_000,
    "deep objects": '{"a":' * 10_000 + "1" + "}" * 10_000,
    "long number": '{"a":' + "9" * 100_000 + "}",
    "huge exponents": json.dumps([{"a": 1, "b": "x" * 50}] * 300).replace("1", "1e999999"),
    "escaped surrogate": json.dumps([{"a": "\udcff"}] * 300, indent=9),
    "open tags": "<html>" + "<a " * 90_000,
    "open comments": "<html>" + "<!--" * 90_000,
    "escapes": "\x1b]" * 100_000,
    "returns": "\r" * 200_000,
    "spaces": (" " * 399 + "\n") * 500,
    "rulers": ("=" * 398 + "x\n") * 500,
    "empty lines": "\n" * 100_000,
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_passes_or_is_cut_plainly(name):
    check(HOSTILE[name])
    check(HOSTILE[name], "make test")


def test_the_estimate_for_a_clipped_result_is_scaled_to_its_whole_size():
    text = "".join(f"10:00:01 INFO request {n} served\n" for n in range(600))

    assert 90_000 < saved_chars(shell("./serve", text, output_chars=100_000), NOWHERE) < 100_000
    assert saved_chars(shell("cat app.py", text), NOWHERE) == 0
