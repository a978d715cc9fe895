"""Where the user's own settings overrule a lever. The bridge puts the others into force."""

from __future__ import annotations

from te_core import Entry, Environment, hookimpl
from te_pi.paths import user_settings


@hookimpl
def te_setting(lever: str, env: Environment) -> list[Entry] | None:
    if lever == "cache_lifetime" and env.get("PI_CACHE_RETENTION"):
        return []
    if lever == "keep_warm" and user_settings(env).get("cacheWarming") in ("off", "streaming"):
        return []
    return None
