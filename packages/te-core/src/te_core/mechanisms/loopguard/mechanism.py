"""Run the loop guard in a live session, and word what the model and the person are told."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from te_core import modelcalls
from te_core.context import Context
from te_core.harmless import readable
from te_core.mechanism import Job, Mechanism, Status
from te_core.mechanisms.loopguard import history, judge, replay
from te_core.mechanisms.loopguard.deciding import Act, Decision, Rule, decide
from te_core.mechanisms.loopguard.observing import ObservedCall, observe
from te_core.mechanisms.loopguard.thresholds import Counters, configured, limits_of
from te_core.mechanisms.loopguard.watch import (
    ABANDON_SECONDS,
    BackOff,
    Pacing,
    TurnState,
    with_call,
)
from te_core.model import (
    NOTHING,
    Answer,
    Call,
    Event,
    EventKind,
    Finding,
    Injection,
    Notice,
    Session,
)
from te_core.store import Scope, SessionRecord, StoredValue, sessions

WATCH = StoredValue("loopguard", TurnState, Scope.SESSION)
_BACK_OFF = StoredValue("loopguard.back_off", BackOff, Scope.REPO_HOST)
JUDGE = "judge"
REDIRECT = "redirect"
STUCK = "stuck"
HEADLESS_HINT = "Press Ctrl+C to stop it."
_LADDER = (
    "Read the last error closely and fix what it names; if you have tried that, change the "
    "approach or gather more information first. If neither gets you further, tell the user what "
    "you tried and ask how to go on."
)


def _run_judge(ctx: Context, arguments: Mapping[str, Any]) -> None:
    verdict = judge.consult(ctx, arguments["prompt"])
    with ctx.store.transaction():
        # With no record there is nobody to answer: the session has been erased.
        watch = ctx.load(WATCH) if ctx.session else TurnState()
        if verdict and ctx.session:
            ctx.save(_BACK_OFF, ctx.load(_BACK_OFF).after(verdict))
        pacing = watch.pacing.answered(arguments["ticket"], verdict)
        if pacing is not watch.pacing:
            ctx.save(WATCH, evolve(watch, pacing=pacing))


class LoopGuard(Mechanism):
    name = "loopguard"
    jobs: Mapping[str, Job] = {JUDGE: Job(_run_judge, ABANDON_SECONDS)}

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if ctx.settings.loopguard == "off" or ctx.session is None:
            return NOTHING
        if event.kind is EventKind.CALL and event.call:
            return _on_call(ctx, ctx.session, event.call)
        if event.kind is EventKind.STOP:
            _on_stop(ctx, ctx.session, event.interrupted)
        return NOTHING

    def study(self, ctx: Context, batch: Session) -> list[tuple[float, Counters]]:
        """Find the green turns of a session that no hook saw, and so has not counted yet."""
        if ctx.settings.loopguard == "off" or ctx.session is None or ctx.session.live:
            return []
        checkout, start = ctx.repo.checkout, Path(batch.log.cwd or ctx.repo.checkout)
        top = str(checkout) if start.is_relative_to(checkout) else batch.log.cwd
        greens = replay.green_turns(replay.logged_turns(batch.steps, top), ctx.settings)
        return [(at or ctx.session.last_active, counters) for at, counters in greens]

    def learn(self, ctx: Context, batch: Session, studied: Any, first: bool) -> None:
        history.add(ctx, studied)

    def on_settings(self, ctx: Context, keys: Sequence[str]) -> Sequence[str]:
        if "loopguard" in keys and modelcalls.resume(ctx):
            return [f"model calls through {ctx.host.info.title} are no longer paused"]
        return ()

    def status(self, ctx: Context) -> Status:
        where = (ctx.repo.key, ctx.host.name)
        redirects = sessions.message_count(ctx.store, *where, "model", REDIRECT)
        notices = sessions.message_count(ctx.store, *where, "person", STUCK)
        sql = "SELECT total(turn - turn_open) FROM sessions WHERE repo = ? AND host = ?"
        usual = history.usual(ctx)
        envelope = limits_of(ctx.settings, usual).envelope
        learned = "not learned yet" if envelope is None else f"{envelope:.0f} tool calls"
        row = (
            f"usual turn: {learned} (from {usual.samples} good turns); {redirects} redirect(s), "
            f"{notices} still-stuck notice(s) over {ctx.store.value(sql, *where):.0f} turns"
        )
        return Status(rows=[(self.name, row)], data={"redirects": redirects, "notices": notices})

    def doctor(self, ctx: Context) -> Sequence[Finding]:
        return modelcalls.doctor(ctx)


def _on_call(ctx: Context, session: SessionRecord, call: Call) -> Answer:
    watch = ctx.load(WATCH)
    if watch.turn != session.turn:
        watch = _next_turn(watch, session.turn)
    if watch.noticed:
        return NOTHING
    seen = observe(call, str(ctx.repo.checkout), watch.segment.edits)
    watch, answer = with_call(watch, seen), NOTHING
    if watch.segment.failures:  # without one, no rule can hold
        watch, answer = _weigh(ctx, session, watch, seen)
    ctx.save(WATCH, watch)
    return answer


def _weigh(
    ctx: Context, session: SessionRecord, watch: TurnState, seen: ObservedCall
) -> tuple[TurnState, Answer]:
    usual = watch.usual
    if usual is None or usual.pct != configured(ctx.settings).envelope_pct:
        usual = history.usual(ctx)
        watch = evolve(watch, usual=usual)
    limits = evolve(limits_of(ctx.settings, usual), judge_rests=ctx.load(_BACK_OFF).resting > 0)
    watch, decision = decide(watch, seen, limits, ctx.now)
    if decision is None:
        return watch, NOTHING
    if decision.act is not Act.ASK:
        return watch, _answer(ctx, session, decision, seen, watch.calls)
    # A held-out session is the control of a comparison, so nothing is spent on it.
    if not session.holdout and modelcalls.available(ctx):
        ticket = f"{watch.turn}.{watch.calls}"
        ctx.spawn(JUDGE, ticket=ticket, prompt=judge.briefing(watch, limits.envelope or 0))
        watch = evolve(watch, pacing=watch.pacing.asked(ticket, watch.calls, ctx.now))
    return watch, NOTHING


def _answer(
    ctx: Context, session: SessionRecord, decision: Decision, seen: ObservedCall, calls: int
) -> Answer:
    if decision.act is Act.REDIRECT:
        return Answer(
            injections=(Injection(REDIRECT, redirect(decision, seen), this_turn=True),),
            notices=(Notice(REDIRECT, redirect_sent(decision, calls), this_turn=True),),
        )
    mode = ctx.settings.mode
    headless = session.headless if mode == "auto" else mode == "headless"
    hint = HEADLESS_HINT if headless else ctx.host.info.stop_hint
    text = still_stuck(decision, calls, hint)
    return Answer(notices=(Notice(STUCK, text, urgent=True, this_turn=True),))


def _on_stop(ctx: Context, session: SessionRecord, interrupted: bool) -> None:
    if (back_off := ctx.load(_BACK_OFF)).resting:
        ctx.save(_BACK_OFF, back_off.after_turn())
    watch = ctx.load(WATCH)
    if watch.turn != session.turn:
        return
    # A guard that was switched on in mid-turn has seen only a part.
    if watch.is_green and not interrupted and watch.calls == session.turn_calls:
        history.add(ctx, [(ctx.now, watch.counters)])
    ctx.save(WATCH, _next_turn(watch, 0))


def _next_turn(watch: TurnState, turn: int) -> TurnState:
    """Start watching a new turn. Nothing carries over, except a question to the judge."""
    return TurnState(turn=turn, pacing=Pacing(inquiry=watch.pacing.outdated().inquiry))


def redirect(decision: Decision, seen: ObservedCall) -> str:
    """Word a redirect. It quotes no output, which whoever wrote the repository controls."""
    segment = decision.segment
    if decision.verdict and decision.verdict.redirect:
        text = decision.verdict.redirect
    elif decision.rule is Rule.EXACT_LOOP:
        text = (
            f"The same call (`{readable(seen.action)}`) has failed in the same way "
            f"{decision.streak} times "
            f"with nothing changed in between, so running it again will not help. {_LADDER}"
        )
    else:
        edited = f", with up to {segment.churn} edits to one file" if segment.churn > 1 else ""
        text = (
            f"Of the last {segment.calls} tool calls, {segment.failures} failed, and "
            f"{segment.repeats} of those repeated an earlier error{edited}. {_LADDER}"
        )
    return f"[TokenEconomizer loop guard] {text}"


def redirect_sent(decision: Decision, calls: int) -> str:
    return (
        "TokenEconomizer: this turn looks stuck, so the agent was asked to try something else "
        f"({decision.tag}, {calls} tool calls)."
    )


def still_stuck(decision: Decision, calls: int, hint: str) -> str:
    return (
        "TokenEconomizer: this turn still looks stuck after a redirect "
        f"({decision.tag}, {calls} tool calls). {hint}"
    )
