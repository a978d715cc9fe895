"""Codex CLI. No model is named, so it takes its default one and sends that model's real prompt."""

from __future__ import annotations

import json
import os
import re
import select
import shlex
import signal
import struct
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import tomlkit

from rig.agent import KEY, Agent
from rig.exchange import Call, Json, Reply, Request
from rig.model_server import ModelServer
from rig.sandbox import Sandbox

_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07]*\x07)")


class Codex(Agent):
    name = "codex"
    package = "@openai/codex"
    bypass_hook_trust = True
    """Set to False to see whether the hooks run as a user's would."""

    def __init__(self, version: str, box: Sandbox, model: ModelServer) -> None:
        super().__init__(version, box, model)
        if version.startswith("0.153."):
            self.summarises_past_the_cache = True  # that request carries no tools
            self.unprobed_tokens = 700  # the goal tools

    @property
    def folder(self) -> Path:
        return Path(self.box.env.get("CODEX_HOME", self.box.home / ".codex"))

    def configure(self, *table: str, **values: object) -> None:
        """Set keys in one table of the user's config.toml."""
        file = self.folder / "config.toml"
        node = document = tomlkit.parse(file.read_bytes() if file.exists() else "")
        for key in table:
            node = node.setdefault(key, {})
        node.update(values)
        self.box.write(file, tomlkit.dumps(document))

    def connect(self) -> None:
        self.box.env["RIG_KEY"] = KEY
        self.configure(model_provider="rig", check_for_update_on_startup=False)
        self.configure("analytics", enabled=False)
        self.configure("feedback", enabled=False)
        # An interactive session would otherwise leave a background server running.
        self.configure("features", daemon_auto_start=False, daemon_updates=False)
        self.configure(
            "model_providers",
            "rig",
            name="rig",
            base_url=f"{self.model.url}/v1",
            env_key="RIG_KEY",
            wire_api="responses",
            supports_standalone_web_search=True,  # Declares the web tool, as a login does.
        )
        self.configure("projects", str(self.box.repo), trust_level="trusted")

    def arguments(
        self, prompt: str, *, resume: bool, fork: bool, args: Sequence[str]
    ) -> tuple[list[str], str]:
        words = ["exec", "--sandbox", "workspace-write"]
        words += ["--dangerously-bypass-hook-trust"] if self.bypass_hook_trust else []
        words += args
        if fork or resume:
            words += ["fork" if fork else "resume", self._latest_thread()]
        return [*words, "--", prompt], ""

    def terminal(
        self,
        prompt: str,
        *,
        until: str,
        linger: float = 0,
        keys: Callable[[], bytes] = bytes,
        resume: bool = False,
    ) -> str:
        """Open the terminal UI with a prompt, and return what it has drawn once `until` shows.

        Whatever `keys` returns meanwhile is typed.
        """
        import fcntl
        import termios

        screen, own_end = os.openpty()
        fcntl.ioctl(own_end, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
        words = ["--dangerously-bypass-hook-trust"] if self.bypass_hook_trust else []
        process = subprocess.Popen(
            [self.name, *["resume", "--last"] * resume, *words, "--no-alt-screen", "--", prompt],
            cwd=self.box.repo,
            env=self.box.environ(),
            **dict.fromkeys(("stdin", "stdout", "stderr"), own_end),
            start_new_session=True,
        )
        drawn, deadline = b"", time.monotonic() + 90
        try:
            while until not in (text := _ESCAPES.sub(b"", drawn).decode(errors="replace")):
                assert time.monotonic() < deadline, f"waited in vain, with:\n{text[-3000:]}"
                os.write(screen, keys())
                if select.select([screen], [], [], 0.2)[0]:
                    drawn += (piece := os.read(screen, 1 << 16))
                    if b"\x1b[6n" in piece:  # It asks where the cursor is.
                        os.write(screen, b"\x1b[1;1R")
            time.sleep(linger)  # for the hooks that end the turn
            return text
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            os.close(screen)
            os.close(own_end)

    def _latest_thread(self) -> str:
        """The id of the session that was written last; a subagent's log names its root."""
        latest = max(self.folder.glob("sessions/**/*.jsonl"), key=lambda f: f.stat().st_mtime_ns)
        with latest.open(encoding="utf-8") as log:
            meta = json.loads(log.readline())["payload"]
        return meta.get("session_id", meta["id"])

    def housekeeping(self, request: Request) -> Reply | None:
        # A parent goes on beside its subagent; waiting leaves the next steps to the subagent.
        calls = [m for m in request.messages if m.get("type", "").endswith("_call")]
        if (
            calls
            and calls[-1].get("name") == "spawn_agent"
            and calls[-1]["call_id"] in request.tail
        ):
            return Call("wait_agent", {"timeout_ms": 120_000}, "collaboration")
        return None

    def is_summary_request(self, request: Request) -> bool:
        return "CHECKPOINT COMPACTION" in request.tail

    def configure_mcp_server(self, name: str, command: str, args: list[str]) -> None:
        server = {"command": command, "args": args, "default_tools_approval_mode": "approve"}
        self.configure("mcp_servers", name, **server)

    def mcp(self, server: str, tool: str) -> list[Call]:
        return [_from_javascript(f"mcp__{server}__{tool}", {})]

    def shell(self, command: str) -> Call:
        return _from_javascript("exec_command", {"cmd": command})

    def read(self, path: str) -> Call:
        return self.shell(f"cat {shlex.quote(path)}")

    def edit(self, path: str, old: str, new: str) -> Call:
        """A patch replaces whole lines, so `old` is widened to those of the file as it is now."""
        file = self.box.repo / path
        before, found, after = (file.read_text("utf-8") if file.exists() else "").partition(old)
        if found:
            head = before.rpartition("\n")[2]
            rest = "" if old.endswith("\n") else after.partition("\n")[0]
            old, new = head + old + rest, head + new + rest
        lines = [f"-{x}" for x in old.splitlines()] + [f"+{x}" for x in new.splitlines()]
        patch = ["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"]
        return _from_javascript("apply_patch", "\n".join(patch))

    def subagent(self, prompt: str) -> Call:
        task = {"task_name": f"look_{uuid.uuid4().hex[:6]}", "message": prompt}
        return Call("spawn_agent", task | {"fork_turns": "none"}, "collaboration")


def _from_javascript(tool: str, argument: Json | str) -> Call:
    """The default models call their tools from JavaScript, through the one `exec` tool."""
    return Call("exec", f"text(await tools.{tool}({json.dumps(argument)}))")
