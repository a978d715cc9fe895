"""Logs that public bug reports describe give the right figures.

A case's `home/` is laid out as a home folder. Its `case.json` names the agent, the commands to run
`before`, the command whose JSON is checked (`args`), and the values to `expect`, by dotted key.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from te_core import Environment
from te_core.cli.app import App
from te_core.cli.group import te
from te_core.state_root import StateRoot

CASES = Path(__file__).parents[1] / "fixtures/log-cases"


def lay_out(case, home):
    shutil.copytree(case / "home", home)
    for file in home.rglob("*"):
        if file.suffix in (".json", ".jsonl", ".toml"):
            file.write_bytes(file.read_bytes().replace(b"/home/dev", bytes(home)))
    subprocess.run(["git", "init", "-q", home / "sample-app"], check=True)


def run(home, *words):
    app = App()
    env = Environment({"HOME": str(home), "PATH": "/usr/bin:/bin"}, home / "sample-app")
    vars(app).update(env=env, root=StateRoot(home / ".tokeneconomizer"))
    words = [str(word).replace("~/", f"{home}/") for word in words]
    result = CliRunner().invoke(te, words, obj=app, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def values_at(value, parts):
    if not parts:
        return [value]
    items = enumerate(value) if isinstance(value, list) else value.items()
    inside = (item for key, item in items if parts[0] in ("*", str(key)))
    return [found for item in inside for found in values_at(item, parts[1:])]


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda case: case.name)
def test_a_case_gives_its_stated_values(case, tmp_path):
    spec, home = json.loads((case / "case.json").read_bytes()), tmp_path.resolve() / "home"
    pytest.importorskip(f"te_{spec['host']}")
    lay_out(case, home)
    for words in spec.get("before", [["history", "import", "--all"]]):
        run(home, "--host", spec["host"], *words)
    document = json.loads(run(home, "--host", spec["host"], *spec["args"]).stdout)
    for key, expected in spec["expect"].items():
        found = values_at(document, key.split("."))
        if isinstance(expected, dict):
            assert any(expected["contains"] in text for text in found), key
        else:
            near = pytest.approx(expected, rel=0.005) if isinstance(expected, float) else expected
            assert near in found, key
    assert not document.get("warnings")
