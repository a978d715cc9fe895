"""The Pi adapter against the suite, with logs and events that the real Pi produced."""

import json
from pathlib import Path

from te_core import EventKind, Finished, Usage
from te_core.conformance import AdapterSuite, HookSample, LogSample, ReplySample
from te_pi import plugin

SAMPLES = Path(__file__).parents[1] / "fixtures/pi"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text("utf-8"))
SESSION = {"session_id": "s1", "cwd": "/home/dev/sample-app", "usage": {"input": 3, "output": 2}}
RESULT = {
    "toolName": "bash",
    "toolCallId": "toolu_8540b36350484693bb5fda52",
    "input": {"command": "pytest -q"},
    "content": [{"type": "text", "text": "pytest: not found\n\n\nCommand exited with code 127"}],
    "structuredContent": {"exit_code": 127},
    "details": {"fullOutputPath": "/tmp/pi-bash.log"},
    "isError": True,
}


def log_sample(name, own):
    def total(key):
        return own[key] + own.get("subagent", {}).get(key, 0)

    return LogSample(
        SAMPLES / name,
        requests=total("requests"),
        usage=Usage(*map(total, ("input", "cached", "cache_write", "output"))),
        prompts=own["prompts"],
        calls=total("tool_calls"),
        failed_calls=own["failed_calls"],
    )


def hook(name, kind, **fields):
    return HookSample(name, SESSION | fields, (kind,))


class TestPi(AdapterSuite):
    plugin = plugin
    logs = tuple(log_sample(name, own) for name, own in EXPECTED.items() if name != "_fields")
    hooks = (
        hook("session_start", EventKind.START, reason="startup", header={"parentSession": "x"}),
        hook("session_compact", EventKind.START),
        hook("before_agent_start", EventKind.PROMPT, prompt="Fix it"),
        hook("tool_result", EventKind.CALL, **RESULT),
        hook("tool_execution_end", EventKind.CALL, toolName="nosuch", input={}),
        hook("context", EventKind.HISTORY, results=[{"id": "a@1", "chars": 9000, "age": 12}]),
        hook("agent_settled", EventKind.STOP, aborted=False),
        hook("session_shutdown", EventKind.END, reason="quit"),
        hook("command", EventKind.COMMAND, args="config show"),
    )
    replies = (
        ReplySample(
            Finished(exit_code=0, stdout=(SAMPLES / "one-shot-stdout.jsonl").read_text("utf-8")),
            text="ok",
            usage=Usage(input=3, cache_write=76, output=1),
        ),
    )

    def furnish(self, home):
        (home / ".pi/agent/extensions").mkdir(parents=True)
        (home / ".pi/agent/extensions/mine.js").write_text("export default () => {};\n")
        (home / ".pi/agent/settings.json").write_text('{"theme": "dark"}')
