"""Replace long tool results by shorter ones."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from te_core.context import Context
from te_core.mechanism import Mechanism, Status
from te_core.mechanisms.shortening import expansions, originals
from te_core.model import NOTHING, Answer, Call, Capability, Channel, Event, EventKind, ToolKind
from te_core.secrets import mask

WORKER_CHARS = 200_000
"""A longer result would hold up the hooks of other sessions."""


class Shortener(Mechanism):
    name = "compaction"

    def after_event(self, ctx: Context, event: Event) -> Answer:
        call = event.call
        if call is None or ctx.settings.compact != "on" or not ctx.treated:
            return NOTHING
        if event.kind is EventKind.WAIT:
            return NOTHING
        if call.kind is ToolKind.SHELL:  # a refused expansion counts too: the model wanted it
            for identity in expansions.ids_in(call.command):
                expansions.note_expanded(ctx.store, identity)
        if Channel.RESULT not in event.channels or call.running or call.refused:
            return NOTHING
        call = evolve(call, cwd=call.cwd or event.cwd)
        if event.full_output_path:
            text = _from_saved(ctx, call, event.full_output_path)
        elif len(call.output) >= ctx.settings.compact_min_chars:
            text = _replace(ctx, call)
        else:
            return NOTHING
        return NOTHING if text is None else Answer(replacement=text)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        note = _cannot_replace(ctx) if {"compact", "profile"} & set(keys) else ""
        return [note] if note else []

    def tidy(self, ctx: Context) -> None:
        expansions.tidy(ctx.store, ctx.now)
        originals.tidy(ctx.root, ctx.now)

    def status(self, ctx: Context) -> Status:
        uses = expansions.uses(ctx.store, ctx.repo.key, ctx.now)
        off = [use.format for use in uses if use.is_off]
        text = f"of the latest {sum(use.shortened for use in uses)} results, "
        text += f"{sum(use.expanded for use in uses)} expanded"
        text += f"; off here, as often expanded: {', '.join(off)}" if off else ""
        formats = [
            {"name": u.format, "shortened": u.shortened, "expanded": u.expanded, "off": u.is_off}
            for u in uses
        ]
        shown = _cannot_replace(ctx) or (text if uses else "")
        return Status(rows=[("shortening", shown)] if shown else [], data={"shortening": formats})


def _cannot_replace(ctx: Context) -> str:
    if ctx.settings.compact != "on" or ctx.host.can(Capability.REPLACE_RESULTS):
        return ""
    note = f"{ctx.host.info.title} lets no hook replace a result, so compact=on does nothing there."
    if ctx.host.info.has_lever("tool_output_limit"):
        note += " Set tool_output_limit to a number of tokens to lower its own limit, a plain cut."
    return note


def _from_saved(ctx: Context, call: Call, path: str) -> str | None:
    """If that fails, the agent's own cut stays: it names the file, and ours might not."""
    from te_core.mechanisms.shortening import saved_output

    ctx.require_own_process()
    whole = saved_output.read(path, call.output, ctx.repo.checkout, ctx.now)
    if whole is None:
        return None
    text = _replace(ctx, evolve(call, output=whole), cut=True)
    if text is None:
        return None
    # The model was not going to see these lines, so it is we who would be sending a secret.
    body, _, last = text.rstrip("\n").rpartition("\n")
    return f"{mask(body)}\n{last}\n"


def _replace(ctx: Context, call: Call, cut: bool = False) -> str | None:
    from te_core.mechanisms.shortening.replacing import Replacer

    if len(call.output) > WORKER_CHARS:
        ctx.require_own_process()
    replacer = Replacer(
        root=ctx.root, store=ctx.store, repo=ctx.repo, now=ctx.now, plugins=ctx.plugins.shorten
    )
    return replacer.replace(call, cut=cut)
