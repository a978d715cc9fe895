"""Shortening behind the hooks, the originals, and the two commands."""

import json
import os
import re
import shutil

import pytest

from shortening.samples import each
from support.bench import FakeAgent, shell
from te_core import Capability, Entry, hookimpl
from te_core.mechanisms.shortening import originals
from te_core.mechanisms.shortening.mechanism import Shortener

LOG = each("10:00:01 INFO request {n} served", 300)
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def on(bench):
    bench.set(compact="on")
    bench.start()
    return bench


def id_in(text):
    return re.search(r"te expand (\w+)", text.splitlines()[-1])[1]


def kept(bench):
    return list(bench.root.path.glob("repos/*/originals/*"))


def test_a_hook_and_te_compact_give_the_same_text(on):
    replacement = on.call(shell("./serve", LOG, 3)).replacement

    assert "Exit status 3" in replacement
    assert on.te("compact", "--command=./serve", "--exit-code=3", stdin=LOG).stdout == replacement


@pytest.mark.parametrize("values", [{}, {"compact": "on", "shadow": True}])
def test_nothing_is_replaced_or_kept_when_off_or_in_shadow(bench, values):
    bench.set(**values)
    bench.start()

    assert bench.call(shell("./serve", LOG)).replacement is None
    assert kept(bench) == []


def test_short_running_and_irreplaceable_results_pass(on):
    assert on.call(shell("./serve", LOG[:1900])).replacement is None
    assert on.call(shell("./serve", LOG, running=True)).replacement is None
    assert on.call(shell("./serve", LOG), channels=frozenset()).replacement is None
    assert kept(on) == []


def test_the_original_is_private_masked_and_can_be_read_in_parts(on):
    identity = id_in(on.call(shell("./serve", f"{LOG}using {TOKEN}\n")).replacement)

    assert [file.stat().st_mode & 0o777 for file in kept(on)] == [0o600]
    assert on.te("expand", identity).stdout == f"{LOG}using [secret]\n"
    assert on.te("expand", identity, "--lines", "2-3").stdout == "".join(LOG.splitlines(True)[1:3])
    found = on.te("expand", identity, "--grep", r"t 2?99 ", "--lines", "200-").stdout
    assert found == "300:10:00:01 INFO request 299 served\n"


def test_te_expand_picks_whole_objects_from_one_line_of_json(on):
    rows = [{"id": n, "note": 'a "}" b', "user": {"name": f"user{n}x"}} for n in range(200)]
    identity = id_in(on.te("compact", stdin=json.dumps({"rows": rows, "end": "here"})).stdout)

    found = on.te("expand", identity, "--grep", "user(7|42)x").stdout
    assert found == f"1:{json.dumps(rows[7])}\n1:{json.dumps(rows[42])}\n"
    assert on.te("expand", identity, "--grep", '"end"').stdout.endswith('"end": "here"}\n')


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["../../config.json"], 1, "is no id"),
        (["0123456789"], 1, "no original"),
        (["ID", "--lines", "900-"], 1, "only 300 lines"),
        (["ID", "--lines", "9-2"], 2, "A-B"),
        (["ID", "--grep", "("], 2, "regular expression"),
    ],
)
def test_te_expand_names_what_is_wrong(on, words, code, cause):
    identity = id_in(on.call(shell("./serve", LOG)).replacement)

    assert cause in on.te("expand", *(w.replace("ID", identity) for w in words), code=code).stderr


def test_a_result_whose_original_cannot_be_kept_passes(on):
    on.expect_errors = True
    on.root.folder(on.root.repo(on.ctx.repo.key)).joinpath("originals").write_text("in the way")

    assert on.call(shell("./serve", LOG)).replacement is None
    assert on.te("compact", stdin=LOG).stdout == LOG


def test_originals_are_bounded_in_number_and_age(on, monkeypatch):
    monkeypatch.setattr(originals, "MAX_FILES", 2)
    ids = [id_in(on.call(shell("./serve", f"run {n}\n{LOG}")).replacement) for n in range(3)]
    assert {file.name for file in kept(on)} == set(ids[1:])

    on.now += 8 * 86400
    Shortener().tidy(on.ctx)

    assert kept(on) == []


def test_a_format_that_is_often_expanded_turns_itself_off_for_a_month(on):
    for n in range(3):
        identity = id_in(on.call(shell("./serve", f"run {n}\n{LOG}")).replacement)
        assert on.call(shell(f"'/a b/te' expand {identity} | head", LOG)).replacement is None

    assert on.call(shell("./serve", LOG)).replacement is None
    assert on.call(shell("./parts", json.dumps([{"a": 1}] * 99, indent=4))).replacement
    assert "often expanded: log" in on.te("status").stdout
    on.now += 31 * 86400
    assert on.call(shell("./serve", LOG)).replacement


def saved(bench, text, path=None):
    path = path or bench.home / "saved.txt"
    path.write_text(text)
    os.utime(path, (bench.now, bench.now))
    return path


def test_a_result_that_the_agent_cut_is_shortened_from_its_file(on):
    path = saved(on, f"{LOG}2 failed with {TOKEN}\n")

    text = on.call(shell("./serve", LOG[:500]), full_output_path=str(path)).replacement

    assert "2 failed with [secret]" in text
    assert LOG in on.te("expand", id_in(text)).stdout


@pytest.mark.parametrize("flaw", ["other text", "old", "link", "pipe", "in checkout", "missing"])
def test_a_file_that_the_result_was_not_cut_from_is_not_shown(on, flaw):
    path = on.home / "named"
    if flaw == "other text":
        saved(on, each("10:00:01 INFO a private line {n}", 300), path)
    elif flaw == "old":
        os.utime(saved(on, LOG, path), (1, 1))
    elif flaw == "link":
        path.symlink_to(saved(on, LOG))
    elif flaw == "pipe":
        os.mkfifo(path)
    elif flaw == "in checkout":
        path = saved(on, LOG, on.repo / "notes")

    assert on.call(shell("./serve", LOG[:500]), full_output_path=str(path)).replacement is None


class WithFormat(FakeAgent):
    @hookimpl
    def te_shorten(self, text, call):
        if call.command == "./broken":
            raise RuntimeError("a bug in the plugin")
        return "requests", f"{text.count('served')} requests"


def test_a_plugins_format_comes_first_but_sees_no_source_and_may_fail(on):
    on.use_agent(WithFormat())
    on.expect_errors = True

    assert on.call(shell("./serve", LOG)).replacement.startswith("300 requests\n[te left out")
    assert on.call(shell("cat app.py", LOG)).replacement is None
    assert "similar lines" in on.call(shell("./broken", LOG)).replacement
    assert "a bug in the plugin" in on.root.last_errors(1)[0]


def test_te_compact_notices_a_plugin_that_is_installed_later(box):
    site = box.home / "site"
    site.mkdir()
    box.env["PYTHONPATH"] = str(site)
    assert "similar lines" in box.te("compact", stdin=LOG).stdout

    box.write(site / "extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    box.write(site / "extra-1.dist-info/entry_points.txt", "[tokeneconomizer]\nextra = extra\n")
    hook = "@hookimpl\ndef te_shorten(text):\n    return 'extra', 'all fine'\n"
    box.write(site / "extra.py", f"from te_core import hookimpl\n{hook}")
    text = box.te("compact", stdin=LOG).stdout

    assert text.startswith("all fine\n")
    assert box.te("expand", id_in(text), cwd=box.root).stdout == LOG


def test_te_expand_needs_no_store(on):
    identity = id_in(on.te("compact", stdin=LOG).stdout)
    on.runtime.close()
    on.root.database.unlink()
    on.root.database.mkdir()

    assert on.te("expand", identity).stdout == LOG
    shutil.rmtree(on.root.database)


@pytest.mark.parametrize("data", [b"", b"\0\xff" * 9000, LOG.encode() + b"\xff", b"a\r\nb"])
def test_te_compact_passes_other_bytes_unchanged(bench, data):
    assert bench.te("compact", stdin=data).stdout_bytes == data


class WithLimit(FakeAgent):
    capabilities = (Capability.OUTPUT_LIMIT,)

    @hookimpl
    def te_output_limit_entries(self, limit):
        return [Entry(("limit",), limit)]


def test_an_agent_that_allows_no_replacement_is_offered_its_own_limit(bench):
    bench.use_agent(WithLimit())
    file = bench.repo / ".fake/settings.json"

    assert "Set tool_output_limit" in bench.te("config", "set", "compact=on").output
    bench.te("config", "set", "shadow=true", "tool_output_limit=2000")
    assert not file.exists()
    bench.te("config", "set", "shadow=false")
    assert json.loads(file.read_text()) == {"limit": 2000}
    bench.te("config", "set", "tool_output_limit=0")
    assert not file.exists()
