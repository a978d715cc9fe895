"""Find where each name that a call uses was last seen, and note that on charges as numbers.

A name is a file's name, an identifier, a hash, or three words in a row of an error line. It is
followed only if the model first met it in a tool's result. `harm` turns the numbers into rates.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct, field
from msgspec.structs import replace

from te_core.accounting.harm import Source, packed
from te_core.accounting.records import Charge
from te_core.model import Call, Compaction, Prompt, Purpose, Request, Step
from te_core.text import compiled

MAX_NAMES = 30_000
MAX_CONVERSATIONS = 16
MAX_ERROR_LINES = 20
SHALLOW = 200
"""No limit cuts text this near to an end of its result."""

_WORD = r"\w[\w.-]{2,100}\w"
_FILE = r"[\w.-]*[A-Za-z_][\w.-]*\.[a-z]{1,5}"
_IDENTIFIER = r"[A-Za-z]_[A-Za-z\d]|[a-z][A-Z]|^(?=.*\d)(?=.*[a-f])[\da-f]{7,}$"
_ERROR_LINE = r"(?:rror|ERROR|FAIL|ailed|xception|panic|atal)[^\n]{10,200}"
_JSON_SYNTAX = r'"\w{1,40}": ?|\\[nrt]'

Shortened = Callable[[Call], "str | None"]
"""What shortening would show of a result, or None for all of it."""


class _Seen(Struct, array_like=True, gc=False):
    """A name's sightings since the last compaction. Places are numbers of requests."""

    last: int
    read: int
    """Where it was last in a result. 0 if the model or the person named it first."""
    size: int = 0
    smallest: int = 0
    depth: int = 0
    noise: bool = False


class _Conversation(Struct):
    requests: int = 0
    seen: dict[int, _Seen] = field(default_factory=dict)
    joining: list[tuple[int, _Seen]] = field(default_factory=list)
    """What the next request will be the first to show. Calls made together cannot see it."""
    used: set[Source] = field(default_factory=set)


class Tracker(Struct):
    """Follows a session's conversations. It holds names only as 32-bit checksums."""

    conversations: dict[str, _Conversation] = field(default_factory=dict)

    def follow(self, steps: Iterable[Step], shortened: Shortened | None = None) -> list[str | None]:
        """`Charge.sources` for each request among `steps`."""
        found: list[str | None] = []
        for step in steps:
            if isinstance(step, Request):
                is_step = step.purpose is Purpose.WORK and step.count == 1 and step.usage.context
                found.append(_advance(self._own(step.agent)) if is_step else None)
            elif isinstance(step, Call):
                own = self._own(step.agent)
                own.used.update(self.uses(step).values())
                _say(own, names_used(step))
                _read(own, step, shortened(step) if shortened else None)
            elif isinstance(step, Prompt):
                _say(self._own(""), names_in(step.text))
            elif isinstance(step, Compaction):  # what its summary holds is unknown
                own = self._own(step.agent)
                own.seen, own.joining = {}, []
        return found

    def uses(self, call: Call) -> dict[str, Source]:
        """The names in a call that came from earlier results, each with where it was seen."""
        own = self._own(call.agent)
        now = own.requests + 1
        return {
            name: Source(now - s.last, now - s.read, s.size, s.smallest, s.depth, int(s.noise))
            for name in names_used(call)
            if (s := own.seen.get(_checksum(name))) and s.read
        }

    def _own(self, agent: str) -> _Conversation:
        known = self.conversations
        own = known.pop(agent) if agent in known else _Conversation()
        known[agent] = own  # the latest comes last
        if len(known) > MAX_CONVERSATIONS:
            del known[next(filter(None, known))]
        return own


def with_sources(charges: Sequence[Charge], sources: Sequence[str | None]) -> list[Charge]:
    return [replace(c, sources=own) for c, own in zip(charges, sources, strict=True)]


def names_in(text: str) -> set[str]:
    return {name for word in set(compiled(_WORD).findall(text)) for name in _names_of(word)}


def names_used(call: Call) -> set[str]:
    arguments = compiled(_JSON_SYNTAX).sub(" ", call.arguments)
    names = names_in(" ".join((arguments, call.command, *call.paths)))
    return names.union(_phrases(call.command[:1000]))


@lru_cache(maxsize=50_000)
def _names_of(word: str) -> tuple[str, ...]:
    parts = (part for part in word.replace("-", ".").split(".") if len(part) >= 6)
    # A commit is named by the start of its hash.
    found = [
        part[:7] if compiled(r"[\da-f]+").fullmatch(part) else part
        for part in parts
        if compiled(_IDENTIFIER).search(part)
    ]
    return (*found, word) if len(word) >= 6 and compiled(_FILE).fullmatch(word) else tuple(found)


def _phrases(line: str) -> Iterator[str]:
    for run in compiled(r"[A-Za-z]+(?: [A-Za-z]+){2,}").findall(line):
        words = run.split(" ")
        yield from map(" ".join, zip(words, words[1:], words[2:], strict=False))


def _checksum(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))


def _say(own: _Conversation, names: Iterable[str]) -> None:
    """What the person or the model wrote is never cut, shortened or cleared."""
    own.joining += ((_checksum(name), _Seen(own.requests + 1, 0)) for name in names)


def _read(own: _Conversation, call: Call, short: str | None) -> None:
    text, size, now = call.output, call.output_chars, own.requests + 1
    errors = compiled(_ERROR_LINE).findall(text)[:MAX_ERROR_LINES]
    for name in names_in(text).union(*map(_phrases, errors)):
        key, depth = _checksum(name), 0
        if len(text) > 2 * SHALLOW and ((old := own.seen.get(key)) is None or old.depth):
            depth = min(text.find(name) + len(name), len(text) - text.rfind(name))
        noise = short is not None and name not in short
        own.joining.append((key, _Seen(now, now, size, size, depth * (depth > SHALLOW), noise)))


def _advance(own: _Conversation) -> str:
    """Let a request see what has joined, and return the sources of the calls before it."""
    for key, new in own.joining:
        if old := own.seen.pop(key, None):  # the latest comes last
            if not (new.read and old.read):
                new.read, new.size = old.read, old.size
            new.smallest, new.depth = min(new.smallest, old.smallest), min(new.depth, old.depth)
            new.noise &= old.noise
        own.seen[key] = new
    if len(own.seen) > MAX_NAMES:
        own.seen = dict(list(own.seen.items())[-MAX_NAMES * 3 // 4 :])
    used, own.used, own.joining = own.used, set(), []
    own.requests += 1
    return packed(used)
