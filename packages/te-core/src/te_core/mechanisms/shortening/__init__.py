"""Shorten tool results, and keep the originals for `te expand`."""
