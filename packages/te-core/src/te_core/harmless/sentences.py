"""Keep the ordinary words of a prompt or an error line."""

from __future__ import annotations

import re

from te_core.harmless.digests import HIDDEN
from te_core.harmless.vocabulary import FILE, NUMBER, TELLING, WORDS
from te_core.secrets import MASK, mask
from te_core.text import compiled

_AROUND = "\"'`()[]{}<>,.;:!?*…“”‘’«»。、"
_LETTERS = r"-{0,2}[^\W\d]+(?:(?:[-'’.]|::)[^\W\d]+){0,8}"
_PLACE = r"~?(?:/[a-z._-]+)+/?|(?:localhost|\d{1,3}(?:\.\d{1,3}){3}):\d{2,5}"
_ORDINARY = rf"{_LETTERS}|{_PLACE}|\W*|\d{{1,3}}[^\x00-\x7f]+"
_NEVER_ONE = (
    rf"{NUMBER}|{FILE}(?:[:(][\d:,]{{1,12}}|::[\w:]+)?|[A-Z]{{1,3}}\d{{3,4}}|[A-Z]+_[A-Z_]+"
)


def plain_words(text: str, *, wary: bool = True) -> str:
    """`text` without the words that mix letters, digits and signs, other than files and versions.

    If `wary`, a sentence that speaks of a password, and the next, keep only the commonest words.
    """
    kept, was_telling = [], False
    for sentence in compiled(r"(?<=[.!?] )").split(mask(text)):
        telling = wary and bool(compiled(TELLING).search(sentence.replace(MASK, "")))
        near = telling or was_telling
        kept += [_word(word, near) for word in compiled(r"(\s+)").split(sentence)]
        was_telling = telling
    return "".join(kept)


def _word(word: str, near_password: bool) -> str:
    core = word.replace(MASK, "").strip(_AROUND)
    if not core.strip() or compiled(_NEVER_ONE).fullmatch(core):
        return word
    is_plain = bool(compiled(_ORDINARY).fullmatch(core))
    if is_plain and near_password and re.search("[A-Za-zА-я]", core):
        is_telling = compiled(rf"(?:{TELLING[4:]})(?:ords?|rase|de|d|s|ь)?").fullmatch(core.lower())
        is_plain = len(core) <= 3 or core.lower() in WORDS or bool(is_telling)
    return word if is_plain else word.replace(core, HIDDEN) if core in word else HIDDEN
