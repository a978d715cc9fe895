"""Choose a format for a result, and produce its shorter form. Nothing is stored here."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from te_core.mechanisms.shortening import detection
from te_core.mechanisms.shortening.commands import origin_of
from te_core.mechanisms.shortening.files import is_tracked_text
from te_core.mechanisms.shortening.formats import checks, json_text, logs, sampling
from te_core.mechanisms.shortening.records import Origin, Short, View
from te_core.model import Call, ToolKind
from te_core.text import compiled, strip_ansi

MAX_BYTES = 16 * 1024 * 1024
MAX_LINES = 1_000_000
MAX_RATIO = 0.8
CUT_CHARS = {ToolKind.SHELL: 50 * 1024, ToolKind.MCP: 100_000}
"""Past this size every agent cuts a result itself."""
MARK = "[te left out "

PluginFormats = Callable[[str, Call], "tuple[str, str] | None"]

_JSON = r'\s*(?:\{\s*"|\[\s*(?:[\[{"]|-?[\d.]+\s*,\s*[-\d]))'


def shorten(
    call: Call,
    checkout: Path,
    *,
    view: View | None = None,
    plugins: PluginFormats | None = None,
    cut: bool = False,
) -> Short | None:
    """A shorter form of `call.output`, or None where the original must pass.

    Only known noise goes, unless the agent would cut the text anyway. `cut` says that it has.
    """
    text = call.output
    if call.kind not in CUT_CHARS or len(text) > MAX_BYTES or "\0" in text:
        return None
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return None
    if len(data) > MAX_BYTES or text.count("\n") > MAX_LINES or f"\n{MARK}" in text[-1500:]:
        return None
    origin = origin_of(call, checkout)
    if origin.protected or is_tracked_text(data, checkout):
        return None
    lines = _as_shown(text)
    if detection.is_diff(shown := "\n".join(lines)):
        return None
    is_json = bool(compiled(_JSON).match(shown, 0, 2000))
    is_run = origin.checking or checks.has_totals(lines)
    if not (is_json or is_run) and detection.is_source(lines):
        return None
    if plugins and (found := plugins(text, call)):
        short: Short | None = Short(*found, f"parts of this {found[0]} output")
    elif view is None and (
        origin.listing or (origin.selected and not cut and len(text) <= CUT_CHARS[call.kind])
    ):
        return None
    elif is_json:
        if (short := json_text.shorten(shown, view or View())) is None:
            return None
    else:
        short = _without_noise(lines, origin) or Short("other", shown, "colour and progress")
    too_long = cut or (len(text) > CUT_CHARS[call.kind] and not is_run)
    if short is None or not too_long or len(short.text) <= sampling.MAX_CHARS:
        return short
    sample = sampling.shorten(short.text.split("\n"), numbered=short.format == "other")
    return sample and evolve(sample, format=short.format)


def finish(short: Short, call: Call, expand: str) -> str | None:
    """The text with its last line, if that saves enough. `expand` is the command to name."""
    status = f" Exit status {call.exit_code}." if call.exit_code else ""
    body = short.text.rstrip("\n")
    text = (
        f"{body}\n{MARK}{short.left_out}.{status} Original: {expand} [--grep RE] [--lines A-B]]\n"
    )
    fewer_bytes = len(text.encode(errors="replace")) <= MAX_RATIO * len(call.output.encode())
    return text if fewer_bytes and len(text) <= MAX_RATIO * len(call.output) else None


def _without_noise(lines: list[str], origin: Origin) -> Short | None:
    if origin.selected:
        return None
    is_log = origin.own_program and not checks.has_totals(lines)
    log = logs.shorten(lines, origin.option_values) if is_log else None
    if log and log.text.count("\n") < len(lines) / 2:
        return log
    return checks.shorten(lines, origin) or log


def _as_shown(text: str) -> list[str]:
    """The lines as a terminal would show them: without colour or overwritten progress."""
    lines = strip_ansi(text).removeprefix("\ufeff").rstrip("\r\n").split("\n")
    return [_overwritten(line) if "\r" in line else line for line in lines]


def _overwritten(line: str) -> str:
    """A line without the earlier states of its progress meter."""
    *earlier, last = line.rstrip("\r").split("\r")
    if not earlier:
        return last
    meter = compiled(r"\d ?%|(?<![\d/])\d+/\d+(?![\d/])|\d ?[kKMG]i?B|[\d-]:[\d-]{2} +\S+$|^\W*$")
    return "\r".join([*(part for part in earlier if not meter.search(part, 0, 200)), last])
