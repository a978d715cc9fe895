"""The models that opencode lists (`opencode models`)."""

from __future__ import annotations

from contextlib import suppress

from te_core import Environment, Invocation, Refusal, hookimpl
from te_core.logfiles import as_text
from te_core.processes import run_aside
from te_opencode import command_line, paths

# It lists these with no login, so they do not show which provider the person uses.
_PUBLIC = "opencode"


@hookimpl
def te_models(env: Environment) -> list[str]:
    """Those of the configured model's provider, or of the only one, as `provider/id`."""
    configs = paths.read_configs(paths.user_configs(env))
    own = next(filter(None, (as_text(config.get("model")) for config in reversed(configs))), "")
    ids: list[str] = []
    with suppress(Refusal, OSError):
        private = "--standalone" if command_line.is_v2(command_line.version(env)) else "--pure"
        variables = command_line.with_config(env, command_line.QUIET) | {
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1"
        }
        listing = Invocation(argv=("opencode", "models", private), variables=variables)
        ids = [word for word in run_aside(listing, env, env.home, 30).stdout.split() if "/" in word]
    providers = {_provider(own)} if own else set(map(_provider, ids)) - {_PUBLIC}
    ids = [each for each in ids if {_provider(each)} == providers]
    return sorted(ids, key=lambda each: each != own)


def _provider(model: str) -> str:
    return model.partition("/")[0]
