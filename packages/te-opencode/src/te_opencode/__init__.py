"""TokenEconomizer's adapter for opencode."""
