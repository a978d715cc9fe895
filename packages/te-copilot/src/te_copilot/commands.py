"""Our commands inside Copilot: hidden skills, whose prompt the prompt hook answers itself."""

from __future__ import annotations

import re
from pathlib import Path

from te_copilot import paths
from te_core import Environment
from te_core.adapting import COMMANDS, text_of_files, typed_words

PREFIX = "te-"
_EXPANDED = re.compile(r'The user explicitly invoked the "(/[^"\s]{1,200})" skill\.')
_SLASH = re.compile(r"/([\w.:-]{1,200})(?:\s|\Z)")


def skill(command: str) -> str:
    """The model sees the body only if no hook answers, so it says just that."""
    return (
        f"---\nname: {PREFIX}{command}\ndescription: {COMMANDS[command]}\n"
        "disable-model-invocation: true\n---\n"
        "TokenEconomizer answers this. If it has not, say only that it is not running.\n"
    )


def as_typed(prompt: str) -> str:
    """What the person typed. An interactive session shows hooks the skill's text instead."""
    if not (expanded := _EXPANDED.match(prompt)):
        return prompt
    arguments = prompt.partition("\nARGUMENTS: ")[2].rpartition("\n</skill-context>")[0]
    return f"{expanded[1]} {arguments}".strip()


def expansion(prompt: str, env: Environment, cwd: Path) -> str:
    """What the skill that a prompt runs says. A headless session shows hooks only its name."""
    if _EXPANDED.match(prompt):
        return prompt
    if not (slash := _SLASH.match(prompt)):
        return ""
    own = (top / name for top in (cwd, *cwd.parents) for name in (".github", ".agents", ".claude"))
    roots = (paths.home(env), env.home / ".agents", *own)
    return text_of_files(root / "skills" / slash[1] / "SKILL.md" for root in roots)


def skills_invoked(typed: str) -> tuple[str, ...]:
    """A headless session leaves `/NAME` to the model, which needs the tool for it."""
    return ("skill", f"skill:{slash[1]}") if (slash := _SLASH.match(typed)) else ()


def argv(typed: str) -> tuple[str, ...]:
    """The arguments to `te`, if this is one of our commands."""
    slash = _SLASH.match(typed)
    if not slash or not slash[1].startswith(PREFIX):
        return ()
    command, rest = slash[1].removeprefix(PREFIX), typed[slash.end() :]
    return (command, *typed_words(rest)) if command in COMMANDS else ()
