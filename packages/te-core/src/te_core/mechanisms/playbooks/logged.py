"""Read archived turns' prompts from the agents' logs, since the archive holds none."""

from __future__ import annotations

import contextlib
import hashlib

from attrs import define, field

from te_core.context import Context
from te_core.harmless import plain_words
from te_core.mechanisms.playbooks import prompts
from te_core.model import Prompt, Refusal
from te_core.secrets import mask
from te_core.store import sessions
from te_core.text import one_line

MAX_PROMPT = 2000


def turn_of(prompt: Prompt) -> str:
    identity = f"{prompt.id or (prompt.at, prompt.text)}".encode(errors="replace")
    return hashlib.sha256(identity).hexdigest()[:16]


def gist_of(prompt: Prompt) -> str:
    """Masked first, while a key still has its lines."""
    return one_line(prompts.gist(mask(prompt.text[:50_000])), MAX_PROMPT)


@define
class LoggedPrompts:
    ctx: Context
    _read: dict[int, dict[str, str]] = field(factory=dict)

    def of(self, session: int, turn: str) -> str:
        """The prompt's plain words, or nothing once its log is gone."""
        if session not in self._read:
            self._read[session] = self._of_session(session)
        return plain_words(self._read[session].get(turn, ""))

    def _of_session(self, id: int) -> dict[str, str]:
        for session in sessions.select(self.ctx.store, "id = ?", id):
            with contextlib.suppress(Refusal, OSError):
                host = self.ctx.plugins.host(session.host)
                if log := host.locate(self.ctx.env, session.session_id, session.log_path):
                    records = host.read_log(log, {})
                    return {turn_of(r): gist_of(r) for r in records if isinstance(r, Prompt)}
        return {}
