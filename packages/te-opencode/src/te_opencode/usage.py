"""Read opencode's token counts."""

from __future__ import annotations

from te_core import Usage
from te_core.adapting import token_count
from te_core.logfiles import as_dict


def usage_of(tokens: object) -> Usage:
    counts = as_dict(tokens)
    cache = as_dict(counts.get("cache"))
    found = [token_count(n) for n in (counts.get("input"), cache.get("read"), cache.get("write"))]
    output, reasoning = token_count(counts.get("output")), token_count(counts.get("reasoning"))
    # Early releases counted reasoning inside `output`, which their `total` gives away.
    included = token_count(counts.get("total")) == sum(found) + output
    return Usage(found[0], found[1], found[2], output if included else output + reasoning)
