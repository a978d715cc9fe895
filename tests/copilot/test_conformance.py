"""The Copilot adapter against the suite, with logs and payloads that the real agent produced."""

import json
from pathlib import Path

from te_copilot import plugin
from te_core import EventKind, Finished, Usage
from te_core.conformance import AdapterSuite, HookSample, LogSample, ReplySample

SAMPLES = Path(__file__).parents[1] / "fixtures/copilot"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text("utf-8"))
LOGS = ("1.0.83/mcp-subagent", "1.0.83/resume", "1.0.102/compact", "1.0.102/fork")
KINDS = {
    "sessionStart": EventKind.START,
    "preCompact": EventKind.START,
    "userPromptSubmitted": EventKind.PROMPT,
    "preToolUse": EventKind.WAIT,
    "postToolUse": EventKind.CALL,
    "postToolUseFailure": EventKind.CALL,
    "agentStop": EventKind.STOP,
    "sessionEnd": EventKind.END,
}


def log_sample(name):
    own = EXPECTED[name]
    return LogSample(
        SAMPLES / name,
        requests=own["requests"],
        usage=Usage(own["uncached_input"], own["cached"], own["cache_write"], own["output"]),
        prompts=own["prompts"],
        calls=own["tool_calls"],
        failed_calls=own["failed_calls"],
    )


def hook_samples():
    files = [SAMPLES / f"1.0.102/{name}.hooks.jsonl" for name in ("interactive", "fix")]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    for name, payload in {row["event"]: row["payload"] for row in rows}.items():
        yield HookSample(name, payload, (KINDS[name],) if name in KINDS else ())
    command = {"sessionId": "s1", "cwd": "/home/dev/sample-app", "prompt": "/te-config show"}
    yield HookSample("userPromptSubmitted", command, (EventKind.COMMAND,))


class TestCopilot(AdapterSuite):
    plugin = plugin
    logs = tuple(log_sample(f"{name}.events.jsonl") for name in LOGS)
    hooks = tuple(hook_samples())
    replies = (ReplySample(Finished(exit_code=0, stdout="ok\n\n"), text="ok"),)

    def furnish(self, home):
        (home / ".copilot/hooks").mkdir(parents=True)
        (home / ".copilot/hooks/mine.json").write_text('{"version": 1, "hooks": {}}')
        (home / ".copilot/settings.json").write_text('{"theme": "dark"}')
