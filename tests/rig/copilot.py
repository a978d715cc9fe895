"""GitHub Copilot CLI, in its own-key, offline mode, which needs no login."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from rig.agent import KEY, Agent
from rig.exchange import Call, Request
from rig.npm import SCRATCH

MODEL = "claude-sonnet-5"  # The name picks the tool set: Claude models get `edit` and `create`.


class Copilot(Agent):
    name = "copilot"
    package = "@github/copilot"

    @property
    def folder(self) -> Path:
        return Path(self.box.env.get("COPILOT_HOME", self.box.home / ".copilot"))

    def connect(self) -> None:
        self.box.env |= {
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_OFFLINE": "true",  # No login, telemetry, web tools or GitHub MCP server.
            "COPILOT_AUTO_UPDATE": "false",
            # The program unpacks 235 MB of itself on first start: once, not in each sandbox.
            "COPILOT_PKG_CACHE_HOME": str(SCRATCH / "copilot-cache"),
        }
        self.box.env.setdefault("COPILOT_MODEL", MODEL)
        with self.box.edit_json(self.folder / "config.json") as config:
            config["trustedFolders"] = sorted(
                {*config.get("trustedFolders", []), str(self.box.repo)}
            )

    def arguments(
        self, prompt: str, *, resume: bool, fork: bool, args: Sequence[str]
    ) -> tuple[list[str], str]:
        words = [f"--prompt={prompt}", "--allow-all-tools", *(["--continue"] if resume else [])]
        words += [f"--resume={self._fork_latest()}"] if fork else []
        return [*words, *args], ""

    def _fork_latest(self) -> str:
        """There is no flag for a fork, so this asks the JSON-RPC server that its SDK uses."""
        logs = self.folder.glob("session-state/*/events.jsonl")
        latest = max(logs, key=lambda log: log.stat().st_mtime_ns).parent.name
        call = {"jsonrpc": "2.0", "id": 1, "method": "sessions.fork"}
        body = json.dumps(call | {"params": {"sessionId": latest}}).encode()
        with self.box.start("copilot", "--headless", "--stdio") as server:
            server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            server.stdin.flush()
            while header := server.stdout.readline():
                server.stdout.readline()
                message = json.loads(server.stdout.read(int(header.partition(b":")[2])))
                if message.get("id") == call["id"]:
                    assert "result" in message, message
                    return message["result"]["sessionId"]
        raise AssertionError("Copilot CLI did not answer the request for a fork")

    def is_summary_request(self, request: Request) -> bool:
        return "summary of the conversation so far" in request.tail

    def configure_mcp_server(self, name: str, command: str, args: list[str]) -> None:
        server = {"type": "local", "command": command, "args": args, "tools": ["*"]}
        with self.box.edit_json(self.folder / "mcp-config.json") as config:
            config.setdefault("mcpServers", {})[name] = server

    def mcp(self, server: str, tool: str) -> list[Call]:
        return [Call(f"{server}-{tool}", {})]

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "Run a command"})

    def read(self, path: str) -> Call:
        return Call("view", {"path": str(self.box.repo / path)})

    def edit(self, path: str, old: str, new: str) -> Call:
        return Call("edit", {"path": str(self.box.repo / path), "old_str": old, "new_str": new})

    def subagent(self, prompt: str) -> Call:
        task = {"agent_type": "general-purpose", "name": "look", "description": "Look around"}
        return Call("task", task | {"prompt": prompt, "mode": "sync"})
