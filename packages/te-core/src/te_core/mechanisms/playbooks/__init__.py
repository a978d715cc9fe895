"""Layered memory: the index, playbooks learned from verified runs, and the archive."""
