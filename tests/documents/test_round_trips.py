"""Adding entries and removing them gives a file back byte for byte, however it was saved."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from te_core.documents import edit, parse, values
from te_core.model import Entry

PATH = Path("settings")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

KEYS = ["a", "b", "한 글", "x.y"]
SCALARS = [True, 0, 1.5, "", 'say "hi" // no # comment', "C:\\도구\n", "],}"]
HOOK = {"matcher": "*", "hooks": [{"type": "command", "command": "te-hook"}]}
entries = st.builds(
    Entry,
    st.lists(st.sampled_from(KEYS), min_size=1, max_size=3).map(tuple),
    st.sampled_from(["ours", '우리 "것"', False, 7, HOOK]),
    st.booleans(),
)

TOML = [
    "",
    "\n",
    "  ",
    "# only a comment",
    "#:schema x.json\n# about a\n[a]\nq = 1\n",
    "# title\n\n# about a\n[a]\n\n\n[b]   # empty\n",
    "q = 1",
    "a.q = 1\nz = 2\na.b.q = 3\n\n[b]\n\ta.q = 1 # tabbed\n",
    "a = {}\nb = { }\n",
    "a = {q=1}\nb = { a.q = 1, b = { q = [1, 2] } } # inline\n",
    "a = []\nb = [ ]\n'x.y' = [\n]\n\"한 글\" = [ # none yet\n]\n",
    'a = ["u"]\nb = [\n    "u", # why\n    "v",\n]\n"x.y" = [\n  1,\n  2 # last\n]\n',
    "[a.b]\nq = 1\n[b]\nq = 2\n[a.a]\nq = 3\n[a]\nq = 4\n",
    "[a.b.q]\nz = 1\n\n[b.a]\n\n[a.a]\nb = [1,]\n",
    "[ a . 'x.y' ]\n  q = 1979-05-27 07:32:00Z\n[\"\\u0062\"]\nq = nan\n",
    'q = """\n[a]\nb = "1" \\"""\n"""""\nr = \'\'\'\n[b]\'\'\'\n[a]\nq = "# ]"\n',
    "[[a]]\nq = 1\n[[a.hooks]]\nz = 1\n\n[b]\nq = 1\n\n[[b.a]]\nq = 2\n# the end\n",
    "q = 1\r\nr = 2\n[a]\r\nq = 3\n",
]


def json_text(random, comments):
    """A document with white space, and perhaps a comment, wherever the grammar allows one."""
    fillers = ["", "", " ", "\n", "\n  ", "\n\t", " \n\n    ", "\r\n"]
    if comments:
        fillers += [" // note, ]\n  ", ' /* "}" */ ', "/* two\nlines */", "\n  // own line \n  "]

    def filler():
        return random.choice(fillers)

    def container(brackets, items):
        body = ",".join(filler() + item + filler() for item in items)
        comma = "," if items and comments and random.random() < 0.3 else ""
        return brackets[0] + body + comma + filler() + brackets[1]

    def value(depth):
        kind = random.choice("ool-") if depth < 3 else "-"
        if kind == "l":
            return container("[]", [value(3) for _ in range(random.randint(0, 2))])
        return table(depth) if kind == "o" else json.dumps(random.choice(SCALARS))

    def table(depth):
        keys = random.sample(KEYS, random.randint(0, 3))
        pairs = [f"{json.dumps(k)}{filler()}:{filler()}{value(depth + 1)}" for k in keys]
        return container("{}", pairs)

    return filler() + (table(0) if random.random() < 0.9 else "") + filler()


def shuffle_through(original, format, candidates, random, check=lambda edited: None):
    """Add in several batches, removing some on the way, and then the rest in another order."""
    content, scaffold, added = original, None, []

    def step(**change):
        nonlocal content, scaffold
        edited = edit(content, format, PATH, scaffold=scaffold, **change)
        content, scaffold = edited.content, edited.scaffold
        check(edited)
        assert all(values.copies(edited.data, entry) for entry in added)

    for entry in candidates:
        data = parse(content, format, PATH)
        listed = values.lookup(data, entry.path)
        if values.obstacle(data, entry) or values.copies(data, entry):
            continue
        if any(entry.path[: len(one.path)] == one.path and not one.member for one in added):
            continue  # it would change the value of an earlier entry
        if b"[[" in original and isinstance(listed, list) and entry.value is not HOOK:
            continue  # a list of tables takes tables only
        added.append(entry)
        step(add=[entry])
        if random.random() < 0.25:
            step(remove=[added.pop(random.randrange(len(added)))])
    random.shuffle(added)
    while added:
        step(remove=[added.pop() for _ in range(random.randint(1, len(added)))])
    assert content == original


def saved(text, random):
    if random.random() < 0.3:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    if random.random() < 0.3:
        text = text.rstrip("\r\n")
    return text.encode(random.choice(["utf-8", "utf-8-sig"]))


@pytest.mark.parametrize("format", ["json", "jsonc"])
@seeded
@given(st.lists(entries, min_size=2, max_size=8), st.randoms(use_true_random=True))
def test_json_comes_back_byte_for_byte(format, candidates, random):
    original = saved(json_text(random, format == "jsonc"), random)
    shuffle_through(original, format, candidates, random)


def another_parser_agrees(edited):
    if sys.version_info >= (3, 11):
        import tomllib

        assert values.same(tomllib.loads(edited.content.decode("utf-8-sig")), edited.data)


@seeded
@given(
    st.sampled_from(TOML),
    st.lists(entries, min_size=2, max_size=8),
    st.randoms(use_true_random=True),
)
def test_toml_stays_valid_and_comes_back_byte_for_byte(text, candidates, random):
    shuffle_through(saved(text, random), "toml", candidates, random, another_parser_agrees)
