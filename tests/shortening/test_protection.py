"""What must reach the model byte for byte."""

import json
import subprocess
from pathlib import Path

import pytest

import te_core
from shortening.samples import each
from te_core import ToolKind

LOG = each("10:00:01 INFO request {n} served", 300)
DATA = json.dumps([{"name": f"part{n}", "version": "1.0.0"} for n in range(80)], indent=2) + "\n"
SOURCES = sorted(Path(te_core.__file__).parent.rglob("*.py"), key=lambda p: -p.stat().st_size)[:12]


@pytest.fixture
def repo(bench):
    (bench.repo / "web").mkdir()
    (bench.repo / "web/parts.json").write_text(DATA)
    subprocess.run(["git", "add", "."], cwd=bench.repo, env=bench.variables, check=True)
    (bench.repo / "web/answer.json").write_text(DATA)
    return bench.repo


@pytest.mark.parametrize(
    "command",
    [
        "cat web/parts.json",
        "cd web && cat parts.json | head -n 900",
        "cat parts.json",
        "sed -n 1,900p web/parts.json",
        "jq . < web/parts.json",
        "git show HEAD:web/parts.json",
        "bash -c 'tail -n 900 web/parts.json'",
        "cat web/*.json",
        "for f in web/p*; do cat $f; done",
        "git ls-files | xargs cat",
        "find web -type f -exec cat {} +",
        "grep -h -A900 part0 web/parts.json",
        "npm test; cat web/parts.json",
        "cat new_module.py",
        "cat package.json",
        "/home/dev/.tokeneconomizer/bin/te expand 0123456789 | head -n 900",
    ],
)
def test_source_tracked_files_and_expansions_pass_whatever_they_look_like(shown, repo, command):
    for text in (DATA.replace("1.0.0", "2.0.0"), LOG * 9):
        assert shown(text, command, repo) == text


def test_a_file_that_a_program_wrote_is_sampled_only_if_the_agent_would_cut_it(shown, repo):
    assert shown(LOG, "cat /var/log/app.log", repo) == LOG
    assert "te left out" in shown(LOG * 9, "cat /var/log/app.log", repo)
    assert "te left out" in shown(json.dumps(json.loads(DATA) * 20), "cat web/answer.json", repo)


@pytest.mark.parametrize("command", ["", "python show.py"])
def test_a_tracked_file_is_known_by_its_content(shown, repo, command):
    assert shown(DATA, command, repo) == DATA
    assert shown(DATA.rstrip(), command, repo) == DATA.rstrip()


def test_an_index_that_cannot_be_searched_protects_every_file(shown, repo, bench):
    update = ["git", "update-index", "--index-version", "4"]
    subprocess.run(update, cwd=repo, env=bench.variables, check=True)

    assert shown(LOG * 9, "cat web/parts.json", repo) == LOG * 9


@pytest.mark.parametrize("arguments", [{"path": "web/parts.json"}, {"files": [{"uri": "a.py"}]}])
def test_a_file_that_an_mcp_tool_reads_passes(shown, repo, arguments):
    assert shown(LOG, "", repo, kind=ToolKind.MCP, arguments=json.dumps(arguments)) == LOG
    assert shown(LOG, "", repo, kind=ToolKind.MCP, arguments='{"service": "api"}') != LOG


@pytest.mark.parametrize("kind", [ToolKind.READ, ToolKind.EDIT, ToolKind.SUBAGENT])
def test_only_shell_and_mcp_results_are_shortened(shown, kind):
    assert shown(LOG, kind=kind) == LOG


@pytest.mark.parametrize("command", ["", "curl https://example.com/raw"])
def test_code_and_diffs_are_known_by_their_content(shown, command):
    texts = [file.read_text("utf-8") * 2 for file in SOURCES]
    texts += [
        "".join(f"{n:6}\t{line}\n" for n, line in enumerate(texts[0].splitlines())),
        each("INSERT INTO parts VALUES ({n}, 'part number {n}');", 400),
        "--- a/app.log\n+++ b/app.log\n@@ -1,300 +0,0 @@\n" + LOG.replace("10:", "-10:"),
        json.dumps({"path": "a.py", "content": texts[0], "more": json.loads(DATA) * 9}, indent=8),
    ]

    assert [text[:60] for text in texts if shown(text, command) != text] == []


def test_a_shortened_result_is_not_shortened_again(shown):
    once = LOG + shown(LOG)

    assert shown(once) == once
