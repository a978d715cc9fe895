from pathlib import Path

import te_example

from te_core import EventKind, Usage
from te_core.conformance import AdapterSuite, HookSample, LogSample

LOG = Path(__file__).parent / "samples/session.jsonl"
SESSION = {"session": "7f3c9a", "cwd": "/home/dev/app"}
TOOL = {"tool": "sh", "input": {"command": "pytest -q"}, "output": "1 failed", "exit": 1}


class TestQuill(AdapterSuite):
    plugin = te_example
    logs = (LogSample(LOG, requests=2, usage=Usage(1260, 1200, 0, 28), prompts=1, calls=1),)
    hooks = (
        HookSample("start", SESSION, (EventKind.START,)),
        HookSample("prompt", SESSION | {"text": "Run the tests"}, (EventKind.PROMPT,)),
        HookSample("tool", SESSION | TOOL, (EventKind.CALL,)),
        HookSample("stop", SESSION, (EventKind.STOP,)),
        HookSample("end", SESSION, (EventKind.END,)),
    )
