"""The file of `te export`: one person's figures, for a report on a whole team."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from attrs import asdict, evolve
from msgspec import Meta, Struct

from te_core.accounting.records import Group, Spending
from te_core.model import Refusal, Usage
from te_core.reports.report import SessionCost
from te_core.reports.selection import Selected
from te_core.text import one_line

FORMAT: Final = "tokeneconomizer-export/1"
Count = Annotated[int, Meta(ge=0, le=10**15)]
Amount = Annotated[float, Meta(ge=-1e18, le=1e18)]


class _Row(Struct, kw_only=True, omit_defaults=True):
    """A `Spending`."""

    day: date | None
    model: str
    tier: str = ""
    region: str = ""
    above: Count = 0
    hour: Annotated[int, Meta(ge=0, le=10**7)] = 0
    branch: str = ""
    requests: Count
    tokens: dict[Literal["input", "cache_read", "cache_write", "cache_write_1h", "output"], Count]
    searches: Count = 0
    logged_usd: Annotated[float, Meta(ge=0, le=1e12)] = 0
    causes: dict[str, Amount] = {}
    overlaps: dict[str, Amount] = {}


class _Session(Struct, kw_only=True, omit_defaults=True):
    id: str
    agent: str
    repository: str
    members: Count | None = None
    spending: list[_Row]


class _Export(Struct, kw_only=True):
    format: Literal["tokeneconomizer-export/1"]
    origin: str
    """The same in all files of one state root, so that what they share is counted once."""
    person: str = ""
    sessions: list[_Session]


def render(found: Selected, origin: str, person: str, shared: Collection[str]) -> bytes:
    """`shared` are the repositories named by a remote. The others' names come from their paths."""
    sessions = [
        _Session(
            id=_digest(f"{session.agent} {session.session_id}"),
            agent=session.agent,
            repository=session.repository
            if session.repository in shared
            else f"local-{_digest(origin + session.repository)[:6]}",
            members=session.members,
            spending=[_row(spending) for spending in session.spending],
        )
        for session in found.sessions
    ]
    export = _Export(format=FORMAT, origin=_digest(origin), person=person, sessions=sessions)
    return msgspec.json.encode(export) + b"\n"


def added_to(found: Selected, files: Sequence[Path]) -> Selected:
    """`found` with the files' sessions. Of one that several hold, the fullest rows count."""
    sessions: dict[tuple[str, str], SessionCost] = {}
    rows: dict[tuple[str, str], dict[Group, Spending]] = {}
    for file, name in _names(files).items():
        export = _load(file)
        for own in export.sessions:
            key = export.origin, own.id
            session = SessionCost(
                agent=own.agent,
                repository=own.repository,
                session_id=own.id,
                spending=(),
                members=own.members,
                person=one_line(export.person or name, 80),
            )
            sessions.setdefault(key, session)
            known = rows.setdefault(key, {})
            for group, row in _summed(own.spending).items():
                known[group] = max(known.get(group, row), row, key=lambda r: r.requests)
    more, earlier = [], list(found.earlier)
    for key, session in sessions.items():
        spending, outside = found.selection.split(list(rows[key].values()))
        earlier += outside
        if spending or not found.selection.is_limited:
            more.append(evolve(session, spending=spending))
    exported = set(more)
    return evolve(
        found,
        sessions=[*found.sessions, *more],
        earlier=earlier,
        charges=lambda session: () if session in exported else found.charges(session),
    )


def _names(files: Sequence[Path]) -> dict[Path, str]:
    """A file that names nobody stands for its person, with its folder where two are alike."""
    distinct = list(dict.fromkeys(file.resolve() for file in files))
    stems = Counter(file.stem for file in distinct)
    return {f: f.stem if stems[f.stem] == 1 else f"{f.parent.name}/{f.stem}" for f in distinct}


def _load(file: Path) -> _Export:
    try:
        return msgspec.convert(json.loads(file.read_bytes()), _Export)
    except (ValueError, RecursionError) as error:
        cause = one_line(str(error), 200)
        raise Refusal(f"{file} is damaged, or from a newer release of te: {cause}") from None


def _row(spending: Spending) -> _Row:
    day, model, tier, region, above, _, hour, branch = spending.group
    return _Row(
        day=date.fromisoformat(day) if day else None,
        model=model,
        tier=tier,
        region=region,
        above=above,
        hour=hour,
        branch=branch,
        requests=spending.requests,
        tokens=asdict(spending.usage),  # type: ignore[arg-type]
        searches=spending.searches,
        logged_usd=spending.logged_usd,
        causes=spending.causes,
        overlaps=spending.overlaps,
    )


def _summed(rows: Sequence[_Row]) -> dict[Group, Spending]:
    sums: dict[Group, Spending] = {}
    for r in rows:
        day, logged = r.day.isoformat() if r.day else "", r.logged_usd > 0
        group = Group(day, r.model, r.tier, r.region, r.above, logged, r.hour, r.branch)
        usage = Usage(**{str(kind): count for kind, count in r.tokens.items()})
        spending = Spending(
            group, r.requests, usage, r.searches, r.logged_usd, r.causes, r.overlaps
        )
        sums.setdefault(group, Spending(group)).add(spending)
    return sums


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
