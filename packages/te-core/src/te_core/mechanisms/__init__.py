"""Mechanisms learn from sessions and speak during them. None imports another."""
