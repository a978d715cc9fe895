"""Finding the installed adapters, and calling them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import pluggy

from te_core import hookspecs
from te_core.adapting import printed_version
from te_core.model import (
    Call,
    Capability,
    Entry,
    Environment,
    HostInfo,
    Refusal,
    SettingsFile,
    Vitals,
)

P = ParamSpec("P")
T = TypeVar("T")
D = TypeVar("D")
_OLDER_HOOKS = {
    "context_budget": ("te_budget_entries", "budget"),
    "tool_output_limit": ("te_output_limit_entries", "limit"),
}


class Plugin:
    """One entry point. Each has a plugin manager of its own, so none answers for another's host."""

    def __init__(self, module: object) -> None:
        self._manager = pluggy.PluginManager(hookspecs.GROUP)
        self._manager.add_hookspecs(hookspecs)
        self._manager.register(module)

    def implements(self, hook: str) -> bool:
        return bool(getattr(self._manager.hook, hook).get_hookimpls())

    def call(self, hook: str, **arguments: object) -> Any:
        return getattr(self._manager.hook, hook)(**arguments)


class Host:
    """An adapter's hooks, as methods with their defaults. `hookspecs` says what each does."""

    def __init__(self, plugin: Plugin) -> None:
        self.implements, self._call = plugin.implements, plugin.call
        self.info: HostInfo = plugin.call("te_host")
        self.name = self.info.name
        self.shell_session = self._optional(hookspecs.te_shell_session, None)
        self.install = self._list(hookspecs.te_install)
        self.consent = self._optional(hookspecs.te_consent, "")
        self.grant = self._list(hookspecs.te_grant)
        self.uninstall = self._list(hookspecs.te_uninstall)
        self.plugin_removal = self._list(hookspecs.te_plugin_removal)
        self.doctor = self._list(hookspecs.te_doctor)
        self.decode = self._list(hookspecs.te_decode)
        self.render = self._optional(hookspecs.te_render, "{}")
        self.status_line_setting = self._needed(hookspecs.te_status_line_setting)
        self.vitals = self._optional(hookspecs.te_vitals, Vitals())
        self.logs = self._list(hookspecs.te_logs)
        self.logs_at = self._list(hookspecs.te_logs_at)
        self.locate = self._optional(hookspecs.te_locate, None)
        self.read_log = self._optional(hookspecs.te_read_log, ())
        self.read_requests = self._optional(hookspecs.te_read_requests, ())
        self.title = self._optional(hookspecs.te_title, "")
        self.last_request = self._optional(hookspecs.te_last_request, None)
        self.models = self._list(hookspecs.te_models)
        self.read_limits = self._list(hookspecs.te_read_limits)
        self.last_limits = self._list(hookspecs.te_last_limits)
        self.distrust = self._optional(hookspecs.te_distrust, "")
        self.prune_entries = self._list(hookspecs.te_prune_entries)
        self.research_files = self._optional(hookspecs.te_research_files, dict[Path, str]())
        self.probe = self._needed(hookspecs.te_probe)
        self.catalog_sources = self._list(hookspecs.te_catalog_sources)
        self.launch = self._list(hookspecs.te_launch)
        self.question = self._needed(hookspecs.te_question)
        self.reply = self._needed(hookspecs.te_reply)
        self.headless = self._needed(hookspecs.te_headless)
        self.task = self._needed(hookspecs.te_task)
        self.compacts_at = cache(self._compacts_at)

    def can(self, capability: Capability) -> bool:
        return capability in self.info.capabilities

    def spell(self, command: str) -> str:
        """One of our commands, as the person types it inside this agent."""
        return self.info.command_spelling.format(command=command)

    def is_present(self, env: Environment) -> bool:
        return env.which(self.info.executable) is not None

    def version(self, env: Environment) -> str:
        if version := self._call("te_version", env=env):
            return str(version)
        if not self.is_present(env):
            return ""
        return printed_version(env, self.info.executable)

    def settings_file(self, env: Environment, checkout: Path) -> SettingsFile | None:
        if is_home(checkout, env):
            return None
        file: SettingsFile | None = self._call("te_settings_file", env=env, checkout=checkout)
        return file

    def setting(
        self, lever: str, value: object, env: Environment, checkout: Path
    ) -> list[Entry] | None:
        where = {"env": env, "checkout": checkout}
        entries = self._call("te_setting", lever=lever, value=value, **where)
        hook, argument = _OLDER_HOOKS.get(lever, ("", ""))
        if entries is None and hook and self.implements(hook):
            return list(self._call(hook, **{argument: value}, **where) or ())
        return None if entries is None else list(entries)

    def _compacts_at(self, model: str, window: int) -> int:
        return int(self._call("te_compacts_at", model=model, window=window) or window * 0.9)

    def _optional(self, spec: Callable[P, T | None], default: D) -> Callable[P, T | D]:
        def call(*values: P.args, **named: P.kwargs) -> T | D:
            arguments = dict(zip(spec.__code__.co_varnames, values, strict=False))
            result: T | None = self._call(spec.__name__, **arguments, **named)
            return default if result is None or (default and not result) else result

        return call

    def _list(self, spec: Callable[P, Iterable[T]]) -> Callable[P, list[T]]:
        call = self._optional(spec, ())
        return lambda *values, **named: list(call(*values, **named))

    def _needed(self, spec: Callable[P, T]) -> Callable[P, T]:
        def call(*values: P.args, **named: P.kwargs) -> T:
            if (result := self._optional(spec, None)(*values, **named)) is None:
                raise Refusal(f"the adapter for {self.info.title} does not provide {spec.__name__}")
            return result

        return call


def is_home(checkout: Path, env: Environment) -> bool:
    """There, a project's files are the user's own, which govern every project."""
    try:
        return os.path.samefile(checkout, env.home)
    except OSError:
        return False


class Plugins:
    """The installed plugins, each loaded when it is first needed. One that fails harms no other."""

    def __init__(self, modules: Mapping[str, object] | None = None) -> None:
        """`modules` stand in for the installed entry points."""
        self._modules = modules
        self._loaded: dict[str, Plugin | None] = {}
        self._hosts: dict[str, Host] = {}
        self.failures: dict[str, str] = {}

    @cached_property
    def _sources(self) -> Mapping[str, object]:
        if self._modules is not None:
            return self._modules
        return {point.name: point for point in entry_points(group=hookspecs.GROUP)}

    def host(self, name: str) -> Host:
        self._load(name)
        if name in self._hosts:
            return self._hosts[name]
        if name in self.failures:
            raise Refusal(f"the adapter for {name} failed to load: {self.failures[name]}")
        raise Refusal(
            f"no adapter for {name!r} is installed. Install tokeneconomizer-{name} into the "
            f"environment that holds te: from a clone, `python3 scripts/install.py --host {name}` "
            f"or `pip install ./packages/te-core ./packages/te-{name}`"
        )

    def one_by_one(self) -> Iterator[Host]:
        """By name, each loaded only once it is asked for."""
        for name in sorted(self._sources):
            if self._load(name) and name in self._hosts:
                yield self._hosts[name]

    def hosts(self) -> list[Host]:
        for name in self._sources:
            self._load(name)
        return sorted(self._hosts.values(), key=lambda host: (host.info.default_rank, host.name))

    def shorten(self, text: str, call: Call) -> tuple[str, str] | None:
        for name in sorted(self._sources):
            plugin = self._load(name)
            if plugin and (found := plugin.call("te_shorten", text=text, call=call)):
                return found[0], found[1]
        return None

    def _load(self, name: str) -> Plugin | None:
        if name in self._sources and name not in self._loaded:
            source = self._sources[name]
            try:
                plugin = Plugin(source.load() if isinstance(source, EntryPoint) else source)
                if plugin.implements("te_host"):
                    self._hosts[name] = Host(plugin)
                self._loaded[name] = plugin
            except (Exception, SystemExit) as error:
                self._loaded[name] = None
                self.failures[name] = f"{type(error).__name__}: {error}"
        return self._loaded.get(name)
