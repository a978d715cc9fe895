"""Keep a command's program, subcommand and flags, and the values that are known to be harmless."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from attrs import define, field

from te_core.harmless.digests import DIGEST, HIDDEN, stand_in
from te_core.harmless.sentences import plain_words
from te_core.harmless.vocabulary import FILE, NUMBER, ONE_DASH_FLAGS, WORDS
from te_core.secrets import MASK, mask
from te_core.shell import RUNNERS, SimpleCommand, is_absolute, parse, program_name, relative_path
from te_core.shell.runners import names
from te_core.text import compiled

_MAX_CHARS, _MAX_SCRIPT_CHARS, _MAX_UNKNOWN = 2000, 50_000, 2
_JOINTS = names("| && || ; &")
_WORD = r"""(?:[^\s'"]+|'[^']*'?|"[^"]*"?)+"""
_HEAD = r"(?:--?)?[A-Za-z_][\w.-]{0,60}="
_PARTS = r"""([\s/\\:=@,'"]+)"""
_VARIABLE = r"\$\{?(?:[A-Z_]+|[a-z]{1,4}|\d)\}?"
_ALWAYS = (
    rf"{NUMBER}|{FILE}|\W*|\.?[A-Za-z]{{1,3}}|\d?[<>]+&?\d?|HEAD[~^]\d{{0,2}}|(?:test_|Test[A-Z])[A-Za-z_]+"
    rf"|{_VARIABLE}|v?<[a-z][a-z0-9_]*(?:\.\.\.)?>|{DIGEST.pattern}"
)
_UNMIXED = r"[^\W\d_]*|\d{1,5}|\w{1,3}"
_SECRET_FLAG = r"(?i:--?[\w.-]*(?:pass|pw|pin\b|secret|token|key|cred|auth\b)[\w.-]*)|<<<"
_SHORT_FLAG = r"(?i:-[a-z]?p)|-[wa]"
_NO_SHORT_ONE = {*RUNNERS, *names("git docker podman mkdir cp ls grep rg ps tar curl ssh rsync")}
_SIGNS_IN = (
    r"(?i)passw|pass(?:in|out)?\b|pwd?\b|secret|creds|credential|log[io]n|unlock|\bauth\b|kinit"
    r"|sqlplus|sudo -S|\w[:/]\S+@|<<<|парол"
)


@define
class Keeper:
    """Any other value becomes a stand-in, which is equal for equal values."""

    top: str = ""
    """The checkout, whose paths are harmless."""
    trusting: bool = False
    """Words of letters alone stay too, in a command that shows no sign of signing in."""
    dropped: set[str] = field(factory=set, init=False)
    _cmd: SimpleCommand = field(default=SimpleCommand(text=""), init=False)
    _letters_stay: bool = field(default=False, init=False)

    @staticmethod
    def signs_in(command: str) -> bool:
        return bool(compiled(_SIGNS_IN).search(compiled(FILE).sub("", command[:_MAX_CHARS])))

    def command(self, cmd: SimpleCommand) -> str:
        return " ".join(self.words(_split(cmd.text), cmd))

    def line(self, text: str) -> str:
        """Commands that have not been parsed, such as those that an earlier release stored."""
        return " ".join(self.pipeline(_split(text)))

    def pipeline(self, words: Sequence[str]) -> list[str]:
        kept: list[str] = []
        whole = " ".join(words)
        for is_joint, group in groupby(words, _JOINTS.__contains__):
            own = list(group)
            cmd = next(iter(parse(" ".join(own))), SimpleCommand(text=""))
            kept += own if is_joint else self.words(own, cmd, whole)
        return kept

    def words(self, words: Sequence[str], cmd: SimpleCommand, context: str = "") -> list[str]:
        """One word for each of `words`, which spell `cmd` with their quotes."""
        self._cmd = cmd
        self._letters_stay = self.trusting and not self.signs_in(context or cmd.text)
        return [self._word(*pair) for pair in zip(("", *words), words, strict=False)]

    def value(self, text: str) -> str:
        """Each part of a path, address or phrase is judged alone, unless little of it is known."""
        bare = text.strip("'\"")
        if MASK in text or mask(bare) != bare or len(text) > _MAX_CHARS:
            return HIDDEN
        if self._is_harmless(bare):
            return text
        parts = compiled(_PARTS).split(text)
        unknown = [at for at in range(0, len(parts), 2) if not self._is_harmless(parts[at])]
        self.dropped.update(parts[at] for at in unknown)
        if len(unknown) > _MAX_UNKNOWN or not all(map(_is_word, (parts[at] for at in unknown))):
            return stand_in(bare)
        return "".join(stand_in(part) if at in unknown else part for at, part in enumerate(parts))

    def error(self, line: str, cmds: Sequence[SimpleCommand]) -> str:
        """An error line, which may repeat what `cmds` were given."""
        if line.startswith(("exit status ", "failed: ")):  # then it is the command itself
            return line.partition(":")[0]
        for cmd in cmds[:12]:
            given = compiled(_PARTS).split(f"{cmd.text[:_MAX_CHARS]} {cmd.stdin[:200]}")[::2]
            kept = compiled(_PARTS).split(self.command(cmd))
            gone = {part[2:] if part[:1] == "-" else part for part in given if part not in kept}
            gone.update(re.findall(r"[^\W_]{4,}", " ".join(gone)))
            self.dropped.update(part for part in gone if not self._is_harmless(part))
        for part in sorted((p for p in self.dropped if p and p in line), key=len, reverse=True):
            line = re.sub(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", HIDDEN, line)
        return plain_words(line)

    def _word(self, before: str, word: str) -> str:
        cmd, bare = self._cmd, word.strip("'\"")
        if head := compiled(_HEAD).match(word):
            name, value = word[: head.end()], word[head.end() :]
            if (
                name[0] != "-"
                and not _is_letters(name[:-1].replace("_", ""))
                and not name.isupper()
            ):
                return self.value(word)
            return name + self._after(f"--{name[:-1].lstrip('-')}", value)
        if word[:1] == "-" and not compiled(NUMBER).fullmatch(word):
            return self._flag(word)
        is_form = bare == cmd.subcommand or program_name(bare) in _programs(cmd)
        # After a flag that no table knows, its value can be taken for the subcommand.
        in_doubt = before[:1] == "-" and before not in ("-m", "--") and "=" not in before
        if is_form and mask(bare) == bare and (not in_doubt or program_name(bare) in RUNNERS):
            return word
        if is_form and _is_letters(bare) and not self._may_take_one(before):
            return word
        return self._after(before, word)

    def _may_take_one(self, flag: str) -> bool:
        """Whether a password often follows `flag`. Then not even a digest is kept."""
        is_short = compiled(_SHORT_FLAG).fullmatch(flag) and self._cmd.program not in _NO_SHORT_ONE
        return bool(is_short or compiled(_SECRET_FLAG).fullmatch(flag))

    def _after(self, flag: str, value: str) -> str:
        if self._may_take_one(flag):
            bare = value.strip("'\"")
            pattern = rf"{FILE}|{_VARIABLE}|<\w+>|\d\d?|v?\d+\.\d+\.\d+|{DIGEST.pattern}|\W*"
            if not (compiled(pattern).fullmatch(bare) or self._is_in_checkout(bare)):
                self.dropped.add(bare)
                return HIDDEN
        return self.value(value)

    def _flag(self, word: str) -> str:
        plain = r"--(?:[a-z]+\d{0,3}(?:[-.][a-z]+\d{0,3})*)?|-(?:[A-Za-z]{0,4}|[A-Za-z]\d{1,3})"
        if compiled(plain).fullmatch(word) or word[1:] in ONE_DASH_FLAGS or word[1:] in WORDS:
            return word
        return word[:2] + self._after(word[:2], word[2:])  # a value may follow with no space

    def _is_harmless(self, part: str) -> bool:
        if compiled(_ALWAYS).fullmatch(part) or part.lower().lstrip(".") in WORDS:
            return True
        pieces = re.split("[-_.]", part.lower())
        if self._letters_stay and all(map(compiled(_UNMIXED).fullmatch, pieces)):
            return True
        rest = [piece for piece in pieces if piece not in WORDS]
        is_made_of_words = rest != pieces and all(map(compiled(_ALWAYS).fullmatch, rest))
        return is_made_of_words or self._is_in_checkout(part)

    def _is_in_checkout(self, part: str) -> bool:
        """Whether it is a path in the checkout, or a word of the checkout's script that runs."""
        if not self.top or not part or len(part) > 300 or "\0" in part:
            return False
        path = relative_path(part, self.top, self._cmd.directory)
        if not is_absolute(path) and os.path.lexists(os.path.join(self.top, path)):
            return True
        return _is_letters(part) and any(part in words for words in self._scripts())

    def _scripts(self) -> Iterator[list[str]]:
        for word in self._cmd.words[:2]:
            path = relative_path(word, self.top, self._cmd.directory)
            if not is_absolute(path) and os.path.isfile(file := os.path.join(self.top, path)):
                with contextlib.suppress(OSError), open(file, encoding="latin-1") as script:
                    yield re.findall(r"[\w-]+", script.read(_MAX_SCRIPT_CHARS))


def _split(text: str) -> list[str]:
    return compiled(_WORD).findall(mask(text[:_MAX_CHARS]))


def _programs(cmd: SimpleCommand) -> set[str]:
    return {cmd.program, *cmd.launchers, *cmd.wrappers} - {""}


def _is_letters(text: str) -> bool:
    return bool(compiled(r"[^\W\d_]+(?:[-_.][^\W\d_]+)*").fullmatch(text))


def _is_word(text: str) -> bool:
    return bool(compiled(r"[\w.+-]+").fullmatch(text))
