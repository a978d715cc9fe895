"""Decide how long an agent may be made to wait for a command. One that may never end gets none."""

from __future__ import annotations

import re

from te_core.shell.reader import parse
from te_core.shell.records import Intent, SimpleCommand
from te_core.shell.roles import Role, role, waits
from te_core.shell.runners import names

# Under the five minutes for which the shortest prompt cache lasts.
KNOWN_SECONDS = 240
# This is all that a server can cost which neither its name nor its output gives away.
UNKNOWN_SECONDS = 60

_STAYING = names(
    "serve server runserver devserver httpd nginx daemon listen dev develop start up run bootrun "
    "preview watch watchall watchexec watcher nodemon entr inotifywait fswatch air reload "
    "storybook vite next nuxt astro flask uvicorn gunicorn hypercorn daphne fastapi streamlit "
    "gradio jupyter celery rails puma caddy mongod postgres ngrok tunnel proxy forward tail ping "
    "top htop infinity app"
)
_ASKING = names(
    "read input login init create configure console repl shell attach ssh sudo passwd vi vim nano "
    "less more psql mysql sqlite3 redis mongosh irb ipython pdb gdb lldb"
)
_STAYING_FLAG = re.compile(
    r"--?(?:watch\w*(?!\w*=false)|w|it|follow|looponfail|continuous|reload|serve|open|ui|pdb|trace|"
    r"interactive|inspect[\w-]*|port)(?:=|$)",
    re.IGNORECASE,
)
_FINITE_VERB = re.compile(r"^$|build|compile|check|lint|clippy|vet|fmt|format|install|sync|^ci$")
_SCRIPT_RUNNERS = names("npm pnpm yarn bun")
_ENDLESS_LOOP = re.compile(r"\bwhile\s+(?:true|:|1)(?!\w)", re.IGNORECASE)
_SERVES = re.compile(
    r"\b(?:listening|serving|watching|watch mode|watch usage|waiting for (?:file )?changes|"
    r"ready (?:in|on|to accept)|running (?:on|at)|server (?:is )?(?:started|running|ready))\b|"
    r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):\d|ctrl.c|press \S+ to",
    re.IGNORECASE,
)
_ASKS = re.compile(r"(?:[?:>$#›»]|[\[(]\w+/[\w/]+[\])]|\(Pdb\))[ \t]*\Z|\?\s*\Z")


def longest_wait(command: str, output: str | None = None) -> int:
    """The seconds for which it is safe to wait. `output` is None before the command has started."""
    if _ENDLESS_LOOP.search(command):
        return 0
    if output and (_SERVES.search(output) or _ASKS.search(output[-200:])):
        return 0
    return min((_seconds(cmd, output is not None) for cmd in parse(command)), default=0)


def _seconds(cmd: SimpleCommand, output_seen: bool) -> int:
    if cmd.program == "gh" and waits(cmd):
        return KNOWN_SECONDS
    is_plain = role(cmd) not in (Role.RUN, Role.WAIT) and cmd.program != "read"
    follows = waits(cmd) and role(cmd) is Role.READ  # `tail -f`
    if follows or {"watch", "sudo"} & {*cmd.wrappers}:
        return 0
    if is_plain:
        return KNOWN_SECONDS
    if any(map(_STAYING_FLAG.match, cmd.arguments)):
        return 0
    is_build = cmd.intent in (Intent.BUILD, Intent.PACKAGE) and _FINITE_VERB.search(cmd.subcommand)
    is_check = cmd.intent is Intent.TESTS or is_build
    # A check's arguments name what it checks, such as `tests/test_server.py`.
    verbs = [cmd.subcommand, *(word for word in cmd.arguments[:1] if is_build and word.isalpha())]
    named = verbs if is_check else [cmd.program, cmd.subcommand, *cmd.arguments]
    words = set(re.split(r"[^a-z0-9]+", " ".join(named).lower()))
    if words & (_STAYING - {"run"} if is_check else _STAYING) or words & _ASKING:
        return 0
    if cmd.intent is Intent.INTERPRETER and not (cmd.arguments or cmd.subcommand or cmd.stdin):
        return UNKNOWN_SECONDS if len(cmd.words) > 1 or cmd.operator == "|" else 0
    # `npm test` can stand for a watcher, which only its output would show.
    is_known = is_check and (output_seen or cmd.program not in _SCRIPT_RUNNERS)
    return KNOWN_SECONDS if is_known or cmd.program == "sleep" else UNKNOWN_SECONDS
