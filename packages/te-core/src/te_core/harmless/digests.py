"""What stands for a word that is not stored."""

from __future__ import annotations

import hashlib
import re

HIDDEN = "…"
_MARK = "\u01c2"  # Counts as a letter, so that a stand-in is one word.
DIGEST = re.compile(_MARK + "[0-9a-f]{6}")


def digest(word: str) -> str:
    """24 bits: enough to tell a turn's words apart, and shared by very many passwords."""
    return hashlib.blake2b(word.encode(errors="replace"), digest_size=3).hexdigest()


def stand_in(word: str) -> str:
    return _MARK + digest(word)


def readable(text: str) -> str:
    """`text` for a reader, to whom a stand-in says nothing."""
    return DIGEST.sub(HIDDEN, text)
