"""Price each part of a request's fixed prefix, and say how to send the user's own ones less."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from attrs import frozen

from te_core.accounting.history import stored_traces
from te_core.accounting.pricing import Prices
from te_core.accounting.records import main_steps
from te_core.accounting.replay import Trace, each_conversation, resized
from te_core.context import Context
from te_core.mechanisms.pruning import deferring, evidence, lists, policy, summary
from te_core.mechanisms.pruning.catalog import KNOWN
from te_core.model import CatalogItem, ItemKind, Tier
from te_core.model.catalog import INSTRUCTION_FILE, INSTRUCTIONS

_DAY, _MONTH_DAYS = 86400, 30
# An afternoon's work is not taken to repeat every day.
_LEAST_DAYS = 7
_PRICED_TOKENS = 1000
_INSTRUCTION_NAMES = (INSTRUCTION_FILE, "AGENTS.md", INSTRUCTIONS)


@frozen
class Rate:
    """What one token of the prefix costs in a month, and the history that says so."""

    usd_per_token: float
    requests: int
    days: int
    estimated: bool
    """Some of it rests on an estimated price."""


@frozen(kw_only=True)
class Part:
    name: str
    kind: ItemKind
    tokens: int
    pruned: bool
    deferred: bool
    own: bool
    """An instruction file, a skill or an MCP server of the user's."""
    used: bool | None
    """None where no log can show that, or no session has been offered it."""
    usd_per_month: float | None
    """When it is sent whole."""
    advice: str


@frozen(kw_only=True)
class Prefix:
    parts: Sequence[Part]
    """Largest first."""
    tokens: int
    unpruned_tokens: int
    rate: Rate | None


def prefix_of(ctx: Context) -> Prefix:
    items = {item.name: item for item in ctx.load(KNOWN).items if not _is_deleted(ctx, item)}
    pruned, deferred, seen = lists.applied(ctx), summary.deferred(ctx), evidence.observed(ctx)
    prices = Prices.load(ctx.root)
    rate = monthly_rate(stored_traces(ctx, prices).values(), prices)

    def part(item: CatalogItem) -> Part:
        own, gone = seen.of(item.name), policy.is_gone(item, pruned)
        is_known = item.kind is not ItemKind.TEXT and (own.used or own.unused_sessions)
        used = own.used if is_known else None
        is_sent = not gone and item.name not in deferred
        return Part(
            name=item.name,
            kind=item.kind,
            tokens=item.tokens,
            pruned=gone,
            deferred=item.name in deferred,
            own=_is_own(item),
            used=used,
            usd_per_month=round(item.tokens * rate.usd_per_token, 6) if rate else None,
            advice=_advice(ctx, item, used) if is_sent and _is_own(item) else "",
        )

    whole = sum(item.tokens for item in items.values())
    return Prefix(
        parts=sorted(map(part, items.values()), key=lambda each: -each.tokens),
        tokens=whole - policy.size(items, pruned) - deferring.size(items, deferred, pruned),
        unpruned_tokens=whole,
        rate=rate,
    )


def monthly_rate(traces: Collection[Trace], prices: Prices) -> Rate | None:
    """Replay the main conversations of the history's last month with a longer prefix."""
    last = max((trace.charges[-1].at for trace in traces), default=0)
    recent = [trace for trace in traces if last - trace.charges[-1].at < _MONTH_DAYS * _DAY]
    steps = [charge for trace in recent for charge in main_steps(trace.charges)]
    if not steps:
        return None

    def added_cost(trace: Trace) -> float:
        longer = each_conversation(
            trace.charges, lambda own: resized(own, prefix=_PRICED_TOKENS), subagents=False
        )
        return trace.cost_of(longer).usd - trace.cost.usd

    first = min(trace.charges[0].at for trace in traces)
    days = min(max(round((last - first) / _DAY), _LEAST_DAYS), _MONTH_DAYS)
    usd = sum(map(added_cost, recent)) / _PRICED_TOKENS * _MONTH_DAYS / days
    estimated = any(prices.is_estimate(step.model, step.logged_usd) for step in steps)
    return Rate(usd, len(steps), days, estimated)


def _is_own(item: CatalogItem) -> bool:
    if item.kind is ItemKind.SKILL:
        return item.tier is not Tier.STANDARD  # the tier of those that come with the agent
    return item.kind is ItemKind.MCP_SERVER or item.name.startswith(_INSTRUCTION_NAMES)


def _is_deleted(ctx: Context, item: CatalogItem) -> bool:
    """The catalog remembers an instruction file for some time after a session last had it."""
    path = item.name.removeprefix(INSTRUCTION_FILE).removeprefix("~/")
    folders = (ctx.repo.checkout, ctx.env.home, *ctx.repo.checkout.parents)
    return path != item.name and not any(Path(folder, path).exists() for folder in folders)


def _advice(ctx: Context, item: CatalogItem, used: bool | None) -> str:
    if item.kind is ItemKind.TEXT:
        return "Move what few tasks need into a skill, whose text loads on demand."
    if used is not False:
        return ""
    if item.tier is not Tier.NEVER and lists.can_prune(ctx, item):
        return "`te toolprune apply NAME` leaves one out until a prompt names it."
    return f"Switch it off in {ctx.host.info.title} until you need it."
