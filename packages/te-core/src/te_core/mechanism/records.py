"""Stored records that more than one mechanism, or the runtime too, reads."""

from __future__ import annotations

from attrs import frozen

from te_core.model import Notice
from te_core.store import Scope, Slot


@frozen
class Pruned:
    """What was left out of a session's requests when it began, and the estimated size of that."""

    names: tuple[str, ...] = ()
    tokens: int = 0


@frozen
class Announcements:
    notices: tuple[Notice, ...] = ()


PRUNED = Slot("pruned", Pruned, Scope.SESSION)
ANNOUNCEMENTS = Slot("announcements", Announcements, Scope.CHECKOUT)
