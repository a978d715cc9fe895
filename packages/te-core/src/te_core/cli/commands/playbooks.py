"""`te playbooks`: list, review and export playbooks."""

from __future__ import annotations

import time
from pathlib import Path
from statistics import median
from typing import IO, Any

import click
from attrs import asdict, evolve

from te_core.cli.app import App, json_option, pass_app, say, say_json, say_rows
from te_core.context import Context
from te_core.mechanisms.playbooks import messages, track_record
from te_core.mechanisms.playbooks.logged import LoggedPrompts
from te_core.mechanisms.playbooks.offering import as_here, library_of
from te_core.mechanisms.playbooks.records import Evidence, Playbook, State
from te_core.model import Refusal
from te_core.text import count, one_line, tokens


@click.group("playbooks", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Review the procedures learned from work that recurs in this repository."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


@command.command("list")
@json_option
@pass_app
def list_(app: App, as_json: bool) -> None:
    """List them. An agent's shell gets only the approved ones."""
    ctx = app.context()
    playbooks = library_of(ctx).all()
    if _is_agent(app):
        playbooks = [playbook for playbook in playbooks if playbook.state is State.APPROVED]
    if as_json:
        listed = [_document(ctx, playbook) for playbook in playbooks]
        say_json({"mode": ctx.settings.playbooks, "playbooks": listed})
        return
    width = max((len(playbook.name) for playbook in playbooks), default=0)
    for playbook in playbooks:
        about = one_line(playbook.reason or playbook.summary or " ".join(playbook.trigger), 70)
        steps = f"{len(playbook.steps)} step(s)"
        say(f"{playbook.name:<{width}}  {playbook.state.value:<9}  {steps}  {about}")
    if ctx.settings.playbooks == "off":
        say("playbooks are off here; `te config set playbooks=on` turns them on")
    elif not playbooks:
        say("no playbooks yet: one is proposed once a procedure has recurred in three green turns")


@command.command()
@click.argument("name")
@json_option
@pass_app
def show(app: App, name: str, as_json: bool) -> None:
    """Print a playbook as the model gets it, with its evidence and its uses."""
    ctx, agent = app.context(), _is_agent(app)
    playbook = library_of(ctx).named(name)
    if agent and playbook.state is not State.APPROVED:
        raise Refusal(f"{name} is {_standing(playbook)}, so its steps are not shown to an agent")
    if as_json:
        say_json(_document(ctx, playbook))
        return
    say(_text(ctx, playbook))
    if not agent:
        _say_evidence(ctx, playbook)


@command.command()
@click.argument("name")
@json_option
@pass_app
def approve(app: App, name: str, as_json: bool) -> None:
    """Let a playbook reach the model, or put a suspended one back."""
    from te_core.mechanisms.playbooks import review

    ctx = _persons_context(app, "approve")
    playbook = review.approve(ctx, library_of(ctx).named(name))
    _report(ctx, playbook, as_json, f"approved {name}; matching prompts now get:")
    if absent := [
        path for path in track_record.own_files(playbook) if path not in playbook.watched
    ]:
        say(f"not in this checkout: {', '.join(absent)}", err=True)
    if ctx.settings.playbooks == "off":
        say("playbooks are off here; `te config set playbooks=on` turns them on", err=True)


@command.command()
@click.argument("name")
@json_option
@pass_app
def reject(app: App, name: str, as_json: bool) -> None:
    """Keep a playbook from the model, and from being proposed again."""
    from te_core.mechanisms.playbooks import review

    ctx = _persons_context(app, "reject")
    playbook = review.reject(ctx, library_of(ctx).named(name))
    if as_json:
        say_json(_document(ctx, playbook))
    else:
        say(f"rejected {name}; it is not proposed again")


@command.command()
@click.argument("name")
@click.option(
    "--file",
    type=click.File(encoding="utf-8", errors="replace"),
    help="Take the keys to change from this TOML file (- is stdin), and open no editor.",
)
@click.option("--unverified", is_flag=True, help="Allow a step that was never seen to run.")
@json_option
@pass_app
def edit(app: App, name: str, file: IO[str] | None, unverified: bool, as_json: bool) -> None:
    """Change a playbook's name, summary, trigger, steps, files or dead ends in your editor."""
    from te_core.mechanisms.playbooks import review

    ctx = _persons_context(app, "edit")
    old = library_of(ctx).named(name)
    document = file.read() if file else click.edit(review.as_document(old), extension=".toml")
    try:
        # Read again, since an ingest may have suspended it while the editor was open.
        new = review.edit(ctx, library_of(ctx).named(name), document or "", unverified=unverified)
    except Refusal:
        if document and not file:
            say(f"your text, for another try with --file:\n\n{document}", err=True)
        raise
    _report(ctx, new, as_json, f"saved {new.name}:")
    for step in old.steps:
        if step.check and not any(kept.key == step.key for kept in new.steps):
            say(f"the check `{step.text}` is no longer in it", err=True)


@command.command()
@click.argument("name")
@click.option("--script", is_flag=True, help="As scripts/NAME.sh, after three green uses.")
@click.option("--skill", is_flag=True, help="As .agents/skills/NAME/SKILL.md.")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Another file.")
@json_option
@pass_app
def export(
    app: App, name: str, script: bool, skill: bool, output: Path | None, as_json: bool
) -> None:
    """Write a playbook into the checkout, for you to review and commit."""
    from te_core.mechanisms.playbooks.export import write_script, write_skill

    if script == skill:
        raise click.UsageError("give one of --script and --skill")
    ctx = _persons_context(app, "export")
    write = write_script if script else write_skill
    path = write(ctx, library_of(ctx).named(name), output and app.env.cwd / output)
    if as_json:
        say_json({"name": name, "path": str(path)})
    else:
        pointing = "; the playbook now points to it" if script else ""
        say(f"wrote {app.show(path)}: review it and commit it{pointing}")


def _is_agent(app: App) -> bool:
    return any(host.shell_session(app.env) is not None for host in app.plugins.hosts())


def _persons_context(app: App, verb: str) -> Context:
    if _is_agent(app):
        raise Refusal(
            f"`te playbooks {verb}` is the user's decision, and this is an agent's shell; run it "
            "in a terminal of your own"
        )
    return app.context(write=True)


def _standing(playbook: Playbook) -> str:
    if playbook.state is State.PROPOSED:
        return "an unreviewed proposal"
    return ": ".join(filter(None, [playbook.state.value, playbook.reason]))


def _text(ctx: Context, playbook: Playbook) -> str:
    if playbook.state is State.APPROVED:
        return messages.for_model(as_here(playbook, ctx))
    heading = f"{playbook.name} is {_standing(playbook)}. Agents must not follow it."
    return "\n".join(filter(None, [heading, playbook.summary, *messages.body(playbook)]))


def _report(ctx: Context, playbook: Playbook, as_json: bool, heading: str) -> None:
    if as_json:
        say_json(_document(ctx, playbook))
    else:
        say(f"{heading}\n{_text(ctx, playbook)}")


def _document(ctx: Context, playbook: Playbook) -> dict[str, Any]:
    plain = ("name", "summary", "reason", "trigger", "parameters", "files", "avoid", "script")
    return {key: getattr(playbook, key) for key in plain} | {
        "state": playbook.state.value,
        "steps": [step.text for step in playbook.steps],
        "checks": [step.text for step in playbook.steps if step.check],
        "unverified": [step.text for step in playbook.steps if not step.runs],
        "tokens": tokens(messages.for_model(playbook)),
        "evidence": [asdict(turn) for turn in _evidence(ctx, playbook)],
        "uses": [asdict(use) for use in library_of(ctx).uses(playbook)],
    }


def _evidence(ctx: Context, playbook: Playbook) -> list[Evidence]:
    logged = LoggedPrompts(ctx)
    return [
        evolve(turn, prompt=turn.prompt or one_line(logged.of(turn.session, turn.turn), 100))
        for turn in playbook.evidence
    ]


def _say_evidence(ctx: Context, playbook: Playbook) -> None:
    evidence, uses = _evidence(ctx, playbook), library_of(ctx).uses(playbook)
    say(f"\ntrigger: {', '.join(playbook.trigger)}\nlearned from {len(evidence)} green turns:")
    for turn in evidence:
        day = time.strftime("%Y-%m-%d", time.localtime(turn.at))
        figures = f"{turn.requests} requests, {count(turn.cost)} effective tokens"
        say_rows([(day, f"{turn.host}, {figures}: {turn.prompt or '(prompt expired)'}")])
    say("each step ran successfully in:")
    say_rows([(f"{step.runs} turn(s)", step.text) for step in playbook.steps])
    if uses:
        say(
            f"used {len(uses)} time(s): {sum(use.followed for use in uses)} followed, "
            f"{track_record.green_uses(uses)} of those green; a median of "
            f"{median(use.requests for use in uses):g} requests and "
            f"{count(median(use.cost for use in uses))} effective tokens"
        )
