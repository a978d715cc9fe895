"""Every check of the project. `python3 scripts/test.py --list` names them."""

import os
import runpy
import shutil
import subprocess
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv"
nox.options.sessions = ["lint", "tests", "packaging"]

ROOT = Path(__file__).parent
WORKSPACE = nox.project.load_toml(ROOT / "pyproject.toml")
CORE = ROOT / "packages/te-core"
PYTHONS = nox.project.python_versions(nox.project.load_toml(CORE / "pyproject.toml"))
AGENT_VERSIONS = {
    file.parent.name.removeprefix("te_"): runpy.run_path(str(file))["TESTED_VERSIONS"]
    for file in sorted(ROOT.glob("packages/*/src/*/versions.py"))
    if CORE not in file.parents
}
ADAPTERS = [ROOT / f"packages/te-{host}" for host in AGENT_VERSIONS]
EXAMPLES = [file.parent for file in sorted(ROOT.glob("examples/*/pyproject.toml"))]
CORPUS = Path(os.environ.get("TE_TEST_CORPUS") or ROOT.parent / "shared/corpus")
# One more than the cores, since a test of a real agent spends part of its time waiting.
PARALLEL = (f"--numprocesses={min((os.cpu_count() or 1) + 1, 8)}", "--dist=worksteal")

LIFE_CYCLE = (
    *("pytest", "--noconftest", "-o", "markers=network", "-p", "no:cacheprovider"),
    "tests/platforms/test_life_cycle.py",
)


def expose_pyenv_versions() -> None:
    """pyenv has a shim on PATH for each Python that it holds, but runs only the selected ones."""
    if pyenv := shutil.which("pyenv"):
        selected = subprocess.check_output([pyenv, "version-name"], text=True).strip()
        held = subprocess.check_output([pyenv, "versions", "--bare"], text=True).split()
        os.environ["PYENV_VERSION"] = ":".join([selected, *held])


expose_pyenv_versions()


def install(session: nox.Session, group: str, *adapters: Path) -> None:
    """Install a dependency group, the core and the given adapters."""
    editable = [f"--editable={path}" for path in (CORE, *adapters)]
    session.install(*nox.project.dependency_groups(WORKSPACE, group), *editable)


def run_tests(session: nox.Session, markers: str) -> None:
    install(session, "test", *ADAPTERS, *EXAMPLES)
    everything = ["tests", *map(str, EXAMPLES)]
    session.run("pytest", *PARALLEL, "-m", markers, *(session.posargs or everything))


@nox.session
def lint(session: nox.Session) -> None:
    """Style, types and the layering of imports."""
    install(session, "lint", *ADAPTERS)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("mypy", "scripts")
    session.run("lint-imports")


@nox.session
def tests(session: nox.Session) -> None:
    """The unit tests, and the newest version of each real agent."""
    run_tests(session, "not network and not thorough")


@nox.session(python=[PYTHONS[0], PYTHONS[-1]])
def unit(session: nox.Session) -> None:
    """The tests that need no agent, on the lowest and the highest Python."""
    run_tests(session, "not agent and not network")


@nox.session(python=PYTHONS[0])
def lowest(session: nox.Session) -> None:
    """The tests that need no agent, with each dependency at the lowest version that is allowed."""
    session.env["UV_RESOLUTION"] = "lowest-direct"
    run_tests(session, "not agent and not network")


@nox.session
@nox.parametrize(
    ("host", "version"),
    [
        nox.param(host, version, id=f"{host}-{version}", tags=[host])
        for host, versions in AGENT_VERSIONS.items()
        for version in versions
    ],
)
def matrix(session: nox.Session, host: str, version: str) -> None:
    """One adapter, installed with the core alone, against one version of its agent."""
    install(session, "test", ROOT / f"packages/te-{host}")
    own, agent = f"tests/{host}", f"--agent={host}@{version}"
    session.run("pytest", *PARALLEL, agent, "-m", "not network", own, *session.posargs)
    others = ("-m", "agent and not network", f"--ignore={own}", "tests")
    session.run("pytest", *PARALLEL, agent, *others, *session.posargs)


@nox.session
def packaging(session: nox.Session) -> None:
    """The tests that need the package index: the wheels and the install command."""
    install(session, "test", *ADAPTERS, *EXAMPLES)
    session.install("uv", "pipx")
    session.run("pytest", "-m", "network", *session.posargs)


@nox.session
def platform(session: nox.Session) -> None:
    """From installing to uninstalling, on this system, with no agent. It needs Node.js."""
    session.install("pytest")
    session.run(*LIFE_CYCLE, *session.posargs)


@nox.session
def wine(session: nox.Session) -> None:
    """The same under Wine, with Python, PowerShell and Node.js for Windows. It needs micromamba."""
    folder = Path(session.create_tmp()).absolute()
    programs, wheels, listed = folder / "programs", folder / "wheels", folder / "wheels.txt"
    if not (programs / "python.exe").exists():
        # Python 3.12 aborts under Wine 8.
        packages = ("python=3.11", "pip", "powershell", "nodejs=22")
        source = ("--override-channels", "--channel=conda-forge", "--platform=win-64")
        create = ("micromamba", "create", "--yes", "--quiet", f"--prefix={programs}", *source)
        session.run_install(*create, *packages, external=True)
    # pip would read the dependencies' markers as this system's, so uv makes the list.
    session.install("pip", "uv")
    # Newer builds of rpds-py need a library that Wine 8 lacks.
    listed.with_suffix(".in").write_text("hatchling\npytest\nrpds-py<0.18.1\n")
    shutil.rmtree(wheels, ignore_errors=True)
    needs = (str(CORE / "pyproject.toml"), str(listed.with_suffix(".in")))
    version = "--python-version=3.11"
    windows = ("--python-platform=windows", version)
    session.run("uv", "pip", "compile", "-q", *needs, *windows, f"--output-file={listed}")
    only = ("--platform=win_amd64", version, "--only-binary=:all:", "--no-deps")
    session.run("pip", "download", "-q", *only, f"--dest={wheels}", f"--requirement={listed}")

    def on_z(path: Path) -> str:
        return "Z:" + str(path).replace("/", "\\")

    env = {
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "PATH": os.environ["PATH"],
        "PIP_FIND_LINKS": on_z(wheels),
        "PIP_NO_INDEX": "1",
        "WINEDEBUG": "-all",
        "WINEPATH": ";".join(on_z(programs / name) for name in ("", "Library/bin", "powershell")),
        "WINEPREFIX": str(folder / "prefix"),
    }

    def run(*argv: str) -> None:
        # Through a pipe: under Wine, Python does not start when its output goes to a file.
        print(session.run(*argv, env=env, include_outer_env=False, external=True, silent=True))

    python = ("wine", str(programs / "python.exe"), "-m")
    try:
        run("wine", "winecfg", "-v", "win10")
        # Wine's own powershell.exe runs nothing, and would be taken for Windows PowerShell.
        shutil.rmtree(folder / "prefix/drive_c/windows/system32/WindowsPowerShell", True)
        run(*python, "ensurepip")
        run(*python, "pip", "install", "-q", "pytest")
        run(*python, *LIFE_CYCLE, *session.posargs)
    finally:
        subprocess.run(["wineserver", "--kill"], env=env)  # that of this prefix alone


@nox.session
def benchmarks(session: nox.Session) -> None:
    """Every script in benchmarks/, or those named after `--`."""
    folder = ROOT / "benchmarks"
    known = sorted(file.stem for file in folder.glob("[!_]*.py"))
    names = [Path(name).stem for name in session.posargs] or known
    if unknown := [name for name in names if name not in known]:
        session.error(f"no benchmark named {', '.join(unknown)}: choose from {', '.join(known)}")
    install(session, "test", *ADAPTERS)
    env = {"PYTHONPATH": str(ROOT / "tests")}
    if CORPUS.is_dir():
        env["TE_TEST_CORPUS"] = str(CORPUS)
    failed = []
    for name in names:
        try:
            session.run("python", str(folder / f"{name}.py"), env=env)
        except nox.command.CommandFailed:
            failed.append(name)
    if failed:
        session.error(f"failed or missed a target: {', '.join(failed)}")


@nox.session
def repomap(session: nox.Session) -> None:
    """The repository map's tests, with the real aider."""
    install(session, "test", *ADAPTERS)
    # aider pins all of its dependencies and supports fewer versions of Python.
    aider = Path(session.virtualenv.location, "aider")
    session.run_install(
        "uv", "venv", "--no-project", "--clear", "--python=>=3.10,<3.13", str(aider)
    )
    session.run_install("uv", "pip", "install", f"--python={aider}", "aider-chat")
    env = {"TE_TEST_AIDER_PYTHON": str(aider / "bin/python")}
    session.run("pytest", "tests/repomap", *session.posargs, env=env)


@nox.session
def task_sets(session: nox.Session) -> None:
    """Experiments on Web-Bench, on SWE-bench's formats, and on this project's own commits."""
    install(session, "test", *ADAPTERS)
    tools = Path(session.virtualenv.location, "tools").resolve()
    swebench = tools / "swebench"
    session.run_install("uv", "venv", "--no-project", "--allow-existing", str(swebench))
    session.run_install("uv", "pip", "install", f"--python={swebench}", "swebench")
    packages = ("@playwright/test@1.56.1", "serve@14")
    session.run_install(
        "npm", "install", f"--prefix={tools}", "--no-fund", *packages, external=True
    )
    env = {"TE_TEST_TASK_SETS": str(tools)}
    session.run("pytest", "tests/experiments/test_task_sets.py", *session.posargs, env=env)
