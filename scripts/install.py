"""Install TokenEconomizer into an environment of its own, and set it up for your agents.

Run it again to upgrade.
"""

# Standard library only, and syntax that an old Python can read far enough to be told so.
import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PACKAGES = Path(__file__).resolve().parent.parent / "packages"
LOWEST_PYTHON = (3, 10)
WINDOWS = os.name == "nt"


class Failure(Exception):
    """A cause that the user can mend."""


def require_python() -> None:
    if sys.version_info < LOWEST_PYTHON:
        needed, found = (".".join(map(str, v[:2])) for v in (LOWEST_PYTHON, sys.version_info))
        raise Failure(f"Python {needed} or newer is needed, and {sys.executable} is {found}.")


def program(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if WINDOWS else f"bin/{name}")


def succeeds(python: Path, code: str) -> bool:
    command = [str(python), "-I", "-c", code]
    try:
        return subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def require_ours(environment: Path) -> None:
    if any(environment.glob("*")) and not (environment / "pyvenv.cfg").is_file():
        raise Failure(f"{environment} holds something other than a Python environment: move it.")


def lasting_python() -> str:
    """Homebrew deletes `Cellar/NAME/VERSION` at an upgrade, and keeps the link `opt/NAME`."""
    real = os.path.realpath(sys.executable)
    linked = re.sub(r"/Cellar/([^/]+)/[^/]+/", r"/opt/\1/", real, count=1)
    return linked if linked != real and os.path.exists(linked) else sys.executable


def ensure_environment(environment: Path) -> Path:
    """Return the environment's Python, making it anew if it is missing or no longer runs."""
    python = program(environment, "python")
    if succeeds(python, "import pip"):
        return python
    require_ours(environment)
    if not all(map(importlib.util.find_spec, ("venv", "ensurepip"))):
        raise Failure(
            f"{sys.executable} lacks the venv or ensurepip module. "
            "On Debian and Ubuntu, install the package python3-venv."
        )
    if subprocess.call([lasting_python(), "-I", "-m", "venv", "--clear", str(environment)]):
        raise Failure(f"could not make a Python environment in {environment}.")
    return python


def pip_install(python: Path, requirements: "list[str]") -> None:
    """pip rebuilds and reinstalls a folder every time, whatever its version number."""
    options = ["--quiet", "--no-user", "--disable-pip-version-check"]
    if subprocess.call([str(python), "-I", "-m", "pip", "install", *options, *requirements]):
        raise Failure("pip could not install the packages; its reason is above.")


def own_environment() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME", ""))
    if not data.is_absolute():
        data = Path.home() / ".local/share"
    return data / "tokeneconomizer/venv"


def launcher() -> Path:
    return Path.home() / ".local/bin" / ("te.cmd" if WINDOWS else "te")


def batch_file(te: Path) -> bytes:
    """Stands in for a link on Windows, where making one takes a privilege."""
    escaped = str(te).replace("%", "%%")
    return f'@"{escaped}" %*\r\n'.encode("oem")


def leads_to(link: Path, te: Path) -> bool:
    if WINDOWS:
        return link.is_file() and link.read_bytes() == batch_file(te)
    return link.is_symlink() and os.path.realpath(link) == os.path.realpath(te)


def add_launcher(te: Path) -> str:
    """Put `te` where the user's programs are; return what to tell the user."""
    link = launcher()
    if not leads_to(link, te):
        if os.path.lexists(link):
            return f"{link} is another program and was left alone. Run TokenEconomizer as {te}"
        try:
            link.parent.mkdir(parents=True, exist_ok=True)
            if WINDOWS:
                link.write_bytes(batch_file(te))
            else:
                link.symlink_to(te)
        except OSError as error:
            return f"Could not write {link} ({error.strerror}). Run TokenEconomizer as {te}"
    found = shutil.which("te")
    if found is None:
        return f"Installed {link}. {link.parent} is not on PATH: add it to run `te` by name."
    if os.path.realpath(found) not in (os.path.realpath(link), os.path.realpath(te)):
        return f"Installed {link}, but `te` on your PATH is another program: {found}"
    return f"Installed {link}."


def known_hosts() -> "list[str]":
    """Each adapter is named after its agent's program."""
    names = (file.parent.name[len("te-") :] for file in PACKAGES.glob("te-*/pyproject.toml"))
    return sorted(name for name in names if name != "core")


def run_te(te: Path, arguments: "list[str]") -> int:
    sys.stdout.flush()
    return subprocess.call([str(te), *arguments])


def install(environment: Path, named: "list[str]", consent: "list[str]") -> int:
    python = ensure_environment(environment)
    wanted = named or [host for host in known_hosts() if shutil.which(host)]
    # An adapter from an earlier run must keep up with the core, even if its agent is off PATH now.
    hosts = [h for h in known_hosts() if h in wanted or succeeds(python, f"import te_{h}")]
    adapters = "adapters: " + (", ".join(hosts) or "none")
    print(f"Installing TokenEconomizer ({adapters}) into {environment}", flush=True)
    pip_install(python, [str(PACKAGES / f"te-{name}") for name in ["core", *hosts]])
    te = program(environment, "te")
    print(add_launcher(te), end="\n\n")
    choices = [["--host", host] for host in named] or [[]]
    statuses = [run_te(te, ["setup", *choice, *consent]) for choice in choices]
    print()
    run_te(te, [])  # what the person's own sessions cost
    return next(filter(None, statuses), 0)


def remove(environment: Path, consent: "list[str]") -> int:
    te = program(environment, "te")
    require_ours(environment)
    if not environment.exists() and not leads_to(launcher(), te):
        print(f"Nothing is installed in {environment}.")
        return 0
    if te.exists():
        if not succeeds(program(environment, "python"), "import te_core"):
            raise Failure(f"{te} no longer runs. Install again, then remove.")
        if run_te(te, ["uninstall", *consent]):
            raise Failure("`te uninstall` did not finish, so the program stays installed.")
    if leads_to(launcher(), te):
        launcher().unlink()
    if environment.exists():
        shutil.rmtree(environment)
    with suppress(OSError):
        environment.parent.rmdir()
    print(f"Removed {environment}.")
    return 0


def main() -> int:
    require_python()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yes", action="store_true", help="agree to what `te` would ask")
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--host",
        action="append",
        default=[],
        choices=known_hosts(),
        help="set up this agent (repeatable; default: every agent on PATH)",
    )
    action.add_argument(
        "--remove", action="store_true", help="run `te uninstall`, then delete the program"
    )
    arguments = parser.parse_args()
    consent = ["--yes"] if arguments.yes else []
    if arguments.remove:
        return remove(own_environment(), consent)
    return install(own_environment(), list(dict.fromkeys(arguments.host)), consent)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
