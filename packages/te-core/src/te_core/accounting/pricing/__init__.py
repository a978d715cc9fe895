"""What tokens cost: in effective tokens for every model, and in dollars for known ones."""

from te_core.accounting.pricing.prices import Prices
from te_core.accounting.pricing.rates import Weights, canonical

__all__ = ["Prices", "Weights", "canonical"]
