"""Writing `bin/te-hook` and `bin/te`, the two paths that agents are told about."""

from __future__ import annotations

import ast
import hashlib
import os
import shlex
import sys
from pathlib import Path

from attrs import frozen

from te_core import __version__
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
    client = _client(root, sys.executable)
    # The interpreter behind the environment, which is still there once that has been deleted.
    base = getattr(sys, "_base_executable", sys.executable)
    if Path(base).is_relative_to(sys.prefix) and sys.prefix != sys.base_prefix:
        base = os.path.realpath(base)
    write_own_file(root.launchers.hook, _shebang(base, "-IS") + client, 0o700)
    command = _TE.format(variable=VARIABLE, root=str(root.path))
    write_own_file(root.launchers.te, _shebang(sys.executable, "-E") + command, 0o700)
    if sys.platform == "win32":
        # Windows reads no first line: its shells find these by the same name.
        for path, python, flag in (
            (root.launchers.hook, base, "-IS"),
            (root.launchers.te, sys.executable, "-E"),
        ):
            script = f'@rem TokenEconomizer\r\n@"{python}" {flag} "%~dp0{path.name}" %*\r\n'
            write_own_file(path.with_suffix(".cmd"), script, 0o700)
    return [root.launchers.hook, root.launchers.te]


def remove(root: StateRoot) -> None:
    for path in (root.launchers.hook, root.launchers.te):
        remove_own_file(path)
        remove_own_file(path.with_suffix(".cmd"))


def _shebang(python: str, flag: str) -> str:
    line = f"#!{python} {flag}\n"
    if len(os.fsencode(line)) <= _MAX_SHEBANG and not any(c.isspace() for c in python):
        return line
    # A kernel splits the first line at spaces. This is a command to sh and a string to Python.
    return f"#!/bin/sh\n'''exec' {shlex.quote(python)} {flag} \"$0\" \"$@\"\n' '''\n"
