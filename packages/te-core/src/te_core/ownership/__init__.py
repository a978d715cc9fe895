"""Write entries into other programs' settings, and record them so that they can be taken out."""

from te_core.ownership.claims import Applied
from te_core.ownership.writer import Ownership

__all__ = ["Applied", "Ownership"]
