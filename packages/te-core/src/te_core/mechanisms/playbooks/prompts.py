"""Extract a prompt's keywords, and tell whether two prompts are about the same."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Set

from te_core.harmless import digest
from te_core.mechanisms.playbooks.records import Run
from te_core.shell.runners import names

GIST_CHARS = 600
MAX_TERMS = 32
QUESTION = "?"
"""The term of a prompt that asks about something, as opposed to asking for it."""

_READ_CHARS = 50_000
_OPENING = re.compile(r"<([A-Za-z][\w-]{0,40})(\s[^<>]{0,300})?>|```")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]+|[가-힣]+|[^\\W_{_UNSPACED}가-힣]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ments?|ings?|ions?|ies|ed|es|(?<!s)s|e|y)$")
_RUSSIAN_ENDING = re.compile(r"(?<=\w{3})(?:ами|ями|ого|ему|ому|[аеиоуыэюя][ймхв]|[аеиоуыэюяйь]+)$")
_PARTICLE = re.compile(
    "(?<=..)(?:해주세요|해줘요?|하세요|합니다|했어요?|에서는?|으로|에게|까지|부터|하고|하기|하자"
    "|[은는이가을를에의와과도로만해])$"
)
_ASKING = names("why what where who when which explain describe почему зачем объясни 왜")
_FILLER = names(
    """a about again ahead all also an and any are as at be but by can continue could did do does
    for from get go going good great has have here hi how i if in into is it its just let lets like
    ll me my need next no not now of ok okay on one or our out please s should so some sure t thank
    thanks that the their them then there these they this those to too up us ve want was we were
    will with would yeah yep yes you your
    в для да давай и из к на не по пожалуйста с теперь это 그리고 좀 이제 해줘 주세요 해주세요
    """
)


def gist(prompt: str) -> str:
    """The person's own words: no fenced code, and none of the blocks that tools wrap around them.

    Where a plain block is all there is, as when a button sent the prompt, its text stands in.
    """
    text, own, wrapped, at = prompt[:_READ_CHARS], [], [], 0
    unclosed: set[str] = set()
    while opening := _OPENING.search(text, at):
        closing = f"</{opening[1]}>" if opening[1] else "```"
        end = -1 if closing in unclosed or len(unclosed) > 50 else text.find(closing, opening.end())
        # A tag with attributes holds an attached file, which may go on past what is read.
        attached = not opening[1] or "=" in (opening[2] or "")
        if end < 0 and not attached:
            unclosed.add(closing)
            own.append(text[at : opening.end()])
            at = opening.end()
            continue
        own.append(text[at : opening.start()])
        if not attached:
            wrapped.append(text[opening.end() : end])
        at = len(text) if end < 0 else end + len(closing)
    said = " ".join(" ".join([*own, text[at:]]).split())
    return said or " ".join(" ".join(b for b in wrapped if not _OPENING.search(b)).split())


def split(text: str) -> list[str]:
    """The words of `text`, in one case and one Unicode form."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("ё", "е"))


def is_dense(word: str) -> bool:
    """Whether it is in a script where words are joined to particles, or to each other."""
    return "가" <= word[0] <= "힣" or "\u3040" <= word[0] <= "\u9fff"


def is_filler(word: str) -> bool:
    return word in _FILLER or word in _ASKING


def stem(word: str) -> str:
    """`word` without its ending or particle. The rest is a prefix of it."""
    if word.isascii():
        return _ENDING.sub("", word)
    return (_PARTICLE if is_dense(word) else _RUSSIAN_ENDING).sub("", word)


def pairs(word: str) -> list[str]:
    return [word[at : at + 2] for at in range(max(len(word) - 1, 1))]


def keywords(text: str) -> dict[str, str]:
    """The first terms of a gist, each with the word that it was made from."""
    words = split(text[:GIST_CHARS])
    found = {QUESTION: words[0]} if words and words[0] in _ASKING else {}
    for word in words:
        if len(found) >= MAX_TERMS:
            break
        if "\u3040" <= word[0] <= "\u9fff":
            found |= {pair: pair for pair in pairs(word)}
        elif len(word) > 1 and not is_filler(word) and not _is_number(word):
            found.setdefault(_term(word), word)
    return found


def terms(words: Iterable[str]) -> frozenset[str]:
    """The terms of a playbook's trigger."""
    return frozenset(term for word in words for term in keywords(word))


def digests(terms: Iterable[str]) -> tuple[str, ...]:
    """Terms as they are stored."""
    return tuple(term if term == QUESTION else digest(term) for term in terms)


def terms_of(run: Run) -> frozenset[str]:
    return frozenset(run.terms or digests(keywords(run.prompt)))


def indexed(word: str) -> list[str]:
    """The digests under which a prompt's word is found."""
    return list(digests(pairs(word) if is_dense(word) else [_term(word)]))


def are_similar(one: Set[str], other: Set[str]) -> bool:
    shared, (fewer, more) = len((one & other) - {QUESTION}), sorted((len(one), len(other)))
    same_mood = (QUESTION in one) == (QUESTION in other)
    return shared > 0 and same_mood and shared >= fewer / 3 and shared >= more / 5


def fit(shared: int, trigger: int, prompt: int) -> float:
    """How well a prompt matches a trigger, from their numbers of terms. 0 is no match."""
    if not shared:
        return 0
    enough = shared >= 0.6 * trigger or (shared == prompt and shared >= trigger / 2)
    # One or two words of a long prompt about something else are chance.
    return shared * shared / trigger if enough and (shared >= 4 or shared >= prompt / 4) else 0


def matches(trigger: Set[str], prompt: Set[str]) -> bool:
    if QUESTION in prompt and QUESTION not in trigger:
        return False
    return fit(len(trigger & prompt), len(trigger), len(prompt)) > 0


def _is_number(word: str) -> bool:
    return word.removeprefix("v")[:1].isdigit()


def _term(word: str) -> str:
    root = stem(word[:40])
    if not root.isascii():
        return root if is_dense(root) else root[:5]
    doubled = len(root) > 3 and root[-1] == root[-2] and root.isalpha()  # "shipping" and "ship"
    return root[:-1] if doubled else root
