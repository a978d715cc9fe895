"""Our handlers in `hooks.json`, and the keys and hashes by which Codex trusts a handler."""

from __future__ import annotations

import hashlib
import re
import shlex
from pathlib import Path

from attrs import frozen

from te_codex import paths
from te_core import Entry, Environment, Launchers, SettingsFile, documents
from te_core.adapting import powershell_command
from te_core.logfiles import Row, as_dict, as_list, as_text, canonical

HOLDING = "PreModelRequest"
# Any change to a handler costs every user their trust in it.
TIMEOUTS = {
    "SessionStart": 15,
    "UserPromptSubmit": 60,
    "PreToolUse": 15,
    "PostToolUse": 15,
    "Stop": 15,
    "SessionEnd": 3,  # the most that Codex allows
    HOLDING: 300,  # older versions pass over this event
}
_MATCHERS = {"PreToolUse": {"matcher": "apply_patch"}}
_OUR_EVENTS = re.compile(rf"te-hook\W{{1,4}}{paths.HOST}\W{{1,3}}(\w+)")
_GROUPS = {"type": "array", "items": {"type": "object"}}
_SCHEMA = {"properties": {"hooks": {"type": "object", "additionalProperties": _GROUPS}}}


@frozen(kw_only=True)
class Handler:
    event: str
    key: str
    """It holds the handler's position, so it changes when an earlier group is removed."""
    hash: str
    is_ours: bool
    is_current: bool
    """It is ours, and starts this state root's hook in this version's way."""
    group: Row


def file(env: Environment) -> SettingsFile:
    return SettingsFile(path=paths.codex_home(env) / "hooks.json", format="json", schema=_SCHEMA)


def command(launchers: Launchers, event: str) -> str:
    """Exit code 2 would block the prompt or the call, so no failure may get through."""
    if launchers.interpreter:  # Codex runs a hook in the session's shell
        return powershell_command(*launchers.hook_argv, paths.HOST, event)
    return f"{shlex.quote(str(launchers.hook))} {paths.HOST} {event} || true"


def entries(launchers: Launchers) -> dict[str, list[Entry]]:
    wanted = {}
    for event, timeout in TIMEOUTS.items():
        handler = {"type": "command", "command": command(launchers, event), "timeout": timeout}
        group = {**_MATCHERS.get(event, {}), "hooks": [handler]}
        wanted[event] = [Entry(("hooks", event), group, member=True)]
    return wanted


def lack_holding(env: Environment) -> bool:
    """Whether our hooks were installed by a release that did not hold requests."""
    text = (documents.read(file(env).path) or b"").decode(errors="replace")
    events = _OUR_EVENTS.findall(text)
    return "SessionStart" in events and HOLDING not in events


def handlers(path: Path, launchers: Launchers) -> list[Handler]:
    """Every handler in the file, the user's too, in order."""
    found = []
    for event, groups in as_dict(documents.load(path, "json").get("hooks")).items():
        label = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
        for position, group in enumerate(map(as_dict, as_list(groups))):
            for index, handler in enumerate(map(as_dict, as_list(group.get("hooks")))):
                found.append(
                    Handler(
                        event=event,
                        key=f"{path}:{label}:{position}:{index}",
                        hash=_hash(label, group, handler),
                        is_ours=_is_ours(as_text(handler.get("command"))),
                        is_current=handler.get("command") == command(launchers, event),
                        group=group,
                    )
                )
    return found


def _is_ours(line: str) -> bool:
    """Whether it is all as we write it, with nothing of the user's around it."""
    start = r"""[^\s']*|'(?:[^']|'"'"')*|"[^"]*|try \{ & '.*"""
    end = r"\|\| (?:true|exit 0)|\} catch \{\}; exit 0"
    middle = rf"""te-hook['"]? '?{paths.HOST}'? '?\w+'? """
    return bool(re.fullmatch(f"(?:{start}){middle}(?:{end})", line))


def _hash(label: str, group: Row, handler: Row) -> str:
    identity = {"event_name": label, "hooks": [{"async": False, "timeout": 600, **handler}]}
    if "matcher" in group:
        identity["matcher"] = group["matcher"]
    return "sha256:" + hashlib.sha256(canonical(identity).encode(errors="replace")).hexdigest()
