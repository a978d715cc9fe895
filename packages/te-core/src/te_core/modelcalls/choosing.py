"""The model for our own calls."""

from __future__ import annotations

from te_core.accounting.pricing import Prices, names
from te_core.context import Context
from te_core.readings import READING

_PRICE_SHARES = (0.25, 0.5)


def cheap_model(ctx: Context) -> str:
    """One that the agent offers, of the family in use. Empty for its configured one."""
    if ctx.host.info.cheap_model:
        return ctx.host.info.cheap_model
    if not (offered := ctx.host.models(ctx.env)):
        return ""
    used = ctx.load(READING).model if ctx.session else ""
    own = names.matching(used, offered) if used else ""
    prices = Prices.load(ctx.root)
    cheaper = (prices.cheaper(own or offered[0], share, offered) for share in _PRICE_SHARES)
    return next(filter(None, cheaper), own)
