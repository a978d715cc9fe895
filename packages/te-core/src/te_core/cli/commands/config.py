"""`te config`."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from te_core import config
from te_core.cli.app import App, assignments, json_option, pass_app, progress, say, say_json
from te_core.cli.selection import settings_of
from te_core.mechanisms.loopguard import thresholds_in_force
from te_core.runtime import ingest, installed, opt_outs, relearning
from te_core.text import plural

_GROUPS = {
    "microskills": ("microskills",),
    "toolprune": ("toolprune",),
    "loopguard": ("loopguard",),
    "gauge": ("gauge",),
    "compact": ("compact",),
    "playbooks": ("playbooks", "archive"),
    "research": ("research",),
    "repomap": ("repomap",),
}
_global_option = click.option("--global", "everywhere", is_flag=True, help="For all repositories.")


@click.group("config", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show or change settings."""
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@command.command()
@json_option
@pass_app
def show(app: App, as_json: bool) -> None:
    """Print the settings in force here, as JSON."""
    settings = app.runtime().settings(app.env, app.repo)
    values = {key: settings.value(key) for key in config.all_keys()}
    document: dict[str, object] = {"enabled": values.pop("enabled")}
    groups: dict[str, dict[str, object]] = {}
    for name, prefixes in _GROUPS.items():
        own = {key: values.pop(key) for key in list(values) if key.startswith(prefixes)}
        groups[name] = {"state": "off" if own[name] == "off" else "on", **own}
    groups["loopguard"] |= {"thresholds": _thresholds(app), "pinned": sorted(settings.pinned)}
    other = values | dict(settings.per_host)
    say_json(document | groups | {"other": other, "warnings": settings.warnings})


def _thresholds(app: App) -> dict[str, float]:
    """Those that the guard has learned are the host's; with no adapter there are only pins."""
    if not app.hosts:
        return dict(app.runtime().settings(app.env, app.repo).pinned)
    return thresholds_in_force(app.context())


@command.command("set")
@click.argument("pairs", nargs=-1, required=True, metavar="KEY=VALUE...")
@_global_option
@pass_app
def set_(app: App, pairs: tuple[str, ...], everywhere: bool) -> None:
    """Set keys for this repository. All are written, or none."""
    values = assignments(pairs)
    _change(app, everywhere, list(values), lambda path: config.set_values(path, values))


@command.command()
@click.argument("keys", nargs=-1, required=True)
@_global_option
@pass_app
def unset(app: App, keys: tuple[str, ...], everywhere: bool) -> None:
    """Remove keys, so that the next level down applies."""
    _change(app, everywhere, keys, lambda path: config.unset_values(path, keys))


def _change(
    app: App, everywhere: bool, keys: Sequence[str], edit: Callable[[Path], dict[str, object]]
) -> None:
    runtime = app.runtime(write=True)
    path = app.root.config if everywhere else app.root.repo_config(app.repo.key)
    app.root.folder(path.parent)
    if path.exists():  # it may have been edited by hand
        opt_outs.note_settings(app.root, path, path.stat().st_mtime)
    learning = relearning.learners(runtime, settings_of(app, everywhere))
    try:
        contents = edit(path)
    except ValueError as error:
        raise click.UsageError(f"{error}; nothing was changed") from error
    opt_outs.note_settings(app.root, path, runtime.clock())
    if "enabled" in keys and not everywhere:
        opt_outs.note_checkout(app.root, app.repo, runtime.clock())
    say(f"{app.show(path)}: {json.dumps(contents, ensure_ascii=False)}")
    set_up = installed.since(app.root)
    say("applies from the next hook call" if set_up else "applies once `te setup` has been run")
    notes: list[str] = []
    if any(key.startswith("microskills_max_") for key in keys):
        notes.append("a new cap on facts applies once the next session has been read")
    hosts = [host for host in app.plugins.hosts() if host.name in set_up]
    named = app.hosts[:1] if app.named_host or not hosts else []
    if relearning.learners(runtime, settings_of(app, everywhere)) - learning:
        notes += _learn_from_history(app, everywhere)
    for host in dict.fromkeys([*named, *hosts]):
        ctx = app.context(write=True, host=host)
        for mechanism in runtime.mechanisms:
            with runtime.guard(mechanism.name):
                notes += mechanism.on_settings(ctx, keys)
        if host.name in set_up or host is app.named_host:
            with ingest.exclusive(ctx):
                ingest.reconcile(runtime, ctx)
        for mechanism in runtime.mechanisms:
            with runtime.guard(mechanism.name):
                notes += mechanism.after_settings(ctx, keys)
    for note in dict.fromkeys(notes):
        say(f"note: {note}")
    for warning in runtime.settings(app.env, app.repo).warnings:
        say(f"warning: {warning}", err=True)


def _learn_from_history(app: App, everywhere: bool) -> list[str]:
    notes = []
    contexts = [app.context(write=True, host=host) for host in app.plugins.hosts()]
    for ctx in contexts[:1]:
        relearning.ask(ctx, everywhere)
    for ctx in contexts:
        title = ctx.host.info.title
        count, problems = relearning.relearn(
            app.runtime(write=True), ctx, progress(title), reconcile=False
        )
        notes += [f"learned from {plural(count, f'earlier {title} session')} here"] * bool(count)
        notes += problems
    return notes + ["other repositories learn from theirs when a session next starts"] * everywhere
