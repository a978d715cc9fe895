"""The context size at which the agent should compact: as set, as chosen, and as raised."""

from __future__ import annotations

from attrs import evolve, frozen

from te_core.context import Context
from te_core.mechanisms.context import placements
from te_core.mechanisms.context.advice import Adviser
from te_core.mechanisms.context.readings import Reading
from te_core.model import NOTHING, Answer, Capability, Notice
from te_core.store import Scope, StoredValue, sessions
from te_core.text import count

KIND = "context_budget"
WITHOUT_HISTORY = 120_000
LITTLE_WORK = 6
"""Fewer calls and prompts than this between two compactions are little work."""
HASTY_IN_A_ROW = 2
_RAISE_BY, _RAISE_AT_LEAST, _RAISE_AT_MOST, _ROUND_TO = 1.25, 20_000, 2, 10_000
_CHOOSE_EVERY = 86400


@frozen(kw_only=True)
class _Learned:
    chosen: int = 0
    chosen_at: float = 0
    chosen_from: int = 0
    """The number of sessions in the history at that time."""
    raised: int = 0
    raised_for: str = ""
    """The setting under which it was raised. It lapses with that setting."""


@frozen(kw_only=True)
class _Compactions:
    work: int | None = None
    """The session's calls and prompts up to its last compaction."""
    hasty: int = 0
    answered: bool = False


_LEARNED = StoredValue("context.budget", _Learned, Scope.REPO_HOST)
_COMPACTIONS = StoredValue("context.compactions", _Compactions, Scope.SESSION)


def wanted(ctx: Context) -> int:
    """The budget for this repository and host, or 0 if there is none."""
    setting = ctx.settings.context_budget
    if setting == "off":
        return 0
    learned = ctx.load(_LEARNED)
    return max(_base(ctx, learned), learned.raised if learned.raised_for == str(setting) else 0)


def in_force(ctx: Context) -> int:
    """The budget that the agent is held to, as far as we know."""
    if not ctx.host.can(Capability.BUDGET):
        return 0
    if ctx.host.implements("te_budget_entries") and not placements.get(ctx, KIND).placed:
        return 0
    return wanted(ctx)


def choose(ctx: Context, adviser: Adviser, *, at_once: bool) -> None:
    """Replay history for `auto`: daily, and sooner while the history is growing fast."""
    if ctx.settings.context_budget != "auto":
        return
    learned = ctx.load(_LEARNED)
    known = sessions.ingested_count(ctx.store, ctx.repo.key, ctx.host.name)
    grown = known > learned.chosen_from and known >= 2 * learned.chosen_from
    if at_once or grown or abs(ctx.now - learned.chosen_at) > _CHOOSE_EVERY:
        chosen = adviser().best_budget(ctx)
        with ctx.store.transaction():
            learned = ctx.load(_LEARNED)
            ctx.save(_LEARNED, evolve(learned, chosen=chosen, chosen_at=ctx.now, chosen_from=known))


def forget_raise(ctx: Context) -> None:
    with ctx.store.transaction():
        if (learned := ctx.load(_LEARNED)).raised:
            ctx.save(_LEARNED, evolve(learned, raised=0, raised_for=""))


def described(ctx: Context) -> str:
    """The budget, and why it is not the number that was set."""
    setting, budget = ctx.settings.context_budget, wanted(ctx)
    text = f"{budget:,} tokens"
    if budget > _base(ctx, ctx.load(_LEARNED)):
        return f"{text} (raised, because sessions compacted with little work between)"
    if isinstance(setting, int) and budget > setting:
        return f"{text} (raised from {setting:,} to the minimum for {ctx.host.info.title})"
    return f"{text} (auto)" if setting == "auto" else text


def after_compaction(ctx: Context, reading: Reading) -> Answer:
    """Raise a budget that leaves no room to work in. A session does so once."""
    budget = in_force(ctx)
    if not budget or not ctx.treated:
        return NOTHING
    before, work = ctx.load(_COMPACTIONS), _work(ctx)
    by_hand = 0 < reading.used < budget / 2
    hasty = before.work is not None and work - before.work < LITTLE_WORK and not by_hand
    now = evolve(before, work=work, hasty=before.hasty + 1 if hasty else 0)
    due = now.hasty >= HASTY_IN_A_ROW and not now.answered
    ctx.save(_COMPACTIONS, evolve(now, answered=now.answered or due))
    if not due:
        return NOTHING
    learned = ctx.load(_LEARNED)
    step = -(-int(max(budget * _RAISE_BY, budget + _RAISE_AT_LEAST)) // _ROUND_TO) * _ROUND_TO
    raised = min(step, _RAISE_AT_MOST * _base(ctx, learned))
    text = "TokenEconomizer: this session compacts again and again with little work between. "
    if raised > budget:
        setting = str(ctx.settings.context_budget)
        ctx.save(_LEARNED, evolve(learned, raised=raised, raised_for=setting))
        text += f"The context budget is raised from {count(budget)} to {count(raised)} tokens, "
        text += "from the next session."
    else:
        text += f"The budget is raised no further: `{ctx.host.spell(f'config set {KIND}=off')}`."
    return Answer(notices=(Notice(KIND, text),))


def _base(ctx: Context, learned: _Learned) -> int:
    setting = ctx.settings.context_budget
    asked = setting if isinstance(setting, int) else learned.chosen or WITHOUT_HISTORY
    return max(asked, ctx.host.info.min_budget)


def _work(ctx: Context) -> int:
    session = ctx.session
    assert session is not None
    done = ctx.store.value("SELECT total(calls) FROM turns WHERE session = ?", session.id)
    return int(done) + session.turn + (session.turn_calls if session.turn_open else 0)
