"""The example adapter passes the suite, and adapters with a fault do not."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/te-example"
SOURCE = (EXAMPLE / "src/te_example/__init__.py").read_text("utf-8")
# Name: (a piece of the example, what replaces it, a test that must then fail).
FAULTS = {
    "counts_cached_twice": ("max(sent - cached, 0)", "sent", "gives_its_stated_totals"),
    "promises_too_much": ("PROMPT_CONTEXT", "MODEL_CALLS", "capabilities_match"),
    "leaves_its_file": ("if remove_own_file(hooks_file(env))", "if False", "restores_the_home"),
    "installs_in_own_home": (
        'env.home / ".quill/hooks',
        'Path.home() / ".quill/hooks',
        "keeps_to_the_given_home",
    ),
    "trusts_payloads": ('as_text(payload.get("session"))', 'payload["session"]', "wrongly_typed"),
    "passes_on_any_type": ('as_text(payload.get("cwd"))', 'payload.get("cwd")', "wrongly_typed"),
    "trusts_rows": ('as_text(row.get("text"))', 'row["text"]', "rows_with_wrongly_typed"),
    "grants": ("parts = {", 'parts = {"permissionDecision": "allow", ', "rules_on_a_call"),
    "drops_notices": ("answer.for_person", '""', "answer_arrives"),
    "skips_a_row": ('{"offset": offset}', '{"offset": offset + 1}', "any_bookmark"),
    "ids_by_path": (
        'as_text(row.get("id")), sec',
        'f"{log.path}{offset}", sec',
        "ids_are_the_same",
    ),
    "stores_text": ('{"offset": offset}', '{"offset": offset, "row": row}', "hold_no_text"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """One pytest run over the example and its faulty copies: name -> outcome -> tests."""
    folder = tmp_path_factory.mktemp("adapters")
    shutil.copytree(EXAMPLE / "tests/samples", folder / "samples")
    tests = (EXAMPLE / "tests/test_quill.py").read_text("utf-8")
    for name, (old, new, _) in {"example": ("", "", ""), **FAULTS}.items():
        assert old in SOURCE
        (folder / f"{name}.py").write_text(SOURCE.replace(old, new), "utf-8")
        (folder / f"test_{name}.py").write_text(tests.replace("te_example", name), "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "--tb=no", f"--basetemp={folder / 'tmp'}"],
        cwd=folder,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    found = {}
    for name, test, outcome in re.findall(
        r"(?m)^test_(\w+)\.py::\w+::(\w+).*? ([A-Z]+)\b", done.stdout
    ):
        found.setdefault(name, {}).setdefault(outcome, set()).add(test)
    assert found, done.stdout + done.stderr
    return found


def test_the_example_passes(outcomes):
    assert set(outcomes["example"]) == {"PASSED", "SKIPPED"}
    assert len(outcomes["example"]["PASSED"]) >= 25


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_by_the_test_that_is_meant_for_it(outcomes, fault):
    assert any(FAULTS[fault][2] in test for test in outcomes[fault]["FAILED"])
