"""Run the project's checks: python3 scripts/test.py [nox arguments].

Needs only Python and npm. nox and uv are installed under .nox/ the first time.
"""

import os
import subprocess
import sys
from pathlib import Path

from install import Failure, ensure_environment, pip_install, require_python

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".nox" / "tools"
REQUIREMENTS = ["nox>=2025.2.9", "uv>=0.8"]


def main() -> int:
    require_python()
    python = ensure_environment(TOOLS)
    installed = TOOLS / "requirements.txt"
    wanted = "\n".join(REQUIREMENTS)
    if not installed.exists() or installed.read_text() != wanted:
        pip_install(python, REQUIREMENTS)
        installed.write_text(wanted)
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(python.parent)])
    command = [str(python), "-m", "nox", *sys.argv[1:]]
    return subprocess.call(command, cwd=ROOT, env=dict(os.environ, PATH=path))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
