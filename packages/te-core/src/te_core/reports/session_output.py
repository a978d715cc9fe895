"""One session, on the screen and as JSON."""

from __future__ import annotations

import math
import shlex
import time
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from te_core.accounting.records import main_steps
from te_core.model import ToolKind
from te_core.reports.report import CAUSES
from te_core.reports.session_detail import MISS_CAUSES, CacheMiss
from te_core.reports.session_story import ResultCost, Story
from te_core.reports.text_table import Line, plain_console, print_lines
from te_core.text import count, dollars, duration, one_line, percent, plural

ROWS_SHOWN, MISSES_SHOWN = 5, 12
CHART_ROWS, CHART_COLUMNS = 4, 64
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def resume_command(story: Story) -> str:
    spellings = [host.info.resume_command for host, _ in story.session.logs]
    return "".join(spellings[:1]).format(id=shlex.quote(story.session.session_id))


def as_json(story: Story, warnings: Sequence[str]) -> dict[str, Any]:
    session, times = story.session, _times(story)

    def cost(usd: float) -> dict[str, float]:
        return {"cost_usd": round(usd, 6)}

    return {
        "id": session.session_id,
        "host": session.agent,
        "title": story.title,
        "branch": next(iter(story.branches), ""),
        "branches": story.branches,
        "repository": session.repository,
        "folder": next((log.cwd for _, log in session.logs), ""),
        "resume": resume_command(story),
        "models": story.models,
        "started": min(times, default=None),
        "ended": max(times, default=None),
        **cost(story.totals.dollars),
        "estimated_usd": round(story.totals.estimated, 6),
        "totals": story.totals.as_json(),
        "causes_usd": {cause: round(usd, 6) for cause, usd in story.causes.items()},
        "context": [{"at": s.at, "tokens": s.usage.context} for s in main_steps(story.charges)],
        "prompts": [
            {"number": p.number, "text": p.text, "at": p.at, "requests": p.requests} | cost(p.usd)
            for p in story.prompts
        ],
        "results": [
            {"tool": r.tool, "kind": r.kind.value, "subject": r.subject, "file": r.file}
            | {"calls": r.calls, "chars": r.chars, **cost(r.usd)}
            for r in story.results
        ],
        "subagents": [
            {"name": s.name, "task": s.task, "model": s.model, "requests": s.requests} | cost(s.usd)
            for s in story.subagents
        ],
        "cache_misses": [
            {"cause": m.cause, "request": m.request, "at": m.at, "tokens": m.tokens}
            | {"idle_seconds": round(m.idle), **cost(m.usd)}
            for m in story.cache_misses
        ],
        "warnings": list(warnings),
    }


def print_story(story: Story, notes: Sequence[str], whole: bool) -> None:
    """Without `whole`, each table adds up all but its dearest rows."""
    console, total = plain_console(), story.totals.dollars
    mark = "~" * bool(story.totals.estimated)

    def table(title: str, counted: str, rows: Sequence[tuple[str, int, float]]) -> None:
        rows = sorted(rows, key=lambda row: -row[2])
        if not whole and len(rest := rows[ROWS_SHOWN if counted else MISSES_SHOWN :]) > 1:
            more = f"{len(rest):,} more", sum(r[1] for r in rest), sum(r[2] for r in rest)
            rows = [*rows[: -len(rest)], more]
        lines: list[Line] = [
            (name, f"{n:,}" if n else "", mark + dollars(usd), percent(usd / (total or 1)))
            for name, n, usd in rows
        ]
        print_lines(console, (title, counted.rjust(8), "    Cost", " Share"), lines)

    _print_head(console, story)
    _print_context(console, story)
    table("Causes", "", [(CAUSES[cause], 0, usd) for cause, usd in story.causes.items()])
    prompts = [
        (f"{p.number}. {p.text}" if p.number else "(before any prompt)", p.requests, p.usd)
        for p in story.prompts
    ]
    table("Prompts", "Requests", prompts)
    for title, rows in _results_by_kind(story.results).items():
        table(f"{title}¹", "Calls", [(name, calls, usd) for name, (calls, usd) in rows.items()])
    subagents = [(f"{s.model}: {s.task or s.name}", s.requests, s.usd) for s in story.subagents]
    table("Subagents", "Requests", subagents)
    table("Lost caches²", "", [(_why(m), 0, m.usd) for m in story.cache_misses])
    footnotes = ["¹ What the results cost in this and every later request, estimated from sizes."]
    footnotes += ["² Beyond what a read from the cache would have cost."] * bool(story.cache_misses)
    console.print("", *footnotes[not story.results :], *notes, sep="\n", style="dim")


def _print_head(console: Console, story: Story) -> None:
    session, times = story.session, _times(story)
    console.print(story.title or f"Session {one_line(session.session_id, 100)}", style="bold")
    agent = next((host.info.title for host, _ in session.logs), session.agent)
    branches = f"branch {', '.join(story.branches[:3])}" * bool(story.branches)
    about = (agent, session.repository, branches, ", ".join(story.models))
    console.print(" · ".join(one_line(part, 200) for part in about if part))
    spent = f" in {plural(story.totals.requests, 'request')}"
    if times:
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(min(times)))
        spent += f", from {started}"
        spent += f", over {duration(max(times) - min(times))}" * (max(times) > min(times))
    console.print(Text.assemble((story.totals.shown, "bold"), spent))
    command = one_line(resume_command(story), 300)
    line = ("Resume: ", (command, "cyan")) if command else (one_line(session.session_id, 200),)
    console.print(Text.assemble(*line), soft_wrap=True)


def _print_context(console: Console, story: Story) -> None:
    sizes = [step.usage.context for step in main_steps(story.charges)]
    if len(sizes) < 2:
        return
    width, top = min(len(sizes) * 3, CHART_COLUMNS), max(sizes)
    edges = [column * len(sizes) // width for column in range(width + 1)]
    spans = [range(edges[n], max(edges[n + 1], edges[n] + 1)) for n in range(width)]
    heights = [math.ceil(max(sizes[i] for i in span) / top * CHART_ROWS * 8) for span in spans]
    console.print(f"\nContext, over {plural(len(sizes), 'request')}", style="bold")
    for row in reversed(range(CHART_ROWS)):
        bars = "".join(_EIGHTHS[min(max(height - row * 8, 0), 8)] for height in heights)
        label = count(top) if row == CHART_ROWS - 1 else "" if row else "tokens"
        console.print(Text.assemble((f"{label:>10} ", "dim"), (bars.rstrip(), "cyan")))
    lost = {
        next(n for n, span in enumerate(spans) if miss.request - 1 in span)
        for miss in story.cache_misses
    }
    if lost:
        marks = "".join(" ^"[column in lost] for column in range(width)).rstrip()
        console.print(Text.assemble(("cache lost ", "dim"), (marks, "yellow")))


def _times(story: Story) -> list[float]:
    return [charge.at for charge in story.charges if charge.at]


def _results_by_kind(results: Sequence[ResultCost]) -> dict[str, dict[str, tuple[int, float]]]:
    """The calls and the dollars of each file, each command, and each of the rest."""
    files, commands, others = (dict[str, tuple[int, float]]() for _ in range(3))
    for result in results:
        rows, name = others, f"{result.tool} {result.subject}".strip()
        if result.file:
            rows, name = files, result.file
        elif result.kind in (ToolKind.SHELL, ToolKind.POLL) and result.subject:
            rows, name = commands, result.subject
        calls, usd = rows.get(name, (0, 0))
        rows[name] = calls + result.calls, usd + result.usd
    return {"Files": files, "Commands": commands, "Other results": others}


def _why(miss: CacheMiss) -> str:
    idle = f" of {duration(miss.idle)}" * (miss.cause == "break")
    return f"{MISS_CAUSES[miss.cause]}{idle}: {count(miss.tokens)} tokens, request {miss.request}"
