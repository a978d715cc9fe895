"""The guide for adapters says what the code does."""

import inspect
import re
from pathlib import Path

from te_core import Capability, EventKind, hookspecs

PROJECT = Path(__file__).parents[2]
GUIDE = (PROJECT / "docs/writing-an-adapter.md").read_text("utf-8")


def first_column(heading):
    section = GUIDE.split(f"\n### {heading}\n")[1].split("\n#")[0]
    return re.findall(r"(?m)^\| `([^`]+)` \|", section)


def test_the_reference_lists_every_hook_with_its_arguments():
    specs = {name: spec for name, spec in vars(hookspecs).items() if name.startswith("te_")}
    listed = [f"{name}({', '.join(inspect.signature(s).parameters)})" for name, s in specs.items()]
    assert sorted(first_column("Hooks")) == sorted(listed)


def test_the_reference_lists_every_capability_and_event():
    assert set(first_column("Capabilities")) == set(Capability.__members__)
    assert set(first_column("Events")) == set(EventKind.__members__)


def test_the_tutorials_code_is_the_examples():
    files = [f for f in (PROJECT / "examples").rglob("*") if f.suffix in (".py", ".toml", ".jsonl")]
    example = "\n".join(file.read_text("utf-8") for file in files)
    blocks = re.findall(r"(?s)```(?:python|toml|jsonl)\n(.*?)```", GUIDE)
    assert blocks
    for block in blocks:
        assert block in example
