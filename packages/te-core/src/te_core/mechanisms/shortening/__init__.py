"""Shortening tool results, with the original kept for `te expand`."""
