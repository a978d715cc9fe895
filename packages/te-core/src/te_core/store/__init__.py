"""The SQLite store."""

from te_core.store.database import Store, is_busy, is_corrupt, is_fault
from te_core.store.sessions import SessionRecord
from te_core.store.stored_values import Scope, StoredValue

__all__ = ["Scope", "SessionRecord", "Store", "StoredValue", "is_busy", "is_corrupt", "is_fault"]
