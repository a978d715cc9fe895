"""GitHub Copilot CLI, in its own-key, offline mode, which needs no login."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rig.agent import KEY, Agent
from rig.exchange import Call, Request
from rig.npm import SCRATCH

MODEL = "claude-sonnet-5"  # The name picks the tool set: Claude models get `edit` and `create`.


class Copilot(Agent):
    name = "copilot"
    package = "@github/copilot"
    can_fork = False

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
        if fork:
            raise NotImplementedError("Copilot CLI forks only in an interactive session")
        words = [f"--prompt={prompt}", "--allow-all-tools", *(["--continue"] if resume else [])]
        return [*words, *args], ""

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
