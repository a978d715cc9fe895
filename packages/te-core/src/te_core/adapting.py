"""Do the small jobs that most adapters have."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from te_core.logfiles import as_count
from te_core.model import Environment, Invocation
from te_core.model.catalog import INSTRUCTION_FILE
from te_core.model.catalog import INSTRUCTIONS as INSTRUCTIONS
from te_core.processes import run_aside
from te_core.text import tilde

COMMANDS: Mapping[str, str] = {
    "status": "What TokenEconomizer has learned and applied here",
    "report": "What was spent, and why",
    "session": "What this session has cost, and why",
    "limits": "What used up the subscription's limits",
    "savings": "What TokenEconomizer has saved",
    "tune": "The settings that would have saved the most",
    "simulate": "What other settings would have saved",
    "hello": "What every request carries",
    "config": "Show or change TokenEconomizer's settings",
    "doctor": "Check TokenEconomizer's installation",
    "context": "How full this session's context is",
    "checkpoint": "Add key points to what the model is given after a compaction",
    "microskills": "The facts learned about this repository",
    "facts": "The same as microskills",
    "toolprune": "Show, apply or restore pruned tools",
    "untool": "The same as toolprune",
    "playbooks": "Review the learned procedures",
    "repomap": "Show or refresh the repository map",
    "repos": "The repositories that TokenEconomizer knows",
}
"""The commands that a person can type inside every agent, with a line for its menu."""
_DIGITS = re.compile(r"[0-9]{1,12}")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def token_count(value: object) -> int:
    """Read a provider's token count, which a gateway may have written as text: `"1200"`."""
    if type(value) is int:
        return value if 0 < value < 1e12 else 0
    return as_count(int(value) if isinstance(value, str) and _DIGITS.fullmatch(value) else value)


def logged_cost(value: object, in_a_dollar: float = 1) -> float | None:
    """In dollars. Agents write 0 for a subscription, and for a model that they cannot price."""
    if isinstance(value, int | float) and 0 < value < 1e9 * in_a_dollar:
        return value / in_a_dollar
    return None


def hold(log: Path, offset: int, mark: str, seconds: int) -> str:
    """A reply that has `te-hook` wait until `mark` shows in `log` past `offset`, or `seconds` pass.

    The waiting is done by the agent's own child, which its interrupt ends.
    """
    return f"\x01{seconds}\n{offset}\n{mark}\n{log}"


def powershell_command(*words: str) -> str:
    """A line for PowerShell 5.1 or 7 that runs a program, and ends in success whatever happens."""
    # PowerShell takes typographic quotes for plain ones.
    quoted = (re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) for word in words)
    return "try { & " + " ".join(f"'{word}'" for word in quoted) + " } catch {}; exit 0"


def typed_words(line: str) -> tuple[str, ...]:
    """Split the arguments of a command that the person typed inside an agent."""
    try:
        return tuple(shlex.split(line))
    except ValueError:  # an apostrophe in free text, as in `checkpoint it's the cache`
        return tuple(line.split())


def text_of_files(files: Iterable[Path]) -> str:
    """What those of `files` that can be read say, for `Event.expansion`."""
    texts = []
    for file in files:
        with contextlib.suppress(OSError):
            texts.append(file.read_text("utf-8-sig", "replace") if file.is_file() else "")
    return "\n".join(filter(None, texts))


def patched_files(patch: str) -> tuple[str, ...]:
    """The files that a patch in the `*** Begin Patch` format names."""
    return tuple(dict.fromkeys(path.strip() for path in _PATCHED.findall(patch)))


def markdown(front_matter: Mapping[str, object], body: str) -> str:
    """Render a skill's or subagent's file, marked as ours.

    Values are written as JSON, which is YAML too, so no text can break out of its field.
    """
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front_matter.items())
    return f"---\n# Written by TokenEconomizer\n{lines}---\n{body.rstrip()}\n"


def printed_version(env: Environment, executable: str) -> str:
    """The first dotted number that `--version` prints, or nothing."""
    finished = run_aside(Invocation(argv=(executable, "--version")), env, env.home, 60)
    found = re.search(r"\d+(?:\.\d+)+", finished.stdout)
    return found[0] if found else ""


def empty_repository(folder: Path) -> Path:
    """Make `folder` a git repository, where an agent's search for project files ends."""
    for name in ("objects", "refs"):
        (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    return folder


def past_proxies(env: Environment) -> dict[str, str]:
    """Variables that keep a request for the stub on this machine. The user's exceptions stay."""
    # Programs differ in which spelling they read, and in which one wins.
    hosts = dict.fromkeys(filter(None, (env.get("no_proxy"), env.get("NO_PROXY"), "127.0.0.1")))
    # `*` means every host only where it stands alone.
    return dict.fromkeys(("no_proxy", "NO_PROXY"), "*" if "*" in hosts else ",".join(hosts))


def instruction_name(file: str) -> str:
    """Name an instruction file for the catalog, alike in every checkout: `file:AGENTS.md`."""
    path = Path(file)
    root = next((folder for folder in path.parents if os.path.exists(folder / ".git")), None)
    return INSTRUCTION_FILE + (
        path.relative_to(root).as_posix() if root else tilde(path, Path.home())
    )
