"""The Claude Code adapter against the suite, with the real agent's logs and payloads."""

import json
from pathlib import Path

from te_claude import plugin
from te_core import EventKind, Finished, Usage
from te_core.conformance import AdapterSuite, HookSample, LogSample, ReplySample

SAMPLES = Path(__file__).parents[1] / "fixtures/claude"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text("utf-8"))
KINDS = {
    "SessionStart": EventKind.START,
    "UserPromptSubmit": EventKind.PROMPT,
    "PostToolUse": EventKind.CALL,
    "PostToolUseFailure": EventKind.CALL,
    "Stop": EventKind.STOP,
    "SessionEnd": EventKind.END,
}
LINES = (SAMPLES / "hooks/fix-2.1.358.jsonl").read_text("utf-8").splitlines()
PAYLOADS = {payload["hook_event_name"]: payload for payload in map(json.loads, LINES)}
RESULT = PAYLOADS["PostToolUse"] | {"text": "Exit code 1\nboom", "is_error": True}
COMMAND = PAYLOADS["Stop"] | {"command_name": "tokeneconomizer:status", "command_args": ""}


def log_sample(name):
    served = EXPECTED[name]["served"]
    return LogSample(
        SAMPLES / EXPECTED[name]["logs"][0],
        requests=served["requests"],
        usage=Usage(*(served[key] for key in ("input", "cached", "cache_write", "output"))),
        prompts=served["prompts"],
        calls=served["tool_calls"],
        failed_calls=served["failed_calls"],
    )


class TestClaude(AdapterSuite):
    plugin = plugin
    logs = tuple(map(log_sample, ("fix-2.1.358", "fix-2.1.300", "mcp", "compact")))
    hooks = (
        *(HookSample(name, PAYLOADS[name], (kind,)) for name, kind in KINDS.items()),
        HookSample("ToolResult", RESULT, (EventKind.RESULT,)),
        HookSample("UserPromptExpansion", COMMAND, (EventKind.COMMAND,)),
    )
    replies = (
        ReplySample(
            Finished(exit_code=0, stdout=(SAMPLES / "oneshot.json").read_text("utf-8")),
            text="ok",
            usage=Usage(input=3, cache_read=0, cache_write=397, output=1),
        ),
    )

    def furnish(self, home):
        (home / ".claude/skills/mine").mkdir(parents=True)
        (home / ".claude/skills/mine/SKILL.md").write_text("Mine.\n")
        (home / ".claude/settings.json").write_text('{"theme": "dark"}')
