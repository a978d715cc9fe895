"""`te loopguard`: replay the loop guard over old logs."""

from __future__ import annotations

from pathlib import Path

import click
from attrs import asdict

from te_core import config
from te_core.cli.app import App, json_option, pass_app, progress, say, say_json
from te_core.cli.named_logs import named_logs
from te_core.hosts import Host
from te_core.mechanisms.loopguard.deciding import Act
from te_core.mechanisms.loopguard.replay import Intervention, Replay, Replayed, replay_logs
from te_core.mechanisms.loopguard.thresholds import PRESETS
from te_core.model import Refusal

_COLUMNS = "  {:<13} {:>8} {:>14} {:>14} {:>14} {:>11}"


@click.group("loopguard")
def command() -> None:
    """Try the loop guard on old logs."""


@command.command()
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
    metavar="PATH...",
)
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    help="The preset whose actions are listed.  [default: loopguard_aggr]",
)
@json_option
@pass_app
def replay(app: App, paths: tuple[Path, ...], preset: str | None, as_json: bool) -> None:
    """Show where the guard would have acted, and compare the presets.

    Each PATH is a log or a folder of logs. Together they are taken as one repository's history,
    oldest first. No model is called and nothing is stored.
    """
    host = app.host
    settings = config.in_repository(app.root, app.repo, app.env)
    preset = preset or settings.loopguard_aggr
    replayed = replay_logs(host, progress("Reading logs")(named_logs(host, paths)), settings)
    for warning in settings.warnings:
        say(f"warning: {warning}", err=True)
    if as_json:
        say_json(_document(host, preset, replayed))
    else:
        _print(host, preset, replayed)
    if replayed.problems:
        raise Refusal("\n".join(["these logs were left out:", *replayed.problems]))


def _document(host: Host, preset: str, replayed: Replayed) -> dict[str, object]:
    chosen = replayed.presets[preset]
    return {
        "host": host.name,
        "preset": preset,
        "sessions": replayed.sessions,
        "turns": chosen.turns,
        "calls": chosen.calls,
        **_figures(chosen),
        "thresholds": asdict(chosen.limits.thresholds),
        "events": [asdict(moment) for moment in chosen.moments],
        "presets": {name: _figures(replay) for name, replay in replayed.presets.items()},
    }


def _figures(replay: Replay) -> dict[str, object]:
    return {
        "envelope": replay.limits.envelope,
        "green_turns": len(replay.greens),
        "redirects": len(replay.of(Act.REDIRECT)),
        "notices": len(replay.of(Act.NOTICE)),
        "redirected_turns": replay.turns_with(Act.REDIRECT),
        "gated_turns": replay.turns_with(Act.ASK),
        "judge_calls": len(replay.of(Act.ASK)),
    }


def _print(host: Host, preset: str, replayed: Replayed) -> None:
    chosen = replayed.presets[preset]
    say(
        f"{replayed.sessions} session(s), {chosen.turns} turn(s), {chosen.calls} tool call(s) "
        f"({host.name}), replayed with no judge"
    )
    say(_COLUMNS.format("preset", "usual", "redirected", "still stuck", "suspect", "judge calls"))
    for name, replay in replayed.presets.items():
        envelope = replay.limits.envelope
        turns = (replay.turns_with(act) for act in (Act.REDIRECT, Act.NOTICE, Act.ASK))
        shares = (f"{number} ({number / (replay.turns or 1):.1%})" for number in turns)
        learned = "-" if envelope is None else f"{envelope:.0f}"
        say(_COLUMNS.format(name, learned, *shares, len(replay.of(Act.ASK))))
    say(f"\nUnder the {preset} preset" + (":" if chosen.moments else " it would not have acted."))
    previous = None
    for moment in chosen.moments:
        # A gate stays open, and its first question stands for the rest.
        if (place := (moment.session, moment.turn, moment.act)) != previous or (
            moment.act is not Act.ASK
        ):
            say(f"  {moment.session} turn {moment.turn}, call {moment.call}: {_described(moment)}")
        previous = place


def _described(moment: Intervention) -> str:
    segment = moment.segment
    counts = f"{segment.failures} failure(s), {segment.repeats} repeat(s)"
    if moment.act is Act.ASK:
        return f"suspect; {counts}"
    return f"{moment.act.value} ({moment.tag}); {counts}; at `{moment.action}`"
