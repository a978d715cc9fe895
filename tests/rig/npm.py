"""Agents and the Node.js that runs them, installed from npm once for all test runs."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

# Not under the system's temporary folder: Codex refuses to keep its helpers there.
SCRATCH = Path(os.environ.get("TE_TEST_SCRATCH", "/var/tmp/te-rig")).resolve()
AGENTS = SCRATCH / "agents"
NODE_PACKAGE = "node@22.23.3"
NODE_BIN = AGENTS / "node22/node_modules/.bin"
# Later releases of an agent's dependencies are left out. Move this with the tested versions.
PUBLISHED_BEFORE = "2026-12-27"


class InstallError(Exception):
    pass


def install_node() -> Path:
    return install("node22", NODE_PACKAGE, "node")


def install(folder: str, package: str, program: str) -> Path:
    """Return the folder that holds `program`. Needs the network the first time."""
    root = AGENTS / folder
    bin_folder = root / "node_modules/.bin"
    if not (bin_folder / program).exists():
        AGENTS.mkdir(parents=True, exist_ok=True)
        with FileLock(AGENTS / f".{folder}.lock"):
            if not (bin_folder / program).exists():
                _install_whole(root, package, program)
    return bin_folder


def _install_whole(root: Path, package: str, program: str) -> None:
    """Install beside `root`, then rename: an interrupted install is never taken for a whole one."""
    npm = shutil.which("npm")
    if npm is None:
        raise InstallError(f"npm is not on PATH, and {package} is installed with it")
    partial = root.with_name(f".{root.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    (partial / "home").mkdir(parents=True)
    path = os.pathsep.join([str(NODE_BIN), os.environ["PATH"]])
    command = [npm, "install", "--prefix", str(partial), "--no-fund", "--no-audit", package]
    command.append(f"--before={PUBLISHED_BEFORE}")
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    if done.returncode == 0:
        # npm succeeds even when the optional package that holds the binary did not arrive.
        done = subprocess.run(
            [partial / "node_modules/.bin" / program, "--version"],
            env={"PATH": path, "HOME": str(partial / "home")},
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise InstallError(f"could not install {package}:\n{done.stdout}{done.stderr}")
    shutil.rmtree(partial / "home")
    shutil.rmtree(root, ignore_errors=True)
    partial.rename(root)
