"""Store a repository's playbooks, the index of their triggers, and their uses."""

from __future__ import annotations

import json
from collections.abc import Set

from attrs import evolve, frozen

from te_core.mechanisms.playbooks import prompts
from te_core.mechanisms.playbooks.records import Playbook, State, Use
from te_core.model import Refusal
from te_core.store import Store
from te_core.store.stored_values import from_json, to_json

MAX_USES = 50
_DECIDED = "playbook "
_USE_KEY = "session, playbook_uses.turn, playbook"
_USES = "FROM playbook_uses JOIN sessions ON sessions.id = session WHERE playbook = ? AND repo = ?"


@frozen
class Library:
    store: Store
    repo: str

    def all(self) -> list[Playbook]:
        return self._select("1 ORDER BY name")

    def approved(self) -> list[Playbook]:
        return self._select("state = ?", State.APPROVED.value)

    def by_id(self, id: str) -> Playbook | None:
        return next(iter(self._select("id = ?", id)), None)

    def find(self, name: str) -> Playbook | None:
        return next(iter(self._select("name = ?", name)), None)

    def named(self, name: str) -> Playbook:
        if playbook := self.find(name):
            return playbook
        raise Refusal(f"this repository has no playbook {name!r}; `te playbooks` lists them")

    def free_name(self, wish: str) -> str:
        name, number = wish, 1
        while self.find(name):
            name = f"{wish[:36].rstrip('-')}-{(number := number + 1)}"
        return name

    def save(self, playbook: Playbook, *, news: bool | None = None) -> None:
        """Store a playbook. `news`: whether to tell the person its state; None changes nothing."""
        key = (self.repo, playbook.id)
        with self.store.transaction():
            self.store.execute(
                "INSERT INTO playbooks VALUES (?, ?, ?, ?, ?, coalesce(?, 0), ?) "
                "ON CONFLICT (repo, id) DO UPDATE SET "
                "name = excluded.name, state = excluded.state, "
                "rank = max(rank, excluded.rank), record = excluded.record, "
                "news = coalesce(?, news)",
                *(*key, playbook.name, playbook.state.value, playbook.since, news),
                *(to_json(playbook), news),
            )
            self.store.execute("DELETE FROM playbook_terms WHERE repo = ? AND playbook = ?", *key)
            if playbook.state is State.APPROVED:
                terms = prompts.terms(playbook.trigger)
                rows = [(self.repo, term, playbook.id, len(terms)) for term in terms]
                self.store.execute_many("INSERT INTO playbook_terms VALUES (?, ?, ?, ?)", rows)
            if self.store.choices and (playbook.edited or playbook.state is not State.PROPOSED):
                copy = to_json(evolve(playbook, evidence=()))
                self.store.choices.put(f"{_DECIDED}{self.repo} {playbook.id}", self.repo, copy)

    def recover(self) -> None:
        """After a lost database, bring back those that the person had decided on."""
        if self.store.choices and not any(self.counts().values()):
            for text in self.store.choices.of(self.repo, _DECIDED):
                if playbook := from_json(text, Playbook):
                    self.save(evolve(playbook, name=self.free_name(playbook.name)))

    def delete(self, playbook: Playbook) -> None:
        """Delete a playbook that is not approved, and so has no trigger terms."""
        self.store.execute(
            "DELETE FROM playbooks WHERE repo = ? AND id = ?", self.repo, playbook.id
        )
        if self.store.choices:
            self.store.choices.drop(f"{_DECIDED}{self.repo} {playbook.id}")

    def counts(self) -> dict[str, int]:
        sql = "SELECT state, count(*) FROM playbooks WHERE repo = ? GROUP BY state"
        return {state.value: 0 for state in State} | dict(
            map(tuple, self.store.rows(sql, self.repo))
        )

    def latest_names(self, limit: int) -> list[str]:
        """The names of approved playbooks, the last used or approved first."""
        sql = "SELECT name FROM playbooks WHERE repo = ? AND state = ? ORDER BY rank DESC LIMIT ?"
        return [row[0] for row in self.store.rows(sql, self.repo, State.APPROVED.value, limit)]

    def take_news(self) -> list[Playbook]:
        if found := self._select("news"):
            self.store.execute("UPDATE playbooks SET news = 0 WHERE repo = ? AND news", self.repo)
        return found

    def best_match(self, terms: Set[str]) -> str | None:
        """The id of the approved playbook that a prompt with these terms asks for."""
        rows = self.store.rows(
            "SELECT playbook, count(*), size FROM playbook_terms "
            "WHERE repo = ? AND term IN (SELECT value FROM json_each(?)) "
            "GROUP BY playbook HAVING 2 * count(*) >= size AND max(term = ?) >= ?",
            *(self.repo, json.dumps(list(terms)), prompts.QUESTION, prompts.QUESTION in terms),
        )
        fits = {id: prompts.fit(shared, size, len(terms)) for id, shared, size in rows}
        top = max(fits.values(), default=0)
        best = [id for id, fit in fits.items() if fit == top]
        # Where two fit equally well, a guess could send the agent down the wrong one.
        return best[0] if top and len(best) == 1 else None

    def uses(self, playbook: Playbook) -> list[Use]:
        """A playbook's uses, oldest first."""
        rows = self.store.rows(f"SELECT record {_USES} ORDER BY at", playbook.id, self.repo)
        return [use for (text,) in rows if (use := from_json(text, Use))]

    def add_use(self, playbook: Playbook, session: int, turn: str, use: Use) -> None:
        values = (session, turn, playbook.id, use.at, to_json(use))
        self.store.execute("INSERT OR REPLACE INTO playbook_uses VALUES (?, ?, ?, ?, ?)", *values)
        self.store.execute(
            "DELETE FROM playbook_uses WHERE (session, turn, playbook) IN "
            f"(SELECT {_USE_KEY} {_USES} ORDER BY at DESC LIMIT -1 OFFSET ?)",
            *(playbook.id, self.repo, MAX_USES),
        )
        sql = "UPDATE playbooks SET rank = max(rank, ?) WHERE repo = ? AND id = ?"
        self.store.execute(sql, use.at, self.repo, playbook.id)

    def drop_uses(self, playbook: Playbook) -> None:
        own = f"SELECT {_USE_KEY} {_USES}"
        sql = f"DELETE FROM playbook_uses WHERE (session, turn, playbook) IN ({own})"
        self.store.execute(sql, playbook.id, self.repo)

    def _select(self, where: str, *values: object) -> list[Playbook]:
        sql = f"SELECT record FROM playbooks WHERE repo = ? AND {where}"
        rows = self.store.rows(sql, self.repo, *values)
        return [playbook for (text,) in rows if (playbook := from_json(text, Playbook))]
