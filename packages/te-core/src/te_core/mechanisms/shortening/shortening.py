"""Choose a format for a result, and produce its shorter form. Nothing is stored here."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path

from te_core.mechanisms.shortening import detection, files
from te_core.mechanisms.shortening.files import is_tracked_text
from te_core.mechanisms.shortening.records import Origin, Short, Subject, View
from te_core.model import Call, ToolKind
from te_core.text import compiled, strip_ansi

MAX_BYTES = 16 * 1024 * 1024
MAX_LINES = 1_000_000
MAX_RATIO = 0.8
KINDS = (ToolKind.SHELL, ToolKind.MCP)
MARK = "[te left out "

PluginFormats = Callable[[str, Call], "tuple[str, str] | None"]

_LOSSLESS = ("searches", "listings")
_BY_LINE = ("commits", "trees", "checks", *_LOSSLESS, "logs", "ends")


def shorten(
    call: Call,
    checkout: Path,
    *,
    view: View | None = None,
    plugins: PluginFormats | None = None,
    limit: int | None = None,
) -> Short | None:
    """A shorter form of `call.output`, or None where the original must pass.

    What is still longer than `limit` after its format is done with it is cut plainly.
    """
    text = call.output
    if call.kind not in KINDS or len(text) > MAX_BYTES or "\0" in text or _is_shortened(text):
        return None
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return None
    origin = _origin(call, checkout)
    if origin.protected or len(data) > MAX_BYTES:
        return None
    if text.count("\n") > MAX_LINES:
        return None
    subject = _subject(text, origin, view or View())
    if detection.is_diff(subject.text) or is_tracked_text(data, checkout):
        return None
    formats = _formats(subject, origin)
    if not formats:
        return None
    if plugins and (found := plugins(text, call)):
        short: Short | None = Short(*found, f"parts of this {found[0]} output")
    else:
        short = _first(formats, subject)
    if short and limit and len(short.text) > limit:
        from te_core.mechanisms.shortening.formats import ends

        cut = ends.cut(short.text.split("\n"), numbered=False)
        return Short(short.format, cut.text, "the middle of a long result")
    return short


def finish(short: Short, call: Call, expand: str) -> str | None:
    """The text with its last line, if that saves enough. `expand` is the command to name."""
    status = f" Exit status {call.exit_code}." if call.exit_code else ""
    body = short.text.rstrip("\n")
    text = (
        f"{body}\n{MARK}{short.left_out}.{status} Original: {expand} [--grep RE] [--lines A-B]]\n"
    )
    fewer_bytes = len(text.encode(errors="replace")) <= MAX_RATIO * len(call.output.encode())
    return text if fewer_bytes and len(text) <= MAX_RATIO * len(call.output) else None


def _origin(call: Call, checkout: Path) -> Origin:
    if call.kind is ToolKind.MCP:
        named = (checkout / call.cwd / f for f in (*call.paths, *files.named_files(call.arguments)))
        return Origin(protected=not all(files.is_output(file, checkout) for file in named))
    if not call.command:
        return Origin()
    from te_core.mechanisms.shortening.commands import origin_of

    return origin_of(call, checkout)


def _is_shortened(text: str) -> bool:
    return f"\n{MARK}" in text[-1500:]


def _subject(text: str, origin: Origin, view: View) -> Subject:
    text = strip_ansi(text)
    lines = text.rstrip("\r\n").split("\n")
    if "\r" in text:
        lines = [_overwritten(line) if "\r" in line else line for line in lines]
        text = "\n".join(lines)
    return Subject(
        text=text, lines=lines, checking=origin.checking, looking=origin.looking, view=view
    )


def _overwritten(line: str) -> str:
    """A line without the earlier states of its progress meter."""
    *earlier, last = line.rstrip("\r").split("\r")
    if not earlier:
        return last
    meter = compiled(r"\d ?%|\d/\d|\d ?[kKMG]i?B|^\W*$")
    return "\r".join([*(part for part in earlier if not meter.search(part, 0, 200)), last])


def _formats(subject: Subject, origin: Origin) -> Sequence[str]:
    """The formats that may be tried, in order. None for source."""
    if origin.searching:
        return _LOSSLESS
    start = subject.text[:2000].lstrip()
    if compiled(r'\{\s*"|\[\s*(?:[\[{"]|-?[\d.]+\s*,\s*[-\d])').match(start):
        return ("json_text",)
    if compiled(r"(?is)(?:HTTP/.*?\n\n\s*)?(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)").match(
        start
    ):
        return ("html_page",)
    from te_core.mechanisms.shortening.formats import checks

    if checks.has_totals(subject.lines[-12:]):
        return _BY_LINE
    if detection.is_source(subject.lines) and not (
        origin.checking and checks.is_run(subject.lines)
    ):
        return () if origin.known else ("searches",)
    if not origin.known and detection.is_document(subject.lines):
        return tuple(name for name in _BY_LINE if name not in ("checks", "logs", "ends"))
    return _BY_LINE


def _first(formats: Sequence[str], subject: Subject) -> Short | None:
    for name in formats:
        # Imported one by one, because `te compact` starts afresh for every result.
        module = importlib.import_module(f"te_core.mechanisms.shortening.formats.{name}")
        short: Short | None = module.shorten(subject)
        if short:
            return short
    return None
