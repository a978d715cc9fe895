"""Store, search and expire the archive of turns."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from te_core.harmless import readable, stand_in
from te_core.mechanisms.playbooks import prompts
from te_core.mechanisms.playbooks.records import Run
from te_core.mechanisms.playbooks.turns import Entry
from te_core.model import Refusal
from te_core.store import Store
from te_core.store.stored_values import from_json, to_json
from te_core.text import one_line, tokens

MAX_TURNS = 20_000
"""For each repository, however short a time they took."""
MAX_MINED = 2000

OF_REPO = "FROM archive JOIN sessions ON sessions.id = archive.session WHERE sessions.repo = ?"
_EDITED = "edited "
MAX_WORDS = 16
_LINES = 5
_PROMPT_CHARS = 200
_SEARCH = (
    "SELECT session, archive.turn, at, host, archive.prompt, archive.body, green "
    "FROM archive_words "
    "JOIN archive ON archive.id = archive_words.rowid JOIN sessions ON sessions.id = session "
    "WHERE archive_words MATCH ? AND repo = ? AND stored >= ? "
    "ORDER BY bm25(archive_words, 2, 1), at DESC LIMIT ?"
)


def searchable(text: str) -> str:
    """`text` as it is indexed: in words, and in pairs of letters where words run together."""
    words = prompts.split(text)
    return " ".join(p for w in words for p in (prompts.pairs(w) if prompts.is_dense(w) else [w]))


def add(store: Store, session: int, entry: Entry, now: float) -> None:
    """Store a turn, in the place of an earlier reading of it."""
    key = (session, entry.run.turn)
    stored = store.value("SELECT stored FROM archive WHERE session = ? AND turn = ?", *key) or now
    prompt = store.value("SELECT prompt FROM archive WHERE session = ? AND turn = ?", *key)
    run = evolve(entry.run, stored=stored, prompt=prompt or "")
    edited = [_EDITED + ", ".join(run.files)] if run.files else []
    body = "\n".join([*entry.lines, *edited])
    store.execute("DELETE FROM archive WHERE session = ? AND turn = ?", *key)
    row = store.execute(
        "INSERT INTO archive VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(*key, run.at, stored, run.prompt, body, run.green, run.minable, to_json(run)),
    ).lastrowid
    sql = "INSERT INTO archive_words (rowid, prompt, body) VALUES (?, ?, ?)"
    store.execute(sql, row, entry.index, searchable(body))


def last_of(store: Store, session: int) -> Entry | None:
    sql = "SELECT id, run, body FROM archive WHERE session = ? ORDER BY id DESC LIMIT 1"
    for id, text, body in store.rows(sql, session):
        if run := from_json(text, Run):
            lines = tuple(line for line in body.split("\n") if line.startswith("$ "))
            index = store.value("SELECT prompt FROM archive_words WHERE rowid = ?", id)
            return Entry(run, lines, index or "")
    return None


def minable(store: Store, repo: str) -> list[Run]:
    """The latest green turns that ran something, newest first."""
    sql = f"SELECT run {OF_REPO} AND minable ORDER BY at DESC, archive.id DESC LIMIT ?"
    return [run for (text,) in store.rows(sql, repo, MAX_MINED) if (run := from_json(text, Run))]


def revision(store: Store, repo: str) -> str:
    """A value that changes whenever there is something new to mine."""
    sql = f"SELECT count(*) || ':' || coalesce(max(archive.id), 0) {OF_REPO} AND minable"
    return str(store.value(sql, repo))


def expire(store: Store, repo: str, before: float) -> int:
    """Drop a repository's old and surplus turns. Returns how many."""
    old = f"SELECT archive.id {OF_REPO} AND stored < ?"
    surplus = f"SELECT archive.id {OF_REPO} ORDER BY at DESC LIMIT -1 OFFSET ?"
    sql = f"DELETE FROM archive WHERE id IN ({old}) OR id IN ({surplus})"
    return store.execute(sql, repo, before, repo, MAX_TURNS).rowcount


def compact(store: Store) -> None:
    """Merge the search index, which otherwise keeps the words of deleted rows."""
    store.execute("INSERT INTO archive_words (archive_words) VALUES ('optimize')")


@frozen(kw_only=True)
class Excerpt:
    date: str
    host: str
    green: bool
    prompt: str
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        said = self.prompt or "(its log is gone)"
        heading = f"{self.date} {self.host}{'' if self.green else ', ended red'}: {said}"
        return "\n  ".join([heading, *self.lines])


def search(
    store: Store,
    repo: str,
    query: str,
    since: float,
    limit: int,
    prompt_of: Callable[[int, str], str] = lambda session, turn: "",
) -> list[Excerpt]:
    """Find the turns with every word of `query`, or failing that with any, best first."""
    words = prompts.split(query[:2000])
    words = [word for word in words if not prompts.is_filler(word)] or words
    stems = {prompts.stem(word[:60]): word for word in words[:MAX_WORDS]}
    if not stems:
        raise Refusal("the query has no word to search for")
    phrases = [_phrase(stem, word) for stem, word in stems.items()]
    rows = store.rows(_SEARCH, " AND ".join(phrases), repo, since, limit * 4)
    rows = rows or store.rows(_SEARCH, " OR ".join(phrases), repo, since, limit * 4)
    found: dict[tuple[str, tuple[str, ...]], Excerpt] = {}
    for session, turn, at, host, prompt, body, green in rows:
        excerpt = Excerpt(
            date=time.strftime("%Y-%m-%d", time.localtime(at)),
            host=host,
            green=bool(green),
            prompt=_around(prompt or prompt_of(session, turn), list(stems)),
            lines=_best_lines(readable(body).splitlines(), list(stems)),
        )
        found.setdefault((excerpt.prompt, excerpt.lines), excerpt)
        if len(found) == limit:
            break
    return list(found.values())


def _phrase(stem: str, word: str) -> str:
    """Only letters and digits get between the quotes, so nothing is read as FTS syntax."""
    plain = f'"{searchable(stem)}"' + "*" * (len(stem) > 2 or _is_wide(stem))
    in_prompt = " ".join(prompts.indexed(stem if prompts.is_dense(stem) else word))
    as_value = f' OR "{stand_in(word)}"' if word.isalpha() else ""
    return f'({plain} OR "{in_prompt}"{as_value})'


def within(excerpts: Sequence[Excerpt], cap: int) -> list[Excerpt]:
    """Keep the excerpts that fit. The best is cut to fit, so a small cap still gives an answer."""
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
    """Estimate tokens from bytes, since other scripts take more a letter than English does."""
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
    """Pick the lines that match, what followed a failure that does, and then the turn's last."""
    scores = [float(_hits(line, stems)) for line in lines]
    for at in range(len(lines) - 1, 0, -1):
        if scores[at - 1] >= 1 and not lines[at - 1].endswith(("-> ok", "-> passed")):
            scores[at] += 0.5
    best = sorted(range(len(lines)), key=lambda at: (scores[at], at))[-_LINES:]
    return tuple(one_line(lines[at], 300) for at in sorted(best))
