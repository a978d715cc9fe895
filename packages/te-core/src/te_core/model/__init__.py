"""Records that every layer shares. They do no I/O of their own."""

import importlib
from typing import TYPE_CHECKING

from te_core.model.catalog import Catalog, CatalogItem, ItemKind, Tier
from te_core.model.environment import Environment, Launchers
from te_core.model.errors import Refusal
from te_core.model.trace import (
    Bookmark,
    Call,
    Compaction,
    Interruption,
    Log,
    Prompt,
    Purpose,
    Record,
    Request,
    Session,
    Step,
    ToolKind,
    Turn,
    Usage,
)

if TYPE_CHECKING:
    from te_core.model.events import (
        NOTHING,
        Answer,
        Channel,
        Event,
        EventKind,
        Injection,
        Masking,
        ModelChoice,
        Notice,
        PastResult,
        Plan,
        Research,
        Route,
        Source,
    )
    from te_core.model.host import (
        Capability,
        CompactionStyle,
        Deferral,
        Entry,
        Finding,
        Finished,
        HostInfo,
        Invocation,
        ModelReply,
        Question,
        SettingsFile,
        Trial,
        Vitals,
    )
    from te_core.model.limits import LimitReading
else:

    def __getattr__(name: str) -> object:
        # Defining a record takes a millisecond, and a filter such as `te compact` needs few.
        for module in ("host", "events", "limits") if name in __all__ else ():
            if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "NOTHING",
    "Answer",
    "Bookmark",
    "Call",
    "Capability",
    "Catalog",
    "CatalogItem",
    "Channel",
    "Compaction",
    "CompactionStyle",
    "Deferral",
    "Entry",
    "Environment",
    "Event",
    "EventKind",
    "Finding",
    "Finished",
    "HostInfo",
    "Injection",
    "Interruption",
    "Invocation",
    "ItemKind",
    "Launchers",
    "LimitReading",
    "Log",
    "Masking",
    "ModelChoice",
    "ModelReply",
    "Notice",
    "PastResult",
    "Plan",
    "Prompt",
    "Purpose",
    "Question",
    "Record",
    "Refusal",
    "Request",
    "Research",
    "Route",
    "Session",
    "SettingsFile",
    "Source",
    "Step",
    "Tier",
    "ToolKind",
    "Trial",
    "Turn",
    "Usage",
    "Vitals",
]
