"""Searching the archive, and fitting what is found into a number of tokens."""

from __future__ import annotations

import time
from collections.abc import Sequence

from attrs import evolve, frozen

from te_core.mechanisms.playbooks import prompts
from te_core.mechanisms.playbooks.archive import searchable
from te_core.model import Refusal
from te_core.store import Store
from te_core.text import one_line, tokens

MAX_WORDS = 16
_LINES = 5
_PROMPT_CHARS = 200
_SEARCH = (
    "SELECT archive.id, at, host, archive.prompt, archive.body, green FROM archive_words "
    "JOIN archive ON archive.id = archive_words.rowid JOIN sessions ON sessions.id = session "
    "WHERE archive_words MATCH ? AND repo = ? AND stored >= ? "
    "ORDER BY bm25(archive_words, 2, 1), at DESC LIMIT ?"
)


@frozen(kw_only=True)
class Excerpt:
    date: str
    host: str
    green: bool
    prompt: str
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        heading = f"{self.date} {self.host}{'' if self.green else ', ended red'}: {self.prompt}"
        return "\n  ".join([heading, *self.lines])


def search(store: Store, repo: str, query: str, since: float, limit: int) -> list[Excerpt]:
    """Turns with every word of `query`, or failing that with any, best first."""
    words = prompts.split(query[:2000])
    words = [word for word in words if not prompts.is_filler(word)] or words
    stems = list(dict.fromkeys(prompts.stem(word[:60]) for word in words))[:MAX_WORDS]
    if not stems:
        raise Refusal("the query has no word to search for")
    # Only letters and digits get between the quotes, so nothing is read as FTS syntax.
    phrases = [f'"{searchable(stem)}"' + "*" * (len(stem) > 2 or _is_wide(stem)) for stem in stems]
    rows = store.rows(_SEARCH, " AND ".join(phrases), repo, since, limit * 4)
    rows = rows or store.rows(_SEARCH, " OR ".join(phrases), repo, since, limit * 4)
    found: dict[tuple[str, tuple[str, ...]], Excerpt] = {}
    for _, at, host, prompt, body, green in rows:
        excerpt = Excerpt(
            date=time.strftime("%Y-%m-%d", time.localtime(at)),
            host=host,
            green=bool(green),
            prompt=_around(prompt, stems),
            lines=_best_lines(body.splitlines(), stems),
        )
        found.setdefault((excerpt.prompt, excerpt.lines), excerpt)
    return list(found.values())[:limit]


def within(excerpts: Sequence[Excerpt], cap: int) -> list[Excerpt]:
    """As many as fit. The best is cut to fit, so that a small cap still gives an answer."""
    kept: list[Excerpt] = []
    for excerpt in excerpts:
        while not kept and excerpt.lines and size([excerpt]) > cap:
            excerpt = evolve(excerpt, lines=excerpt.lines[:-1])
        while not kept and len(excerpt.prompt) > 10 and size([excerpt]) > cap:
            excerpt = evolve(excerpt, prompt=one_line(excerpt.prompt, len(excerpt.prompt) - 10))
        if size([*kept, excerpt]) <= cap:
            kept.append(excerpt)
    return kept


def size(excerpts: Sequence[Excerpt]) -> int:
    """Counted by bytes, since other scripts take more tokens a letter than English does."""
    return tokens("".join(f"{e.text}\n" for e in excerpts).encode().decode("latin-1"))


def _is_wide(stem: str) -> bool:
    return prompts.is_dense(stem) and len(stem) == 1


def _hits(text: str, stems: Sequence[str]) -> int:
    words = " ".join(prompts.split(text))
    return sum(stem in words for stem in stems)


def _around(prompt: str, stems: Sequence[str]) -> str:
    half = _PROMPT_CHARS // 2
    starts = range(0, max(len(prompt) - half, 1), half)
    start = max(starts, key=lambda at: _hits(prompt[at : at + _PROMPT_CHARS - 2], stems))
    return one_line("…" * bool(start) + prompt[start:], _PROMPT_CHARS)


def _best_lines(lines: Sequence[str], stems: Sequence[str]) -> tuple[str, ...]:
    """Those that match, what came after a failure that does, and then the turn's last."""
    scores = [float(_hits(line, stems)) for line in lines]
    for at in range(len(lines) - 1, 0, -1):
        if scores[at - 1] >= 1 and not lines[at - 1].endswith(("-> ok", "-> passed")):
            scores[at] += 0.5
    best = sorted(range(len(lines)), key=lambda at: (scores[at], at))[-_LINES:]
    return tuple(one_line(lines[at], 300) for at in sorted(best))
