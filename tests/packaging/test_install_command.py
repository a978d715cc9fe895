"""The README's install command, as a user runs it."""

import sys

import pytest

pytestmark = pytest.mark.network


@pytest.fixture
def installer(box, checkout, index_settings):
    def run(*arguments, check=True):
        script = checkout / "scripts/install.py"
        return box.run(sys.executable, script, *arguments, env=index_settings, check=check)

    return run


def installed_packages(environment):
    return {path.name for path in environment.glob("lib/*/site-packages/te_*")}


def test_it_installs_then_upgrades_in_place_then_removes(box, checkout, installer, claude_on_path):
    environment = box.home / ".local/share/tokeneconomizer/venv"
    te = box.home / ".local/bin/te"

    first = installer("--yes")

    assert installed_packages(environment) == {"te_core", "te_claude"}
    assert "is not on PATH" in first.stdout
    assert (box.state / "bin/te-hook").is_file()
    box.run(te, "status", check=True)

    for name in ("core", "claude"):
        box.write(checkout / f"packages/te-{name}/src/te_{name}/newer.py", "")
    away = claude_on_path.rename(box.root / "away")
    installer("--yes")

    box.run(environment / "bin/python", "-c", "import te_core.newer, te_claude.newer", check=True)

    away.rename(claude_on_path)
    installer("--remove", "--yes")

    assert not environment.parent.exists()
    assert not te.is_symlink()
    assert not any((box.home / ".claude").rglob("hooks.json"))
    assert box.run("git", "status", "--porcelain", "--ignored").stdout == ""


def test_with_no_agent_it_shows_the_history_that_there_is_and_spares_a_strangers_te(box, installer):
    box.env["XDG_DATA_HOME"] = str(box.home / "my data")
    environment = box.home / "my data/tokeneconomizer/venv"
    stranger = box.write(box.home / ".local/bin/te", "another program\n")

    done = installer("--yes")

    assert installed_packages(environment) == {"te_core"}
    assert "left alone" in done.stdout
    assert "No session was found" in done.stdout

    installer("--remove", "--yes")

    assert not environment.exists()
    assert stranger.read_text() == "another program\n"


@pytest.mark.parametrize("arguments", [[], ["--remove"]], ids=["install", "remove"])
def test_a_folder_that_is_no_environment_is_never_deleted(box, installer, arguments):
    notes = box.write(box.home / ".local/share/tokeneconomizer/venv/notes.txt", "mine")

    done = installer(*arguments, check=False)

    assert done.returncode == 1
    assert "other than a Python environment" in done.stderr
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(
    ("defect", "cause"),
    [
        ("sys.version_info = (3, 9, 0)", "Python 3.10 or newer"),
        ("sys.modules['ensurepip'] = None", "python3-venv"),
    ],
)
def test_an_unfit_python_is_told_what_it_lacks(box, checkout, defect, cause):
    code = f"import runpy, sys; {defect}; runpy.run_path(sys.argv.pop(), run_name='__main__')"

    done = box.run(sys.executable, "-c", code, checkout / "scripts/install.py")

    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
