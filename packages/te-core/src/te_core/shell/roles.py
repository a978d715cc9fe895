"""Classify a simple shell command as a read, set-up, wait or run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum

from te_core.shell.reader import MOVES, is_activation
from te_core.shell.records import Intent, SimpleCommand
from te_core.shell.runners import names


class Role(str, Enum):
    READ = "read"  # shows text that was there already, from files, history, logs or a pipe
    SEARCH = "search"
    LIST = "list"  # names files, processes or the state of something
    SETUP = "setup"  # prepares the shell or a folder, or prints its own words
    WRITE = "write"  # changes files or git's state, and runs nothing of the project's
    WAIT = "wait"
    RUN = "run"


def _table(**programs: str) -> dict[str, Role]:
    return {program: Role(role) for role, words in programs.items() for program in words.split()}


_PROGRAMS = _table(
    read="cat bat batcat head tail less more nl tac sed gsed awk gawk cut sort uniq tr column "
    "jq yq xxd od hexdump strings diff cmp comm paste fold rev zcat base64 tee man journalctl "
    "dmesg read get-content gc select-object select sort-object out-string out-null "
    "format-table format-list tee-object foreach-object pdftotext",
    search="grep egrep fgrep zgrep rg ag ack ast-grep find fd fdfind locate pgrep which whereis "
    "command type test [ [[ select-string sls findstr where where-object get-command test-path",
    list="ls ll dir tree eza wc stat file du df pwd ps lsof env printenv date whoami id uname "
    "hostname realpath readlink dirname basename nproc seq md5sum sha256sum shasum "
    "get-childitem gci get-item get-location get-process measure-object resolve-path",
    setup=" ".join(MOVES) + " popd pop-location export set unset source . alias echo printf "
    "true : mkdir mktemp touch chmod umask ulimit trap shopt local declare deactivate clear "
    "kill pkill killall break continue exit write-output write-host",
    write="cp mv rm rmdir ln patch apply_patch applypatch set-content add-content out-file "
    "new-item remove-item copy-item move-item",
    wait="sleep wait start-sleep wait-process wait-job wait-on wait-for-it wait-for-it.sh",
)
_GIT = _table(
    read="show diff log blame cat-file reflog shortlog whatchanged range-diff diff-tree",
    search="grep check-ignore merge-base",
    list="status ls-files ls-tree rev-parse rev-list describe show-ref for-each-ref branch remote "
    "tag config",
    write="add apply restore checkout switch stash reset rm mv clean",
)
_SERVICES = _table(read="view diff logs log api describe inspect", list="list ls ps get status")
_WAITING_VERBS = {
    "gh": ("run watch", "pr checks", "run list", "run view", "pr status"),
    "glab": ("ci status", "ci view"),
    "kubectl": ("wait", "rollout status"),
    "docker": ("wait",),
    "podman": ("wait",),
}
_FOLLOW = names("-f -F --follow -Wait")
_STATUS_QUERIES = names("statusCheckRollup mergeStateStatus")
# Every command that `waits` takes has one of these in it.
_WAITING_SIGN = re.compile(r"sleep|wait|watch|pg_isready|pgrep|-[fz0]\b|--follow|gh\b|glab|kubectl")


def role(cmd: SimpleCommand) -> Role:
    program = cmd.program
    if not cmd.words:
        return Role.SETUP if cmd.assignments else Role.LIST if cmd.wrappers else Role.RUN
    if cmd.dry:
        return Role.LIST
    if program == "git":
        return Role.LIST if cmd.intent is Intent.GIT_REFS else _GIT.get(cmd.subcommand, Role.RUN)
    if program in _WAITING_VERBS:
        verbs = (cmd.subcommand, *cmd.arguments[:1])
        default = Role.WAIT if waits(cmd) else Role.RUN
        return next((_SERVICES[verb] for verb in verbs if verb in _SERVICES), default)
    if is_activation(cmd):
        return Role.SETUP
    if edits_in_place(cmd):
        return Role.WRITE
    if cmd.intent is not Intent.NONE:
        return Role.RUN
    found = _PROGRAMS.get(program, Role.RUN)
    if found in (Role.READ, Role.SETUP) and any(
        redirect.writes and redirect.target != "/dev/null" for redirect in cmd.redirects
    ):
        return Role.WRITE
    return found


def only_looks(cmd: SimpleCommand) -> bool:
    """Whether it only reads, searches, lists or sets up."""
    return role(cmd) in (Role.READ, Role.SEARCH, Role.LIST, Role.SETUP)


def edits_in_place(cmd: SimpleCommand) -> bool:
    if cmd.program not in ("sed", "gsed", "perl", "ruby", "yq"):
        return False
    for word in cmd.arguments:
        flags = word.partition(".")[0]
        if word.startswith(("--in-place", "--inplace")):
            return True
        if (
            flags[:1] == "-"
            and "i" in flags
            and not flags[1:].partition("i")[0].strip("Ernplaszw07")
        ):
            return True
    return False


def waits(cmd: SimpleCommand) -> bool:
    """Whether it waits for something, or asks how something that runs elsewhere is getting on."""
    program, arguments = cmd.program, cmd.arguments
    if _PROGRAMS.get(program) is Role.WAIT or "watch" in cmd.wrappers:
        return True
    if program in ("tail", "journalctl", "get-content") or "logs" in cmd.words[1:4]:
        return not _FOLLOW.isdisjoint(arguments)
    if program in _WAITING_VERBS:
        verbs = (cmd.subcommand, " ".join((cmd.subcommand, *arguments[:1])))
        if any(verb in _WAITING_VERBS[program] for verb in verbs):
            return not any(word.startswith("--log") for word in arguments)
        if program == "kubectl":
            return cmd.subcommand == "get"
        fields = (part for word in arguments for part in word.split(","))
        return any(f in _STATUS_QUERIES or "check-runs" in f or "actions/runs" in f for f in fields)
    if program in ("aws", "az", "gcloud"):
        return "wait" in arguments[:4]
    return program in ("pg_isready", "pgrep") or (program, *arguments[:1]) in (
        ("kill", "-0"),
        ("nc", "-z"),
    )


def may_poll(command: str) -> bool:
    """Rule out cheaply most of the commands that `polls` would turn down."""
    return _WAITING_SIGN.search(command.lower()) is not None


def polls(cmds: Sequence[SimpleCommand]) -> bool:
    """Whether a whole command is a wait. A test run or a build after a `sleep` is none."""
    working = (Intent.TESTS, Intent.BUILD)
    return any(map(waits, cmds)) and not any(cmd.intent in working for cmd in cmds)
