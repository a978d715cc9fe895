"""Find the files that a command prints, writes or restores, keyed as by `relative_path`."""

from __future__ import annotations

import re
from collections.abc import Iterable

from te_core.shell.paths import relative_path
from te_core.shell.records import Intent, SimpleCommand
from te_core.shell.roles import edits_in_place
from te_core.shell.runners import names

MAX_FILES = 200
UNNAMED = "?"
"""Stands for files that are written where the command does not say which."""

# Each program with its options that take a value.
_PRINTERS = {
    **dict.fromkeys(names("cat less more tac type diff zcat sort"), frozenset[str]()),
    **dict.fromkeys(("head", "tail"), names("-n -c --lines --bytes")),
    **dict.fromkeys(("bat", "batcat"), names("-r --line-range -l --language --style")),
    **dict.fromkeys(("get-content", "gc"), names("-totalcount -tail -head -first -encoding")),
    "nl": names("-b -w -s -v -n"),
    "cut": names("-c -d -f -b"),
}
_SCRIPTED = names("sed gsed awk gawk jq yq perl ruby")
_GIVES_SCRIPT = names("-e --expression -f --file")
_PATCHED = r"\n(?:\*\*\* (?:(?:Update|Add|Delete) File|Move to): ([^\n]+)|\+\+\+ (?:b/)?([^\t\n]+))"
_NAMED = r"""\(\s{0,20}(?:r?["']([^"'\n]{1,300})["']|([\w.]{1,60}))"""
_SCRIPT_WRITES = (
    ("open(", "open" + _NAMED + r"""\s{0,20},\s{0,20}(?:mode=)?["'](?:[wax]|r\+)"""),
    (".write_", "Path" + _NAMED + r"\)\.write_(?:text|bytes)\("),
    (".write_", r"()\b(\w{1,60})\.write_(?:text|bytes)\("),
    ("File", r"(?:(?:write|append)(?:Text)?File(?:Sync)?|File\.write)" + _NAMED),
    ("Bun.write", r"Bun\.write" + _NAMED),
)
_BOUND = r"""\b(\w{1,60}) ?= ?(?:[\w.]{0,20}Path\()?r?["']([^"'\n]{1,300})["']"""


def printed_files(cmd: SimpleCommand, top: str = "") -> tuple[str, ...]:
    """The files whose text it prints, whole or in part. See also `prints_diff`."""
    files: list[str] = []
    if cmd.program == "git" and cmd.subcommand in ("show", "cat-file", "diff", "blame"):
        operands = _operands(cmd.arguments, names("-L -U"))
        if "--" in cmd.arguments:
            files = list(cmd.arguments[cmd.arguments.index("--") + 1 :])
        else:
            files = [w for w in operands if ":" not in w and _has_extension(w)]
        # `REV:path` is spelled from the top.
        stored = [relative_path(w.partition(":")[2], top) for w in operands if ":" in w]
        return (*stored, *_keys(files, cmd, top))
    if cmd.program in _PRINTERS:
        files = _operands(cmd.arguments, _PRINTERS[cmd.program])
    elif cmd.program in _SCRIPTED and cmd.intent is Intent.NONE and not edits_in_place(cmd):
        files = _after_script(cmd)
    else:
        return ()
    files += [redirect.target for redirect in cmd.redirects if redirect.operator == "<"]
    return _keys(files, cmd, top)


def prints_diff(cmd: SimpleCommand) -> bool:
    """Whether it prints a diff or stored source, of files that it need not name."""
    if cmd.program != "git":
        verb = cmd.arguments[:1] if cmd.program in ("gh", "glab") else ()
        return cmd.program in ("diff", "delta", "difft") or verb == ("diff",)
    if cmd.subcommand in ("log", "stash", "whatchanged"):
        return any(w in ("-p", "-u", "--patch") or w.startswith("-L") for w in cmd.arguments)
    return cmd.subcommand in ("diff", "show", "range-diff", "diff-tree", "blame", "cat-file")


def written_files(cmd: SimpleCommand, top: str = "") -> tuple[str, ...]:
    """The files that it writes, logs and temporary ones too. `UNNAMED` may be among them."""
    files = [redirect.target for redirect in cmd.redirects if redirect.writes]
    program = cmd.program
    if edits_in_place(cmd):
        files += _after_script(cmd) or [UNNAMED]
    elif program == "tee":
        files += _operands(cmd.arguments)
    elif program in ("set-content", "add-content", "out-file"):
        files += _operands(cmd.arguments, names("-value -encoding"))[:1]
    elif program in ("cp", "mv") and len(operands := _operands(cmd.arguments)) == 2:
        files += [word for word in operands[1:] if _has_extension(word)]
    elif program in ("patch", "apply_patch", "applypatch") or (
        program == "git" and cmd.subcommand in ("apply", "am")
    ):
        if names("--check --dry-run --stat --numstat").isdisjoint(cmd.arguments):
            files += patched_files("\n".join((*cmd.arguments, cmd.stdin))) or [UNNAMED]
    elif cmd.intent is Intent.INTERPRETER:
        files += _written_by_script("\n".join((*cmd.arguments, cmd.stdin)))
    devices = ("$null", "nul", "NUL", "")
    return _keys((f for f in files if f not in devices and not f.startswith("/dev/")), cmd, top)


def restored_files(cmd: SimpleCommand, top: str = "") -> tuple[str, ...]:
    """The files or folders that `git restore` or `git checkout` may put back; `""` is the top."""
    if cmd.program != "git" or cmd.subcommand not in ("restore", "checkout"):
        return ()
    if "--staged" in cmd.arguments and "--worktree" not in cmd.arguments:
        return ()
    return _keys(_operands(cmd.arguments, names("-b -B -s --source")), cmd, top)


def patched_files(patch: str) -> list[str]:
    """The files that a unified diff or a `*** Begin Patch` text changes."""
    found = (a or b for a, b in re.findall(_PATCHED, "\n" + patch))
    return [file.strip() for file in found if file != "/dev/null"]


def _written_by_script(script: str) -> list[str]:
    targets = [
        target
        for literal, pattern in _SCRIPT_WRITES
        if literal in script
        for target in re.findall(pattern, script)
    ]
    bound = dict(re.findall(_BOUND, script)) if any(name for _, name in targets) else {}
    return [path or bound.get(name, UNNAMED) for path, name in targets]


def _after_script(cmd: SimpleCommand) -> list[str]:
    """The files of a program such as `sed`, whose first operand is its script."""
    given = not _GIVES_SCRIPT.isdisjoint(cmd.arguments) and cmd.program not in ("jq", "yq")
    valued = _GIVES_SCRIPT if given else names("-v")
    # `-E` is no `-e`, and BSD sed wants a suffix after `-i`, most often the empty one.
    words = [word for word in cmd.arguments if word not in ("", ".bak", "-E", "-F")]
    return _operands(words, valued)[0 if given else 1 :]


def _operands(words: Iterable[str], valued: frozenset[str] = frozenset()) -> list[str]:
    found, skip = [], False
    for word in words:
        if not skip and not word.startswith(("-", "+", "<(")):
            found.append(word)
        skip = not skip and (word in valued or (len(word) > 2 and word.lower() in valued))
    return found


def _has_extension(word: str) -> bool:
    stem, _, ending = word.rpartition("/")[2].rpartition(".")
    return bool(stem) and ".." not in word and ending[:1].isalpha()


def _keys(files: Iterable[str], cmd: SimpleCommand, top: str) -> tuple[str, ...]:
    unique = list(dict.fromkeys(files))[:MAX_FILES]
    keys = (f if f == UNNAMED else relative_path(f, top, cmd.directory) for f in unique)
    return tuple(dict.fromkeys(keys))
