"""The SQLite store."""

from te_core.store.database import Store, is_busy, is_corrupt, is_fault
from te_core.store.sessions import SessionRecord
from te_core.store.slots import Scope, Slot

__all__ = ["Scope", "SessionRecord", "Slot", "Store", "is_busy", "is_corrupt", "is_fault"]
