"""A session's own words, read from its log when they are shown. They are never stored."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from te_core.hosts import Host
from te_core.model import Log, Prompt
from te_core.secrets import mask
from te_core.text import compiled, one_line, printable

TITLE_CHARS = 100
_MASKED_CHARS = 20_000
# Agents wrap commands and attachments in tags such as <command-args>.
_WRAPPING = r"<command-message>[^<]*|</?[a-z]+(?:[-_][a-z]+)+>"


def quoted(text: str, limit: int) -> str:
    """One line with no secret. It is masked before it is cut, which could hide one's shape."""
    text = mask(printable(text.lstrip()[:_MASKED_CHARS]))
    return one_line(compiled(_WRAPPING).sub(" ", text) if text.startswith("<") else text, limit)


def title_of(logs: Iterable[tuple[Host, Log]]) -> str:
    """What the agent calls the session, or else its first prompt. Empty if there is neither."""
    for host, log in logs:
        with contextlib.suppress(Exception):  # a report names the logs that cannot be read
            # An agent names a session after its first prompt.
            name = "" if log.is_left_out(log.started) else host.title(log)
            if title := quoted(name or _first_prompt(host, log), TITLE_CHARS):
                return title
    return ""


def _first_prompt(host: Host, log: Log) -> str:
    prompts = (record for record in host.read_log(log, {}) if isinstance(record, Prompt))
    said = (p.text for p in prompts if p.text.strip() and not log.is_left_out(p.at))
    first = next(said, "")
    # A command alone, such as `/review`, says little.
    if compiled(r"/[\w:-]+").fullmatch(bare := quoted(first, TITLE_CHARS)):
        return " · ".join(filter(None, (bare, quoted(next(said, ""), TITLE_CHARS))))
    return first
