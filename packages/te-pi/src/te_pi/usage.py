"""Read Pi's token counts and cost, which have the same form for every provider."""

from __future__ import annotations

from te_core import Usage
from te_core.adapting import logged_cost, token_count
from te_core.logfiles import as_dict


def usage_of(value: object) -> Usage | None:
    """None where nothing was used: a request that failed or was cancelled leaves all zeros."""
    given = as_dict(value)
    written = token_count(given.get("cacheWrite"))
    found = Usage(
        input=token_count(given.get("input")),
        cache_read=token_count(given.get("cacheRead")),
        cache_write=written,
        output=token_count(given.get("output")),
        cache_write_1h=min(token_count(given.get("cacheWrite1h")), written),
    )
    return found if found.context or found.output else None


def cost_of(value: object) -> float | None:
    """The dollars in a usage object."""
    return logged_cost(as_dict(as_dict(value).get("cost")).get("total"))
