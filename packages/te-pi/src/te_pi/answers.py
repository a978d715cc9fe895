"""Write an answer as the JSON that bridge.js applies."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from attrs import evolve

from te_core import Answer, Research, bridge, hookimpl
from te_core.adapting import markdown
from te_pi.calls import split_result


@hookimpl
def te_render(payload: Mapping[str, Any], answer: Answer) -> str:
    if answer.replacement is not None:
        answer = evolve(answer, replacement=split_result(payload).wrap(answer.replacement))
    if answer.plan and answer.plan.research:
        skill = research_skill(answer.plan.research)
        return json.dumps(json.loads(bridge.to_json(answer)) | {"skill": skill})
    return bridge.to_json(answer)


def research_skill(research: Research) -> dict[str, str]:
    front_matter = {"name": research.skill_name, "description": research.skill_description}
    return {"name": research.skill_name, "text": markdown(front_matter, research.skill_body)}
