"""Programs that were written against the first release keep working."""

import json
import os
import shutil
import subprocess
import sys

from released import surface
from released.home import FIXTURES


def test_the_released_example_adapter_passes_its_tests(tmp_path):
    example = shutil.copytree(FIXTURES / "te-example", tmp_path / "te-example")
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'tmp'}"],
        cwd=example,
        env=os.environ | variables | {"PYTHONPATH": str(example / "src")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_released_name_hook_command_flag_and_json_key_remains():
    released = (FIXTURES / "surface.txt").read_text("utf-8").splitlines()
    public = [line.removeprefix("name ") for line in released if line.startswith("name ")]
    assert sorted(set(released) - set(surface.lines(public))) == []


def test_every_released_setting_can_still_be_set(bench):
    settings = json.loads((FIXTURES / "settings.json").read_text("utf-8"))
    bench.te("config", "set", *(f"{key}={value}" for key, value in settings.items()))
    assert bench.te_json("config")["warnings"] == []
