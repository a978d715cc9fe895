"""What every command stands on: `--host` and `--cwd`, the runtime, and ways to print."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from te_core import repos, text
from te_core.model import Environment, Refusal
from te_core.runtime import installed
from te_core.state_root import StateRoot

if TYPE_CHECKING:
    from te_core.context import Context
    from te_core.hosts import Host, Plugins
    from te_core.runtime.services import Runtime

T = TypeVar("T")
_PROGRESS_FROM = 3


class App:
    """Everything is found on first use, so that a command pays only for what it touches."""

    def __init__(self) -> None:
        self.host_option = ""
        self.cwd_option: Path | None = None
        self._runtimes: dict[bool, Runtime] = {}

    @cached_property
    def env(self) -> Environment:
        env = Environment.current()
        return Environment(env.variables, env.cwd / self.cwd_option) if self.cwd_option else env

    @cached_property
    def root(self) -> StateRoot:
        return StateRoot.of(Environment.current())

    @cached_property
    def repo(self) -> repos.Repository:
        return repos.identify(self.env.cwd, self.env)

    @cached_property
    def plugins(self) -> Plugins:
        from te_core.hosts import Plugins

        return Plugins()

    @property
    def named_host(self) -> Host | None:
        """The host that `--host` or `TE_HOST` names."""
        name = self.host_option or self.env.get("TE_HOST")
        return self.plugins.host(name) if name else None

    @property
    def hosts(self) -> list[Host]:
        """The named host, or else all."""
        return [self.named_host] if self.named_host else self.plugins.hosts()

    @cached_property
    def host(self) -> Host:
        """The named host, the one whose shell this is, the one last active here, or one set up."""
        hosts = self.hosts
        if not hosts:
            raise Refusal(
                "no adapter is installed; from a clone, `python3 scripts/install.py` adds those "
                "of the agents on PATH"
            )
        around = [host for host in hosts if host.shell_session(self.env) is not None] or hosts
        if len(around) == 1:
            return around[0]
        store = self.runtime(write=True in self._runtimes).store
        sql = (
            "SELECT host FROM sessions WHERE repo = ? GROUP BY host ORDER BY max(last_active) DESC"
        )
        recent = [row[0] for row in store.rows(sql, self.repo.key)]
        set_up = installed.since(self.root)
        return min(
            around,
            key=lambda host: (
                bool(set_up) and host.name not in set_up,
                recent.index(host.name) if host.name in recent else len(recent),
                not host.is_present(self.env),
            ),
        )

    def runtime(self, *, write: bool = False) -> Runtime:
        from te_core.runtime.services import Runtime

        if write not in self._runtimes:
            if write:
                self.root.require_writable()
            self._runtimes[write] = Runtime(self.root, self.plugins, read_only=not write)
        return self._runtimes[write]

    def context(self, *, write: bool = False, host: Host | None = None) -> Context:
        """Without `write`, nothing is created and the store is read-only."""
        return self.runtime(write=write).context(self.env, host or self.host, self.repo)

    def show(self, path: Path | str) -> str:
        return text.tilde(path, self.env.home)

    def close(self) -> None:
        for runtime in self._runtimes.values():
            runtime.close()


pass_app = click.make_pass_decorator(App, ensure=True)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def _option(attribute: str, *names: str, **settings: Any) -> click.Option:
    def remember(context: click.Context, _: click.Parameter, value: object) -> None:
        if value:
            setattr(context.ensure_object(App), attribute, value)

    return click.Option(names, expose_value=False, callback=remember, **settings)


def add_common_options(command: click.Command) -> click.Command:
    """Let `--host` and `--cwd` stand before or after a command and its verbs."""
    if not any(parameter.name == "host" for parameter in command.params):
        folder = click.Path(exists=True, file_okay=False, path_type=Path)
        command.params += [
            _option("host_option", "--host", metavar="NAME", help="The agent to act for."),
            _option("cwd_option", "--cwd", type=folder, help="Act as if started in this folder."),
        ]
        for verb in getattr(command, "commands", {}).values():
            add_common_options(verb)
    return command


def assignments(pairs: Sequence[str]) -> dict[str, str]:
    """Settings as they are typed: `KEY=VALUE`."""
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise click.UsageError(f"expected KEY=VALUE, not {bad[0]!r}")
    return dict(pair.split("=", 1) for pair in pairs)


def say(message: str = "", *, err: bool = False) -> None:
    """Print text that may come from a log, without letting it steer the terminal."""
    click.echo(text.printable(message), err=err)


def in_terminal() -> bool:
    """Whether a person is there to read a question and answer it."""
    return sys.stdin.isatty() and sys.stdout.isatty()


def say_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def say_rows(rows: Sequence[tuple[str, str]]) -> None:
    for heading, content in rows:
        say(f"  {heading:<12} {content}")


def working(description: str) -> AbstractContextManager[object]:
    """Shows on stderr, if that is a terminal, that a slow step is under way."""
    from rich.console import Console

    return Console(stderr=True).status(description) if sys.stderr.isatty() else nullcontext()


def progress(description: str) -> Callable[[Sequence[T]], Iterator[T]]:
    """Wraps a long loop in a progress bar on stderr, if that is a terminal."""

    def track(items: Sequence[T]) -> Iterator[T]:
        if len(items) < _PROGRESS_FROM or not sys.stderr.isatty():
            return iter(items)
        from rich.console import Console
        from rich.progress import track

        return iter(track(items, description, console=Console(stderr=True), transient=True))

    return track
