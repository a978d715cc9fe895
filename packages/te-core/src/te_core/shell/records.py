"""Define the records that a command line is parsed into."""

from __future__ import annotations

from enum import Enum

from attrs import frozen


class Intent(str, Enum):
    NONE = "none"
    INTERPRETER = "interpreter"
    TESTS = "tests"
    BUILD = "build"  # build, lint, format or type-check
    PACKAGE = "package"
    FETCH = "fetch"
    GIT_REFS = "git-refs"  # lists remotes, branches or stashes


class Ecosystem(str, Enum):
    NONE = ""
    PYTHON = "python"
    NODE = "node"
    GO = "go"
    RUST = "rust"
    JVM = "jvm"
    RUBY = "ruby"
    DOTNET = "dotnet"
    MAKE = "make"  # and the other task runners and build systems that serve any language
    OTHER = "other"


@frozen
class Redirect:
    operator: str
    """With its descriptor: `>`, `2>>`, `&>`, `2>&`, `<`, `<<`."""
    target: str

    @property
    def writes(self) -> bool:
        """Whether it sends standard output to a file."""
        return self.operator.lstrip("1&*") in (">", ">>", ">|")


@frozen(kw_only=True)
class SimpleCommand:
    """One program with its words. Examples: `cd a && X=1 timeout 9 uv run pytest -q t.py > log`."""

    text: str
    """As written, without a heredoc's body: `X=1 timeout 9 uv run pytest -q t.py > log`."""
    words: tuple[str, ...] = ()
    """Unquoted, past assignments and wrappers: `uv`, `run`, `pytest`, `-q`, `t.py`."""
    program: str = ""
    """What runs in the end, in lower case and without folder or `.exe`: `pytest`."""
    subcommand: str = ""
    """The verb, script or target: `test` in `go test` and `npm run test`, `diff` in `git diff`."""
    arguments: tuple[str, ...] = ()
    """The words that are no part of the form: `-q`, `t.py`."""
    launchers: tuple[str, ...] = ()
    """The programs that start `program`: `uv`. In `python -m pytest` it is `python`."""
    wrappers: tuple[str, ...] = ()
    """The programs that were looked through: `timeout`."""
    assignments: tuple[tuple[str, str], ...] = ()
    """Its own `NAME=value` prefixes, or what it sets if it is an `export`."""
    exported: tuple[tuple[str, str], ...] = ()
    """What earlier commands of the command put into its environment."""
    redirects: tuple[Redirect, ...] = ()
    stdin: str = ""
    """The body of its heredoc or here-string."""
    operator: str = ""
    """What joins it to the command before: `&&`, `||`, `|`, `&` or `;` (a line break too)."""
    directory: str = ""
    """Where it runs: relative to the top, empty at the top, absolute outside it: `a`."""
    activation: str = ""
    """The environment that an earlier command switched on, as in `source .venv/bin/activate`."""
    intent: Intent = Intent.NONE
    ecosystem: Ecosystem = Ecosystem.NONE
    spelling: str = ""
    """The form without directory and activation: `uv run pytest`."""
    dry: bool = False
    """It asks a runner for help, a version, a listing or a dry run."""
    pipefail: bool = False
    errexit: bool = False
    """`set -e` is in force."""
    tested: bool = False
    """It follows `if`, `while`, `until` or `!`, so that failing is an answer and no error."""
    looped: bool = False
    background: bool = False

    @property
    def form(self) -> str:
        """Its spelling without arguments: `cd a && uv run pytest`."""
        move = f"cd {quoted(self.directory)}" if self.directory else ""
        return " && ".join(part for part in (move, self.activation, self.spelling) if part)

    @property
    def bare(self) -> bool:
        """Whether it names its program alone, with no path, launcher or activation."""
        return bool(self.words) and not (self.explicit_path or self.launchers or self.activation)

    @property
    def explicit_path(self) -> bool:
        return bool(self.words) and ("/" in self.words[0] or "\\" in self.words[0])

    @property
    def is_check(self) -> bool:
        """Whether it sets out to run tests."""
        return self.intent is Intent.TESTS and not self.dry


def quoted(word: str) -> str:
    """Quote `word`. Unlike `shlex.quote`, it leaves `~`, `$HOME` and Windows paths usable."""
    if word and _SPECIAL.isdisjoint(word):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


_SPECIAL = frozenset(" \t\r\n'\"`;&|<>()#*?")
