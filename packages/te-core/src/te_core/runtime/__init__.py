"""Hooks, the worker, ingests and setup: where adapters and mechanisms meet."""
