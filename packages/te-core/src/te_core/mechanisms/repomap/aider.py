"""Find aider, and have it make a map in a process of its own."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from te_core import processes
from te_core.context import Context
from te_core.logfiles import as_text, parse_row
from te_core.model import Finished, Refusal
from te_core.text import one_line

HOW_TO_GET = (
    "install it with `uv tool install --python 3.12 aider-chat` or `pipx install aider-chat`, "
    "or set repomap_python to an interpreter that has it"
)
_HAS_AIDER = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('aider'))"
# A launcher names its interpreter on its first line, or on its second behind `/bin/sh`.
_LAUNCHER = re.compile(r"""(?:^#!|'''exec' ['"]?)(/[^'"\n]*?/python[\d.]*)(?=['"\s])""")


def interpreter(ctx: Context) -> str:
    """Find a Python that has aider."""
    for python in _candidates(ctx):
        try:
            if _python(ctx, python, _HAS_AIDER, "", 20).exit_code == 0:
                return python
        except Refusal:
            continue
    chosen = ctx.settings.repomap_python
    raise Refusal(f"aider was not found{f' in {chosen}' if chosen else ''}: {HOW_TO_GET}")


def draw(
    ctx: Context,
    python: str,
    files: Sequence[str],
    identifiers: Sequence[str],
    *,
    tokens: int,
    cache: Path,
    timeout: float,
) -> str:
    order = {
        "root": str(ctx.repo.checkout),
        "files": files,
        "identifiers": identifiers,
        "tokens": tokens,
        "cache": str(cache),
    }
    program = Path(__file__).with_name("aider_program.py").read_text("utf-8")
    finished = _python(ctx, python, program, json.dumps(order), timeout)
    if finished.exit_code is None:
        raise TimeoutError(f"aider took more than {timeout:g} s")
    result = parse_row(finished.stdout.rstrip().rpartition("\n")[2].encode())
    if finished.exit_code or result is None:
        raise Refusal(f"aider failed: {one_line(finished.stderr.rstrip()[-300:], 300)}")
    return as_text(result.get("map"))


def _candidates(ctx: Context) -> Iterator[str]:
    if ctx.settings.repomap_python:
        chosen = ctx.settings.repomap_python
        yield ctx.env.which(chosen) or str(ctx.env.home / chosen.removeprefix("~/"))
        return
    if launcher := ctx.env.which("aider"):
        with open(launcher, "rb") as file:
            head = file.read(1024).decode(errors="replace")
        found = _LAUNCHER.search(head)
        yield found[1] if found else str(Path(launcher).resolve().with_name("python"))
    yield sys.executable
    if python3 := ctx.env.which("python3"):
        yield python3


def _python(ctx: Context, python: str, program: str, stdin: str, timeout: float) -> Finished:
    """Run `program` outside the checkout and without `PYTHONPATH`, so it imports none of it."""
    folder = ctx.root.run if ctx.root.run.is_dir() else Path(python).parent
    argv = [python, "-E", "-c", program]
    return processes.run(
        argv, variables=ctx.env.variables, cwd=folder, timeout=timeout, stdin=stdin
    )
