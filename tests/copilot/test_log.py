"""Reading Copilot's logs and its usage store."""

import json
import shutil
from pathlib import Path

import pytest
from attrs import astuple

from te_copilot import plugin
from te_core import Bookmark, Compaction, Interruption, Prompt, Purpose, Request, ToolKind, Usage
from te_core.batches import read_sessions

SAMPLES = Path(__file__).parents[1] / "fixtures/copilot"
EXPECTED = {
    name.removesuffix(".events.jsonl"): {k: v for k, v in totals.items() if k != "note"}
    for name, totals in json.loads((SAMPLES / "expected.json").read_text()).items()
    if name != "_about"
}
LOSES_USAGE = "1.0.83/compact"


def session(host, home):
    (found,) = read_sessions(host, host.logs(home.env))
    return found


def spent(requests):
    usage = sum((request.usage for request in requests), Usage())
    return {
        "requests": sum(request.count for request in requests),
        "input": usage.context,
        "uncached_input": usage.input,
        "cached": usage.cache_read,
        "cache_write": usage.cache_write,
        "output": usage.output,
    }


def totals(found):
    failed = sum(call.is_error for call in found.calls)
    counts = {"prompts": len(found.prompts), "tool_calls": len(found.calls), "failed_calls": failed}
    return spent(found.requests) | counts


class Ingests:
    """Readings one after another, with each id counted the first time, as the core does it."""

    def __init__(self, host, home, keep_cursor=True):
        self.host, self.home, self.keep_cursor = host, home, keep_cursor
        self.cursor, self.steps = {}, {}

    def ingest(self):
        (log,) = self.host.logs(self.home.env)
        records = list(self.host.read_log(log, self.cursor if self.keep_cursor else {}))
        for record in records:
            if isinstance(record, Bookmark):
                self.cursor = json.loads(json.dumps(record.cursor))
            else:
                self.steps.setdefault((type(record), record.id), record)
        return records

    @property
    def spent(self):
        return spent([step for step in self.steps.values() if isinstance(step, Request)])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_with_its_store_gives_what_was_served_request_by_request(host, home, name):
    home.add(name)
    found = session(host, home)
    assert totals(found) == EXPECTED[name]
    assert {request.count for request in found.requests} == {1}


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != LOSES_USAGE])
def test_a_sample_gives_the_same_from_its_log_alone(host, name):
    (found,) = read_sessions(host, host.logs_at(SAMPLES / f"{name}.events.jsonl"))
    assert totals(found) == EXPECTED[name]


def test_an_old_log_alone_lacks_only_the_requests_before_its_compaction(host, home):
    home.add(LOSES_USAGE, store=False)
    rows = home.sample(LOSES_USAGE, "usage-rows")[2:]
    found = session(host, home)
    assert [request.usage.context for request in found.requests] == [
        r["input_tokens"] for r in rows
    ]
    assert found.requests[0].purpose is Purpose.COMPACTION
    assert sum(isinstance(step, Compaction) for step in found.steps) == 1


@pytest.mark.parametrize("keep_cursor", [True, False])
@pytest.mark.parametrize("store_first", [True, False])
@pytest.mark.parametrize("name", EXPECTED)
def test_one_source_after_the_other_counts_nothing_twice(
    host, home, name, store_first, keep_cursor
):
    ingests = Ingests(host, home, keep_cursor)
    for with_store in (store_first, not store_first):
        home.add(name, store=False)
        home.write_store(home.sample(name, "usage-rows") if with_store else [])
        ingests.ingest()
    assert ingests.spent.items() <= EXPECTED[name].items()


@pytest.mark.parametrize("store", ["in step", "far ahead", "now and then"])
@pytest.mark.parametrize(
    "name", [n for n in EXPECTED if n.endswith(("resume", "agent", "compact"))]
)
def test_a_session_ingested_after_every_few_rows_is_counted_once(host, home, name, store):
    rows, usage = home.sample(name), home.sample(name, "usage-rows")
    ingests = Ingests(host, home)
    resumed = next((r["timestamp"] for r in rows if r["type"] == "session.resume"), "9")
    for end in range(1, len(rows) + 1):
        if end % 3 and rows[end - 1]["type"] != "session.shutdown":
            continue
        home.write_log(rows[:end])
        now = rows[end - 1]["timestamp"]
        if store == "far ahead":
            now = resumed if now < resumed and rows[end - 1]["type"] != "session.shutdown" else "9"
        missing = store == "now and then" and end % 2
        home.write_store([] if missing else [row for row in usage if row["created_at"] <= now])
        ingests.ingest()
    home.add(name)
    ingests.ingest()
    assert ingests.spent.items() <= EXPECTED[name].items()
    assert sum(kind is Prompt for kind, _ in ingests.steps) == EXPECTED[name]["prompts"]


def test_a_second_reading_repeats_nothing_even_if_the_log_was_overwritten(host, home):
    path = home.add("1.0.83/resume")
    ingests = Ingests(host, home)
    ingests.ingest()
    assert [type(record) for record in ingests.ingest()] == [Bookmark]
    path.write_text('{"type": "session.info", "data": {"infoType": "fork"}}\n')
    assert [type(record) for record in ingests.ingest()] == [Bookmark]


def test_what_follows_a_rewind_is_read_although_the_file_is_shorter(host, home):
    rows = home.sample("1.0.102/fix")
    home.write_log(rows)
    ingests = Ingests(host, home)
    ingests.ingest()
    later = {"type": "user.message", "id": "n", "timestamp": "2027-01-01T00:00:00Z"}
    home.write_log([rows[0], later | {"data": {"content": "Again"}}])
    assert [r.text for r in ingests.ingest() if isinstance(r, Prompt)] == ["Again"]


@pytest.mark.parametrize("version", ["1.0.83", "1.0.102"])
def test_calls_follow_their_request_and_say_what_they_did(host, home, version):
    home.add(f"{version}/fix")
    found = session(host, home)
    assert [type(step).__name__ for step in found.steps[:4]] == [
        *("Prompt", "Request", "Call", "Request")
    ]
    first, edit = found.calls[0], found.calls[-2]
    assert (first.kind, first.command, first.exit_code) == (ToolKind.SHELL, "pytest-3x -q", 127)
    assert first.output.endswith("command not found")
    assert (edit.kind, edit.paths) == (ToolKind.EDIT, ("/home/dev/sample-app/calc.py",))


def test_a_patch_names_its_files(host, home):
    home.add("1.0.102/gpt-patch")
    assert session(host, home).calls[0].paths == ("calc.py",)


@pytest.mark.parametrize("version", ["1.0.83", "1.0.102"])
def test_uses_name_the_server_and_subagents_are_marked(host, home, version):
    home.add(f"{version}/mcp-subagent")
    found = session(host, home)
    assert [(call.uses, bool(call.agent)) for call in found.calls] == [
        (("mcp:tickets",), False),
        (("mcp:tickets",), False),
        (("grep",), True),
        (("task", "agent:explore"), False),
    ]
    assert sum(bool(request.agent) for request in found.requests) == 2


def test_only_what_the_person_asked_the_model_is_a_prompt(host, home):
    def said(text, **more):
        return "user.message", {"content": text, **more}

    def hook(name, **output):
        return "hook.end", {"hookType": name, "output": output}

    script = [
        said("/te-status"),
        *(hook("userPromptSubmitted", handled=True), said("!todo")),
        *(hook("agentStop", decision="block", reason="Go on"), said("Go on")),
        said("a skill's text", source="skill-pdf"),
        said("continue", isAutopilotContinuation=True),
        said("/pdf merge these"),
        ("abort", {"reason": "user_initiated"}),
    ]
    rows = [{"type": kind, "data": data, "id": str(n)} for n, (kind, data) in enumerate(script)]
    home.write_log([home.sample("1.0.83/fix")[0], *rows])
    prompt, interruption = session(host, home).steps
    assert (prompt.text, prompt.uses) == ("/pdf merge these", ("skill", "skill:pdf"))
    assert isinstance(interruption, Interruption)


def test_a_damaged_log_and_store_give_what_is_left(host, home):
    path = home.add("1.0.102/fix", store=False)
    kinds = {row["type"] for row in home.sample("1.0.102/fix")} - {"user.message", "session.start"}
    kinds = sorted(kinds, reverse=True)  # a call's start comes before its end
    odd = [json.dumps({"type": k, "data": d, "id": [1]}) for k in kinds for d in (None, [], "x")]
    path.write_text("{torn\n" + path.read_text() + "\n".join(odd) + '\n{"type":"user.mes\0\0\0')
    home.store.write_text("not a database")
    assert totals(session(host, home)) == EXPECTED["1.0.102/fix"]


def test_only_session_logs_are_found_in_a_folder(host):
    assert len(host.logs_at(SAMPLES)) == len(EXPECTED)


def test_no_session_id_leads_out_of_the_sessions_folder(host, home):
    home.write("events.jsonl", {"type": "session.start", "data": {"sessionId": ".."}})
    home.add("1.0.83/fix")
    assert host.locate(home.env, "..", "") is None


@pytest.mark.parametrize(("name", "store"), [("1.0.83", True), ("1.0.102", False)])
def test_the_last_request_is_the_main_conversations_and_unknown_after_compaction(
    host, home, name, store
):
    def last(sample, requests):
        usage = home.sample(f"{name}/{sample}", "usage-rows")
        rows = home.sample(f"{name}/{sample}")
        path = home.write_log(
            [r for r in rows if r["timestamp"] <= usage[requests - 1]["created_at"]]
        )
        home.write_store(usage[:requests] if store else [])
        request = host.last_request(host.logs_at(path)[0])
        return request and request.usage.context, [row["input_tokens"] for row in usage]

    size, sizes = last("mcp-subagent", 5)
    assert size == sizes[2]
    assert last("compact", 3)[0] is None
    size, sizes = last("compact", 4)
    assert size == sizes[3]


def test_every_log_of_the_corpus_parses(host, corpus):
    folder = corpus / "copilot-cli"
    found = list(read_sessions(host, host.logs_at(folder)))
    assert len(found) == len(list(folder.rglob("*.gz"))) > 0
    assert all(each.prompts and each.log.cwd for each in found)
    assert all(min(astuple(each.usage)) >= 0 for each in found)
    shell = [call for each in found for call in each.calls if call.kind is ToolKind.SHELL]
    assert shell
    assert all(call.command and call.exit_code is not None for call in shell)


def old_log(*script):
    """A log from before the store, in which a number stands for a reply with that much output."""
    start = {"sessionId": "s1", "selectedModel": "gpt-5.5", "context": {"cwd": "/app"}}
    rows = [("session.start", start)]
    for step in script:
        if isinstance(step, int):
            rows += [("assistant.turn_start", {}), ("assistant.message", {"outputTokens": step})]
        else:
            rows.append(step)
    return [
        {"type": kind, "data": data, "id": str(n), "timestamp": 1_780_000_000 + n}
        for n, (kind, data) in enumerate(rows)
    ]


def shutdown(count, tokens, output):
    usage = {"inputTokens": tokens, "outputTokens": output}
    metrics = {"gpt-5.5": {"requests": {"count": count}, "usage": usage}} if count else {}
    return "session.shutdown", {"modelMetrics": metrics}


def message(**data):
    return "assistant.message", data


RESUME, TURN = ("session.resume", {}), ("assistant.turn_start", {})
SAME_ID = TURN, message(apiCallId="same")
RUNS = {
    "each run has its own totals": (
        (10, shutdown(1, 100, 10), RESUME, 20, 30, shutdown(2, 900, 50)),
        (3, 1000, 60),
    ),
    "totals run on": (
        (10, shutdown(1, 100, 10), RESUME, 20, 30, shutdown(3, 1000, 60)),
        (3, 1000, 60),
    ),
    "two runs with equal totals": (
        (10, shutdown(1, 100, 10), RESUME, 10, shutdown(1, 100, 10)),
        (2, 200, 20),
    ),
    "a run without a request": (
        (10, shutdown(1, 100, 10), RESUME, shutdown(0, 0, 0), RESUME, 5, shutdown(2, 300, 15)),
        (2, 300, 15),
    ),
    "a shutdown written twice": ((10, shutdown(1, 100, 10), shutdown(1, 100, 10)), (1, 100, 10)),
    "killed and then resumed": ((10, 20, RESUME, 5, shutdown(1, 700, 5)), (3, 700, 35)),
    "resumed and then killed": ((10, shutdown(1, 100, 10), RESUME, 20, 30), (3, 100, 60)),
    "a shutdown without totals": ((10, 20, shutdown(0, 0, 0)), (2, 0, 30)),
    "totals start again at a summary": (
        (10, 20, ("session.compaction_start", {}), 5, shutdown(1, 400, 5)),
        (3, 400, 35),
    ),
    "a reply in several messages": (
        (
            *(TURN, message(apiCallId="a"), message(apiCallId="a", outputTokens=7)),
            *(TURN, message(outputTokens=9), message(outputTokens=9, chunkIndex=1)),
        ),
        (2, 0, 16),
    ),
    "a gateway's constant id, and no output in the replies": (
        (*SAME_ID * 2, shutdown(2, 100, 10), RESUME, *SAME_ID * 4, shutdown(4, 900, 50)),
        (6, 1000, 60),
    ),
}


@pytest.mark.parametrize("after_each_row", [False, True])
@pytest.mark.parametrize("name", RUNS)
def test_runs_of_an_old_version_add_up(host, home, name, after_each_row):
    script, expected = RUNS[name]
    rows, ingests = old_log(*script), Ingests(host, home)
    for end in range(1 if after_each_row else len(rows), len(rows) + 1):
        home.write_log(rows[:end])
        ingests.ingest()
    assert tuple(ingests.spent[key] for key in ("requests", "input", "output")) == expected


def test_a_reply_without_a_model_has_the_one_last_chosen(host, home):
    change = "session.model_change", {"newModel": "claude-haiku-4.5"}
    home.write_log(old_log(1, change, 2, TURN, message(model="o3", outputTokens=3)))
    models = [request.model for request in session(host, home).requests]
    assert models == ["gpt-5.5", "claude-haiku-4.5", "o3"]


def test_a_log_of_the_flat_layout_counts_once_beside_the_folder_made_from_it(host, home):
    rows = old_log(10)
    home.write("session-state/s1.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert session(host, home).usage.output == 10
    home.write_log(old_log(10, 20))
    assert session(host, home).usage.output == 30


@pytest.mark.parametrize("read_before", [False, True])
def test_a_session_whose_log_is_deleted_keeps_its_requests(host, home, read_before):
    name = "1.0.83/mcp-subagent"
    path, ingests = home.add(name), Ingests(host, home)
    if read_before:
        ingests.ingest()
    shutil.rmtree(path.parent)
    ingests.ingest()
    assert ingests.spent.items() <= EXPECTED[name].items()
    assert host.logs_at(home.folder) == [host.locate(home.env, path.parent.name, str(path))]


def test_it_compacts_at_four_fifths_of_the_models_limit():
    assert plugin.te_compacts_at(70_000) == 56_000
