"""Our plugin from an agent's own marketplace, which passes that agent's events to `te-hook`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from te_core.hosts import Host
from te_core.model import Environment, Finding, Invocation, Refusal
from te_core.processes import run_aside
from te_core.runtime import installed, launchers
from te_core.state_root import StateRoot
from te_core.text import one_line

_REMOVAL_SECONDS = 60


def activate(root: StateRoot, host: Host, env: Environment) -> None:
    """Let the plugin stand in for `te setup`. Nothing is written outside the state root."""
    if not host.plugin_removal(env):
        raise Refusal(f"the plugin is not installed in {host.info.title}: run `te setup`")
    if host.name not in installed.since(root):
        launchers.write(root)
        installed.mark(root, host.name, installed=True, by_plugin=True)


def remove(host: Host, env: Environment) -> bool:
    """Have the agent remove the plugin. Returns whether there was one."""
    commands = host.plugin_removal(env)
    said = ""
    for argv in commands if host.is_present(env) else ():
        done = run_aside(Invocation(argv=tuple(argv)), env, env.home, _REMOVAL_SECONDS)
        said = said or (one_line(done.stderr or done.stdout, 200) if done.exit_code else "")
    if left := host.plugin_removal(env):
        reason = f" ({said})" if said else ""
        raise Refusal(f"the plugin is still installed{reason}: run `{shlex.join(left[0])}`")
    return bool(commands)


def findings(
    root: StateRoot, host: Host, env: Environment, own: list[Finding]
) -> Iterator[Finding]:
    """The adapter's `own` findings, and what the plugin changes about them."""
    if not host.plugin_removal(env):
        yield from own
    elif host.name in installed.since(root) and not installed.by_plugin(root, host.name):
        yield from own
        yield Finding(topic="plugin", text="installed from the marketplace too; hooks run once")
    else:
        started = host.name in installed.since(root)
        state = "runs them" if started else "is installed, and starts with the next session"
        yield Finding(topic="hooks", text=f"the marketplace's plugin {state}")
        yield from (finding for finding in own if finding.topic != "hooks")
