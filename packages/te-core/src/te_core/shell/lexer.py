"""Split a command line into simple commands, for POSIX shells and everyday PowerShell."""

from __future__ import annotations

import re

from attrs import Factory, define

from te_core.shell.records import Redirect

MAX_CHARS = 500_000
MAX_TOKENS = 4_000
"""Words, quotes and operators in one command. A heredoc's body is one token."""

_TOKEN = re.compile(
    r"""(?P<space>(?:[ \t\r]|[\\`]\r?\n)+)
    |(?P<nested>[$<>@]\()
    |(?P<redirect>(?:\d|&|\*(?=>))?(?:<<<|<<-?|>>|>&|<&|>\||>|<))
    |(?P<operator>&&|\|\||\|&?|;;?|[&\n()])
    |(?P<herestring>@['"]\r?\n)
    |(?P<single>\$?'[^']*'?)
    |(?P<double>")
    |(?P<escape>\\.?)
    |(?P<plain>[^ \t\r\n'"\\$<>&|;()`@]+|\$\{[^}\n]{0,200}\}|`[^`]*`?|.)""",
    re.VERBOSE | re.DOTALL,
)
# Most words are this simple, and are taken whole with the space after them.
_PLAIN_WORD = re.compile(r"""(?!#)([^ \t\r\n'"\\$<>&|;()`@]+)(?: +|\Z)""")
_IN_DOUBLE = re.compile(r'\\.|"|\$\(', re.DOTALL)
_IN_NESTED = re.compile(r"""\\.|["()]|'[^']*'|(?<!<)<<-? ?\\?['"]?([A-Za-z_]\w*)['"]?""", re.DOTALL)
_DOUBLE_ESCAPE = re.compile(r'\\(["\\$`])|\\\n')


@define
class Simple:
    """A simple command, or with `bracket` set, the start or end of a subshell."""

    operator: str = ""
    bracket: str = ""
    start: int = -1
    end: int = 0
    words: list[str] = Factory(list)
    starts: list[int] = Factory(list)
    redirects: list[Redirect] = Factory(list)
    stdin: str = ""
    background: bool = False


class Lexer:
    """Reads one command and the scripts inside it, all within one allowance of tokens."""

    def __init__(self) -> None:
        self.tokens_left = MAX_TOKENS

    def split(self, text: str) -> list[Simple]:
        found: list[Simple] = []
        heredocs: list[tuple[Simple, str]] = []
        current, at = Simple(), 0
        while at < len(text) and self.tokens_left > 0:
            if plain := _PLAIN_WORD.match(text, at):
                self.tokens_left -= 1
                current.start = at if current.start < 0 else current.start
                current.starts.append(at)
                current.words.append(plain[1])
                current.end, at = plain.end(1), plain.end()
                continue
            token = _TOKEN.match(text, at)
            assert token is not None  # its last alternative takes any character
            if token.lastgroup == "space":
                at = token.end()
                continue
            self.tokens_left -= 1
            if token.lastgroup == "operator":
                current, at = _close(current, token[0], found), token.end()
                if token[0] == "\n":
                    for owner, delimiter in heredocs:
                        owner.stdin, at = _heredoc(text, at, delimiter)
                    heredocs.clear()
            elif text[at] == "#":
                at = _find(text, "\n", at)
            else:
                if current.start < 0:
                    current.start = at
                if token.lastgroup == "redirect":
                    at = token.end()
                    while text[at : at + 1] in (" ", "\t"):
                        at += 1
                    target, at = self._word(text, at)
                    current.redirects.append(Redirect(token[0], target))
                    if token[0].endswith("<<<"):
                        current.stdin = target
                    elif "<<" in token[0] and target:
                        heredocs.append((current, target.lstrip("\\")))
                else:
                    current.starts.append(at)
                    word, at = self._word(text, at)
                    current.words.append(word)
                current.end = at
        _close(current, ";", found)
        return found

    def _word(self, text: str, at: int) -> tuple[str, int]:
        parts: list[str] = []
        while token := _TOKEN.match(text, at):
            kind, part, end = token.lastgroup, token[0], token.end()
            if kind in ("space", "operator", "redirect"):
                # The `1` of `2>&1>log` is a target and no descriptor.
                if parts or not part[0].isdigit():
                    break
                part, end = part[0], at + 1
            elif kind == "single":
                part = part.lstrip("$")[1:].removesuffix("'")
            elif kind == "double":
                end = self._skip(text, end, '"')
                part = text[at + 1 : end].removesuffix('"')
                if "\\" in part:
                    part = _DOUBLE_ESCAPE.sub(r"\1", part)
            elif kind == "nested":
                end = self._skip(text, end, "(")
                part = text[at:end]
            elif kind == "herestring":
                close = _find(text, f"\n{part[1]}@", end - 1)
                part, end = text[end:close], min(close + 3, len(text))
            elif kind == "escape":
                # Within a word, a backslash before a letter is far more often a Windows path.
                in_path = parts and (part[1:].isalnum() or part[1:] in (".", "_"))
                part = part if in_path else part[1:]
            if parts:
                self.tokens_left -= 1
            parts.append(part)
            at = end
            if self.tokens_left <= 0:
                break
        return "".join(parts), at

    def _skip(self, text: str, at: int, opener: str) -> int:
        """The position after the quote or bracket that closes `opener`."""
        stack = [opener]
        while stack:
            mark = (_IN_DOUBLE if stack[-1] == '"' else _IN_NESTED).search(text, at)
            self.tokens_left -= 1
            if mark is None or self.tokens_left <= 0:
                return len(text)
            at = mark.end()
            if mark[0] == ")" or mark[0] == stack[-1] == '"':
                stack.pop()
            elif mark[0] in ('"', "(", "$("):
                stack.append(mark[0][-1])
            elif mark.lastindex:
                line = _find(text, "\n", at)
                if text.find("))", at, line) < 0:  # else it is a shift, in arithmetic
                    _, at = _heredoc(text, line + 1, mark[1])
        return at


def _close(current: Simple, operator: str, found: list[Simple]) -> Simple:
    """End `current` at `operator`, and return the command that follows."""
    empty = current.start < 0
    if not empty:
        found.append(current)
    if operator in "()":
        found.append(Simple(bracket=operator))
        return Simple(current.operator if empty and operator == "(" else ";")
    if empty and operator in ("\n", "&"):
        return current  # a continued line, or PowerShell's call operator
    current.background = operator == "&"
    return Simple({"\n": ";", ";;": ";", "|&": "|"}.get(operator, operator))


def _heredoc(text: str, start: int, delimiter: str) -> tuple[str, int]:
    """The body that begins at `start`, and the position after its closing line."""
    at = start
    while (hit := text.find(delimiter, at)) >= 0:
        line = max(text.rfind("\n", start, hit) + 1, start)
        at = _find(text, "\n", hit)
        if text[line:at].strip() == delimiter:
            return text[start:line], min(at + 1, len(text))
        at += 1
    return text[start:], len(text)


def _find(text: str, needle: str, start: int) -> int:
    at = text.find(needle, start)
    return len(text) if at < 0 else at
