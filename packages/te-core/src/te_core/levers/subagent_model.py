"""Run the subagents that search and read on a cheap model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from te_core.accounting import cheaper, starts
from te_core.accounting.history import MODELS, History, Models, latest_version
from te_core.accounting.lever import AUTO, CHOSEN, Lever, Risk
from te_core.accounting.pricing import Prices
from te_core.accounting.records import MAIN, Charge, Charges, main_steps
from te_core.accounting.replay import Replay, each_conversation, resent
from te_core.config import Key, Settings
from te_core.config.values import model_name
from te_core.context import Context
from te_core.model import NOTHING, Answer, Event, EventKind, HostInfo, Notice, Route
from te_core.store import Scope, StoredValue
from te_core.text import one_line

PRICE_SHARE = 0.25
_USED = StoredValue("levers.subagent_model", Route, Scope.SESSION)


class SubagentModel(Lever):
    """Its value is the setting, or a model's id once that is known.

    An agent that names its `reading_subagents` asks as each one starts. Any other takes one model
    for them all from its settings file.
    """

    key = Key("subagent_model", model_name, standard="off", frugal=AUTO)
    name, risk, on = "subagent_model", Risk.MODEL, AUTO
    uncertain = listens_while_off = True

    def title(self, values: Sequence[str]) -> str:
        return f"Run subagents that read on {'a cheap model' if values[0] == AUTO else values[0]}"

    def learns(self, settings: Settings) -> bool:
        return self.setting(settings) is not None

    def choice(self, ctx: Context, history: History, replay: Replay) -> str | None:
        """One of the agent's own models, since any other would fail every subagent."""
        setting = self.setting(ctx.settings)
        if ctx.host.info.reading_subagents or not (offered := ctx.host.models(ctx.env)):
            return None
        latest = (step.model for trace in history.traces for step in main_steps(trace.charges)[-1:])
        own = next(latest, offered[0])
        if setting == AUTO and own not in offered:  # a provider with other models
            return None
        return cheaper.model_for(setting, own, PRICE_SHARE, offered, replay.prices) or None

    def values(self, history: History, replay: Replay) -> Sequence[str]:
        return [self.setting(replay.settings)] * len(history.traces)

    def wanted(self, ctx: Context) -> Any:
        setting = self.setting(ctx.settings)
        if setting is None or ctx.host.info.reading_subagents:
            return setting
        return ctx.load(CHOSEN).values.get(self.key.name)

    def described(self, ctx: Context) -> str:
        if self.setting(ctx.settings) is None or ctx.host.info.reading_subagents:
            return super().described(ctx)
        if model := self.wanted(ctx):
            return f"run every subagent on {model}, unless its call names a model"
        return f"off, since {ctx.host.info.title} lists no such model beside yours"

    def notes(self, history: History, values: Sequence[Any], replay: Replay) -> Iterator[str]:
        if any(charge.thread != MAIN for trace in history.traces for charge in trace.charges):
            yield cheaper.assumption(replay.settings)

    def apply(self, charges: Charges, value: str, replay: Replay) -> Charges:
        def moved(conversation: Charges) -> Charges:
            own = conversation[0].model
            # On another model than its parent's, it had one named for it.
            if not _reads(conversation, replay.host.info) or own != _parent(charges, conversation):
                return conversation
            offered = replay.models_beside(own)
            if not (model := cheaper.model_for(value, own, PRICE_SHARE, offered, replay.prices)):
                return conversation
            replayed: list[Charge] = []
            before = 0
            for charge in (charge.on(model) for charge in conversation):
                size = charge.usage.context
                replayed += cheaper.extra_requests(charge, before, replay)
                replayed.append(charge if before or charge.count > 1 else resent(charge, size, 0))
                before = size
            return replayed

        return each_conversation(charges, moved)

    def undo(self, charges: Charges, value: str, replay: Replay) -> Charges:
        def inheriting(conversation: Charges) -> Charges:
            first, own, host = conversation[0], _parent(charges, conversation), replay.host.info
            if not (own and _reads(conversation, host) and cheaper.is_same(first.model, value)):
                return conversation
            return [cheaper.without_extra(charge.on(own), replay) for charge in conversation]

        return each_conversation(charges, inheriting)

    def after_ingest(self, ctx: Context) -> None:
        """An agent that does not list its models in events is asked once for each version."""
        if self.unavailable(ctx.host.info) or ctx.host.info.reading_subagents:
            return
        if (version := latest_version(ctx)) != ctx.load(MODELS).version:
            ctx.save(MODELS, Models(tuple(ctx.host.models(ctx.env)), version))

    def on_event(self, ctx: Context, event: Event) -> Answer:
        if ctx.session is None or not ctx.treated or self.setting(ctx.settings) is None:
            return NOTHING
        if event.kind is EventKind.START and (used := ctx.load(_USED).model):
            starts.correct(ctx, self.name, used)
        choice = event.choice
        if choice is None or choice.subagent not in ctx.host.info.reading_subagents:
            return NOTHING
        setting, prices = self.setting(ctx.settings), Prices.load(ctx.root)
        model = cheaper.model_for(setting, event.model, PRICE_SHARE, choice.offered, prices)
        if not model:
            return NOTHING
        route, text = Route(model, event.model), f"{choice.subagent} subagents run on {model}."
        if choice.failed:
            text = f"a request to {model} failed, so subagents stay on {event.model}."
        elif ctx.load(_USED).model == model:
            return Answer(route=route)
        else:
            ctx.save(_USED, route)
            starts.correct(ctx, self.name, model)
        notice = Notice(self.key.name, f"TokenEconomizer: {one_line(text, 400)}")
        return Answer(route=None if choice.failed else route, notices=(notice,))


def _reads(conversation: Charges, host: HostInfo) -> bool:
    """Whether it is a subagent's of a kind that this agent moves."""
    first, kinds = conversation[0], host.reading_subagents
    return first.thread != MAIN and (not kinds or first.role in kinds)


def _parent(charges: Charges, conversation: Charges) -> str:
    """The model of the main conversation when a subagent's began."""
    earlier = [step for step in main_steps(charges) if step.at <= conversation[0].at]
    return earlier[-1].model if earlier else ""
