"""Reading benchmark trajectories, which are in no agent's log format, into the core's calls."""

from __future__ import annotations

import csv
import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from te_core import Call, ToolKind

_EXIT_CODE = re.compile(r"\n?\[The command completed with exit code (-?\d+)\.")
_RETURN_CODE = re.compile(r"<returncode>(-?\d+)</returncode>")
_BLOCK = re.compile(r"```bash\s*\n(.*?)\n```", re.DOTALL)
_WRAPPING = re.compile(r"</?(?:returncode>-?\d*|output(?:_head|_tail)?>)\n?")
_UPLOADED = re.compile(r"<uploaded_files>\s*(\S+)")


@dataclass
class Trajectory:
    name: str
    resolved: bool
    unbiased: bool
    """It was drawn at random, and not picked for its length or its repeats."""
    finished: bool
    """The agent said that it was done, and did not run into a limit."""
    top: str
    calls: list[Call]


def read_set(folder: Path) -> Iterator[Trajectory]:
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        labels = list(csv.DictReader(file))
    for label in labels:
        with gzip.open(folder / label["file"], "rt", encoding="utf-8") as lines:
            rows = [json.loads(line) for line in lines]
        tools = [call["function"]["name"] for row in rows for call in row.get("tool_calls") or ()]
        uploaded = _UPLOADED.search(_text(rows[1]))
        yield Trajectory(
            name=label["file"].removesuffix(".jsonl.gz"),
            resolved=label["resolved"] == "true",
            unbiased=not {"random", "all"}.isdisjoint(label["sample"].split("+")),
            finished="finish" in tools or label["exit_status"] == "Submitted",
            top=uploaded[1] if uploaded else "/testbed",
            calls=list(_tool_calls(rows) if tools else _code_blocks(rows)),
        )


def _text(row: dict) -> str:
    content = row.get("content") or ""
    return content if isinstance(content, str) else "".join(b.get("text", "") for b in content)


def _shell(command: str, output: str, code: int | None, *, running: bool = False) -> Call:
    return Call(
        tool="bash",
        kind=ToolKind.SHELL,
        command=command,
        output=output,
        exit_code=code,
        is_error=bool(code),
        running=running,
    )


def _tool_calls(rows: list[dict]) -> Iterator[Call]:
    """OpenHands: function calls, each answered by a `tool` message."""
    asked = {}
    for row in rows:
        asked |= {call["id"]: call["function"] for call in row.get("tool_calls") or ()}
        if row["role"] != "tool":
            continue
        function, output = asked[row["tool_call_id"]], _text(row)
        given = json.loads(function["arguments"])
        if function["name"] == "execute_bash":
            status = _EXIT_CODE.search(output)
            text, code = (output[: status.start()], int(status[1])) if status else (output, None)
            yield _shell(given.get("command", ""), text, code, running=status is None)
        else:
            yield Call(
                tool=function["name"],
                kind=ToolKind.READ if given.get("command") == "view" else ToolKind.EDIT,
                paths=(given.get("path", ""),),
                arguments=json.dumps(given, sort_keys=True),
                output=output,
                is_error=output.startswith("ERROR:"),
            )


def _code_blocks(rows: list[dict]) -> Iterator[Call]:
    """mini-swe-agent: one `bash` block a message, answered by the next."""
    for row, answer in pairwise(rows):
        block = row["role"] == "assistant" and _BLOCK.search(_text(row))
        if block and (status := _RETURN_CODE.match(_text(answer))):
            yield _shell(block[1], _WRAPPING.sub("", _text(answer)), int(status[1]))
