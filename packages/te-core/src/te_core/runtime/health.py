"""The checks behind `te doctor`. One that fails is a finding, and the others still run."""

from __future__ import annotations

import platform
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from attrs import frozen

from te_core.context import Context
from te_core.hosts import Host
from te_core.model import Environment, Finding
from te_core.ownership import Ownership
from te_core.repos import Repository
from te_core.runtime import checks, history, installed, marketplace, opt_outs, recovery
from te_core.runtime.services import Runtime
from te_core.store import sessions

OLDEST_PYTHON = (3, 10)
_SILENT_SECONDS = 30 * 60


@frozen
class Report:
    findings: dict[str, list[Finding]]
    """By host; those that concern none come first, under an empty name."""
    usable: bool


def examine(runtime: Runtime, env: Environment, repo: Repository, hosts: Sequence[Host]) -> Report:
    vital = [
        Finding(
            topic="python", text=platform.python_version(), ok=sys.version_info >= OLDEST_PYTHON
        ),
        checks.state(runtime.root),
    ]
    settings = runtime.settings(env, repo)
    general = [
        *vital,
        *_checked("disk", partial(checks.space, runtime.root)),
        *_checked("database", partial(checks.database, runtime)),
        *_checked("launcher", partial(checks.launcher, runtime, env)),
        *_checked("worker", partial(checks.hook_worker, runtime.root)),
        Finding(topic="repository", text=f"{repo.label} ({repo.key}), identified by {repo.how}"),
        *(Finding(topic="settings", text=warning, ok=False) for warning in settings.warnings),
    ]
    if problem := Ownership(runtime.root.path).problem():
        general.append(Finding(topic="ownership", text=problem, ok=False))
    if not settings.enabled:
        general.append(Finding(topic="settings", text="switched off here", ok=False))
    findings = {"": general}
    for host in hosts:
        findings[host.name] = _checked("adapter", partial(_host, runtime, env, repo, host))
    for name, failure in runtime.plugins.failures.items():
        general.append(Finding(topic="plugin", text=f"{name} failed to load: {failure}", ok=False))
    return Report(findings, all(finding.ok for finding in vital))


def is_tested(version: str, tested: Sequence[str]) -> bool:
    def numbers(text: str) -> list[int]:
        return [int(part) for part in re.findall(r"\d+", text)[:3]]

    known = sorted(map(numbers, tested))
    return bool(known) and known[0] <= numbers(version) <= known[-1]


def _checked(topic: str, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    found: list[Finding] = []
    try:
        for finding in check():
            found.append(finding)
    except Exception as error:
        found.append(Finding(topic=topic, text=str(error) or repr(error), ok=False))
    return found


def _host(runtime: Runtime, env: Environment, repo: Repository, host: Host) -> Iterator[Finding]:
    info, root = host.info, runtime.root
    set_up_at = installed.since(root).get(host.name)
    if host.is_present(env):
        version = host.version(env)
        tested = is_tested(version, info.tested_versions)
        text = f"{info.title} {version or 'of unknown version'} at {env.which(info.executable)}"
        outside = f"; outside the tested range ({', '.join(info.tested_versions)})"
        yield Finding(topic="agent", text=text + ("" if tested else outside), ok=tested)
    else:
        yield Finding(topic="agent", text=f"{info.executable} is not on PATH")
        if set_up_at is None:
            return
    own = _checked("hooks", partial(host.doctor, env, root.launchers, repo.checkout))
    yield from marketplace.findings(root, host, env, own)
    if host.implements("te_distrust"):
        distrust = host.distrust(env, repo.checkout)
        yield Finding(topic="trust", text=distrust or "this folder is trusted", ok=not distrust)
    ctx = runtime.context(env, host, repo)
    if set_up_at is not None and ctx.settings.enabled:
        yield from _checked("hooks", partial(_firing, ctx, set_up_at))
    for mechanism in runtime.mechanisms:
        yield from _checked(mechanism.name, partial(mechanism.doctor, ctx))


def _firing(ctx: Context, set_up_at: float) -> Iterator[Finding]:
    """Compare the latest session's log with what hooks saw of it."""
    # What hooks saw before a database was lost went with it.
    since = max([set_up_at, *(copy.stat().st_ctime for copy in recovery.copies(ctx.root))])
    recent = [log for log in history.logs_of(ctx) if log.started > since]
    screen = opt_outs.Screen(ctx)
    recent = [log for log in recent if screen.readable(ctx.host.name, log, None)]
    if not (newest := max(recent, key=lambda log: log.started, default=None)):
        return
    record = sessions.find(ctx.store, ctx.host.name, newest.session_id)
    which = f"the latest session here ({newest.session_id})"
    if not (record and record.live):
        yield Finding(topic="hooks", text=f"not firing: none saw {which}", ok=False)
    elif (last := ctx.host.last_request(newest)) and last.at > record.last_active + _SILENT_SECONDS:
        yield Finding(topic="hooks", text=f"stopped firing in the middle of {which}", ok=False)
