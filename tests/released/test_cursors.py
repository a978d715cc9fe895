"""Today's adapters read on from where the first release stopped in a log."""

import json

import pytest

from released.home import FIXTURES, request_ids
from te_core.hosts import Plugins

STOPS = list(map(json.loads, (FIXTURES / "cursors.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("stop", STOPS, ids=lambda stop: stop["path"])
def test_reading_on_from_a_stored_cursor_loses_no_request_and_counts_none_twice(stop):
    pytest.importorskip(f"te_{stop['host']}")
    host = Plugins().host(stop["host"])
    logs = {log.session_id: log for log in host.logs_at(FIXTURES.parent / stop["path"])}
    read = request_ids(host.read_log(logs[stop["session"]], stop["cursor"]))
    assert {*stop["before"], *read} == {*stop["before"], *stop["after"]}
