"""TokenEconomizer's adapter for Pi."""
