import json
import shutil
from pathlib import Path

import pytest

from te_claude import plugin, records
from te_core import Compaction, Purpose, Tier, Usage
from te_core.batches import read_sessions
from te_core.hosts import Plugins

SAMPLES = Path(__file__).parents[1] / "fixtures/claude"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
HOST = Plugins({"claude": plugin}).host("claude")


def sessions_of(*paths):
    return list(read_sessions(HOST, [one for path in paths for one in HOST.logs_at(path)]))


def sample(name):
    return sessions_of(*(SAMPLES / p for p in EXPECTED[name]["logs"] if "subagents" not in p))


def totals(sessions, keep=lambda step: True):
    requests = [r for s in sessions for r in s.requests if keep(r)]
    calls = [c for s in sessions for c in s.calls if keep(c)]
    usage = sum((r.usage for r in requests), Usage())
    return {
        "requests": sum(r.count for r in requests),
        "input": usage.input,
        "cached": usage.cache_read,
        "cache_write": usage.cache_write,
        "output": usage.output,
        "tool_calls": len(calls),
        "prompts": sum(len(s.prompts) for s in sessions),
        "failed_calls": sum(c.is_error for c in calls),
    }


def write_log(folder, *rows):
    file = folder / "projects/app/session.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_gives_what_was_served(name):
    assert totals(sample(name)) == EXPECTED[name]["served"]


@pytest.mark.parametrize("name", ["subagent", "background"])
def test_a_subagents_share_is_told_apart(name):
    share = totals(sample(name), lambda step: step.agent)
    assert EXPECTED[name]["subagent_share"].items() <= share.items()


def test_a_fork_counts_only_what_is_new_in_it():
    found = {Path(s.log.path).name: totals([s]) for s in sample("resume")}
    assert found == {Path(p).name: t for p, t in EXPECTED["resume"]["new_in_each_log"].items()}


def test_the_summary_request_is_worked_out_from_the_running_totals():
    (session,) = sample("compact")
    logged = totals([session], lambda step: getattr(step, "purpose", "") != Purpose.COMPACTION)
    assert EXPECTED["compact"]["in_assistant_rows"].items() <= logged.items()
    assert sum(isinstance(step, Compaction) for step in session.steps) == 1


def test_totals_inherited_without_their_rows_are_not_charged_to_a_compaction(tmp_path):
    usage = {"input_tokens": 5, "output_tokens": 5}
    file = write_log(
        tmp_path,
        {"type": "system", "subtype": "compact_boundary", "compactMetadata": {"preTokens": 9000}},
        {"type": "assistant", "message": {"id": "m", "model": "x", "usage": usage}},
        {"type": "cost-state", "modelUsage": {"x": {"inputTokens": 9e6, "outputTokens": 900}}},
    )
    assert sessions_of(file)[0].usage == Usage(input=5, output=5)


def test_a_folder_takes_subagent_files_as_part_of_their_session(tmp_path):
    shutil.copytree(SAMPLES / "projects", tmp_path / "projects")
    found = sessions_of(tmp_path)
    assert len(found) == 8
    assert totals(found)["requests"] == sum(e["served"]["requests"] for e in EXPECTED.values())


def test_calls_name_the_items_that_they_stand_on():
    used = {name for s in sample("mcp") + sample("subagent") for c in s.calls for name in c.uses}
    assert {"mcp:tracker", "ToolSearch", "Skill", "Agent", "agent:Explore", "Bash"} <= used


def test_a_failed_command_has_its_exit_code_and_a_rejected_edit_is_a_failure():
    failed = [call for call in sample("fix-2.1.358")[0].calls if call.is_error]
    assert [(c.tool, c.exit_code, c.refused) for c in failed] == [
        ("Bash", 127, False),
        ("Bash", 1, False),
        ("Edit", None, False),
    ]


def test_the_catalog_sorts_items_by_how_safe_they_are_to_prune():
    items = {item.name: item for item in sample("mcp")[0].catalog.items}
    tiers = [items[n].tier for n in ("Bash", "ToolSearch", "Agent", "Workflow", "skill:dataviz")]
    assert tiers == [Tier.NEVER, Tier.NEVER, Tier.LEAN, Tier.STANDARD, Tier.STANDARD]
    assert items["skill:workflow-authoring"].goes_with == ("Workflow",)
    assert items["Skill"].goes_with == ("Workflow",)
    assert "mcp__tracker__lookup" in items["mcp:tracker"].aliases


def test_a_skill_of_the_users_is_not_taken_for_the_bundled_one_of_that_name(tmp_path):
    (tmp_path / "skills/simplify").mkdir(parents=True)
    content = "- simplify: Mine\n- dataviz: Charts\n- deploy: Ship it\n- kit:lint: A plugin's"
    attachment = {"type": "skill_listing", "content": content}
    (session,) = sessions_of(write_log(tmp_path, {"type": "attachment", "attachment": attachment}))
    tiers = [item.tier for item in session.catalog.items]
    assert tiers == [Tier.LEAN, Tier.STANDARD, Tier.LEAN, Tier.NEVER]


def test_the_corpus_gives_its_known_totals(corpus):
    found = totals(sessions_of(corpus / "claude-code"))
    assert [found[key] for key in ("requests", "input", "cached", "cache_write", "output")] == [
        5060,
        538_028,
        603_876_876,
        16_405_018,
        1_279_429,
    ]


def test_a_servers_prompt_counts_as_a_use_of_that_server(tmp_path):
    name = "mcp__wiki__triage"
    text = f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    file = tmp_path / "s.jsonl"
    file.write_text(json.dumps({"type": "user", "uuid": "u", "message": {"content": text}}) + "\n")
    (session,) = sessions_of(file)
    assert session.prompts[0].uses == ("mcp:wiki",)


@pytest.mark.parametrize("name", EXPECTED)
def test_the_keys_that_are_not_decoded_change_nothing(name, monkeypatch):
    shaped = sample(name)
    monkeypatch.setattr(records, "LogRow", None)
    assert sample(name) == shaped


def test_a_row_of_another_shape_is_still_read(tmp_path):
    message = {"id": "m", "usage": {"output_tokens": 7}, "content": [None, "text"]}
    file = tmp_path / "s.jsonl"
    file.write_text(json.dumps({"type": "assistant", "data": 1, "message": message}) + "\n")
    assert totals(sessions_of(file))["output"] == 7
