"""Our skills. They lie in Codex's own folders, since other agents list those in `.agents`."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from te_codex import paths
from te_core import Environment, Research, documents, hookimpl
from te_core.adapting import markdown, text_of_files
from te_core.safe_files import is_ours

COMMAND_SKILL = "tokeneconomizer"

_CALLED = re.compile(r"\$([a-z][\w-]{0,63})", re.ASCII)
_MAX_CALLED = 20
_COMMAND_DESCRIPTION = "Run a TokenEconomizer command: status, report, session, limits, config"
_COMMAND_BODY = """\
If TokenEconomizer's output is already in this turn, show it unchanged and run nothing.

Otherwise run `{te} --host codex COMMAND` and show its output. COMMAND is what the user asked for:
`status`, `report`, `session`, `limits` or `config`; `--help` lists the rest. If the sandbox
stops a command from writing, tell the user to run it in a terminal.
"""
_UNLISTED = """\
# Written by TokenEconomizer. This keeps the skill out of every request.
policy:
  allow_implicit_invocation: false
"""


def command_files(codex_home: Path, te: Path) -> dict[Path, str]:
    """The policy comes first, so that the skill is never listed, even for a moment."""
    folder = codex_home / "skills" / COMMAND_SKILL
    body = _COMMAND_BODY.format(te=shlex.quote(str(te)))
    front_matter = {"name": COMMAND_SKILL, "description": _COMMAND_DESCRIPTION}
    return {
        folder / "agents" / "openai.yaml": _UNLISTED,
        folder / "SKILL.md": markdown(front_matter, body),
    }


@hookimpl
def te_research_files(checkout: Path, research: Research) -> dict[Path, str]:
    """The skill alone: Codex does not hold a subagent to being read-only."""
    front_matter = {"name": research.skill_name, "description": research.skill_description}
    text = markdown(front_matter, research.skill_body)
    return {checkout / ".codex" / "skills" / research.skill_name / "SKILL.md": text}


def text_of_named(prompt: str, env: Environment, cwd: Path) -> str:
    """What the skills say that a prompt calls as `$name`."""
    names = sorted(set(_CALLED.findall(prompt)) - {COMMAND_SKILL})[:_MAX_CALLED]
    tops = (cwd, *cwd.parents) if names else ()
    folders = {folder for top in tops for folder in paths.skill_folders(env, top)}
    return text_of_files(folder / name / "SKILL.md" for folder in folders for name in names)


def has_listed_skills(env: Environment, checkout: Path) -> bool:
    """Whether there is a skill that the model would find only through the listing."""
    folders = paths.skill_folders(env, checkout)
    found = (file for folder in folders for file in folder.glob("*/SKILL.md"))
    return any(file.parent.name != COMMAND_SKILL for file in found)


def has_research_skill(checkout: Path) -> bool:
    files = checkout.glob(".codex/skills/*/SKILL.md")
    return any(file.is_file() and is_ours(documents.read(file) or b"") for file in files)
