"""A log and some hook payloads of each real agent, for tests that treat all adapters alike."""

import json
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOGS = {
    "claude": "claude/projects/*/f58ebc53-*.jsonl",
    "codex": "codex/0.177.3/edit/rollout-*.jsonl",
    "copilot": "copilot/1.0.102/fix.events.jsonl",
    "pi": "pi/sessions/fix-1.10.0.jsonl",
}


def log_of(name):
    return next(FIXTURES.glob(LOGS[name]))


def rows_of(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]
