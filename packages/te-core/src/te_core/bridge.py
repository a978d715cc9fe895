"""Encode an answer as JSON, for adapters whose bridge runs inside the agent."""

from __future__ import annotations

import json
from pathlib import Path

from attrs import asdict

from te_core.model import Answer


def lever_scripts(folder: Path) -> str:
    """The JavaScript files in `folder`, each in a block of its own, to go at a bridge's end."""
    return "".join(f"\n{{\n{file.read_text('utf-8')}}}\n" for file in sorted(folder.glob("*.js")))


def to_json(answer: Answer) -> str:
    """Encode an answer as a JSON object, leaving out the keys that are empty.

    `standing` is the start context and `context` other text for the model; `notices` is a list of
    lines; `replacement`, `reply`, `plan` and `masking` are those of the answer.
    """
    lists = {
        "standing": "\n\n".join(i.text for i in answer.injections if i.standing),
        "context": "\n\n".join(i.text for i in answer.injections if not i.standing),
        "notices": [notice.text for notice in answer.notices],
    }
    optional = {
        "replacement": answer.replacement,
        "reply": answer.reply,
        "plan": answer.plan and asdict(answer.plan),
        "masking": answer.masking and asdict(answer.masking),
    }
    return json.dumps(
        {key: value for key, value in lists.items() if value}
        | {key: value for key, value in optional.items() if value is not None}
    )
