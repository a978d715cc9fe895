"""Word playbooks and their index for the model, and notices for the person."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence

from attrs import evolve

from te_core.mechanisms.playbooks.records import Playbook, Step
from te_core.text import tokens

MAX_TOKENS = 300
MAX_NAME = 40
NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
# The promise is 150. The rest is for what the agent wraps around it, and for paths and names,
# which take more tokens than prose.
INDEX_TOKENS = 105


def for_model(playbook: Playbook) -> str:
    about = f": {playbook.summary}" if playbook.summary else ""
    lines = [
        f"[TokenEconomizer playbook {playbook.name}{about}]",
        "The user approved these steps, which worked here before. If they fit the task, follow "
        "them from the repository's top and skip no check.",
    ]
    return "\n".join([*lines, *body(playbook)])


def body(playbook: Playbook) -> list[str]:
    if playbook.script:
        lines = [f"Run `{script_call(playbook)}`. It holds every step, checks included."]
    else:
        checks = [at for at, step in enumerate(playbook.steps) if step.check]
        closing = checks[-1] if checks[-1:] == [len(playbook.steps) - 1] else None
        lines = [_step(step, at == closing) for at, step in enumerate(playbook.steps)]
        if playbook.edit_before is not None or playbook.files:
            usually = f", usually in {', '.join(playbook.files)}" if playbook.files else ""
            lines.insert(playbook.edit_before or 0, f"Make the edits{usually}")
        lines = [f"{number}. {line}" for number, line in enumerate(lines, 1)]
    if playbook.avoid:
        lines.append(f"Dead ends: {'; '.join(playbook.avoid)}")
    return lines


def _step(step: Step, closing: bool) -> str:
    notes = ["closing check" if closing else "check"] if step.check else []
    notes += [] if step.runs else ["added by the user, never seen to run"]
    return f"`{step.text}`" + (f" ({'; '.join(notes)})" if notes else "")


def script_call(playbook: Playbook) -> str:
    names = (f"<{name}>" for name in script_parameters(playbook))
    return " ".join([shlex.quote(f"./{playbook.script}"), *names])


def script_parameters(playbook: Playbook) -> list[str]:
    """Order a script's parameters. A list comes last, to take the remaining arguments."""
    return sorted(playbook.parameters, key=lambda name: name.endswith("..."))


def fits(playbook: Playbook) -> bool:
    """Whether a playbook is within its token limit under any name."""
    return tokens(for_model(evolve(playbook, name="n" * MAX_NAME, script=""))) <= MAX_TOKENS


def index(names: Sequence[str], total: int, archive: bool, command: Callable[[str], str]) -> str:
    """Word the index, with as many of `names` as fit. Empty if there is nothing to list."""

    def text(listed: int, spell: Callable[[str], str], note: str = "") -> str:
        lines = [f"[TokenEconomizer memory]{note}"]
        if total:
            more = [f"{total - listed} more (`playbooks list`)"] if 0 < listed < total else []
            shown = ", ".join([*names[:listed], *more]) or f"{total} (`playbooks list`)"
            lines.append(f"Playbooks: {shown}. Read one: `{spell('playbooks show NAME')}`")
        if archive:
            lines.append(f"Search earlier sessions, if you need to: `{spell('recall WORDS')}`")
        return "\n".join(lines)

    if not (total or archive):
        return ""
    for listed in range(len(names), -1, -1):
        once = text(listed, "te {}".format, f" `te` is {command('').rstrip()}")
        for candidate in (text(listed, command), once):
            if tokens(candidate) <= INDEX_TOKENS:
                return candidate
    return ""


def proposed(names: Sequence[str]) -> str:
    return (
        f"TokenEconomizer: {len(names)} new playbook(s) proposed from work that recurs here: "
        f"{_some(names)}. The agent gets none until you approve it; review with `te playbooks` in "
        "a terminal."
    )


def suspended(playbooks: Sequence[Playbook]) -> str:
    causes = _some([f"{playbook.name} ({playbook.reason})" for playbook in playbooks])
    return (
        f"TokenEconomizer: suspended playbook {causes}. `te playbooks edit` mends one, and "
        "`te playbooks approve` puts it back."
    )


def _some(items: Sequence[str]) -> str:
    return ", ".join(items[:3]) + (f" and {len(items) - 3} more" if len(items) > 3 else "")
