"""Writing `bin/te-hook` and `bin/te`, the two paths that agents are told about."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import os
import shlex
from pathlib import Path

from attrs import frozen

from te_core import __version__, interpreters
from te_core.safe_files import remove_own_file, write_own_file
from te_core.state_root import VARIABLE, StateRoot

_BLANKS = 'ROOT = PYTHON = WORKER = ""  # filled in by `te setup`'
_FILLED = "ROOT, PYTHON, WORKER = "
_MAX_SHEBANG = 127
_TE = """\
# TokenEconomizer's command, at a path that does not depend on PATH.
import os
import sys

os.environ[{variable!r}] = {root!a}
from te_core.cli.main import main

sys.exit(main())
"""


@frozen(kw_only=True)
class Written:
    """What an installed `te-hook` says."""

    base: str
    """The interpreter that runs it."""
    python: str
    """The one that holds the packages."""
    is_current: bool


def read(root: StateRoot) -> Written | None:
    """None for a file that is not as any version that we know of writes it."""
    text = root.launchers.hook.read_text("utf-8", "replace")
    first, _, rest = text.partition("\n")
    try:
        _, python, _ = ast.literal_eval(text.partition(_FILLED)[2].partition("\n")[0])
        through_sh = first == "#!/bin/sh"
        base = shlex.split(rest.partition("\n")[0])[1] if through_sh else first[2:].split()[0]
    except (ValueError, SyntaxError, TypeError, IndexError):
        return None
    return Written(base=base, python=python, is_current=text.endswith(_client(root, python)))


def _client(root: StateRoot, python: str) -> str:
    digest = hashlib.sha256(os.fsencode(python)).hexdigest()[:8]
    values = (str(root.path), python, f"worker-{__version__}-{digest}")
    client = Path(__file__).with_name("hook_client.py").read_text("utf-8")
    return client.replace(_BLANKS, f"{_FILLED}{values!a}")


def write(root: StateRoot) -> list[Path]:
    root.folder(root.launchers.hook.parent)
    own, base = interpreters.own(), interpreters.base()
    command = _TE.format(variable=VARIABLE, root=str(root.path))
    for path, python, flag, text in (
        (root.launchers.hook, base, "-IS", _client(root, own)),
        (root.launchers.te, own, "-E", command),
    ):
        write_own_file(path, _shebang(python, flag) + text, 0o700)
        if root.launchers.interpreter:
            write_own_file(path.with_suffix(".cmd"), _batch_file(path, python, flag), 0o700)
    return [root.launchers.hook, root.launchers.te]


def remove(root: StateRoot) -> None:
    for path in (root.launchers.hook, root.launchers.te):
        remove_own_file(path)
        remove_own_file(path.with_suffix(".cmd"))


def _shebang(python: str, flag: str) -> str:
    python = Path(python).as_posix()  # Python would read Windows' `\U` below as an escape
    line = f"#!{python} {flag}\n"
    if len(os.fsencode(line)) <= _MAX_SHEBANG and not any(c.isspace() for c in python):
        return line
    # A kernel splits the first line at spaces. This is a command to sh and a string to Python.
    return f"#!/bin/sh\n'''exec' {shlex.quote(python)} {flag} \"$0\" \"$@\"\n' '''\n"


def _batch_file(script: Path, python: str, flag: str) -> str:
    """Windows reads no first line, but its shells find this by the script's name."""
    named = python.replace("%", "%%")
    if not python.isascii():
        # The console's code page would garble it. Mostly it is the user's name, which both share.
        with contextlib.suppress(ValueError):  # they are on different drives
            named = "%~dp0" + os.path.relpath(python, script.parent).replace("%", "%%")
    return f'@rem TokenEconomizer\r\n@"{named}" {flag} "%~dp0{script.name}" %*\r\n'
