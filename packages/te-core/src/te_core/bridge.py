"""Encode an answer as JSON, for adapters whose bridge runs inside the agent."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import asdict

from te_core.logfiles import as_count, as_dict, as_text
from te_core.model import Answer, ModelChoice


def lever_scripts(folder: Path) -> str:
    """The JavaScript files in `folder`, each in a block of its own, to go at a bridge's end."""
    return "".join(f"\n{{\n{file.read_text('utf-8')}}}\n" for file in sorted(folder.glob("*.js")))


def model_choice(payload: Mapping[str, Any]) -> ModelChoice:
    """Read a payload whose keys are named as the fields of `ModelChoice`."""
    listed = payload.get("offered")
    windows = {model: as_count(window) for model, window in as_dict(listed).items()}
    return ModelChoice(
        subagent=as_text(payload.get("subagent")),
        offered=None if listed is None else windows,
        picked=payload.get("picked") is True,
        failed=payload.get("failed") is True,
    )


def to_json(answer: Answer) -> str:
    """Encode an answer as a JSON object, leaving out the keys that are empty.

    `standing` is the start context and `context` other text for the model; `notices` is a list of
    lines; `replacement`, `reply`, `route`, `plan` and `masking` are those of the answer.
    """
    lists = {
        "standing": "\n\n".join(i.text for i in answer.injections if i.standing),
        "context": "\n\n".join(i.text for i in answer.injections if not i.standing),
        "notices": [notice.text for notice in answer.notices],
    }
    optional = {
        "replacement": answer.replacement,
        "reply": answer.reply,
        "route": answer.route and asdict(answer.route),
        "plan": answer.plan and asdict(answer.plan),
        "masking": answer.masking and asdict(answer.masking),
    }
    return json.dumps(
        {key: value for key, value in lists.items() if value}
        | {key: value for key, value in optional.items() if value is not None}
    )
