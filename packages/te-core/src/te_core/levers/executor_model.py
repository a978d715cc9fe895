"""Hand a session to a cheaper model once the person's own has made the first edit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from statistics import mean
from typing import Any, NamedTuple

from attrs import evolve, frozen

from te_core.accounting import cheaper, starts
from te_core.accounting.compaction import AN_HOUR
from te_core.accounting.history import History
from te_core.accounting.lever import AUTO, CHOSEN, Lever, Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.progress import LOOPING, PLANNING, PROMPT, Progress, marks_of
from te_core.accounting.records import Charge, Charges, main_steps
from te_core.accounting.replay import MIDDLE, Replay, Trace, each_conversation, resent
from te_core.config import Key, Settings
from te_core.config.values import model_name
from te_core.context import Context
from te_core.hosts import Host
from te_core.model import (
    NOTHING,
    Answer,
    Event,
    EventKind,
    HostInfo,
    ModelChoice,
    Notice,
    Purpose,
    Route,
    Usage,
)
from te_core.readings import READING
from te_core.store import Scope, StoredValue
from te_core.text import one_line

PRICE_SHARE = 0.5
# The requests that are expected after a hand-over, until this many earlier ones show better.
USUAL_STRETCH, MIN_STRETCHES = 40, 3
# What an ordinary request adds to the context, and what it is answered with.
_NEW_TOKENS, _OUTPUT_TOKENS = 2000, 500
# The agent compacts by the person's model, so the cheaper one must have room for another result.
_ROOM = 0.85


class Terms(NamedTuple):
    model: str
    """The setting."""
    stretch: int
    """The requests that the cheaper model is expected to make, once it has taken over."""


@frozen(kw_only=True)
class _Moment:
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
    progress: Progress = Progress()
    own: str = ""
    reported: str = ""
    """The model that the agent last had selected. Empty after a start."""
    executor: str = ""
    """Set from the first hand-over on."""
    handed: bool = False
    at: float = 0
    """The time of the last request."""
    ended: float = 0
    """When the person picked a model, or the executor failed. There is no hand-over after that."""


_SESSION = StoredValue("levers.executor", _Session, Scope.SESSION)


class ExecutorModel(Lever):
    """Its value is the setting, and in a replay `Terms`.

    A session that was handed over is recorded as its two models, and the time when that ended.
    """

    key = Key("executor_model", model_name, standard="off", frugal=AUTO)
    name, risk, on = "executor_model", Risk.MODEL, AUTO
    uncertain = True

    def title(self, values: Sequence[Any]) -> str:
        model = values[0] if isinstance(values[0], str) else values[0].model
        return f"Hand over to {'a cheaper model' if model == AUTO else model} after the first edit"

    def learns(self, settings: Settings) -> bool:
        return self.setting(settings) is not None

    def choose(
        self, earlier: Sequence[Trace], saving: Callable[[Any], float], host: HostInfo
    ) -> int:
        """The mean length of the earlier sessions' routine stretches."""
        lengths = [length for trace in earlier for length in _stretches(trace.charges)]
        return round(mean(lengths)) if len(lengths) >= MIN_STRETCHES else USUAL_STRETCH

    def values(self, history: History, replay: Replay) -> Sequence[Terms]:
        setting = self.setting(replay.settings)
        return [Terms(setting, history.choice(self, replay, trace)) for trace in history.traces]

    def wanted(self, ctx: Context) -> Any:
        return self.setting(ctx.settings)

    def notes(self, history: History, values: Sequence[Any], replay: Replay) -> Iterator[str]:
        yield cheaper.assumption(replay.settings)

    def apply(self, charges: Charges, value: Terms, replay: Replay) -> Charges:
        return each_conversation(charges, lambda c: _handed(c, value, replay), subagents=False)

    def undo(self, charges: Charges, value: Any, replay: Replay) -> Charges:
        if isinstance(value, str):
            return charges
        return each_conversation(charges, lambda c: _kept(c, value, replay), subagents=False)

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if ctx.session is None or not ctx.treated or self.unavailable(ctx.host.info):
            return NOTHING
        before = now = ctx.load(_SESSION)
        answer = NOTHING
        if event.kind is EventKind.START:
            now = evolve(now, reported="") if starts.is_start(ctx, event) else now
        elif event.kind is EventKind.MODEL and event.choice and not event.choice.subagent:
            now, answer = self._route(ctx, event, event.choice, now)
        else:
            now = evolve(now, progress=now.progress.after(_marks(ctx, event)))
        if now != before:
            ctx.save(_SESSION, now)
        changed = (now.executor, now.ended) != (before.executor, before.ended)
        if now.executor and (changed or event.kind is EventKind.START):
            starts.correct(ctx, self.name, [now.own, now.executor, now.ended])
        return answer

    def _route(
        self, ctx: Context, event: Event, choice: ModelChoice, state: _Session
    ) -> tuple[_Session, Answer]:
        if state.ended or not (event.model or (choice.picked and state.own)):
            return state, NOTHING
        # An agent may resume a session with the model of its last request.
        expected = (state.reported,) if state.reported else (state.own, state.executor)
        picked = bool(state.own) and (choice.picked or event.model not in expected)
        marks = PLANNING * event.planning + LOOPING * (state.handed and _is_looping(ctx))
        now = evolve(state, own=state.own or event.model, reported=event.model)
        now = evolve(now, progress=now.progress.after(marks), handed=False)
        if picked or choice.failed:
            now = evolve(now, ended=ctx.now)
            text = (
                f"a request to {state.executor} failed, so {now.own} has the rest of the session."
            )
            text = "the model that you picked has the rest of the session." if picked else text
            route = None if picked else Route(now.own, now.own)
            return now, Answer(route=route, notices=self._notices(text) if state.handed else ())
        if now.progress.is_routine:
            now = self._hand_over(ctx, event, choice, now, state.handed)
        text = ""
        if now.handed and not state.handed:
            off = ctx.host.spell(f"config set {self.key.name}=off")
            text = f"{now.executor} carries on from {now.own}. Pick a model to undo it, or `{off}`."
        elif state.handed and not now.handed:
            text = f"{now.own} is back {_reason(now.progress)}."
        route = Route(now.executor if now.handed else now.own, now.own)
        return evolve(now, at=ctx.now), Answer(route=route, notices=self._notices(text))

    def _hand_over(
        self, ctx: Context, event: Event, choice: ModelChoice, state: _Session, already: bool
    ) -> _Session:
        prices, reading, offered = Prices.load(ctx.root), ctx.load(READING), choice.offered
        setting = self.setting(ctx.settings)
        executor = state.executor or cheaper.model_for(
            setting, state.own, PRICE_SHARE, offered, prices
        )
        if not executor or (offered is not None and executor not in offered):
            return state
        life = reading.cache_seconds or prices.cache_seconds(state.own)
        moment = _Moment(
            own=state.own,
            executor=executor,
            size=event.context_tokens or reading.size,
            cached=ctx.now - state.at < life,
            hourly=life >= AN_HOUR,
            window=offered[executor] if offered else 0,
        )
        stretch = ctx.load(CHOSEN).values.get(self.key.name) or USUAL_STRETCH
        if moment.fits(ctx.host, prices) and (
            already or moment.pays(stretch, ctx.settings, prices)
        ):
            return evolve(state, executor=executor, handed=True)
        return state

    def _notices(self, text: str) -> tuple[Notice, ...]:
        return (Notice(self.key.name, f"TokenEconomizer: {one_line(text, 400)}"),) if text else ()


def _reason(progress: Progress) -> str:
    if progress.stuck:
        return "for this turn, which " + ("keeps failing checks" if progress.failures else "loops")
    return "until the context is smaller" if progress.edited else "for planning"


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


def _stretches(charges: Charges) -> list[int]:
    progress = Progress()
    routine = [(progress := progress.after(c.marks)).is_routine for c in main_steps(charges)]
    return [len(list(own)) for is_routine, own in groupby(routine) if is_routine]


def _handed(conversation: Charges, terms: Terms, replay: Replay) -> Charges:
    """The main conversation with its hand-overs. Every switch starts with an empty cache."""
    prices, style = replay.prices, replay.host.info.compaction_style(replay.version)
    steps = main_steps(conversation)
    own = steps[0].model if steps else ""
    if not (executor := cheaper.model_for(terms.model, own, PRICE_SHARE, None, prices)):
        return conversation
    usual = Usage.total(step.usage for step in steps)
    progress, last, handed, hourly, picked = Progress(), steps[0], False, False, False
    replayed: list[Charge] = []
    for charge in conversation:
        was, size = handed, charge.usage.context
        if charge.is_step:
            progress, picked = progress.after(charge.marks), picked or charge.model != own
            life = AN_HOUR if hourly else prices.cache_seconds(own)
            moment = _Moment(
                own=own,
                executor=executor,
                size=size if charge.compacted else last.usage.context + last.usage.output,
                cached=charge.at - last.at < life,
                hourly=hourly,
            )
            handed = progress.is_routine and not picked and moment.fits(replay.host, prices)
            handed = handed and (was or moment.pays(terms.stretch, replay.settings, prices))
            hourly = bool(charge.usage.cache_write_1h) if charge.usage.cache_write else hourly
            before, last = last.usage.context, charge
            if handed:
                charge = charge.on(executor)
                replayed += cheaper.extra_requests(charge, before, replay)
            if handed != was:
                charge = resent(charge, size, 0, usual)
        elif handed and charge.purpose is Purpose.COMPACTION:
            charge = resent(charge, size, 0, usual) if style.own_model else charge.on(executor)
            replayed += cheaper.extra_requests(charge, 0, replay)
        replayed.append(charge)
    return replayed


def _kept(conversation: Charges, record: Sequence[Any], replay: Replay) -> Charges:
    """The main conversation on the person's model throughout, with the cache that that keeps."""
    prices, (own, executor, ended) = replay.prices, record
    hourly = any(charge.usage.cache_write_1h for charge in conversation)
    life = AN_HOUR if hourly else prices.cache_seconds(own)
    summary_is_cached = replay.host.info.compaction_style(replay.version).cached
    last, was, replayed = None, False, []
    for charge in conversation:
        handed = cheaper.is_same(charge.model, executor) and charge.at <= (ended or charge.at)
        if charge.is_step:
            lost = (
                handed != was
                and not charge.compacted
                and (handed or cheaper.is_same(charge.model, own))
            )
        else:
            lost = was and summary_is_cached and charge.purpose is Purpose.COMPACTION
        if lost and last and charge.at - last.at < life:
            size, cached = charge.usage.context, charge.usage.cache_read
            charge = resent(charge, size, max(cached, min(last.usage.context, size)))
        if charge.is_step:
            last, was = charge, handed
        if handed and charge.purpose is not Purpose.ASIDE:
            charge = cheaper.without_extra(charge.on(own), replay)
        replayed.append(charge)
    return replayed
