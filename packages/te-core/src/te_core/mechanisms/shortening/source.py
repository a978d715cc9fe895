"""Telling source code, documents and diffs by their content alone."""

from __future__ import annotations

from te_core.mechanisms.shortening.signs import compiled, is_stamped, sample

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
_DOCUMENT = r"#{1,4} \S|[-*] \S|\d{1,2}\. \S|\| "
_SETTING = r"(?:- )?[\w.\"/-]{1,60}:(?: \S|$)|\[[\w.\"-]{1,80}\]$"


def is_diff(text: str) -> bool:
    return compiled(_HUNK).search("\n" + text) is not None


def is_source(lines: list[str]) -> bool:
    """Whether a fair part of `lines` is code. Line numbers before them make no difference."""
    some = _bare(lines)
    code = len(list(filter(compiled(_CODE).match, some)))
    return bool(lines) and (lines[0].startswith("#!") or code >= max(0.25 * len(some), 2))


def is_document(lines: list[str]) -> bool:
    """Whether `lines` read like Markdown, YAML or the like."""
    some = [line for line in _bare(lines) if not is_stamped(line)]
    enough = max(0.5 * len(sample(lines, 100)), 2)
    headings = sum(1 for line in lines[:2000] if line.startswith(("# ", "## ", "### ")))
    marked = sum(1 for line in some if compiled(f"{_DOCUMENT}|{_SETTING}").match(line))
    return marked >= enough or (headings >= 2 and len(some) >= enough)


def _bare(lines: list[str]) -> list[str]:
    numbered = compiled(_NUMBER)
    return [
        (line[number.end() :] if (number := numbered.match(line)) else line).strip()
        for line in sample(lines, 100)
    ]
