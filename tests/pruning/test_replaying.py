"""A replayed session goes without only what the sessions before it had left unused."""

import json

import pytest
from attrs import asdict

from support.conversations import NOON, Talk
from te_core import Catalog, CatalogItem, Deferral, ItemKind, Tier
from te_core.accounting.history import Cut
from te_core.config import Settings
from te_core.mechanisms.pruning.replaying import PastSession, cuts


def tool(name, tokens, **more):
    return CatalogItem(name=name, tokens=tokens, **{"kind": ItemKind.TOOL} | more)


OFFER = Catalog(items=(tool("Load", 50, tier=Tier.NEVER), tool("Chart", 501), tool("Flow", 1001)))
DEFERRAL = Deferral(loader="Load", since=(1,), rarely_used={"Flow": 1001})


def sessions(*used, prompts=1, length=1):
    return [
        PastSession(began=n * 10, ended=n * 10 + length, prompts=prompts, used=own, offer=OFFER)
        for n, own in enumerate(used)
    ]


def pruned(past):
    return [cut.pruned for cut in cuts(past, Settings(), None)]


def test_nothing_is_pruned_before_the_evidence_is_in():
    assert pruned(sessions(*[()] * 6)) == [0] * 5 + [1502]
    assert pruned(sessions(*[()] * 3, prompts=5)) == [0, 0, 1502]
    assert pruned(sessions(*[()] * 6, prompts=0)) == [0] * 6


def test_a_session_that_is_still_running_is_no_evidence():
    assert pruned(sessions(*[()] * 7, length=15)) == [0] * 6 + [1502]


def test_a_later_use_changes_no_earlier_session_and_is_a_miss_once():
    found = cuts(sessions(*[()] * 6, ["Chart"], ["Chart"])[::-1], Settings(), None)
    assert found[:3] == [Cut(1001), Cut(1001, missed=("Chart",)), Cut(1502)]


def test_rare_tools_are_deferred_at_once_and_a_used_one_is_loaded_once():
    found = cuts(sessions(*[()] * 6, ["Flow"], ["Flow"]), Settings(), DEFERRAL)
    assert {cut.pruned for cut in found} == {0}
    assert [cut.deferred for cut in found] == pytest.approx([1000] * 5 + [1500, 500, 500], abs=2)
    assert [cut.loads for cut in found] == [0] * 6 + [1, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sessions_without_sizes_are_replayed_with_the_tools_in_a_file(bench, encoding):
    for hour in range(8):
        talk = Talk(20_000, at=NOON + hour * 3600).prompt().request()
        bench.start()
        bench.log(*(talk.result(10, uses=("Chart",)) if hour == 6 else talk).steps)
        bench.end()
    file = bench.home / "hello.json"
    file.write_text(json.dumps({"host": "fake", "catalog": asdict(OFFER)}), encoding)
    found = bench.te_json("simulate", "--set", "toolprune=auto", "--tools", file)
    assert found["saving"]["mid"] == pytest.approx((1502 + 2 * 1001) / 160_000, abs=1e-4)
    assert (
        "1 Fake Agent session used what would have been pruned by then (Chart)" in found["notes"][0]
    )


@pytest.mark.parametrize("text", ["", "[]", '{"host": "fake", "catalog": {"items": 3}}'])
def test_another_file_is_refused(bench, text):
    (file := bench.home / "hello.json").write_text(text)
    assert "no output of `te hello --json`" in bench.te("simulate", "--tools", file, code=2).output
