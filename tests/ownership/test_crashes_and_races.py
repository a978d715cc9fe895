"""Real processes, killed before each step that changes the disk or run side by side."""

import itertools
import json
import os
import signal
import sys
import traceback

import pytest

from te_core.documents import load
from te_core.model import Refusal

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
STEPS = {"os.rename", "os.remove", "os.rmdir", "os.chmod"}


def start(action):
    if pid := os.fork():
        return pid
    try:
        action()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def killed_at(step, action):
    """Whether `action` had that many steps."""

    def doomed():
        count = itertools.count()

        def watch(event, arguments):
            creates = event == "open" and arguments[2] & os.O_EXCL
            if (creates or event in STEPS) and next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        action()

    code = wait(start(doomed))
    assert code in (0, -signal.SIGKILL)
    return code != 0


@pytest.mark.parametrize("change", ["create", "swap", "remove", "whole file"])
def test_a_kill_at_any_step_strands_nothing(site, change):
    skill = {site.checkout / "skills/a.md": "TokenEconomizer"}
    actions = {
        "create": lambda: site.deny("A"),
        "swap": lambda: site.deny("B"),
        "remove": site.ownership.release,
        "whole file": lambda: site.ownership.apply_files(
            skill, host="h", purpose="s", checkout=site.checkout
        ),
    }
    if change == "swap":
        site.write('{"deny": [ ], "mine": 1}')
    before = site.snapshot()
    site.deny("warm")
    site.deny()
    for step in itertools.count():
        if change in ("swap", "remove"):
            site.deny("A")
        killed = killed_at(step, actions[change])
        site.ownership.release()
        assert site.snapshot() == before, step
        assert not list(site.root.glob(".*"))
        if not killed:
            break
    assert step > 6


def test_after_a_kill_the_users_identical_entries_stay_theirs(site):
    for step in itertools.count():
        site.write('{"deny": []}')
        site.deny("A")
        site.write('{"deny": ["A", "A"]}')
        killed = killed_at(step, lambda: site.deny("B"))
        site.write(json.dumps({"deny": [*load(site.path, "json")["deny"], "B"]}))
        site.deny("C")
        assert sorted(load(site.path, "json")["deny"]) == ["A", "B", "C"], step
        site.deny()
        if not killed:
            break
    assert step > 6


def rewrite_during_writes(site, monkeypatch, texts):
    """The agent saves the next of `texts` whenever our new content is on its way."""
    chmod = os.chmod

    def interleave(path, mode, **options):
        if os.path.dirname(path) == str(site.path.parent) and (text := next(texts, None)):
            site.write(text)
        chmod(path, mode, **options)

    monkeypatch.setattr(os, "chmod", interleave)


def test_what_the_agent_saves_between_our_read_and_our_rename_is_kept(site, monkeypatch):
    site.write("{}")
    rewrite_during_writes(site, monkeypatch, iter(['{"allow": ["ls"], "deny": ["A"]}']))
    assert site.deny("A", "B").users_own == ("A",)
    assert load(site.path, "json") == {"allow": ["ls"], "deny": ["A", "B"]}


@pytest.mark.parametrize("so_far", ["", '{"allow": ["l'])
def test_a_file_that_the_agent_is_half_way_through_writing_is_read_again(site, monkeypatch, so_far):
    site.write(so_far)
    monkeypatch.setattr("time.sleep", lambda seconds: seconds and site.write('{"allow": ["ls"]}'))
    site.deny("A")
    assert load(site.path, "json") == {"allow": ["ls"], "deny": ["A"]}


def test_a_file_that_never_rests_is_refused(site, monkeypatch):
    rewrite_during_writes(site, monkeypatch, (f'{{"n": {n}}}' for n in itertools.count()))
    with pytest.raises(Refusal, match="keeps being rewritten"):
        site.deny("A")
    assert (list(site.path.parent.iterdir()), site.owned()) == ([site.path], set())


def test_eight_writers_at_once_lose_nothing(site):
    site.write(original := '{\n\t"mine": 1\n}')

    def writer(name):
        return lambda: [site.deny(f"{name}{round}", purpose=name) for round in range(3)]

    assert [wait(pid) for pid in [start(writer(name)) for name in "abcdefgh"]] == [0] * 8
    assert sorted(load(site.path, "json")["deny"]) == [f"{name}2" for name in "abcdefgh"]
    site.ownership.release()
    assert site.path.read_text() == original
