"""TokenEconomizer's adapter for Claude Code."""
