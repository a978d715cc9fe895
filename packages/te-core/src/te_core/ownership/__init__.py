"""The one writer of other programs' settings. It knows what it added, and can take it back."""

from te_core.ownership.claims import Applied
from te_core.ownership.writer import Ownership

__all__ = ["Applied", "Ownership"]
