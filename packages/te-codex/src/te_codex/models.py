"""The models that Codex lists (`codex debug models`), and the limits that it gives each."""

from __future__ import annotations

import re
from contextlib import suppress

from te_codex import config, paths
from te_core import Environment, Invocation, Refusal, hookimpl
from te_core.logfiles import as_dict, as_list, as_text, parse_row
from te_core.processes import run_aside

_USUAL_WINDOW = 272_000
_WINDOWS = {
    "gpt-6.2-sol": 500_000,
    "gpt-6.1-sol": 500_000,
    "gpt-6.1-terra": 500_000,
    "gpt-daybreak-red": 372_000,
}
# These serve only the models that the account has deployed, whatever Codex lists.
_DEPLOYS_MODELS = re.compile(r"(?i)azure|bedrock")
_LISTED = re.compile(r"gpt-(?:5\.[3-9]|[6-9]|daybreak)|codex-")


@hookimpl
def te_models(env: Environment) -> list[str]:
    """From the list that a login has fetched, or else the bundled one. No connection is opened."""
    user, home, listing = config.of_user(env), paths.codex_home(env), None
    provider = as_text(user.get("model_provider"))
    where = f"{provider} {config.lookup(user, 'model_providers', provider, 'base_url')}"
    if user.get("model_catalog_json") or _DEPLOYS_MODELS.search(where):
        return []
    with suppress(OSError):
        listing = parse_row((home / "models_cache.json").read_bytes())
    with suppress(Refusal, OSError):
        bundled = Invocation(argv=(paths.HOST, "debug", "models", "--bundled"))
        listing = listing or parse_row(run_aside(bundled, env, env.home, 10).stdout.encode())
    models = map(as_dict, as_list(as_dict(listing).get("models")))
    ids = [as_text(model.get("slug")) for model in models if model.get("visibility") == "list"]
    own = as_text(user.get("model"))
    return ids if not own else [own, *ids] if own in ids else []


@hookimpl
def te_compacts_at(model: str, window: int) -> int:
    """At nine tenths of the window that Codex assumes, which is often far below the API's."""
    name = model.rpartition("/")[2]
    listed = next((size for start, size in _WINDOWS.items() if name.startswith(start)), None)
    return (listed or min(window, _USUAL_WINDOW)) * 9 // 10


def usual_output_limit(model: str) -> int:
    """The tokens that one result may take where `tool_output_token_limit` is not set."""
    return 10_000 if _LISTED.match(model.rpartition("/")[2]) else 2500
