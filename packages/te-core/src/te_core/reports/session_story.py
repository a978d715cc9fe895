"""What one session's prompts, results and subagents cost, by reading its log again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import define, field, frozen

from te_core import damage
from te_core.accounting import causes
from te_core.accounting.meter import CallNote, Meter, Tally, Thread
from te_core.accounting.notes import note_call
from te_core.accounting.pricing import Prices
from te_core.accounting.records import Charges, Totals, add_to
from te_core.batches import read_batches
from te_core.logfiles import as_text, parse_row
from te_core.model import Call, Log, Prompt, Request, Step, ToolKind
from te_core.reports.report import SessionCost, build
from te_core.reports.selection import Selected
from te_core.reports.session_detail import CacheMiss, cache_misses, tool_costs
from te_core.reports.titles import quoted, title_of
from te_core.shell import relative_path
from te_core.text import both_ends

TEXT_CHARS = 300
_TASK_KEYS = ("description", "task_name", "task", "prompt", "message")


@define
class PromptCost:
    """All requests up to the next prompt, those of subagents too."""

    number: int
    """From 1. Work before the first prompt that the log shows has 0, and no text."""
    text: str
    at: float
    requests: int = 0
    usd: float = 0


@define
class ResultCost:
    """What the results of one file, command or search cost for as long as they were carried."""

    tool: str
    kind: ToolKind
    subject: str
    file: str = ""
    """Set if it read or edited just one, with a tool or with a command such as `cat`."""
    calls: int = 0
    chars: int = 0
    usd: float = 0


@define
class SubagentCost:
    name: str
    model: str
    task: str = ""
    requests: int = 0
    usd: float = 0


@frozen(kw_only=True)
class Story:
    """`prompts` add up to the total, and so do `causes`. Lists have the dearest first."""

    session: SessionCost
    title: str
    totals: Totals
    charges: Charges
    causes: dict[str, float]
    prompts: Sequence[PromptCost]
    results: Sequence[ResultCost]
    subagents: Sequence[SubagentCost]
    cache_misses: Sequence[CacheMiss]
    """In order of time."""
    warnings: Sequence[str]

    @property
    def branches(self) -> list[str]:
        """The one that it ended on comes first."""
        groups = sorted((row.group for row in self.session.spending), key=lambda g: g.hour)
        return list(dict.fromkeys(group.branch for group in reversed(groups) if group.branch))

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(row.group.model for row in self.session.spending))


def story_of(selected: Selected, session: SessionCost) -> Story:
    """Its text is masked. Without a log, it has no prompts, and results only by tool."""
    prices, charges = selected.prices, selected.charges(session)
    report, reader = build([session], prices), _Reader(prices)
    damaged: list[damage.Damage] = []
    if session.logs:
        for log, steps in _own_steps(session, _first_counted(session, charges), damaged):
            reader.add(log, steps)
        results, charges = reader.results(), reader.tally.charges
    else:
        results = [
            ResultCost(tool, ToolKind.OTHER, "", usd=usd)
            for tool, usd in tool_costs(session, prices)
        ]
    return Story(
        session=session,
        title=title_of(session.logs),
        totals=report.totals,
        charges=charges,
        causes={cause: report.causes[cause] for cause in report.cause_shares()},
        prompts=sorted(reader.prompts, key=lambda prompt: -prompt.usd),
        results=sorted(results, key=lambda result: -result.usd),
        subagents=sorted(reader.subagents(), key=lambda subagent: -subagent.usd),
        cache_misses=cache_misses(charges, prices),
        warnings=damage.warnings(damaged),
    )


def _first_counted(session: SessionCost, charges: Charges) -> float:
    """A fork opens with copies of steps that count in another session."""
    if sum(charge.count for charge in charges) >= sum(row.requests for row in session.spending):
        return min((charge.at for charge in charges if charge.at), default=float("inf"))
    return min(row.group.hour for row in session.spending) * 3600


def _own_steps(
    session: SessionCost, since: float, damaged: list[damage.Damage]
) -> Iterator[tuple[Log, list[Step]]]:
    seen: set[int] = set()
    for host, log in session.logs:
        for batch in read_batches(host, log, {}):
            steps = [step for key, step in batch.keyed.items() if key not in seen]
            seen.update(batch.keyed)
            damaged += batch.damage
            copied = [s.at for s in steps if isinstance(s, Request) and 0 < s.at < since]
            until = max(copied, default=0)
            yield log, [step for step in steps if not 0 < step.at <= until]


@define
class _SubjectMeter(Meter):
    """Keeps apart the results of each file and command, where the ledger has only each tool's."""

    results: dict[str, ResultCost] = field(factory=dict)
    folder: str = ""

    def cause_of(self, call: Call, thread: Thread) -> str:
        subject = _subject(call, self.folder)
        cause = f"{causes.RESULTS}{call.tool} {subject}"
        if cause not in self.results:
            files = note_call(call, Path(self.folder), None).files
            files = call.paths if call.kind is ToolKind.EDIT else tuple(set(files))
            file = "" if len(files) != 1 else subject if call.kind is ToolKind.EDIT else files[0]
            self.results[cause] = ResultCost(call.tool, call.kind, subject, file)
        result = self.results[cause]
        result.calls += 1
        result.chars += call.output_chars
        return cause


class _Reader:
    def __init__(self, prices: Prices) -> None:
        self._prices, self._meter = prices, _SubjectMeter()
        self.tally = Tally(self._meter)
        self.prompts: list[PromptCost] = []
        self._subagents: dict[str, SubagentCost] = {}
        self._handovers: list[tuple[str, str]] = []
        """Of each call that starts a subagent: its id with its result, and the task."""

    def add(self, log: Log, steps: Sequence[Step]) -> None:
        self._meter.folder, before = Path(log.cwd).as_posix(), len(self.tally.charges)
        self.tally.add(steps, self._prices, lambda call: CallNote(), log.branch)
        costs = (charge.cost(self._prices).usd for charge in self.tally.charges[before:])
        for step in steps:
            if isinstance(step, Prompt):
                number = self.prompts[-1].number + 1 if self.prompts else 1
                self.prompts.append(PromptCost(number, quoted(step.text, TEXT_CHARS), step.at))
            elif isinstance(step, Request):
                self._request(step, next(costs))
            elif isinstance(step, Call) and step.kind is ToolKind.SUBAGENT:
                self._handover(step)

    def _request(self, request: Request, usd: float) -> None:
        self.prompts = self.prompts or [PromptCost(0, "", request.at)]
        payers: list[PromptCost | SubagentCost] = [self.prompts[-1]]
        if (name := request.agent) and name not in self._subagents:
            self._subagents[name] = SubagentCost(quoted(name, 80), quoted(request.model, 80))
        for payer in [*payers, self._subagents[name]] if name else payers:
            payer.requests += request.count
            payer.usd += usd

    def _handover(self, call: Call) -> None:
        task = quoted(_task(call), TEXT_CHARS)
        self._handovers.append((f"{call.id} {both_ends(call.output, 2000)}", task))
        # One subagent has run, and this call was waiting for it.
        if len(unnamed := [one for one in self._subagents.values() if not one.task]) == 1:
            unnamed[0].task = task

    def subagents(self) -> list[SubagentCost]:
        for name, subagent in self._subagents.items():
            own = name.removeprefix("agent-")
            if any(map(str.isdigit, own)):  # an id, which a call's result may name
                named = (task for text, task in self._handovers if task and own in text)
                subagent.task = next(named, subagent.task)
        return list(self._subagents.values())

    def results(self) -> list[ResultCost]:
        costs: dict[str, float] = {}
        for row in self.tally.spending:
            add_to(costs, row.in_dollars(self._prices)[0].items())
        for cause, result in self._meter.results.items():
            result.usd = costs.get(cause, 0)
            result.tool, result.file = quoted(result.tool, 80), quoted(result.file, TEXT_CHARS)
            result.subject = quoted(result.subject, TEXT_CHARS)
        return list(self._meter.results.values())


def _subject(call: Call, folder: str) -> str:
    if call.kind is ToolKind.SUBAGENT:
        return _task(call)
    files = " ".join(relative_path(path, folder, call.cwd) or path for path in call.paths)
    if call.kind in (ToolKind.READ, ToolKind.EDIT) and files:
        return files
    return (call.polled or call).command or files or call.arguments.removeprefix("{}")


def _task(call: Call) -> str:
    arguments = parse_row(call.arguments.encode(errors="replace")) or {}
    return next(filter(None, (as_text(arguments.get(key)) for key in _TASK_KEYS)), "")
