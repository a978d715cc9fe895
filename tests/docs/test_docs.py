"""The manual against the code."""

import re
import shlex
from pathlib import Path

import click
import pytest

from te_core import Capability, config
from te_core.cli.group import te
from te_core.hosts import Plugins

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda p: str(p.relative_to(PROJECT)))
# These start an agent or another program, or need a session or a file of the reader's.
NEEDS_MORE = re.compile(
    r"[A-Z]{2}|[<>|…]|~/|\.toml|--host example"
    r"|^te (run|hello|repomap refresh|expand|playbooks (show|approve|reject|edit|export))\b"
)


def text_of(page):
    return (PROJECT / page).read_text("utf-8")


def table(page):
    rows = [line for line in text_of(page).splitlines() if line.startswith("|")]
    return [[cell.strip().strip("`") for cell in row.split("|")[1:-1]] for row in rows]


def shell_lines(page):
    blocks = re.findall(r"```sh\n(.*?)```", text_of(page), re.DOTALL)
    lines = (line.split(" #")[0].strip() for block in blocks for line in block.splitlines())
    return [line for line in lines if line.startswith("te ")]


def resolve(words):
    """The command that `words` name, its name, and the words that are left."""
    command, name = te, []
    words = list(words)
    while words and isinstance(command, click.Group):
        if words[0] in ("--host", "--cwd"):
            del words[:2]
        elif re.fullmatch(r"[a-z][a-z-]*", words[0]):
            name.append(words.pop(0))
            command = command.get_command(click.Context(command), name[-1])
            assert command, f"there is no `te {' '.join(name)}`"
        else:
            break
    return command, " ".join(name), words


@each_page
def test_every_command_flag_and_setting_that_a_page_names_exists(page):
    for line in [*re.findall(r"`(te [^`\n]+)`", text_of(page)), *shell_lines(page)]:
        command, name, rest = resolve(line.split(" | ")[0].split()[1:])
        flags = {flag for parameter in command.params for flag in parameter.opts} | {"--help"}
        used = {word.strip("[]").split("=")[0] for word in rest if word.strip("[").startswith("--")}
        assert name == "run" or used <= flags, line
        for key in re.findall(r" ([a-z_.]+)=", line) if name in ("config set", "simulate") else ():
            if (name, key) != ("simulate", "model"):  # which is no setting
                assert (name, key) == ("simulate", "model") or config.keys.reader_of(key)


@each_page
def test_every_link_leads_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", [p for p in PAGES if shell_lines(p)], ids=lambda p: p.name)
def test_a_pages_commands_run_in_order_on_some_history(page, box):
    pytest.importorskip("te_claude")
    box.te("--host", "claude", "history", "import", PROJECT / "tests/fixtures/claude/projects")
    for line in shell_lines(page):
        if not NEEDS_MORE.search(line):
            box.te(*shlex.split(line)[1:])


def test_the_commands_page_has_every_command():
    listed = {
        resolve(c.split())[1] for c in re.findall(r"`te ([^`]+)`", text_of("docs/commands.md"))
    }
    for name in te.list_commands(click.Context(te)):
        if resolve([name])[0].hidden:
            continue
        verbs = getattr(resolve([name])[0], "commands", None)
        assert ({f"{name} {verb}" for verb in verbs} if verbs else {name}) <= listed


def test_the_settings_page_has_every_key_with_its_defaults():
    expected = {
        name: [str(key.standard).lower(), f"frugal: {key.frugal}" if key.frugal else key.lean or ""]
        for name, key in config.all_keys().items()
    }
    rows = [row for row in table("docs/settings.md")[2:] if len(row) == 4]
    assert {row[0]: row[1:3] for row in rows} == expected


def test_the_agents_table_is_what_the_adapters_declare():
    rows = [row for row in table("docs/agents.md") if len(row) > 2]
    names, versions, features = rows[2], rows[3], rows[4:]
    assert {row[1] for row in features} == {capability.value for capability in Capability}
    hosts = [host for host in Plugins().hosts() if host.name in names]
    assert hosts
    for host in hosts:
        column = names.index(host.name)
        assert {row[1] for row in features if row[column] == "yes"} == host.info.capabilities
        assert versions[column] == ", ".join(host.info.tested_versions)
