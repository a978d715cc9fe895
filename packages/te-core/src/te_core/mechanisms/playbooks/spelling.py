"""Spell a command as it may be stored: portable, and with only its harmless values."""

from __future__ import annotations

import posixpath
import re
import shlex

from te_core.calls import is_scratch
from te_core.harmless import Keeper
from te_core.mechanisms.playbooks.records import HIDDEN
from te_core.secrets import MASK, mask
from te_core.shell import Intent, Role, SimpleCommand, relative_path, role, written_files
from te_core.shell.lexer import Lexer
from te_core.shell.runners import names
from te_core.text import printable

MAX_WORD = 120
MAX_WORDS = 40

_CODE_OPTIONS = names("-c -e -E -p -r --eval --print --command -command eval")
_FILE_MOVERS = names("git cp mv rm rmdir ln remove-item copy-item move-item")
_PRINTERS = names("echo printf write-output write-host")
_PLAIN = re.compile(r"[\w./:@%+=,-]+")


def writes_text(cmd: SimpleCommand) -> bool:
    """Whether it is an edit made from the shell, so that its words may be a file's content."""
    return role(cmd) is Role.WRITE and cmd.program not in _FILE_MOVERS


def has_inline_code(cmd: SimpleCommand) -> bool:
    words = cmd.arguments
    for at, word in enumerate(words[:-1]):
        if word in _CODE_OPTIONS:
            # After a script's name, the option is the script's own.
            first = cmd.intent is Intent.INTERPRETER and all(w[:1] == "-" for w in words[:at])
            if first or (word != "-p" and re.search(r"[;({>]", words[at + 1])):
                return True
    return False


def spell(cmd: SimpleCommand, top: str, *, feeds: bool = False) -> list[str]:
    """Spell a command's words and redirects. `feeds` says that it is piped into a program."""
    return Keeper(top).words(_spelled(cmd, top, feeds), cmd)


def _spelled(cmd: SimpleCommand, top: str, feeds: bool) -> list[str]:
    if cmd.program in _PRINTERS and feeds and len(cmd.arguments) == 1:
        answer = cmd.arguments[0]
        return [cmd.program, answer if answer.isalpha() and len(answer) <= 3 else HIDDEN]
    if cmd.program in _PRINTERS or (writes_text(cmd) and cmd.operator != "|"):
        files = (mask(path)[-MAX_WORD:] for path in written_files(cmd, top)[:5])
        return [cmd.program, HIDDEN, *(w for path in files for w in (">", printable(path)))]
    if has_inline_code(cmd):
        option = next(word for word in cmd.arguments if word in _CODE_OPTIONS)
        before = cmd.words[: cmd.words.index(option)]
        plain = [
            word if len(word) <= MAX_WORD and _PLAIN.fullmatch(word) else HIDDEN for word in before
        ]
        return [*mask(" ".join(plain[:MAX_WORDS])).replace(MASK, HIDDEN).split(), option, HIDDEN]
    text = mask(cmd.text)
    simple = next(iter(Lexer().split(text)), None)
    if simple is None or not simple.words:
        return [HIDDEN]
    words = [_word(word, text, cmd, top) for word in simple.words[:MAX_WORDS]]
    if words[0] != simple.words[0] and simple.words[0][:1] == "/" and "/" not in words[0]:
        words[0] = f"./{words[0]}"
    if len(simple.words) > MAX_WORDS:
        words.append(HIDDEN)
    for redirect in simple.redirects:
        if redirect.operator.startswith("<<"):
            words += ["<<<", HIDDEN]
        elif redirect.operator == "<" or (redirect.writes and not _is_log(redirect.target, cmd)):
            words += [redirect.operator, _word(redirect.target, text, cmd, top)]
    return words


def move(origin: str, target: str) -> list[str]:
    """The words that lead from one of a checkout's folders to another."""
    if origin == target:
        return []
    inside = not any(folder.startswith(("/", "~", "$")) for folder in (origin, target))
    path = posixpath.relpath(f"/{target}", f"/{origin}") if inside else target or "."
    path = printable(mask(path))[:MAX_WORD]
    if path[:1] not in "~$":
        path = shlex.quote(path)
    elif "$(" not in path:  # quotes would keep the shell from expanding its start
        path = re.sub(r"""[\s'"&;()<>|]""", r"\\\g<0>", path)
    return ["cd", path, "&&"]


def _is_log(target: str, cmd: SimpleCommand) -> bool:
    checks = cmd.intent in (Intent.TESTS, Intent.BUILD)
    return target == "/dev/null" or target.endswith(".log") or (checks and is_scratch(target))


def _word(word: str, text: str, cmd: SimpleCommand, top: str) -> str:
    """`word`, quoted as it was in `text`, so that a glob or a variable stays one."""
    head, equals, _ = word.partition("=")
    head = f"{head}=" if equals and _PLAIN.fullmatch(head) and len(head) < 40 else ""
    if MASK in word or len(word) > MAX_WORD + len(top) or "\n" in word or printable(word) != word:
        return head + HIDDEN
    value = word[len(head) :]
    if f"'{value}'" in text and not _PLAIN.fullmatch(value):
        quote = "'"
    elif f'"{value}"' in text and not _PLAIN.fullmatch(value):
        quote = '"'
    elif word and f" {word} " in f" {text} " and not re.search(r"\s", word):
        quote = ""
    else:
        quote = None
    if top and f"{value}/".startswith(f"{top}/") and cmd.directory[:1] != "/":
        value = posixpath.relpath(f"/{relative_path(value, top)}", f"/{cmd.directory}")
    if quote is not None:
        return f"{head}{quote}{value}{quote}"
    if "$" in value and "'" not in text and '"' not in value and "\\$" not in text:
        return f'{head}"{value}"'
    return head + shlex.quote(value)
