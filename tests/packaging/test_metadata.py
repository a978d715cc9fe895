"""The packages' own descriptions."""

from pathlib import Path

import tomlkit

PROJECT = Path(__file__).parents[2]


def project(folder):
    return tomlkit.parse((folder / "pyproject.toml").read_text("utf-8")).unwrap()["project"]


def test_the_whole_is_the_core_and_every_adapter():
    whole, core = project(PROJECT), project(PROJECT / "packages/te-core")
    parts = [project(folder) for folder in PROJECT.glob("packages/te-*")]
    points = [part["entry-points"]["tokeneconomizer"] for part in parts if part != core]
    for key in ("version", "requires-python", "scripts"):
        assert whole[key] == core[key]
    assert {*whole["dependencies"]} == {d for part in parts for d in part.get("dependencies", ())}
    assert whole["entry-points"]["tokeneconomizer"] == {k: p[k] for p in points for k in p}


def test_no_package_asks_the_index_for_a_name_of_ours():
    for folder in (PROJECT, *PROJECT.glob("packages/te-*"), *PROJECT.glob("examples/te-*")):
        assert not [d for d in project(folder).get("dependencies", ()) if "tokeneconomizer" in d]
