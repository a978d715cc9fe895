from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from te_core.documents import edit, load, parse
from te_core.documents.json_text import JsonEditor
from te_core.model import Entry, Refusal

PATH = Path("settings")
DENY = Entry(("p", "deny"), "X", member=True)
OFF = Entry(("f", "web"), False)
MARK = "  # added by TokenEconomizer"


@pytest.mark.parametrize(
    ("format", "entry", "before", "after"),
    [
        ("json", DENY, '{"a":1}', '{"a":1,"p":{"deny":["X"]}}'),
        ("json", DENY, '{"p": {"deny": [ ]}}', '{"p": {"deny": ["X"]}}'),
        ("json", OFF, "", '{\n  "f": {\n    "web": false\n  }\n}\n'),
        (
            "json",
            OFF,
            '{\r\n\t"a": 1\r\n}',
            '{\r\n\t"a": 1,\r\n\t"f": {\r\n\t\t"web": false\r\n\t}\r\n}',
        ),
        ("json", OFF, '{\n    "f": {}\n}', '{\n    "f": {\n        "web": false\n    }\n}'),
        (
            "jsonc",
            Entry(("이름",), "값"),
            '{\n  "a": 1 // why\n}',
            '{\n  "a": 1, // why\n  "이름": "값"\n}',
        ),
        ("jsonc", Entry(("b",), 2), '{\n  "a": 1,\n}', '{\n  "a": 1,\n  "b": 2,\n}'),
        ("toml", OFF, "a = 1\n", f"a = 1\n\n[f]{MARK}\nweb = false{MARK}\n"),
        ("toml", OFF, "[f]\n  a = 1\n\n[g]\n", f"[f]\n  a = 1\n  web = false{MARK}\n\n[g]\n"),
        ("toml", OFF, "f.a = 1\nb = 2\n", f"f.a = 1\nf.web = false{MARK}\nb = 2\n"),
        ("toml", OFF, "f = { a = 1 }\n", "f = { a = 1, web = false }\n"),
        ("toml", Entry(("a.b",), 1), "# about f\n[f]\n", f'"a.b" = 1{MARK}\n# about f\n[f]\n'),
    ],
)
def test_an_addition_looks_like_the_rest_of_the_file(format, entry, before, after):
    added = edit(before.encode(), format, PATH, add=[entry])
    assert added.content.decode() == after
    removed = edit(added.content, format, PATH, remove=[entry], scaffold=added.scaffold)
    assert removed.content.decode() == before


@pytest.mark.parametrize(
    ("format", "before", "after"),
    [
        ("json", '{"f": {"web": false, "mine": 1}}', '{"f": {"mine": 1}}'),
        ("jsonc", '{"f": {"a": 1, // mine\n"web": false}}', '{"f": {"a": 1 // mine\n}}'),
        ("jsonc", '{"f": {\n"web": false // mine\n}}', '{"f": { // mine\n}}'),
        ("toml", "[f]\nweb = false\nmine = 1\n", "[f]\nmine = 1\n"),
        ("toml", "mine = 1\nf = { web = false }\n", "mine = 1\n"),
        ("toml", "f.web = false\nmine = 1\n", "mine = 1\n"),
    ],
)
def test_removal_keeps_what_was_written_since_in_whatever_form(format, before, after):
    scaffold = edit(b"", format, PATH, add=[OFF]).scaffold
    removed = edit(before.encode(), format, PATH, remove=[OFF], scaffold=scaffold)
    assert removed.content.decode() == after


def test_a_missing_or_empty_file_holds_nothing(tmp_path):
    (tmp_path / "empty").write_bytes(b"\xef\xbb\xbf \r\n")
    for format in ("json", "jsonc", "toml"):
        assert load(tmp_path / "none", format) == load(tmp_path / "empty", format) == {}


@pytest.mark.parametrize(
    ("format", "content", "line", "cause"),
    [
        ("json", b'{\n"a": hunter2}', 2, "not valid JSON"),
        ("json", b'{\n// hunter2\n"a": 1}', 2, "no comments"),
        ("json", b'{"a": NaN}', 1, "NaN"),
        ("json", b'\n["hunter2"]', 2, "not a JSON object"),
        ("json", b'{"a": {"b": 1,\n"\\u0062": "hunter2"}}', 2, "given twice"),
        ("json", '{"a": 1}'.encode("utf-16"), 1, "UTF-8"),
        ("jsonc", b'/*\n*/{"a": [,]}', 2, "not valid JSON"),
        ("jsonc", b"{}\n/* hunter2", 2, "never closed"),
        ("toml", b"a = 1\nmy hunter2 = 1\n", 2, "not valid TOML"),
        ("toml", b"a = 1\r\nb = 1\r\nc = 1\r\nd = ?\r\ne = 1\r\n", 4, "not valid TOML"),
        ("toml", b"[t]\na = 1\na = 2\nb = 3\n", 3, "given twice"),
        ("toml", b"[t]\n[u]\n[t]\na = 2\nb = 3\n", 3, "given twice"),
    ],
)
def test_a_refusal_names_file_line_and_cause_but_no_value(format, content, line, cause):
    with pytest.raises(Refusal, match=f"^settings, line {line}: .*{cause}") as refusal:
        parse(content, format, PATH)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("format", "head"), [("json", b'{"a":'), ("toml", b"a = ")])
def test_endless_nesting_is_refused(format, head):
    with pytest.raises(Refusal, match="nested"):
        parse(head + b"[" * 50_000, format, PATH)


def test_a_value_is_never_replaced():
    with pytest.raises(Refusal, match=r"f\.web already has another value"):
        edit(b'{"f": {"web": true}}', "json", PATH, add=[OFF])


def test_an_edit_that_changes_anything_else_is_refused(monkeypatch):
    monkeypatch.setattr(JsonEditor, "finish", lambda self: self.text.replace("1", "true"))
    with pytest.raises(Refusal, match="cannot be edited safely"):
        edit(b'{"a": 1}', "json", PATH, add=[OFF])


PIECES = [*"{}[],:=\"'#.\\ \n\r1f", "//", "/*", "*/", '"f"', '{"f":', "[f]\n", "f=", "\ufeff"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["jsonc", "toml"]))
def test_any_text_is_either_edited_or_refused(pieces, format):
    with suppress(Refusal):
        assert edit("".join(pieces).encode(), format, PATH, add=[OFF]).data["f"]["web"] is False
