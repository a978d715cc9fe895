"""The suite that every adapter must pass."""

import atexit
import shutil
import tempfile
from pathlib import Path

from opencode import samples
from te_core.conformance import AdapterSuite, HookSample, LogSample, ReplySample
from te_core.model import EventKind, Finished, Usage
from te_core.safe_files import write_atomic
from te_opencode import plugin

FOLDER = Path(tempfile.mkdtemp(prefix="te-opencode-"))
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
BASE = {"session": "ses_1", "cwd": "/home/dev/sample-app"}
TOKENS = {"input": 3, "output": 7, "reasoning": 0, "cache": {"read": 0, "write": 5807}}
CALL = {"tool": "shell", "id": "c1", "input": {"command": "make"}, "tokens": TOKENS}
OFFER = {"system": "You are an agent.", "tools": [{"name": "task", "description": "Delegate."}]}


def log_samples(version):
    path = samples.load_database(version, FOLDER / version / f"{version}.db")
    rows = samples.sessions(version)
    for session_id, row in rows.items():
        if "parent" in row:
            continue
        family = [row, *(other for other in rows.values() if other.get("parent") == session_id)]
        titles = [row["title_request"]] if version[0] == "2" and "title_request" in row else []
        yield LogSample(
            path,
            session_id=session_id,
            requests=sum(member["requests"] for member in family + titles),
            usage=sum(map(samples.usage, family + titles), Usage()),
            prompts=row["prompts"],
            calls=sum(member["tool_calls"] for member in family),
            failed_calls=sum(member["failed_calls"] for member in family),
        )


def reply_sample(version, usage):
    printed = (samples.FIXTURES / version / "run-format-json.jsonl").read_text()
    return ReplySample(Finished(exit_code=0, stdout=printed), "One file changed.", usage)


class TestOpencode(AdapterSuite):
    plugin = plugin
    logs = (*log_samples("1.19.5"), *log_samples("2.2.5"))
    hooks = (
        HookSample("load", {"cwd": BASE["cwd"]}, (EventKind.LOAD,)),
        HookSample("start", BASE, (EventKind.START,)),
        HookSample(
            "prompt", BASE | {"text": "Hi", "first": True}, (EventKind.START, EventKind.PROMPT)
        ),
        HookSample("call", BASE | CALL | {"texts": ["No rule", "Exited with code 2"], "exit": 2}),
        HookSample("compacted", BASE, (EventKind.START,)),
        HookSample("history", BASE | {"results": [{"id": "c1", "chars": 900, "age": 2}]}),
        HookSample("stop", BASE | {"headless": True, "offer": OFFER}, (EventKind.STOP,)),
        HookSample("command", BASE | {"text": "status"}, (EventKind.COMMAND,)),
        HookSample("end", BASE, (EventKind.END,)),
    )
    replies = (
        reply_sample("1.19.5", Usage(6, 17051, 108, 14)),
        reply_sample("2.2.5", Usage(6, 13075, 109, 14)),
    )

    def variables(self, home):
        """The command for a model call depends on the version that the program prints."""
        for name in ("opencode", "agent"):
            write_atomic(home / "bin" / name, "#!/bin/sh\necho opencode v2.2.5\n", 0o700)
        return {"HOME": str(home), "PATH": str(home / "bin")}

    def furnish(self, home):
        plugins = home / ".config/opencode/plugins"
        plugins.mkdir(parents=True)
        (plugins / "mine.js").write_text("export default {}\n")
        (plugins.parent / "opencode.jsonc").write_text('// mine\n{"share": "disabled"}\n')
