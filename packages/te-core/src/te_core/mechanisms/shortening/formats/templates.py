"""Grouping lines that differ only in their variable parts, and finding the odd ones in a group."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from attrs import frozen

from te_core.mechanisms.shortening.detection import GLANCE, is_stamped, is_trouble
from te_core.mechanisms.shortening.formats.unusual import far_values, rare_values
from te_core.text import compiled

ANY = "<*>"
MAX_SHAPES = 60_000
MAX_MERGED = 4000
MAX_CODES = 8
MIN_VARIANTS = 8
"""A word that takes so many values in otherwise equal lines is a variable."""

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_Words = tuple[str, ...]


@frozen
class Group:
    template: str
    members: list[int]
    stamped: bool
    trouble: bool


def groups(lines: list[str], smallest: int) -> list[Group]:
    """Those of `smallest` lines or more, in order of first appearance.

    Past `MAX_SHAPES` different lines, the rest is in none.
    """
    # Zeroing all digits at once leaves few lines for the slower steps to look at.
    shapes: dict[bytes, list[int]] = defaultdict(list)
    for at, shape in enumerate("\n".join(lines).encode().translate(_ZEROED).split(b"\n")):
        shapes[shape].append(at)
    by_words: dict[_Words, list[int]] = defaultdict(list)
    masked = _Masks()
    for shape, members in list(shapes.items())[:MAX_SHAPES]:
        text = shape.decode()
        if text[:1].strip() or is_stamped(text):  # what is indented belongs to the line above
            by_words[tuple(map(masked.__getitem__, _words(text)))] += members
    # Only stamped groups are ever joined, so any other is as large as it will get.
    found = [
        Group(" ".join(words), members, stamped, _has_trouble(words))
        for words, members in by_words.items()
        if (stamped := is_stamped(lines[members[0]])) or len(members) >= smallest
    ]
    large = (group for group in _merged(found) if len(group.members) >= smallest)
    return sorted(large, key=lambda group: group.members[0])


def odd_members(group: Group, lines: list[str]) -> Iterator[list[int]]:
    """For each value that stands out in its column, such as one 500 among 200s, who has it."""
    words = group.template.split(" ")
    # The members have as many words each, so one split of them all gives every column.
    cells = _words("\n".join([lines[at] for at in group.members]))
    if len(cells) != len(words) * len(group.members):
        return
    for place, word in enumerate(words):
        is_time = compiled(r"\d\d:\d\d|\d{4}[-/]\d\d").search(cells[place], 0, GLANCE)
        if is_time or (word != ANY and "#" not in word):
            continue
        column = cells[place :: len(words)]
        counts = Counter(column)
        if len(counts) == 1:
            continue
        odd = _far(column, counts) | _bad_statuses(counts)
        if len(counts) <= MAX_CODES or word == ANY:  # a measurement has rare values by nature
            odd |= rare_values(counts)
        holders: dict[str, list[int]] = defaultdict(list)
        for at, value in zip(group.members, column, strict=True) if odd else ():
            if value in odd:
                holders[value].append(at)
        yield from holders.values()


class _Masks(dict[str, str]):
    def __missing__(self, word: str) -> str:
        mask = word
        if "0" in word and len(word) <= GLANCE:
            mask = compiled(r"\b(?=[a-fA-F-]{0,40}0)[0a-fA-F-]{6,}\b|0+(?:[.:,-]0+)*").sub(
                "#", word
            )
        self[word] = mask
        return mask


def _words(line: str) -> list[str]:
    return (line.replace(',"', ', "') if line[:1] == "{" else line).split()


def _has_trouble(words: _Words) -> bool:
    return any(is_trouble(" ".join(words[at : at + 24])) for at in range(0, len(words[:200]), 20))


def _merged(found: list[Group]) -> list[Group]:
    """Join the groups of ordinary stamped lines that differ in a name, a path or an id."""
    plain = [g for g in found if g.stamped and not g.trouble and g.template.count(" ") < 40]
    if not MIN_VARIANTS <= len(plain) <= MAX_SHAPES:
        return [Group(g.template, sorted(g.members), g.stamped, g.trouble) for g in found]
    joined = {id(group) for group in plain}
    by_words = {tuple(group.template.split(" ")): list(group.members) for group in plain}
    if len(by_words) > MAX_MERGED // 20:
        by_words = _regrouped(by_words, _without_ids(list(by_words)))
    for _ in range(3 if len(by_words) <= MAX_MERGED else 0):
        if (keys := _without_variable_word(list(by_words))) == list(by_words):
            break
        by_words = _regrouped(by_words, keys)
    return [
        *(Group(" ".join(words), sorted(at), True, False) for words, at in by_words.items()),
        *(
            Group(g.template, sorted(g.members), g.stamped, g.trouble)
            for g in found
            if id(g) not in joined
        ),
    ]


def _regrouped(old: dict[_Words, list[int]], keys: list[_Words]) -> dict[_Words, list[int]]:
    new: dict[_Words, list[int]] = defaultdict(list)
    for key, members in zip(keys, old.values(), strict=True):
        new[key] += members
    return new


def _without_ids(keys: list[_Words]) -> list[_Words]:
    """A word with digits in it that hardly ever comes back is a random id."""
    seen = Counter(word for key in keys for word in key)
    return [tuple(ANY if seen[w] < 3 and "#" in w else w for w in key) for key in keys]


def _without_variable_word(keys: list[_Words]) -> list[_Words]:
    blanked = [[(*key[:at], ANY, *key[at + 1 :]) for at in range(len(key))] for key in keys]
    variants = Counter(option for options in blanked for option in options)
    chosen = []
    for key, options in zip(keys, blanked, strict=True):
        best = max(options, key=variants.__getitem__)
        chosen.append(best if variants[best] >= MIN_VARIANTS and _is_wordy(best) else key)
    return chosen


def _is_wordy(words: _Words) -> bool:
    """Without some words of its own, a template would swallow every short message."""
    return sum(any(map(str.isalpha, word)) and "#" not in word for word in words) >= 3


def _far(column: list[str], counts: Counter[str]) -> set[str]:
    measure = compiled(r"(?:[\w\"]{1,40}[=:])?\(?(-?\d{1,15}(?:\.\d+)?)[a-zµ%]{0,3}[,)}]?$")
    if not measure.match(next(iter(counts))):
        return set()
    numbers = {word: float(m[1]) for word in counts if (m := measure.match(word))}
    far = far_values([numbers[word] for word in column if word in numbers])
    return {word for word, number in numbers.items() if number in far}


def _bad_statuses(counts: Counter[str]) -> set[str]:
    """HTTP's error codes, in a column that has few values and mostly good ones."""
    if len(counts) > 2 * MAX_CODES:
        return set()
    status = compiled(r"(?:[\w\"]{1,40}[=:])?([1-5])\d\d[,}]?$")
    classes = {word: m[1] for word in counts if (m := status.match(word))}
    is_status = len(classes) == len(counts) and "2" in classes.values()
    return {word for word, digit in classes.items() if is_status and digit in "45"}
