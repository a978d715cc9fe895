"""The recorded samples, and small logs written row by row."""

import json
from datetime import datetime, timezone
from pathlib import Path

from te_codex import plugin
from te_core.api import Session
from te_core.batches import read_sessions
from te_core.hosts import Host, Plugin

SAMPLES = Path(__file__).parents[1] / "fixtures/codex"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
HOST = Host(Plugin(plugin))
MAIN = "019d0000-0000-7000-8000-000000000001"
CHILD = "019d0001-0000-7000-8000-000000000002"


def sessions(path):
    return list(read_sessions(HOST, HOST.logs_at(path)))


def session(path) -> Session:
    (only,) = sessions(path)
    return only


def hooks(scenario):
    """A sample's payloads, pointed at its own logs."""
    for line in (SAMPLES / scenario / "hooks.jsonl").read_text().splitlines():
        payload = json.loads(line)
        log = SAMPLES / scenario / Path(payload["transcript_path"]).name
        yield payload | {"transcript_path": str(log)}


class Rollout:
    def __init__(self, folder, thread=MAIN, at=0, **meta):
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self.at, self.total = folder / f"rollout-x-{thread}.jsonl", at, 0
        self.row("session_meta", {"id": thread, "cwd": "/app", **meta})

    def row(self, kind, payload):
        stamp = datetime.fromtimestamp(1.78e9 + self.at, timezone.utc).isoformat()
        with self.path.open("a") as file:
            print(json.dumps({"timestamp": stamp, "type": kind, "payload": payload}), file=file)

    def event(self, kind, **payload):
        self.row("event_msg", {"type": kind, **payload})

    def prompt(self, text, turn=MAIN):
        self.event("task_started", turn_id=turn)
        self.event("user_message", message=text)

    def count(self, tokens, *, repeat=False):
        self.total += 0 if repeat else tokens
        usage = {"last_token_usage": {"input_tokens": tokens}}
        self.event("token_count", info=usage | {"total_token_usage": {"input_tokens": self.total}})

    def answer(self, tokens):
        self.row("response_item", {"type": "message", "role": "assistant", "content": []})
        self.count(tokens)

    def call(self, name, given, *output, items=()):
        key = f"{self.path.stem[-1]}-{self.path.stat().st_size}"
        call = {"type": "function_call", "arguments": json.dumps(given)}
        if isinstance(given, str):
            call = {"type": "custom_tool_call", "input": given}
        self.row("response_item", call | {"name": name, "call_id": key})
        for item in items:
            self.event("item_completed", item=item)
        result = {"call_id": key, "output": [{"text": part} for part in output]}
        self.row("response_item", {"type": f"{call['type']}_output", **result})
        self.count(100)

    def end(self):
        self.event("task_complete")
        return session(self.path)


def command(text, output="", code=0):
    return {
        "type": "CommandExecution",
        "id": f"exec-{text}",
        "command": ["/bin/bash", "-lc", text],
        "aggregated_output": output,
        "exit_code": code,
    }
