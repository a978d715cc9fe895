"""Hooks, the worker, folds and setup: where adapters and mechanisms meet."""
