"""The models that Pi lists (`pi --list-models`)."""

from __future__ import annotations

from contextlib import suppress

from te_core import Environment, Invocation, Refusal, hookimpl
from te_core.logfiles import as_text
from te_core.processes import run_aside
from te_pi import paths


@hookimpl
def te_models(env: Environment) -> list[str]:
    """Those of the default provider, or of the only one, as `provider/id`."""
    listing, user = "", paths.user_settings(env)
    with suppress(Refusal, OSError):
        argv = ("pi", "--no-extensions", "--no-approve", "--list-models")
        listing = run_aside(Invocation(argv=argv), env, env.home, 20).stdout
    rows = [words for line in listing.splitlines()[1:] if len(words := line.split()) > 1]
    wanted = as_text(user.get("defaultProvider"))
    rows = [row for row in rows if row[0] == wanted or not wanted]
    if len({row[0] for row in rows}) > 1:
        return []
    rows.sort(key=lambda row: row[1] != user.get("defaultModel"))
    return [f"{provider}/{model}" for provider, model, *_ in rows]
