"""The guide for adapters says what the code does."""

import ast
import importlib
import inspect
import re
from pathlib import Path

from te_core import Capability, EventKind, hookspecs, model

PROJECT = Path(__file__).parents[2]
GUIDE = (PROJECT / "docs/writing-an-adapter.md").read_text("utf-8")


def section(heading):
    return GUIDE.split(f"\n### {heading}\n")[1].split("\n#")[0]


def first_column(heading):
    return re.findall(r"(?m)^\| `([^`]+)` \|", section(heading))


def public_names():
    rows = re.findall(r"(?m)^\| `([^`]+)` \|([^|]+)\|", section("Public API"))
    listed = {f"{module}.{name}" for module, cell in rows for name in re.findall(r"`(\w+)`", cell)}
    return listed | {f"te_core.{name}" for name in model.__all__}


def core_names_in(file):
    nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
    imported = {
        alias.asname or alias.name: f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".")
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    modules = set(first_column("Public API"))
    dotted = [n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)]
    attributes = {
        f"{imported[n.value.id]}.{n.attr}" for n in dotted if imported.get(n.value.id) in modules
    }
    names = {name for name in {*imported.values(), *attributes} if name.startswith("te_core.")}
    return {re.sub(r"\.(api|model)\.", ".", name) for name in names - modules}


def test_every_public_name_exists():
    for name in public_names():
        module, _, attribute = name.rpartition(".")
        assert hasattr(importlib.import_module(module), attribute), name


def test_our_own_adapters_use_only_public_names():
    files = [*PROJECT.glob("packages/*/src/**/*.py"), *PROJECT.glob("examples/*/src/**/*.py")]
    used = {name for f in files if "te_core" not in f.parts for name in core_names_in(f)}
    assert "te_core.documents.load" in used
    assert used - public_names() == set(), "list them in the guide, or do without"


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
