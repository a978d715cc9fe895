"""Every request that was paid for is counted once, wherever and however it was logged."""

import json
import uuid

import pytest

from te_claude import plugin
from te_core import Bookmark, Catalog, Environment, Purpose, Request, Usage
from te_core.batches import read_sessions
from te_core.hosts import Plugins

HOST = Plugins({"claude": plugin}).host("claude")
MODEL = "claude-opus-5"


def tokens(read, output=10, **more):
    return {"cache_read_input_tokens": read, "output_tokens": output, **more}


def reply(usage, message_id=None, model=MODEL, **row):
    message = {"id": message_id or f"msg_{uuid.uuid4().hex}", "model": model, "usage": usage}
    return {"type": "assistant", "uuid": uuid.uuid4().hex, "message": message, **row}


def user(content):
    return {"type": "user", "uuid": uuid.uuid4().hex, "message": {"content": content}}


def totals(**by_model):
    keys = ("inputTokens", "cacheReadInputTokens", "outputTokens", "webSearchRequests", "costUSD")
    usage = {model: dict(zip(keys, values, strict=False)) for model, values in by_model.items()}
    return {"type": "cost-state", "modelUsage": usage}


RESULT = user([{"type": "tool_result", "tool_use_id": "t", "content": "ok"}])
COMPACTED = {
    "type": "system",
    "subtype": "compact_boundary",
    "uuid": "c",
    "compactMetadata": {"preTokens": 50_000},
}


def write(file, *rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as log:
        log.writelines(json.dumps(row) + "\n" for row in rows)
    return file


def requests(path):
    return [r for session in read_sessions(HOST, HOST.logs_at(path)) for r in session.requests]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "app/s.jsonl"


def test_each_pass_around_an_advisor_is_a_request_and_the_last_is_the_context(log):
    advice = {"type": "advisor_message", "model": "wise", "input_tokens": 700, "output_tokens": 90}
    own = [tokens(size, type="message") for size in (1000, 1100, 1200)]
    usage = tokens(3300, 30, iterations=[own[0], advice, own[1], advice, own[2]])
    write(log, reply(tokens(1000, 1), "m"), reply(usage, "m"), reply(usage, "m"))
    found = requests(log)
    assert [r.usage.context for r in found if r.purpose is Purpose.WORK] == [1000, 1100, 1200]
    advisor = [(r.model, r.usage) for r in found if r.purpose is Purpose.ASIDE]
    assert advisor == [("wise", Usage(input=700, output=90))] * 2
    assert HOST.last_request(HOST.logs_at(log)[0]).usage.context == 1200


@pytest.mark.parametrize("key", ["requestRef", "requestId", "none"])
@pytest.mark.parametrize("constant", ["ok", "msg_01Xk3vQp9LmZr7TbNc5WdYhA"])
def test_replies_that_share_a_message_id_are_told_apart(log, key, constant):
    def row(size, output=10):
        return reply(tokens(size, output), constant, **{key: f"r{size}"})

    write(log, row(100, 1), RESULT, row(100), RESULT, row(200), user("More"), row(300))
    assert [r.usage for r in requests(log)] == [Usage(0, size, 0, 10) for size in (100, 200, 300)]


def test_a_constant_id_counts_in_every_session_but_once_in_a_fork(log):
    first = [reply(tokens(100), "gateway"), RESULT, reply(tokens(200), "gateway")]
    write(log, *first)
    write(log.with_name("t-fork.jsonl"), *first, user("More"), reply(tokens(300), "gateway"))
    write(log.with_name("u-other.jsonl"), reply(tokens(100), "gateway"))
    assert sorted(r.usage.context for r in requests(log.parent)) == [100, 100, 200, 300]


def test_reading_row_by_row_gives_the_same_requests(log):
    rows = [reply(tokens(100, 1), "x"), reply(tokens(100), "x"), RESULT, reply(tokens(200), "x")]
    cursor, found = {}, {}
    for row in [*rows, totals(**{MODEL: (50, 300, 25, 1)}), user("More")]:
        for record in HOST.read_log(HOST.logs_at(write(log, row))[0], cursor):
            if isinstance(record, Bookmark):
                cursor = json.loads(json.dumps(record.cursor))
            elif isinstance(record, Request):
                found[record.id] = record
    assert list(found.values()) == requests(log)
    assert len(found) == 3


def test_a_request_has_the_attributes_that_price_it(log):
    searched = {"web_search_requests": 3}
    write(
        log,
        reply(tokens(1, speed="fast", service_tier="standard", inference_geo="us")),
        reply(tokens(2, service_tier="priority", inference_geo="global", server_tool_use=searched)),
        reply(tokens(3, speed=None, inference_geo="not_available"), costUSD=0.25),
    )
    assert [(r.tier, r.region, r.searches, r.logged_usd) for r in requests(log)] == [
        ("fast", "us", 0, None),
        ("priority", "", 3, None),
        ("", "", 0, 0.25),
    ]


def test_the_totals_give_a_summary_a_search_and_another_models_requests(log):
    end = totals(**{f"{MODEL}[1m]": (22_000, 100_000, 7210, 2), "small": (400, 0, 9, 0, 0.01)})
    write(log, reply(tokens(50_000, speed="fast")), COMPACTED, end)
    _, summary, search, title = requests(log)
    assert (summary.purpose, summary.tier) == (Purpose.COMPACTION, "fast")
    assert (summary.usage.context, search.usage.context) == (52_000, 20_000)
    assert summary.usage.output + search.usage.output == 7200
    assert (search.purpose, search.tier, search.searches) == (Purpose.ASIDE, "", 2)
    assert (title.model, title.usage, title.logged_usd) == ("small", Usage(400, 0, 0, 9), 0.01)


def test_totals_under_another_name_for_the_model_do_not_count_twice(log):
    write(log, reply(tokens(9000)), totals(**{"arn:profile": (0, 9000, 10), "small": (400, 0, 9)}))
    assert [(r.model, r.usage.context) for r in requests(log)] == [(MODEL, 9000), ("small", 400)]


@pytest.mark.parametrize("marks", [[], [{"type": "api-request"}]])
def test_a_fork_does_not_pay_again_for_its_parents_unlogged_requests(log, marks):
    first = reply(tokens(100))
    write(log, *marks, first, totals(**{MODEL: (5000, 100, 20, 1)}))
    own = [*marks, reply(tokens(200)), totals(**{MODEL: (5000, 300, 30, 1)})]
    write(log.with_name("t-fork.jsonl"), first, *own)
    assert Usage.total(r.usage for r in requests(log.parent)) == Usage(5000, 300, 0, 30)


@pytest.mark.parametrize(
    "projects",
    [
        ".claude/projects",
        ".config/Claude/local-agent-mode-sessions/a/b/local_c/.claude/projects",
        "Library/Application Support/Claude/local-agent-mode-sessions/a/b/c/d/.claude/projects",
        "AppData/Roaming/Claude/local-agent-mode-sessions/a/b/local_c/.claude/projects",
    ],
)
def test_sessions_are_found_without_their_main_log_and_other_files_are_none(tmp_path, projects):
    folder, titles = tmp_path / projects / "app", [{"type": "summary", "summary": "Title"}] * 60
    write(folder / "whole.jsonl", *titles, reply(tokens(1)))
    write(folder / "whole/subagents/agent-a.jsonl", reply(tokens(2)))
    write(folder / "gone/subagents/agent-b.jsonl", reply(tokens(3)))
    write(folder / "gone/subagents/workflows/w/agent-c.jsonl", reply(tokens(4)))
    write(folder / "titles.jsonl", *titles)
    write(folder / "copy.jsonl", reply(tokens(5), _audit_timestamp="2026-01-01"))
    env = Environment({"HOME": str(tmp_path)}, tmp_path)
    for logs in (HOST.logs(env), HOST.logs_at(tmp_path)):
        found = {
            session.log.session_id: {r.agent: r.usage.context for r in session.requests}
            for session in read_sessions(HOST, logs)
        }
        assert found == {"whole": {"": 1, "agent-a": 2}, "gone": {"agent-b": 3, "agent-c": 4}}
    assert HOST.locate(env, "whole", "").path == str(folder / "whole.jsonl")


@pytest.mark.parametrize(
    ("before", "sent"),
    [
        ([], [["Bash"]]),
        ([reply(tokens(1))], []),
        ([user("<command-name>/clear</command-name>")], []),
    ],
    ids=["new", "fork", "cleared"],
)
def test_only_a_new_sessions_first_request_is_a_sent_catalog(log, before, sent):
    def request(*tools):
        shape = {"tools": [{"name": name} for name in tools]}
        return [{"type": "api-request-shape", "shape": shape}, {"type": "api-request"}]

    kept = {"type": "mcp_instructions_delta", "addedNames": ["denied"], "addedBlocks": ["Use me"]}
    opening = [*before, {"type": "attachment", "attachment": kept}]
    write(log, *opening, *request("Bash"), reply(tokens(1)), *request("Bash", "Workflow"))
    catalogs = [r for r in HOST.read_log(HOST.logs_at(log)[0], {}) if isinstance(r, Catalog)]
    assert [[item.name for item in c.items] for c in catalogs if c.sent] == sent
    assert [item.name for item in catalogs[-1].items] == ["Bash", "Workflow", "mcp:denied"]


@pytest.mark.parametrize(
    ("model", "size"),
    [
        ("us.anthropic.claude-opus-4-8-v1:0", 367_000),
        ("claude-sonnet-4.6", 167_000),
        ("claude-sonnet-4-6[1m]", 1_000_000),
        ("claude-sonnet-4-20250514", 200_000),
        ("claude-3-7-sonnet-20250219", 200_000),
        ("another-makers", 128_000),
    ],
)
def test_where_it_compacts_follows_the_models_version_in_any_spelling(model, size):
    assert HOST.compacts_at(model, 128_000) == size
