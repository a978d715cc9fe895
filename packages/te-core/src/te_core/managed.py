"""Read the settings that an administrator has put on this machine, for `te doctor` to name."""

from __future__ import annotations

import getpass
import json
import plistlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from attrs import frozen

from te_core import documents
from te_core.documents import values
from te_core.logfiles import Row, as_dict
from te_core.model import Environment, Finding, Refusal, SettingsFile
from te_core.ownership import Ownership
from te_core.state_root import StateRoot

HOOKS = "stops our hooks, so nothing is learned or changed during a session"
PREFERENCES = Path("/Library/Managed Preferences")


@frozen
class Policy:
    source: str
    settings: Row


@frozen
class Setting:
    """One key's value, from the strongest policy that has it."""

    key: str
    source: str = ""
    value: Any = None

    def finding(self, effect: str) -> Finding:
        text = f"{self.key} in {self.source} {effect}; only an administrator can change it"
        return Finding(topic="policy", text=text, ok=False)


def setting(policies: Iterable[Policy], *path: str) -> Setting:
    """`policies` are strongest first."""
    for policy in policies:
        if (value := values.lookup(policy.settings, path)) is not values.MISSING:
            return Setting(".".join(path), policy.source, value)
    return Setting(".".join(path))


def overridden(
    policies: Sequence[Policy], file: SettingsFile, env: Environment, checkout: Path
) -> Iterator[Finding]:
    """Those of our values in a checkout's file that a policy outranks."""
    for claim in Ownership(StateRoot.of(env).path, checkout).claims(file.path):
        found = setting(policies, *claim.entry.path)
        if found.source and not (claim.entry.member or values.same(found.value, claim.entry.value)):
            yield found.finding(f"overrides what {claim.purpose} sets")


def folder(env: Environment, *, linux: str, macos: str, windows: tuple[str, str]) -> Path:
    """An agent's folder for policies. `windows` is a system folder's variable, and a name in it."""
    if sys.platform == "win32":
        return Path(env.get(windows[0]), windows[1])
    return Path(macos if sys.platform == "darwin" else linux)


def in_files(paths: Iterable[Path], format: documents.Format) -> Iterator[Policy]:
    for path in paths:
        with suppress(Refusal, OSError):
            yield Policy(str(path), documents.load(path, format))


def in_preferences(domain: str) -> Iterator[Policy]:
    """What device management has installed on macOS, for this user and for all."""
    for name in (getpass.getuser(), "") if PREFERENCES.is_dir() else ():
        path = PREFERENCES / name / f"{domain}.plist"
        with suppress(OSError, ValueError, ExpatError):
            yield Policy(str(path), as_dict(plistlib.loads(path.read_bytes())))


def in_registry(name: str) -> list[Policy]:
    """The values of Windows' key `SOFTWARE\\Policies\\NAME`. Text that is JSON is parsed."""
    policies: list[Policy] = []
    if sys.platform == "win32":
        import winreg

        path = rf"SOFTWARE\Policies\{name}"
        for hive in ("HKEY_LOCAL_MACHINE", "HKEY_CURRENT_USER"):
            with suppress(OSError), winreg.OpenKey(getattr(winreg, hive), path) as key:
                found = (winreg.EnumValue(key, n) for n in range(winreg.QueryInfoKey(key)[1]))
                settings = {label: _parsed(value) for label, value, _ in found}
                policies.append(Policy(rf"{hive}\{path}", settings))
    return policies


def _parsed(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value
