"""Prices, what each request cost and why, and the replay of sessions under other settings."""
