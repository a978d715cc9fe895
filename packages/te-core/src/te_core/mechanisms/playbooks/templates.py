"""Turn the ways in which a step was run into one command with parameters."""

from __future__ import annotations

import fnmatch
import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from attrs import define, field

from te_core.harmless import DIGEST, stand_in
from te_core.mechanisms.playbooks.alignment import Column, likeness
from te_core.mechanisms.playbooks.records import HIDDEN, Command

PLACEHOLDER = re.compile(r"<([a-z][a-z0-9_]{0,30}(?:\.\.\.)?)>")
_BARE = re.compile(r"[\w./:@%+=,-]+")
_SPELLED = re.compile(r"[^\W_]+")
_HEAD = re.compile(r"[\w.-]+=")
_SHORT_OPTIONS = {"-m": "message", "-b": "branch", "-o": "output", "cd": "folder"}
_CODE_OPTIONS = ("-c", "-e", "--eval")

Values = Mapping[int, str]
"""What stood in one place, by turn."""


@define
class _Place:
    step: int
    at: int
    values: dict[int, str]
    many: bool = False


@define
class Parameters:
    """The parameters of one playbook, with the value that each had in each turn."""

    prompts: Sequence[str]
    known: dict[str, Values] = field(factory=dict)

    def abstract(self, text: str, turn: int) -> str:
        """`text`, with the values of that turn given by name."""
        named = {v[turn]: name for name, v in self.known.items() if len(v.get(turn, "")) > 1}
        if not named:
            return text
        # A value may be spelled out in one place, as in a file's name, and hidden in another.
        text = _SPELLED.sub(lambda m: stand_in(m[0]) if stand_in(m[0]) in named else m[0], text)
        named |= {stand_in(value): name for value, name in named.items()}
        values = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
        pattern = rf"(?:(?<![^\W_])|(?<=\bv)(?=\d))(?:{values})(?![^\W_])"
        return re.sub(pattern, lambda found: f"<{named[found[0]]}>", text)

    def word(self, place: _Place, before: str) -> str:
        words = list(place.values.values())
        head = found[0] if (found := _HEAD.match(words[0])) else ""
        values = {turn: word.removeprefix(head) for turn, word in place.values.items()}
        label = head or before
        if place.many or any(HIDDEN in word for word in words):
            return head + self._add(_name(label, values, place.many), {})
        spellings = {self.abstract(value, turn) for turn, value in values.items()}
        if len(spellings) == 1:
            return head + spellings.pop()
        values = {turn: value.strip("'\"") for turn, value in values.items()}
        if same := next((name for name, known in self.known.items() if known == values), None):
            return f"{head}<{same}>"
        prefix, suffix = self._affixes(values)
        values = {t: value[len(prefix) : len(value) - len(suffix)] for t, value in values.items()}
        return head + prefix + self._add(_name(label, values, False), values) + suffix

    def named(self, words: Sequence[str]) -> str:
        """A step. A value that never varied, but was not stored, is a parameter too."""
        named = []
        for before, word in zip(("", *words), words, strict=False):
            label = found[0] if (found := _HEAD.match(word)) else before
            parts = re.split(f"({DIGEST.pattern}|{HIDDEN})", word)
            parts[1::2] = [self._constant(value, label) for value in parts[1::2]]
            named.append("".join(parts))
        return " ".join(named)

    def _constant(self, value: str, label: str) -> str:
        for name, values in self.known.items():
            if value != HIDDEN and set(values.values()) == {value}:
                return f"<{name}>"
        return self._add(_name(label, {0: value}, False), {-1: value})

    def _affixes(self, values: Values) -> tuple[str, str]:
        """The start and the end that all values share, unless the prompts spell them out."""
        words = list(values.values())
        asked = all(value in self.prompts[turn] for turn, value in values.items())
        if asked or not all(map(_BARE.fullmatch, words)):
            return "", ""
        first = words[0]
        starts = (first[: at + 1] for at in reversed(range(len(first))) if first[at] in "/:")
        prefix = next((s for s in starts if all(w[:-1].startswith(s) for w in words)), "")
        prefix = prefix if prefix.strip("./") else ""
        rests = [word[len(prefix) + 1 :] for word in words]
        ends = (rests[0][found.start() :] for found in re.finditer("[/:.][A-Za-z]", rests[0]))
        return prefix, next((e for e in ends if all(rest.endswith(e) for rest in rests)), "")

    def _add(self, name: str, values: Values) -> str:
        stem, dots, _ = name.partition("...")
        taken = {known.rstrip(".") for known in self.known}
        names = (f"{stem}{number if number > 1 else ''}" for number in range(1, len(taken) + 2))
        name = next(name for name in names if name not in taken) + dots
        self.known[name] = values
        return f"<{name}>"


def generalise(columns: Sequence[Column], prompts: Sequence[str]) -> tuple[list[str], Parameters]:
    """Each column as one command: the most typical that ran, with what varies given a name."""
    bases = [_typical(column) for column in columns]
    steps = [list(column[base].words) for column, base in zip(columns, bases, strict=True)]
    places = [p for n, column in enumerate(columns) for p in _places(n, column, bases[n])]
    parameters = Parameters(prompts)

    # Short values first: `dist/app-1.2.tgz` is then known to hold the version.
    # Of equal ones, that after a long option, which names it best.
    def order(place: _Place) -> tuple[int, int, bool]:
        labelled = steps[place.step][place.at - 1].startswith("--")
        return -len(place.values), max(map(len, place.values.values())), not labelled

    for place in sorted(places, key=order):
        words = steps[place.step]
        words[place.at] = parameters.word(place, words[place.at - 1] if place.at else "")
        if place.many:
            _drop_neighbours(words, place.at, columns[place.step][bases[place.step]])
    for column, base, words in zip(columns, bases, steps, strict=True):
        # Where one turn alone ran a step, only the other steps show what in it is a value.
        for at in column[base].operands if len(column) == 1 else ():
            if words[at] == column[base].words[at]:
                words[at] = parameters.abstract(words[at], base)
    return [parameters.named(list(filter(None, words))) for words in steps], parameters


def could_be(template: str, text: str) -> bool:
    """Whether some values of its parameters make `template` into `text`."""
    return fnmatch.fnmatchcase(text, "*".join(map(glob.escape, PLACEHOLDER.split(template)[::2])))


def _typical(column: Column) -> int:
    def closeness(turn: int) -> float:
        return sum(likeness(column[turn].words, other.words) for other in column.values())

    return max(sorted(column), key=closeness)


def _places(step: int, column: Column, base: int) -> Iterator[_Place]:
    own = column[base]
    places = {at: _Place(step, at, {base: own.words[at]}) for at in own.operands}
    for turn, other in column.items():
        matcher = SequenceMatcher(None, _shape(own), _shape(other), autojunk=False)
        for tag, i1, i2, j1, j2 in matcher.get_opcodes():
            mine = [at for at in own.operands if i1 <= at < i2]
            theirs = [other.words[at] for at in other.operands if j1 <= at < j2]
            if tag != "equal":  # `name=value` pairs only with its own name
                mine = [at for at in mine if not _HEAD.match(own.words[at])]
                theirs = [word for word in theirs if not _HEAD.match(word)]
            if len(mine) == len(theirs):
                for at, word in zip(mine, theirs, strict=True):
                    places[at].values[turn] = word
            elif mine and theirs:
                places[mine[0]].values[turn] = theirs[0]
                places[mine[0]].many = True
    listed = -2
    for at, place in places.items():
        if at == listed + 1 and _continues_list(own, at):
            listed = at
        elif place.many or len(set(place.values.values())) > 1 or HIDDEN in own.words[at]:
            listed = at if place.many else listed
            yield place


def _shape(command: Command) -> list[str]:
    return [found[0] if (found := _HEAD.match(word)) else word for word in command.words]


def _continues_list(command: Command, at: int) -> bool:
    return at in command.operands and not _HEAD.match(command.words[at])


def _drop_neighbours(words: list[str], at: int, command: Command) -> None:
    while _continues_list(command, at := at + 1):
        words[at] = ""


def _name(label: str, values: Values, many: bool) -> str:
    words = list(values.values())
    paths = all("/" in word or re.search(r"\.[a-z]{1,4}$", word) for word in words)
    if many:
        return "paths..." if paths else "arguments..."
    if label.startswith("--") or label.endswith("="):
        name = re.sub(r"[^a-z0-9]+", "_", label.lower()).strip("_")[:24]
        if name[:1].isalpha():
            return name
    if label in _CODE_OPTIONS and HIDDEN in words:
        return "script"
    if label in _SHORT_OPTIONS:
        return _SHORT_OPTIONS[label]
    for name, pattern in (
        ("version", r"v?\d+\.\d\S*"),
        ("date", r"\d{4}-\d\d\S*"),
        ("number", r"\d+"),
    ):
        if all(re.fullmatch(pattern, word) for word in words):
            return name
    if any(HIDDEN in word or " " in word for word in words):
        return "text"
    return "path" if paths else "name"
