"""Detect what text is from its content: errors, source code or diffs."""

from __future__ import annotations

import re

from te_core.text import compiled

GLANCE = 400
"""Only so much of a line is searched, which bounds every pattern's work."""

# Each alternative opens with a plain letter, which lets `re` skip to the places that can match.
_TROUBLE = (
    r"error|fail|fatal|panic|exception|traceback|critical|severe|emerg|warn|denied|refused|"
    r"reject|declined|timed out|abort|killed|segfault|segmentation|assert|expected|invalid|"
    r"cannot|can't|could not|unable to|not found|no such|out of memory|deadlock|corrupt|conflict|"
    r"missing|✖|✗|✕|×|✘|❌|err(?<!\werr)o?\b|crit(?<!\wcrit)\b|wrn(?<!\wwrn)\b|ftl(?<!\wftl)\b|"
    r"not ok(?<!\wnot ok)\b|fehler|nicht|erreur|échec|échou|impossib|imposible|fallo|falló|falh|"
    r"no se p|błąd|ошибк|не удал|помилк|错误|錯誤|失败|失敗|エラー|오류|실패"
)
_PLACE = r"\w\.[A-Za-z]\w{0,7}(?::\d|\(\d+[,)]|:\[\d|\", line \d|:line \d)"
_HUNK = r"\n(?:diff --(?:git|cc) |@@+ -\d+(?:,\d+)? [-+]\d|\*\*\* Begin Patch|<{7} |\*{15}\n)"
_NUMBER = r"\s{0,8}\d{1,7}(?:\t|[:→|-]| {1,2}(?=\D))"
_CODE = (
    r"(?:def|class|import|from|return|elif|func|fn|pub|use|impl|let|const|var|function|export|"
    r"package|public|private|protected|static|type|struct|enum|interface|module|require|using|"
    r"namespace|val|fun|async|await|raise|yield|local|echo|"
    r"SELECT|INSERT|CREATE|ALTER|UPDATE|FROM|WHERE|RUN|COPY) |"
    r"(?:if|for|while|with|try|except|else|switch|case|match)\b.*(?:[:{)]|then|do)$|"
    r"(?:end|fi|done|esac|else|pass|break|continue)$|assert[ (]|"
    r"//|/\*|\*/|\* @|#include|#define|#!|\"\"\"|```|@[a-zA-Z][\w.]*(?:\(|$)|\((?:def|let|ns )|"
    r"[\w.$\[\]\"'-]{1,80}(?:: [\w\[\], |.]{1,60})? (?:[:+|-]?=|<-|=>|::) |[A-Z_]{2,60}=\S*$|"
    r"[\w.]{1,80}\(.*[(),]$|[})\]]+[,;)]*$|[(\[{].*[)\]}],$|</?[A-Za-z][\w:.-]*[ >/]|.*[;{]$"
)


def is_trouble(line: str) -> bool:
    return compiled(_TROUBLE).search(line[:GLANCE].lower()) is not None


def troubled(lines: list[str]) -> list[str]:
    """The lines that `is_trouble` takes. Words that none of them holds are not searched for."""
    text = "\n".join(lines).lower()
    words = [word for word in _TROUBLE.split("|") if word.partition("(")[0] in text]
    search = re.compile("|".join(words) or "(?!)").search
    return [line for line in lines if search(line[:GLANCE].lower())]


def names_place(line: str) -> bool:
    return compiled(_PLACE).search(line, 0, GLANCE) is not None


def sample(lines: list[str], size: int = 200) -> list[str]:
    """The starts of some lines that are not blank, from all over a text."""
    step = max(len(lines) // size, 1) | 1  # odd, so as not to fall in step with pairs of lines
    return [line[:GLANCE] for line in lines[::step] if line and not line.isspace()]


def mostly(lines: list[str], pattern: str, share: float) -> bool:
    """Whether at least `share` of a sample of `lines` open with `pattern`."""
    some, match = sample(lines), compiled(pattern).match
    possible = len(some)
    for line in some:
        if not match(line):
            possible -= 1
            if possible / len(some) < share:
                return False
    return bool(some)


def is_diff(text: str) -> bool:
    return compiled(_HUNK).search("\n" + text) is not None


def is_source(lines: list[str]) -> bool:
    """Whether a fair part of `lines` is code. Line numbers before them make no difference."""
    some = _bare(lines)
    code = len(list(filter(compiled(_CODE).match, some)))
    return bool(lines) and (lines[0].startswith("#!") or code >= max(0.25 * len(some), 2))


def _bare(lines: list[str]) -> list[str]:
    numbered = compiled(_NUMBER)
    return [
        (line[number.end() :] if (number := numbered.match(line)) else line).strip()
        for line in sample(lines, 100)
    ]
