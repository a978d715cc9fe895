"""Finding the installed adapters, and calling them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from te_core import hookspecs
from te_core.adapting import printed_version
from te_core.model import (
    Answer,
    Call,
    Capability,
    Catalog,
    CatalogItem,
    Entry,
    Environment,
    Event,
    Finding,
    Finished,
    HostInfo,
    Invocation,
    Launchers,
    Log,
    ModelReply,
    Question,
    Record,
    Refusal,
    Request,
    Research,
    SettingsFile,
    Trial,
    Vitals,
)

if TYPE_CHECKING:
    from te_core.ownership import Ownership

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
    """An adapter's hooks with their types and defaults. `hookspecs` says what each does."""

    def __init__(self, plugin: Plugin) -> None:
        self.implements = plugin.implements
        self._call = plugin.call
        self.info: HostInfo = plugin.call("te_host")
        self.name = self.info.name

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

    def shell_session(self, env: Environment) -> str | None:
        session: str | None = self._call("te_shell_session", env=env)
        return session

    def install(self, env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
        return self._list("te_install", env=env, launchers=launchers, ownership=ownership)

    def consent(self, env: Environment, launchers: Launchers) -> str:
        return self._call("te_consent", env=env, launchers=launchers) or ""

    def grant(self, env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
        return self._list("te_grant", env=env, launchers=launchers, ownership=ownership)

    def uninstall(self, env: Environment, launchers: Launchers, ownership: Ownership) -> list[Path]:
        return self._list("te_uninstall", env=env, launchers=launchers, ownership=ownership)

    def doctor(self, env: Environment, launchers: Launchers, checkout: Path) -> list[Finding]:
        return self._list("te_doctor", env=env, launchers=launchers, checkout=checkout)

    def decode(self, name: str, payload: Mapping[str, Any], env: Environment) -> list[Event]:
        return self._list("te_decode", name=name, payload=payload, env=env)

    def render(self, name: str, payload: Mapping[str, Any], answer: Answer) -> str:
        return self._call("te_render", name=name, payload=payload, answer=answer) or "{}"

    def status_line_setting(
        self, env: Environment, launchers: Launchers
    ) -> tuple[SettingsFile, Entry]:
        file, entry = self._need("te_status_line_setting", env=env, launchers=launchers)
        return file, entry

    def vitals(self, payload: Mapping[str, Any]) -> Vitals:
        return self._call("te_vitals", payload=payload) or Vitals()

    def logs(self, env: Environment) -> list[Log]:
        return self._list("te_logs", env=env)

    def logs_at(self, path: Path) -> list[Log]:
        return self._list("te_logs_at", path=path)

    def locate(self, env: Environment, session_id: str, log_path: str) -> Log | None:
        log: Log | None = self._call("te_locate", env=env, session_id=session_id, log_path=log_path)
        return log

    def read_log(self, log: Log, cursor: Mapping[str, Any]) -> Iterable[Record]:
        return self._call("te_read_log", log=log, cursor=cursor) or ()

    def last_request(self, log: Log) -> Request | None:
        request: Request | None = self._call("te_last_request", log=log)
        return request

    def settings_file(self, env: Environment, checkout: Path) -> SettingsFile | None:
        if is_home(checkout, env):
            return None
        file: SettingsFile | None = self._call("te_settings_file", env=env, checkout=checkout)
        return file

    def distrust(self, env: Environment, checkout: Path) -> str:
        return self._call("te_distrust", env=env, checkout=checkout) or ""

    def prune_entries(self, env: Environment, checkout: Path, item: CatalogItem) -> list[Entry]:
        return self._list("te_prune_entries", env=env, checkout=checkout, item=item)

    def setting(
        self, lever: str, value: object, env: Environment, checkout: Path
    ) -> list[Entry] | None:
        where = {"env": env, "checkout": checkout}
        entries = self._call("te_setting", lever=lever, value=value, **where)
        hook, argument = _OLDER_HOOKS.get(lever, ("", ""))
        if entries is None and hook and self.implements(hook):
            return self._list(hook, **{argument: value}, **where)
        return None if entries is None else list(entries)

    def compacts_at(self, model: str, window: int) -> int:
        return int(self._call("te_compacts_at", model=model, window=window) or window * 0.9)

    def research_files(self, checkout: Path, research: Research) -> dict[Path, str]:
        return dict(self._call("te_research_files", checkout=checkout, research=research) or {})

    def probe(self, env: Environment, checkout: Path, trial: Trial) -> Catalog:
        catalog: Catalog = self._need("te_probe", env=env, checkout=checkout, trial=trial)
        return catalog

    def catalog_sources(self, env: Environment, checkout: Path) -> list[Path]:
        return self._list("te_catalog_sources", env=env, checkout=checkout)

    def launch(
        self, env: Environment, pruned: Sequence[CatalogItem], arguments: Sequence[str]
    ) -> list[str]:
        words = self._call("te_launch", env=env, pruned=pruned, arguments=arguments)
        return list(words or arguments)

    def question(self, env: Environment, question: Question) -> Invocation:
        invocation: Invocation = self._need("te_question", env=env, question=question)
        return invocation

    def reply(self, question: Question, finished: Finished) -> ModelReply:
        reply: ModelReply = self._need("te_reply", question=question, finished=finished)
        return reply

    def task(self, env: Environment, prompt: str, model: str) -> Invocation:
        invocation: Invocation = self._need("te_task", env=env, prompt=prompt, model=model)
        return invocation

    def _list(self, hook: str, **arguments: object) -> list[Any]:
        return list(self._call(hook, **arguments) or ())

    def _need(self, hook: str, **arguments: object) -> Any:
        result = self._call(hook, **arguments)
        if result is None:
            raise Refusal(f"the adapter for {self.info.title} does not provide {hook}")
        return result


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
