"""Reduce commands and sentences to what is known to be harmless, before they are stored.

`secrets` masks what it recognises. This keeps only what it recognises, since a password can be
any word.
"""

from te_core.harmless.commands import Keeper
from te_core.harmless.digests import DIGEST, HIDDEN, digest, readable, stand_in
from te_core.harmless.sentences import plain_words

__all__ = ["DIGEST", "HIDDEN", "Keeper", "digest", "plain_words", "readable", "stand_in"]
