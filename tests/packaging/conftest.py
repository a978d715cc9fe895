"""A copy of the project to build from, and a sandbox that reaches the package index."""

import os
import shutil
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
INDEX_PREFIXES = ("PIP_", "SSL_CERT_", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX")
INDEX_NAMES = ("REQUESTS_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "UV_NATIVE_TLS")


def copy_project(to):
    to.mkdir()
    shutil.copy(PROJECT / "pyproject.toml", to)
    shutil.copy(PROJECT / ".gitignore", to)
    shutil.copy(PROJECT / "LICENSE", to)
    for folder in ("packages", "scripts"):
        shutil.copytree(PROJECT / folder, to / folder, ignore=shutil.ignore_patterns("__pycache__"))
    return to


@pytest.fixture(scope="session")
def index_settings(tmp_path_factory):
    """The caller's package-index settings and nothing else, with caches that all tests share."""
    settings = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(INDEX_PREFIXES) or name.upper() in INDEX_NAMES
    }
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    for name, file in (("PIP_CONFIG_FILE", "pip/pip.conf"), ("UV_CONFIG_FILE", "uv/uv.toml")):
        if (config / file).is_file():
            settings.setdefault(name, str(config / file))
    cache = tmp_path_factory.mktemp("cache")
    return settings | {"PIP_CACHE_DIR": str(cache / "pip"), "UV_CACHE_DIR": str(cache / "uv")}


@pytest.fixture(scope="session")
def uv():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which("uv", path=path) or pytest.fail("these tests need uv: pip install uv")


@pytest.fixture
def checkout(box):
    return copy_project(box.root / "a checkout")


@pytest.fixture
def claude_on_path(box):
    """A stand-in that only tells its version: real agents never run with the network open."""
    program = box.write(box.root / "agents/claude", '#!/bin/sh\necho "2.1.358 (Claude Code)"\n')
    program.chmod(0o755)
    box.path.append(program.parent)
    return program
