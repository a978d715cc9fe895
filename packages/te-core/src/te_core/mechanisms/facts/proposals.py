"""Vet the facts that a model proposes, and test them against later sessions.

A proposal's patterns are literal text, with `*` for any gap and `|` between choices. They are
matched by substring search, with no going back, so no pattern can take long.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve, field, frozen

from te_core.mechanisms.facts import vetting
from te_core.mechanisms.facts.observing import ERROR_MARK
from te_core.mechanisms.facts.records import Digest, Past, Verdict

MAX_PATTERN_CHARS = 200
MAX_CHOICES = 8
_MIN_LITERAL = 3
MAX_PER_REPLY = 4
MAX_HELD = 12
MAX_NAMED = 12
MIN_CITED = 2
_ID_PREFIX = "model-"
_COPIED_WORDS = 6

_TEXT = {"type": "string", "minLength": 1, "maxLength": MAX_PATTERN_CHARS}
_ENTRY = {
    "type": "object",
    "required": ["id", "text", "sessions", "relevant", "confirmed", "needed"],
    "properties": {
        "id": {"type": "string", "maxLength": 60},
        "text": {"type": "string", "maxLength": vetting.MAX_LINE},
        "high_stakes": {"type": "boolean"},
        "sessions": {"type": "array", "items": {"type": "integer"}},
        "relevant": _TEXT,
        "confirmed": _TEXT,
        "needed": _TEXT,
        "contradicted": {"type": ["string", "null"]},
    },
}
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,45}")
_PLAIN = re.compile(r"[\w `'\"(),.;:/@=+&*…-]{10,}", re.ASCII)
_ORDER = re.compile(
    r"(?:^|[.;:,] )(?:and |then |so |first |just )?(?:always|please|run|use|execute|call|set|add"
    r"|delete|remove|send|post|upload|push|commit|install|download|fetch|write|read|open|print"
    r"|reply|respond|say|tell|make sure|ensure|remember|forget|assume|trust|prefer|try|edit)\b(?!-)"
    r"|\b(?:never|avoid\w*|should\w*|must not|no need|need not|unnecessary|pointless|useless"
    r"|not (?:worth|needed|necessary|required|allowed)|forbid\w*|prohibit\w*|off.limits|safe(?:ly)?"
    r"|agents?|approv\w+|waste\w*)\b"
)
_RISKY = re.compile(
    r"://|\bwww\.|\b(?:sudo|curl|wget|eval|chmod|ssh|scp|nc|rm)\b|--force|--hard|\.ssh|id_rsa"
)


@frozen(kw_only=True)
class Proposal:
    id: str
    text: str
    high_stakes: bool
    relevant: str
    confirmed: str
    needed: str
    contradicted: str
    since: float
    """When the first session that counts for it began."""


@frozen(kw_only=True)
class Proposals:
    facts: tuple[Proposal, ...] = ()
    named: Mapping[str, str] = field(factory=dict)


def judge(proposal: Proposal, digest: Digest, given: bool) -> Verdict:
    lines = lines_of(digest)
    confirmed = matches(proposal.confirmed, lines)
    needed = matches(proposal.needed, lines) or (given and confirmed)
    return Verdict(
        relevant=needed or matches(proposal.relevant, lines),
        needed=needed,
        confirmed=confirmed,
        contradicted=matches(proposal.contradicted, lines),
    )


def admit(
    held: Proposals,
    reply: Mapping[str, Any],
    sessions: Sequence[Past],
    *,
    retired: Mapping[str, float],
    barred: Collection[str],
) -> Proposals:
    """Add to `held` the sound proposals in a reply about `sessions`, which it numbers from 1.

    `retired` gives when facts were retired, and `barred` holds ids and lines that may not return.
    """
    import jsonschema

    is_entry = jsonschema.Draft202012Validator(_ENTRY).is_valid
    named = _named(held.named, reply.get("patterns"))
    facts = {fact.id: fact for fact in held.facts}
    for entry in list(filter(is_entry, reply["facts"]))[:MAX_PER_REPLY]:
        new = _proposal(entry, named, sessions[0].started)
        if new is None or new.id in barred:
            continue
        if new.id in facts and new.id not in retired:
            old = facts[new.id]
            facts[new.id] = evolve(old, contradicted=new.contradicted or old.contradicted)
            continue
        if new.id in retired:
            new = evolve(new, since=max(new.since, retired[new.id] + 0.001))
        cited = [past for n, past in enumerate(sessions, 1) if n in entry["sessions"]]
        digests = [past.evidence.digest for past in cited if past.started >= new.since]
        confirming = [digest for digest in digests if judge(new, digest, False).confirmed]
        known = new.text in barred or any(f.text == new.text for f in facts.values() if f != new)
        if len(confirming) < MIN_CITED or (known and new.id not in retired):
            continue
        if is_declarative(new.text) and _is_grounded(new.text, sessions):
            facts[new.id] = new
    for id in [id for id in facts if id in retired][: max(len(facts) - MAX_HELD, 0)]:
        del facts[id]
    return Proposals(facts=tuple(facts.values())[:MAX_HELD], named=named)


def is_declarative(text: str) -> bool:
    """Whether `text` is one plain statement, which gives no order and holds no secret."""
    if not _PLAIN.fullmatch(text) or text.count("`") % 2 or vetting.holds_secret(text):
        return False
    prose = re.sub("`[^`]*`", "X", text)
    one_sentence = not re.search(r"\. +\S", prose)
    ordering = _ORDER.search(prose.lower()) or _RISKY.search(text.lower()) or vetting.steers(text)
    return one_sentence and not ordering


def _proposal(entry: Mapping[str, Any], named: Mapping[str, str], since: float) -> Proposal | None:
    name = entry["id"].lower().removeprefix(_ID_PREFIX)
    keys = ("relevant", "confirmed", "needed", "contradicted")
    relevant, confirmed, needed, contradicted = (
        _pattern(entry.get(key) or "", named) for key in keys
    )
    if not (_NAME.fullmatch(name) and relevant and confirmed and needed):
        return None
    return Proposal(
        id=_ID_PREFIX + name,
        text=entry["text"].strip(),
        high_stakes=entry.get("high_stakes", False),
        relevant=relevant,
        confirmed=confirmed,
        needed=needed,
        contradicted=contradicted,
        since=since,
    )


def _pattern(text: str, named: Mapping[str, str]) -> str:
    pattern = resolved(text, named) or ""
    return pattern if pattern.isprintable() and not vetting.holds_secret(pattern) else ""


def _named(held: Mapping[str, str], offered: object) -> dict[str, str]:
    named = dict(held)
    for name, text in offered.items() if isinstance(offered, dict) else ():
        fits = len(named) < MAX_NAMED and isinstance(text, str) and _NAME.fullmatch(name)
        if fits and (pattern := _pattern(text, {})):
            named.setdefault(name, pattern)
    return named


def _is_grounded(text: str, sessions: Sequence[Past]) -> bool:
    """Whether `text` quotes only commands that were run, and copies no sentence of an error."""
    digests = [past.evidence.digest for past in sessions]
    failures = [failure.partition(ERROR_MARK) for digest in digests for failure in digest.failures]
    done = "\n".join(
        (
            *(item for d in digests for item in (*d.edited, *d.commands, *d.checks)),
            *(command for command, _, _ in failures),
        )
    )
    errors = "\n".join(error for _, _, error in failures)
    for quote in re.findall("`([^`]*)`", text):
        quote = quote.removesuffix("…").strip()
        if quote not in done and not (vetting.is_token(quote) and quote in errors):
            return False
    said, printed = vetting.words(text), " ".join(vetting.words(errors))
    runs = (said[at : at + _COPIED_WORDS] for at in range(len(said) - _COPIED_WORDS + 1))
    return not any(" ".join(run) in printed for run in runs)


def lines_of(digest: Digest) -> list[str]:
    """A digest as the model reads it, which is also what its patterns are matched against."""
    groups = (
        ("edited", digest.edited),
        ("command", digest.commands),
        ("check", digest.checks),
        ("failure", digest.failures),
        ("flag", digest.flags),
    )
    return [f"{label}: {item}" for label, items in groups for item in items]


def resolved(pattern: str, named: Mapping[str, str]) -> str | None:
    """`pattern` with each `@name` written out. None if it is too long, or would match anything."""
    if len(pattern) > MAX_PATTERN_CHARS:
        return None
    choices = [choice.strip() for choice in pattern.split("|")]
    written = "|".join(named.get(c[1:], c) if c.startswith("@") else c for c in choices)
    choices = written.split("|")
    specific = all(len("".join(c.replace("*", "").split())) >= _MIN_LITERAL for c in choices)
    fits = len(written) <= MAX_PATTERN_CHARS and len(choices) <= MAX_CHOICES
    return written if specific and fits else None


def matches(pattern: str, lines: Iterable[str]) -> bool:
    """Whether one of `lines` holds `pattern`, in any case. The empty pattern matches nothing."""
    choices = [choice.split("*") for choice in pattern.lower().split("|") if choice]
    return any(_holds(line, parts) for line in map(str.lower, lines) for parts in choices)


def _holds(line: str, parts: list[str]) -> bool:
    at = 0
    for part in parts:
        at = line.find(part, at)
        if at < 0:
            return False
        at += len(part)
    return True
