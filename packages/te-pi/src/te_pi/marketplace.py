"""Recognise the plugin that this agent installs from our repository."""

from __future__ import annotations

from te_core import Environment, hookimpl
from te_core.logfiles import as_dict, as_list, as_text
from te_pi.paths import agent_folder, user_settings

_EXTENSION = "plugin/pi/tokeneconomizer.js"


@hookimpl
def te_plugin_removal(env: Environment) -> list[tuple[str, ...]]:
    """Pi lists a package by its URL or folder, and clones a URL into `git/HOST/PATH`."""
    top = agent_folder(env)
    found = (file for depth in range(2, 6) for file in top.glob(f"git/{'*/' * depth}{_EXTENSION}"))
    clones = ["/".join(file.parents[2].relative_to(top).parts[2:]) for file in found]
    ours = []
    for entry in as_list(user_settings(env).get("packages")):
        source = as_text(as_dict(entry).get("source") or entry)
        if (top / source / _EXTENSION).is_file():
            ours.append(str((top / source).resolve()))
        elif any(path in source for path in clones):
            ours.append(source)
    return [("pi", "remove", source) for source in ours]
