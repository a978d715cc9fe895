"""Registering with an agent, and leaving it as it was."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import frozen

from te_core.hosts import Host
from te_core.model import Environment, Refusal
from te_core.ownership import Ownership
from te_core.runtime import detached, installed, launchers
from te_core.state_root import StateRoot

# All that `te` creates in its state root. The root may be a folder that holds other things too.
_HEX = "[0-9a-f]"
_OWN_PATTERNS = (
    *("te.db*", "config.json", "config.lock", "errors.log*", "ownership.json*", "ownership.lock"),
    *(".*.te-tmp", "bin/probe-*", f"repos/*-{_HEX * 10}", f"choices/{_HEX * 20}.json"),
    *("choices/.*.te-tmp", "hosts/*.installed", "hosts/*.removed", "opted-out"),
    *(f"run/{name}" for name in ("*.lock", "*.alive", "worker-*.sock", "probe-*")),
    *("run/stopped", "run/stuck", "run/rebuild", "run/no-plugin-formats.json", "prices.json"),
    f"experiments/{_HEX * 12}*",
    *("experiments/explore-*", "advice.json"),
)
_OWN_FOLDERS = ("bin", "run", "repos", "hosts", "choices", "experiments", "")


@frozen
class Registration:
    files: tuple[Path, ...]
    consented: bool
    """False if the person did not agree to something that our code in the agent needs."""


def register(
    root: StateRoot, host: Host, env: Environment, agree: Callable[[str], bool]
) -> Registration:
    ownership = Ownership(root.path)
    files = host.install(env, root.launchers, ownership)
    installed.mark(root, host.name, installed=True)
    question = host.consent(env, root.launchers)
    consented = not question or agree(question)
    if question and consented:
        files += host.grant(env, root.launchers, ownership)
    return Registration(tuple(dict.fromkeys(files)), consented)


def unregister(
    root: StateRoot, hosts: Sequence[Host], env: Environment, *, everything: bool
) -> tuple[list[Path], list[str]]:
    """Returns the files changed, and what could not be. Needs no database.

    With `everything`, entries written for an adapter that is no longer installed go too.
    """
    ownership = Ownership(root.path)
    names = [host.name for host in hosts]
    for name in {*names, *(installed.since(root) if everything else ())}:
        installed.mark(root, name, installed=False)
    detached.stop_all(root)
    files: list[Path] = []
    problems: list[str] = []
    for host in hosts:
        try:
            files += host.uninstall(env, root.launchers, ownership)
        except (Refusal, OSError) as error:
            problems.append(f"{host.info.title}: {error}")
    for owner in [None] if everything else names:
        try:
            files += ownership.release(owner)
        except (Refusal, OSError) as error:
            problems.append(str(error))
    if not installed.since(root) and not problems:
        launchers.remove(root)
    return list(dict.fromkeys(files)), problems


def purge(root: StateRoot) -> None:
    # A bridge can keep the skills that it offers in a folder named after its agent.
    hosts = [path.stem for path in root.path.glob("hosts/*.removed")]
    skills = [f"{host}{joint}skills" for host in hosts for joint in "/-"]
    for pattern in (*_OWN_PATTERNS, *(f"{folder}/te-*" for folder in skills)):
        for path in root.path.glob(pattern):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    for name in (*skills, *hosts, *_OWN_FOLDERS):
        with contextlib.suppress(OSError):
            (root.path / name).rmdir()
