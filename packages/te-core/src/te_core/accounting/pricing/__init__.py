"""What requests cost, in dollars and in effective tokens."""

from te_core.accounting.pricing.names import canonical
from te_core.accounting.pricing.prices import Prices, threshold, usable
from te_core.accounting.pricing.rates import Cost, Weights

__all__ = ["Cost", "Prices", "Weights", "canonical", "threshold", "usable"]
