"""Write a playbook into the checkout as a script or a skill. Neither is ever run from here."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from te_core.context import Context
from te_core.mechanisms.playbooks import messages, track_record
from te_core.mechanisms.playbooks.offering import as_here, library_of
from te_core.mechanisms.playbooks.records import Playbook, State
from te_core.model import Refusal

GREEN_USES = 3


def write_script(ctx: Context, playbook: Playbook, path: Path | None) -> Path:
    _require_approval(playbook)
    library = library_of(ctx)
    if playbook.edit_before is not None:
        raise Refusal(f"{playbook.name} edits files between its commands; --skill can hold that")
    if (green := track_record.green_uses(library.uses(playbook))) < GREEN_USES:
        raise Refusal(f"{playbook.name} has {green} green use(s), and a script needs {GREEN_USES}")
    top = ctx.repo.checkout.resolve()
    path = path or top / "scripts" / f"{playbook.name}.sh"
    path = path.parent.resolve() / path.name
    if not path.is_relative_to(top):
        raise Refusal(f"{path} is outside the checkout, where the playbook could not point to it")
    inside = path.relative_to(top)
    _create(path, script(playbook, len(inside.parts) - 1), 0o755)
    library.save(evolve(playbook, script=inside.as_posix()))
    return path


def write_skill(ctx: Context, playbook: Playbook, path: Path | None) -> Path:
    _require_approval(playbook)
    path = path or ctx.repo.checkout / ".agents/skills" / playbook.name / "SKILL.md"
    _create(path, skill(as_here(playbook, ctx)), 0o644)
    return path


def script(playbook: Playbook, depth: int) -> str:
    """Render a playbook as a script that lies `depth` folders below the repository's top."""
    names = messages.script_parameters(playbook)
    single = [name for name in names if not name.endswith("...")]
    if len(names) - len(single) > 1:
        raise Refusal(f"{playbook.name} has two lists of arguments, and a script can take one")
    test = f"-lt {len(names)}" if names != single else f"-ne {len(names)}"
    lines = [
        "#!/usr/bin/env bash",
        f"# {playbook.summary or playbook.name}",
        "# Exported from a TokenEconomizer playbook.",
        "set -eo pipefail",
        "",
        f'if [ "$#" {test} ]; then',
        f'  echo "{" ".join(["usage: $0", *map(str.upper, names)])}" >&2',
        "  exit 2",
        "fi",
        *(f'arg_{name}="${{{number}}}"' for number, name in enumerate(single, 1)),
        *([f"shift {len(single)}"] if single and names != single else []),
        f'cd -- "$(dirname -- "$0"){"/.." * depth}"',
        "",
    ]
    for step in playbook.steps:
        command = _filled(step.text, names)
        # A subshell keeps a `cd` from reaching the next step, and lets `set -e` see `a && b` fail.
        lines += [] if step.runs else ["# Added by hand, and never seen to run:"]
        lines += ["(", f"  {command}", ")"] if re.search("[&;]|^cd ", command) else [command]
    return "\n".join(lines) + "\n"


def _filled(text: str, names: Sequence[str]) -> str:
    """`text`, with each parameter as a variable that is quoted whatever quotes it stands in."""
    quote = ""

    def replace(found: re.Match[str]) -> str:
        nonlocal quote
        token = found[0]
        if token[0] == "<" and token[1:-1] in names:
            variable = "$@" if token.endswith("...>") else f"${{arg_{token[1:-1]}}}"
            return {"": f'"{variable}"', '"': variable, "'": f"'\"{variable}\"'"}[quote]
        if token[0] == "\\":  # which escapes nothing between single quotes
            quote = "" if quote == "'" and token[1] == "'" else quote
        elif token in ("'", '"') and quote in ("", token):
            quote = "" if quote else token
        return token

    return re.sub(r"""<[\w.]{1,40}>|\\[\\'"]|['"]""", replace, text)


def skill(playbook: Playbook) -> str:
    words = ", ".join(playbook.trigger[:12])
    description = f"{playbook.summary or 'A procedure of this repository'}. Use for: {words}."
    lines = [
        "---",
        f"name: {playbook.name}",
        f"description: {json.dumps(description, ensure_ascii=False)}",
        "---",
        "",
        f"# {playbook.name}",
        "",
        "Work from the repository's top, fill in each `<parameter>`, and skip no check.",
        "",
        *(f"\n{line}" if line.startswith("Dead") else line for line in messages.body(playbook)),
    ]
    return "\n".join(lines) + "\n"


def _require_approval(playbook: Playbook) -> None:
    if playbook.state is not State.APPROVED:
        raise Refusal(f"{playbook.name} is {playbook.state.value}; approve it before exporting it")


def _create(path: Path, text: str, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        raise Refusal(f"{path} exists and is left as it is; name another with --output") from None
    with open(descriptor, "wb") as file:
        file.write(text.encode())
