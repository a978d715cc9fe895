"""What a session that starts now runs under, whether through its plan or the checkout's files."""

from __future__ import annotations

from te_core.context import Context
from te_core.mechanisms.context import budget, placements, research
from te_core.model import Capability, Plan


def in_force(ctx: Context) -> Plan:
    settings, host = ctx.settings, ctx.host
    wants_gauge = settings.gauge == "advise" or settings.research == "on"
    has_budget = _reaches(ctx, budget.KIND, "te_budget_entries")
    has_research = _reaches(ctx, research.KIND, "te_research_files")
    return Plan(
        budget=budget.in_force(ctx) if has_budget else 0,
        gauge_tool=ctx.treated and wants_gauge and host.can(Capability.GAUGE_TOOL),
        masking=ctx.treated and settings.masking == "on" and host.can(Capability.MASK_HISTORY),
        research=research.definition(ctx) if has_research else None,
    )


def _reaches(ctx: Context, purpose: str, file_hook: str) -> bool:
    """A file governs every session in its checkout, and a plan only a treated one."""
    if not ctx.host.implements(file_hook):
        return ctx.treated
    placement = placements.get(ctx, purpose)
    return placement.placed and not placement.problem
