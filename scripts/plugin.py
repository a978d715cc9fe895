"""Write the manifests, hooks and commands in plugin/, from what each adapter installs.

Run it in the project's environment after changing an adapter's events or commands.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from te_core import Environment, Ownership, __version__
from te_core.hosts import Plugins
from te_core.state_root import StateRoot

FOLDER = Path(__file__).resolve().parent.parent / "plugin"
ABOUT = {"description": "TokenEconomizer cuts what your agent costs. It needs the te command."}
Json = dict[str, Any]


def hooks(installed: Path, handler: Callable[[str], Json]) -> Json:
    """The events, matchers and time-outs of an installed hooks file, with other handlers."""

    def changed(group: Json, event: str) -> Json:
        kept = {key: group[key] for key in ("matcher", "timeout", "timeoutSec") if key in group}
        if "hooks" in group:
            return kept | {"hooks": [changed(inner, event) for inner in group["hooks"]]}
        return {"type": "command"} | handler(event) | kept

    events = json.loads(installed.read_bytes())["hooks"]
    return {"hooks": {name: [changed(group, name) for group in events[name]] for name in events}}


def documents(home: Path) -> dict[str, Json]:
    claude = hooks(
        home / ".claude/skills/tokeneconomizer/hooks/hooks.json",
        lambda event: {"command": "${CLAUDE_PLUGIN_ROOT}/hook", "args": ["claude", event]},
    )
    codex = hooks(
        home / ".codex/hooks.json",
        lambda event: {"command": f'"$PLUGIN_ROOT/hook" codex {event} || true'},
    )

    def on_copilot(event: str) -> Json:
        run = f'"$PLUGIN_ROOT/hook" copilot {event} 2>/dev/null'
        # As in the adapter: `exec` makes Copilot the parent, and a failure here would deny a call.
        safe = event == "preToolUse"
        return {"bash": f"{run} || true" if safe else f"shopt -s execfail; exec {run}; true"}

    copilot = hooks(home / ".copilot/hooks/tokeneconomizer.json", on_copilot)
    te = {"name": "te", "version": __version__, **ABOUT}
    # This name hides the plugin that `te setup` writes. With no version, each commit is an update.
    for_claude = {"name": "tokeneconomizer", **ABOUT, "commands": "./claude/commands"}
    return {
        ".claude-plugin/plugin.json": for_claude | {"hooks": "./claude/hooks.json"},
        ".codex-plugin/plugin.json": te | {"hooks": "./codex/hooks.json"},
        ".github/plugin/plugin.json": te
        | {"hooks": "copilot/hooks.json", "skills": "copilot/skills"},
        "claude/hooks.json": {"modules": ["./module/register.ts"]} | claude,
        "codex/hooks.json": codex,
        "copilot/hooks.json": {"version": 1} | copilot,
    }


def files() -> dict[str, str]:
    """Each file's text, by its path in the plugin."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        env = Environment({"HOME": folder}, home)
        root = StateRoot.of(env)
        for name in ("claude", "codex", "copilot"):
            Plugins().host(name).install(env, root.launchers, Ownership(root.path))
        texts = {name: json.dumps(it, indent=2) + "\n" for name, it in documents(home).items()}
        commands = {
            "claude/commands": home / ".claude/skills/tokeneconomizer/commands",
            "copilot/skills": home / ".copilot/skills",
        }
        return texts | {
            f"{name}/{file.relative_to(source).as_posix()}": file.read_text("utf-8")
            for name, source in commands.items()
            for file in source.rglob("*.md")
        }


if __name__ == "__main__":
    for old in FOLDER.rglob("*.md"):
        old.unlink()
    for name, text in files().items():
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_text(text, "utf-8")
