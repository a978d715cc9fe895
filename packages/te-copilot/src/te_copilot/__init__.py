"""TokenEconomizer's adapter for Copilot CLI."""
