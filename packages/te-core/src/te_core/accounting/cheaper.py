"""What the levers that use a cheaper model share: which model, and its extra steps."""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from te_core.accounting.lever import AUTO
from te_core.accounting.pricing import Prices, names
from te_core.accounting.records import Charge
from te_core.accounting.replay import Replay, resent
from te_core.config import Settings
from te_core.model import Purpose

EXTRA_STEPS = (0, 20, 50)
"""The percent more requests that a cheaper model is assumed to need: best, middle and worst."""


def model_for(
    setting: str, own: str, share: float, offered: Collection[str] | None, prices: Prices
) -> str:
    """The id that `auto` or a model's name stands for beside the person's `own` model, or "".

    `offered` is None where the agent cannot list its models.
    """
    ids = prices.relatives(own) if offered is None else offered
    if setting == AUTO:
        return prices.cheaper(own, share, ids)
    if setting in ids or (offered is None and names.parts(names.canonical(setting)).version):
        found = setting
    else:
        found = names.matching(setting, ids) or (setting if offered is None else "")
    return "" if is_same(found, own) else found


def is_same(model: str, other: str) -> bool:
    """A log may spell a model otherwise than the request did."""
    return names.canonical(model) == names.canonical(other)


def extra_share(settings: Settings, outlook: int) -> float:
    given = settings.extra_steps
    return float(EXTRA_STEPS[outlook] if given == AUTO else given) / 100


def extra_requests(charge: Charge, before: int, replay: Replay) -> list[Charge]:
    """The added work that goes with a request which follows one of the size `before`.

    It is a fraction of the same request, with a warm cache. A summary is added as it is.
    """
    share, usage = extra_share(replay.settings, replay.outlook), charge.usage
    if charge.is_step and not charge.compacted:
        charge = resent(charge, usage.context, max(usage.cache_read, min(before, usage.context)))
    extra = replace(charge, weight=charge.weight * share, purpose=Purpose.ASIDE, added=False)
    return [extra] if share else []


def without_extra(charge: Charge, replay: Replay) -> Charge:
    """The part of a cheaper model's request that the person's own model would have needed too."""
    share = extra_share(replay.settings, replay.outlook)
    return replace(charge, weight=charge.weight / (1 + share))


def assumption(settings: Settings) -> str:
    best, middle, worst = EXTRA_STEPS
    more = f"{settings.extra_steps}% more requests"
    if settings.extra_steps == AUTO:
        more = f"{middle}% more requests ({best}% to {worst}% for the range)"
    return f"A cheaper model is assumed to need {more}; the setting extra_steps changes that."
