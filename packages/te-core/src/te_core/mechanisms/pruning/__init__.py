"""Tool pruning: leaving out of every request what a repository's sessions never use."""

from te_core.mechanisms.pruning.summary import catalog_of, preview_rows

__all__ = ["catalog_of", "preview_rows"]
