"""Decide, before each request of a live session, whether the cheaper model is to make it."""

from __future__ import annotations

from attrs import evolve, field, frozen

from te_core.accounting import cheaper, starts
from te_core.accounting.compaction import AN_HOUR
from te_core.accounting.lever import CHOSEN
from te_core.accounting.pricing import Prices
from te_core.accounting.progress import LOOPING, PLANNING, PROMPT, Progress, marks_of
from te_core.accounting.replay import MIDDLE
from te_core.config import Settings
from te_core.context import Context
from te_core.hosts import Host
from te_core.model import (
    NOTHING,
    Answer,
    Event,
    EventKind,
    ModelChoice,
    Notice,
    Route,
    Source,
    Usage,
)
from te_core.readings import READING
from te_core.store import Scope, StoredValue
from te_core.text import one_line

KEY = "executor_model"
PRICE_SHARE = 0.5
# The requests that are expected after a hand-over, until earlier sessions show better.
USUAL_STRETCH = 40
# What an ordinary request adds to the context, and what it is answered with.
_NEW_TOKENS, _OUTPUT_TOKENS = 2000, 500
# The agent compacts by the person's model, so the cheaper one must have room for another result.
_ROOM = 0.85
# After a model has failed, other sessions leave it alone for so long.
_REST = 24 * AN_HOUR


@frozen(kw_only=True)
class Moment:
    """What is known just before a request."""

    own: str
    executor: str
    size: int
    cached: bool
    """The person's model still has the conversation in its cache."""
    hourly: bool
    window: int = 0
    """The executor's, if the agent says."""

    def fits(self, host: Host, prices: Prices) -> bool:
        window = self.window or prices.window(self.executor)
        return self.size < _ROOM * host.compacts_at(self.executor, window)

    def pays(self, stretch: int, settings: Settings, prices: Prices) -> bool:
        """Whether `stretch` cheaper requests, and their extra steps, repay writing a new cache."""

        def usd(model: str, cached: bool) -> float:
            written = _NEW_TOKENS + self.size * (not cached)
            usage = Usage(0, self.size * cached, written, _OUTPUT_TOKENS, written * self.hourly)
            return prices.cost(model, usage).usd

        requests = stretch * (1 + cheaper.extra_share(settings, MIDDLE))
        switching = usd(self.executor, False) + (requests - 1) * usd(self.executor, True)
        return switching < usd(self.own, self.cached) + (stretch - 1) * usd(self.own, True)


@frozen(kw_only=True)
class _Session:
    progress: Progress = field(factory=Progress)
    own: str = ""
    executor: str = ""
    """Set from the first hand-over on."""
    handed: bool = False
    """The executor made the last request."""
    at: float = 0
    """The time of that request."""
    selected: str = ""
    """The model that the agent had selected then. Empty after a start."""
    restored: bool = False
    """The agent has selected the executor by itself, as the model of the last logged request."""
    picked: str = ""
    ended: float = 0
    """When the person picked a model, or the executor failed. No hand-over follows that."""


_SESSION = StoredValue("levers.executor", _Session, Scope.SESSION)
_LATEST = StoredValue("levers.executor.latest", _Session, Scope.REPO_HOST)
_FAILED = StoredValue("levers.executor.failed", _Session, Scope.HOST)


def follow(ctx: Context, event: Event, setting: str | None) -> Answer:
    """Note the session's progress, and answer `MODEL`. With no `setting`, only hand it back."""
    if not setting and event.kind not in (EventKind.START, EventKind.MODEL):
        return NOTHING
    before = now = ctx.load(_SESSION)
    answer = NOTHING
    if event.kind is EventKind.MODEL and event.choice and not event.choice.subagent:
        now, answer = _route(ctx, event, event.choice, before, setting)
    elif event.kind is EventKind.START and event.source is not Source.COMPACT:
        now = _started(ctx, event, before)
    elif not before.ended:
        now = evolve(now, progress=now.progress.after(_marks(ctx, event)))
    if now != before:
        ctx.save(_SESSION, now)
    if evolve(now, at=0, progress=before.progress) != evolve(before, at=0):
        ctx.save(_LATEST, now)
        if now.executor:
            starts.correct(ctx, KEY, [now.own, now.executor, now.ended])
    return answer


def _started(ctx: Context, event: Event, state: _Session) -> _Session:
    """A fork, or a cleared conversation, may begin with the executor of the session before."""
    latest = ctx.load(_LATEST)
    copies = event.source is Source.FORK and latest.handed
    if not state.own and (copies or (event.source is Source.CLEAR and latest.restored)):
        return _Session(own=latest.picked or latest.own, executor=latest.executor, handed=True)
    return evolve(state, selected="")


def _route(
    ctx: Context, event: Event, choice: ModelChoice, state: _Session, setting: str | None
) -> tuple[_Session, Answer]:
    model = event.model
    if not model or (choice.picked and not state.own):  # before any request, it is simply theirs
        return state, NOTHING
    if choice.picked:  # no request is due
        return evolve(state, picked=model, ended=state.ended or ctx.now, restored=False), NOTHING
    resumed = state.handed and not state.selected
    restored = model == state.executor and (resumed or state.restored)
    now = evolve(state, own=state.own or model, selected=model, restored=restored, handed=False)
    if not restored and model != now.own:
        now = evolve(now, picked=model, ended=state.ended or ctx.now)
    if choice.failed:
        now = evolve(now, ended=state.ended or ctx.now)
        ctx.save(_FAILED, _Session(executor=now.executor, ended=ctx.now))
    marks = PLANNING * event.planning + LOOPING * _is_looping(ctx)
    now = evolve(now, progress=now.progress.after(marks), at=ctx.now)
    if setting and not now.ended and now.progress.is_routine:
        executor = _executor(ctx, event, choice, evolve(state, own=now.own), setting)
        now = evolve(now, executor=executor or now.executor, handed=bool(executor))
    home = (now.picked or now.own) if restored else model
    route = Route(now.executor if now.handed else home, home)
    if now.handed == state.handed or not state.at:
        return now, Answer(route=route)
    if now.handed:
        off = ctx.host.spell(f"config set {KEY}=off")
        text = f"{now.executor} carries on from {home}. To undo that, pick a model or `{off}`."
    else:
        text = f"{home} takes over from {now.executor} {_reason(now, setting)}."
    notice = Notice(KEY, f"TokenEconomizer: {one_line(text, 600)}")
    return now, Answer(route=route, notices=(notice,))


def _executor(
    ctx: Context, event: Event, choice: ModelChoice, state: _Session, setting: str
) -> str:
    """The cheaper model, if there is one that has room and is worth its new cache."""
    prices, reading, offered = Prices.load(ctx.root), ctx.load(READING), choice.offered
    model = state.executor or cheaper.model_for(setting, state.own, PRICE_SHARE, offered, prices)
    if not model or (offered is not None and model not in offered):
        return ""
    failed = ctx.load(_FAILED)
    if not state.handed and model == failed.executor and abs(ctx.now - failed.ended) < _REST:
        return ""
    life = max(reading.cache_seconds, prices.cache_seconds(state.own))
    moment = Moment(
        own=state.own,
        executor=model,
        size=event.context_tokens or reading.size,
        cached=ctx.now - state.at < life,
        hourly=life >= AN_HOUR,
        window=offered[model] if offered else 0,
    )
    stretch = ctx.load(CHOSEN).values.get(KEY) or USUAL_STRETCH
    worthwhile = state.handed or moment.pays(stretch, ctx.settings, prices)
    return model if worthwhile and moment.fits(ctx.host, prices) else ""


def _reason(state: _Session, setting: str | None) -> str:
    if state.ended:
        return "for good, since " + ("you picked it" if state.picked else "that model failed")
    if not setting:
        return f"since {KEY} is off"
    if state.progress.stuck:
        return "for this turn, which is stuck"
    return "until the context is smaller" if state.progress.edited else "until the next edit"


def _marks(ctx: Context, event: Event) -> str:
    if event.planning:
        return PLANNING
    if event.kind is EventKind.CALL and event.call:
        from te_core.calls import read_call

        return marks_of(read_call(event.call, ctx.repo.checkout.as_posix()))
    return PROMPT if event.kind is EventKind.PROMPT else ""


def _is_looping(ctx: Context) -> bool:
    """Whether the loop guard has spoken in this turn."""
    assert ctx.session is not None
    sql = "SELECT 1 FROM messages WHERE session = ? AND turn = ? AND kind IN ('redirect', 'stuck')"
    return bool(ctx.store.rows(sql, ctx.session.id, ctx.session.turn))
