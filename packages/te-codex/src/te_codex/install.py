"""Install, check and remove our hooks and our skill, for this user."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from te_codex import config, hooks, paths, policy, skills, trust
from te_codex.hooks import Handler
from te_core import (
    Entry,
    Environment,
    Finding,
    Launchers,
    Ownership,
    Refusal,
    SettingsFile,
    documents,
    hookimpl,
)
from te_core.documents import Scaffold
from te_core.safe_files import remove_own_file
from te_core.text import tilde

_PURPOSE = "install"
_SETUP = "`te setup --host codex`"


@hookimpl
def te_install(env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
    file = hooks.file(env)
    with _keeping_trust(env, launchers):
        ownership.apply(file, hooks.entries(launchers), host=paths.HOST, purpose=_PURPOSE)
        _remove_unrecorded(file, [h for h in _of_any_root(env, launchers) if not h.is_current])
    skill = skills.command_files(paths.codex_home(env), launchers.te)
    ownership.apply_files(skill, host=paths.HOST, purpose=_PURPOSE, checkout=None)
    return [file.path, *skill]


@hookimpl
def te_consent(env: Environment, launchers: Launchers) -> str | None:
    known = trust.states(env)
    if all(trust.is_trusted(handler, known) for handler in _ours(env, launchers)):
        return None
    return (
        "Codex runs a hook only once you trust it, and hooks run outside its sandbox. Mark "
        f"TokenEconomizer's hooks as trusted in {tilde(paths.user_config(env), env.home)}, in "
        "place of Codex's own review?"
    )


@hookimpl
def te_grant(env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
    trust.grant(env, _ours(env, launchers), ownership)
    return [paths.user_config(env)]


@hookimpl
def te_uninstall(env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
    file, skill = hooks.file(env), skills.command_files(paths.codex_home(env), launchers.te)
    before = {path: documents.read(path) for path in (file.path, paths.user_config(env), *skill)}
    trust.revoke(env, _of_any_root(env, launchers), ownership)
    with _keeping_trust(env, launchers):
        ownership.apply(file, {}, host=paths.HOST, purpose=_PURPOSE)
        _remove_unrecorded(file, _of_any_root(env, launchers))
    trust.put_back(env)
    ownership.apply_files({}, host=paths.HOST, purpose=_PURPOSE, checkout=None)
    for path in skill:
        if remove_own_file(path):
            with suppress(OSError):
                path.parent.rmdir()
    return [path for path, content in before.items() if documents.read(path) != content]


@hookimpl
def te_doctor(env: Environment, launchers: Launchers, checkout: Path) -> list[Finding]:
    try:
        problem = _problem(env, launchers)
    except Refusal as refusal:
        problem = str(refusal)
    healthy = f"installed and trusted in {tilde(hooks.file(env).path, env.home)}"
    own = Finding(topic="hooks", text=problem or healthy, ok=not problem)
    return [own, *policy.findings(env, checkout)]


def _problem(env: Environment, launchers: Launchers) -> str:
    ours, known = _ours(env, launchers), trust.states(env)
    if not ours:
        return f"not installed: run {_SETUP}"
    if missing := [event for event in hooks.TIMEOUTS if all(h.event != event for h in ours)]:
        return f"not installed for {', '.join(missing)}: run {_SETUP}"
    if not os.access(launchers.hook, os.X_OK):
        return f"{tilde(launchers.hook, env.home)} is missing: run {_SETUP}"
    if config.lookup(config.of_user(env), "features", "hooks") is False:
        return f"switched off by features.hooks in {tilde(paths.user_config(env), env.home)}"
    if not all(trust.is_trusted(handler, known) for handler in ours):
        return f"not trusted, so Codex skips them: run {_SETUP}, or review them with /hooks"
    if off := [h.event for h in ours if known[h.key].get("enabled") is False]:
        return f"switched off for {', '.join(off)}: switch them on with /hooks"
    return ""


def _ours(env: Environment, launchers: Launchers) -> list[Handler]:
    return [handler for handler in _of_any_root(env, launchers) if handler.is_current]


def _of_any_root(env: Environment, launchers: Launchers) -> list[Handler]:
    return [h for h in hooks.handlers(hooks.file(env).path, launchers) if h.is_ours]


@contextmanager
def _keeping_trust(env: Environment, launchers: Launchers) -> Iterator[None]:
    """Removing a group of ours moves the user's later ones, and trust goes by position."""
    path = hooks.file(env).path
    before = hooks.handlers(path, launchers)
    yield
    trust.follow(env, before, hooks.handlers(path, launchers))


def _remove_unrecorded(file: SettingsFile, ours: list[Handler]) -> None:
    """Remove the hooks of ours that `Ownership` has no record of, such as an edited one."""
    alone = [handler for handler in ours if len(handler.group["hooks"]) == 1]
    groups = [Entry(("hooks", handler.event), handler.group, member=True) for handler in alone]
    config.remove(file, groups, Scaffold([group.path for group in groups]))
