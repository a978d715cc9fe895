"""`te report` and `te simulate` on logs that are named on the command line."""

import csv
import io
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.bench import FakeAgent
from support.conversations import Talk, replayed, tally
from support.schemas import validated
from te_core import Capability, Catalog, CatalogItem, ItemKind, Log, Refusal, hookimpl
from te_core import batches as parts
from te_core.accounting.assumptions import Assumptions
from te_core.accounting.pricing import Prices
from te_core.accounting.replay import Trace
from te_core.batches import oldest_first, read_sessions
from te_core.hosts import Plugins
from te_core.reports import from_logs, reading
from te_core.reports.selection import Selection

CORPUS_FOLDERS = {
    "claude": "claude-code",
    "codex": "codex",
    "copilot": "copilot-cli",
    "opencode": "opencode",
    "pi": "pi",
}


def reads_of(host, logs):
    jobs = [reading.Job(host=host, log=log) for log in logs]
    return [read for _, read in reading.read_all(jobs, Prices(), reading.Detail.REPLAYS)]


class Archive(FakeAgent):
    capabilities = (Capability.BUDGET,)
    cwd = "/work/shop"

    @hookimpl
    def te_logs_at(self, path):
        return [
            Log(session_id=name, path=str(path), cwd=self.cwd, started=at + 1)
            for at, name in enumerate(self.records)
        ]

    @hookimpl
    def te_read_log(self, log):
        if self.records[log.session_id] is None:
            raise Refusal(f"cannot read {log.session_id}")
        return self.records[log.session_id]


@pytest.fixture
def logs(bench):
    bench.use_agent(Archive())
    return bench.agent.records


def test_a_fork_counts_only_what_is_new_in_it(bench, logs):
    talk = Talk().work(3, 100)
    logs["parent"] = list(talk.steps)
    logs["fork"] = talk.work(2, 100).steps
    report = validated("report", bench.te_json("report", bench.home, bench.home))
    assert (report["sessions"], report["totals"]["requests"]) == (2, 5)
    assert sum(report["causes"].values()) == pytest.approx(1)


@pytest.mark.parametrize("part_chars", [1, parts.BATCH_CHARS])
def test_files_read_again_after_a_compaction_are_noted(logs, bench, monkeypatch, part_chars):
    monkeypatch.setattr(parts, "BATCH_CHARS", part_chars)
    talk = Talk().work(1, 1000, command="cat a.py").request().compact()
    logs["one"] = talk.request().work(1, 1000, command="cat a.py").request().steps
    host = bench.host
    [read] = reads_of(host, host.logs_at(Path("/logs")))
    assert [charge.reread for charge in read.tally.charges] == [0, 0, 0, 0, 1000]


def test_a_log_that_cannot_be_read_is_named_and_the_others_are_reported(bench, logs):
    logs |= {"torn": None, "whole": Talk().request().steps}
    result = bench.te("report", bench.home, "--json", code=1)
    assert json.loads(result.stdout)["sessions"] == 1
    assert "cannot read torn" in result.stderr


def test_a_folder_without_logs_is_refused(bench, logs):
    assert "holds no Fake Agent log" in bench.te("report", bench.home, code=1).stderr


def test_text_from_logs_stays_text_in_csv_and_the_terminal(bench, logs):
    bench.agent.cwd = "/work/@SUM(1)"
    talk = Talk(model="=cmd|' /C calc'!A0").work(2, 900, tool="[red]x[/blue]\x1b]0;title\x07")
    logs['+1,"2"\r\n\x1b[2J'] = talk.steps
    (row,) = csv.DictReader(io.StringIO(bench.te("report", bench.home, "--csv").stdout))
    assert (row["repository"], row["session"]) == ("'@SUM(1)", '\'+1,"2"')
    assert (row["model"], row["requests"]) == ("'=cmd|' /C calc'!A0", "2")
    assert float(row["cost_usd"]) == pytest.approx(0.05625)  # at the fallback's price
    printed = bench.te("report", bench.home).stdout
    assert "[red]x[/blue]" in printed
    assert "title" not in printed
    assert "[2J" not in printed


def test_the_report_gives_a_command_and_can_be_a_page(bench, logs):
    logs["long"] = Talk().work(120, 2000).steps
    assert "te config set context_budget=auto\n" in bench.te("report", bench.home).stdout
    bench.te("report", bench.home, "--html", bench.home / "r.html")
    assert "context_budget=auto" in (bench.home / "r.html").read_text("utf-8")
    assert "No such file" in bench.te("report", "--html", bench.home / "no/r.html", code=1).stderr


def test_a_log_is_not_overwritten_by_the_page(bench, logs):
    logs["one"] = Talk().work(3, 100).steps
    log = bench.home / "a.jsonl"
    log.write_text("{}\n")
    assert "no .html file" in bench.te("report", "--html", log, bench.home, code=1).stderr
    assert log.read_text() == "{}\n"


def test_only_what_the_given_settings_move_is_simulated(bench, logs):
    items = [CatalogItem(name=name, kind=ItemKind.TOOL, tokens=4000) for name in ("Used", "Idle")]
    logs["long"] = [Catalog(items=tuple(items)), *Talk().work(60, 2000, uses=("Used",)).steps]
    for day in range(1, 6):
        logs[f"earlier-{day}"] = [logs["long"][0], *Talk(at=day * 86400).prompt().request().steps]

    def simulated(*words):
        return validated("simulate", bench.te_json("simulate", bench.home, *words))

    unchanged = simulated()
    assert unchanged["estimate"] == unchanged["baseline"] > 0
    assert list(simulated("--set", "context_budget=80000")["levers"]) == ["budget"]
    lean = simulated("--set", "profile=lean")
    assert (list(lean["levers"]), lean["assumptions"]["prefix_cut"]) == (
        ["pruning", "budget"],
        4000,
    )
    scripted = simulated("--set", "context_budget=80000", "--rework", 0, "--summary", 10)
    assert scripted["saving"]["low"] == scripted["saving"]["high"] > lean["saving"]["low"]
    assert "Together" in bench.te("simulate", bench.home, "--set", "profile=lean").stdout


def test_a_change_of_model_is_priced_alone_and_apart_from_other_settings(bench, logs):
    logs["long"] = Talk().work(60, 2000).steps

    def simulated(model, *words):
        found = bench.te_json("simulate", bench.home, "--set", f"model={model}", *words)
        return validated("simulate", found)

    opus, haiku = simulated("claude-opus-4-6"), simulated("claude-haiku-4-5")
    assert opus["baseline_usd"] == haiku["baseline_usd"]
    assert opus["estimate_usd"] == pytest.approx(5 * haiku["estimate_usd"], rel=1e-3)
    assert haiku["saved_usd"] == pytest.approx(haiku["baseline_usd"] - haiku["estimate_usd"], 1e-3)
    assert (haiku["model"]["estimated_from"], haiku["model"]["saved_usd"]) == (None, 0)
    both = simulated("claude-haiku-4-5", "--set", "context_budget=80000")
    assert both["model"]["baseline_usd"] == haiku["estimate_usd"]
    assert both["saved_usd"] == pytest.approx(haiku["saved_usd"] + both["model"]["saved_usd"], 1e-3)
    assert both["model"]["saved_usd"] > 0
    assert simulated("no-such")["model"]["estimated_from"] == "fallback"
    assert "estimated" in bench.te("simulate", bench.home, "--set", "model=no-such").stdout
    assert "name a model" in bench.te("simulate", bench.home, "--set", "model=", code=2).stderr


def test_the_agents_version_is_that_of_its_newest_log(bench, logs):
    for version in ("1.0", "2.0"):
        logs[version] = [Catalog(items=(), version=version), *Talk().request().steps]
    logs["unknown"] = Talk().request().steps
    reads = reads_of(bench.host, bench.host.logs_at(Path("/logs")))
    assert from_logs._history(bench.host, reads, Prices(), Selection()).version == "2.0"


def test_any_first_day_is_taken(bench):
    assert "No sessions" in bench.te("report", "--since", "0001-01-01").stdout


def test_pruning_is_not_guessed_where_logs_show_no_sizes(bench, logs):
    logs["old"] = Talk(20_000).request().steps
    found = bench.te_json("simulate", bench.home, "--set", "profile=standard")
    assert (found["saving"]["mid"], found["levers"]) == (0, {})
    assert "--prefix-cut" in found["notes"][0]
    assert bench.te_json("simulate", bench.home, "--prefix-cut", 5000)["saving"]["mid"] == 0.25


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["simulate", "--set", "context_budgt=1"], 1, "did you mean context_budget"),
        (["simulate", "--set", "lean"], 2, "KEY=VALUE"),
        (["simulate", "--rework", "-1"], 2, "--rework"),
        (["report", "--since", "yesterday"], 2, "--since"),
        (["report", "--all", "."], 2, "--all cannot be used with paths"),
        (["report", "--csv", "--json"], 2, "choose one"),
    ],
)
def test_bad_usage_names_its_cause(bench, words, code, message):
    assert message in bench.te(*words, code=code).stderr


@pytest.mark.skipif(not find_spec("te_claude"), reason="needs the Claude Code adapter")
def test_the_corpus_gives_the_known_totals_and_nothing_is_stored(corpus, tmp_path):
    words = ["--host", "claude", "report", corpus / "claude-code", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "te_core.cli", *words],
        env={"HOME": str(tmp_path), "PATH": os.defpath},
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        check=True,
    )
    report = validated("report", json.loads(done.stdout))
    counts = [
        report["totals"][k] for k in ("requests", "input", "cache_read", "cache_write", "output")
    ]
    assert counts == [5060, 538_028, 603_876_876, 16_405_018, 1_279_429]
    assert sum(report["causes"].values()) == pytest.approx(1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", [name for name in CORPUS_FOLDERS if find_spec(f"te_{name}")])
def test_every_corpus_session_replays_to_its_logged_cost(corpus, name):
    host, prices, total = Plugins().host(name), Prices(), 0
    for session in read_sessions(host, host.logs_at(Path(corpus, CORPUS_FOLDERS[name]))):
        logged = sum(prices.effective(request.model, request.usage) for request in session.requests)
        trace = Trace(tally(session.steps).charges, prices)
        assert replayed(trace, Assumptions()).cost == logged
        total += logged
    assert total > 0


@pytest.mark.skipif(not find_spec("te_codex"), reason="needs the Codex adapter")
def test_logs_read_in_several_processes_give_what_one_process_does(corpus, monkeypatch):
    host = Plugins().host("codex")
    logs = oldest_first(host.logs_at(corpus / "codex/session-bridge"))[:4] * 2
    monkeypatch.setattr(os, "cpu_count", lambda: 2)

    def charges(bytes_a_process):
        monkeypatch.setattr(reading, "BYTES_A_PROCESS", bytes_a_process)
        return [read.tally.charges for read in reads_of(host, logs)]

    several = charges(1)
    assert several == charges(10**12)
    assert any(several[:4])
    assert not any(several[4:])
