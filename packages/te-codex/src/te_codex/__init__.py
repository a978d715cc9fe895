"""TokenEconomizer's adapter for Codex."""
