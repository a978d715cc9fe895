"""Learn which hosts are blocked: fetches from them fail with a network error."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from te_core.calls.output import inspected
from te_core.mechanisms.facts import vetting
from te_core.mechanisms.facts.commands import ShellRun, installs
from te_core.mechanisms.facts.records import Fact, Kind, Saw, Sighting, Verdict, fact_id, listed
from te_core.shell import Intent, SimpleCommand

NAMED = 3
_SSH = re.compile(r"connect to host ([\w.-]{1,100}\w) port (\d{1,5})\b", re.ASCII)
_VIA = "via "
_ADDRESS = re.compile(r"(?:://(?:[^\s/@]{1,200}@)?|\bgit@|host=['\"])([\w.-]{1,100})")


def observe(run: ShellRun) -> Iterator[Sighting]:
    if run.error and run.error.kind.is_network:
        cmd = run.error.cmd
        named, asked = _hosts([run.error.name]), _hosts_in(cmd)
        if (ssh := _SSH.search(run.error.line)) and _hosts([ssh[1]]):
            # With its port, since the same host may well answer over HTTPS.
            yield Sighting(Saw.BLOCKED, name=f"{ssh[1].lower()}:{ssh[2]}", value=cmd.program)
        elif asked:
            # Of several, only the one that the error names is known to have failed.
            blamed = [host for host in asked if host in named] or asked[: len(asked) == 1]
            yield from (Sighting(Saw.BLOCKED, name=host) for host in blamed)
        elif "://" not in cmd.text and (cmd.program == "git" or installs(cmd)):
            found = named or _hosts(_ADDRESS.findall(run.error.line))
            for host in (found or _hosts(_ADDRESS.findall(inspected(run.call.output))))[:1]:
                yield Sighting(Saw.BLOCKED, name=host, value=cmd.program)
    elif run.succeeded:
        for cmd in run.cmds:
            if cmd.intent is Intent.FETCH or installs(cmd):
                hosts = _hosts_in(cmd)
                yield from (Sighting(Saw.REACHED, name=host) for host in hosts)
                if not hosts and "://" not in cmd.text:
                    yield Sighting(Saw.REACHED, value=cmd.program)


def suggest(seen: Sequence[Sighting]) -> Iterator[Fact]:
    blocked = [s for s in seen if s.saw is Saw.BLOCKED]
    # A tool that picks its own host does not say so when it gets through, so it is noted too.
    counts = {s.name: 1 for s in blocked} | {_VIA + s.value: 1 for s in blocked if s.value}
    if counts:
        yield Fact(id=fact_id(Kind.HOSTS), kind=Kind.HOSTS, high_stakes=True, counts=counts)


def judge(fact: Fact, seen: Sequence[Sighting], given: bool) -> Verdict:
    failed = any(s.saw is Saw.BLOCKED for s in seen)
    reached = [s for s in seen if s.saw is Saw.REACHED]
    return Verdict(
        relevant=failed or any(s.name for s in reached),
        needed=failed,
        confirmed=failed,
        contradicted=any(s.name in _top(fact) or _VIA + s.value in fact.counts for s in reached),
    )


def describe(fact: Fact) -> str:
    hosts = listed([f"`{host}`" for host in _top(fact)])
    return f"Fetches from {hosts} fail here with a network error."


def _top(fact: Fact) -> list[str]:
    hosts = [name for name in fact.counts if not name.startswith(_VIA)]
    return sorted(hosts, key=lambda host: (-fact.counts[host], host))[:NAMED]


def _hosts_in(cmd: SimpleCommand) -> list[str]:
    found = [host for word in cmd.arguments for host in _ADDRESS.findall(word)]
    if not found and cmd.intent is Intent.FETCH and cmd.program != "git":
        found = [word.partition("/")[0] for word in cmd.arguments[-1:]]
    return _hosts(found)


def _hosts(names: Iterable[str]) -> list[str]:
    cleaned = dict.fromkeys(name.lower().rstrip(".,;") for name in names)
    return list(filter(vetting.is_host, list(cleaned)[:20]))
