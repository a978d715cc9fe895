"""Pi, which asks no permission and has no subagents."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rig.agent import KEY, Agent
from rig.exchange import Call

MODEL = "claude-sonnet-5"


class Pi(Agent):
    name = "pi"
    package = "@earendil-works/pi-coding-agent"
    has_subagents = False

    @property
    def folder(self) -> Path:
        return Path(self.box.env.get("PI_CODING_AGENT_DIR", self.box.home / ".pi/agent"))

    def connect(self) -> None:
        self.box.env |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
        with self.box.edit_json(self.folder / "models.json") as models:
            provider = models.setdefault("providers", {}).setdefault("anthropic", {})
            provider.update(baseUrl=self.model.url, apiKey=KEY)
        with self.box.edit_json(self.folder / "settings.json") as settings:
            settings.setdefault("defaultProvider", "anthropic")
            settings.setdefault("defaultModel", MODEL)
        with self.box.edit_json(self.folder / "trust.json") as trust:
            trust[str(self.box.repo)] = True

    def arguments(
        self, prompt: str, *, resume: bool, fork: bool, args: Sequence[str]
    ) -> tuple[list[str], str]:
        words = ["--continue"] if resume else []
        if fork:
            logs = self.folder.glob("sessions/**/*.jsonl")
            words = ["--fork", str(max(logs, key=lambda log: log.stat().st_mtime_ns))]
        return ["--print", *words, *args, "--", prompt], ""

    def configure_mcp_server(self, name: str, command: str, args: list[str]) -> None:
        with self.box.edit_json(self.folder / "mcp.json") as config:
            config.setdefault("mcpServers", {})[name] = {"command": command, "args": args}

    def mcp(self, server: str, tool: str, exposure: str = "codemode") -> list[Call]:
        """By default MCP tools are called from a script."""
        if exposure == "direct":
            return [Call(f"mcp__{server}__{tool}", {})]
        return [Call("codemode", {"code": f"return await tools.mcp__{server}__{tool}({{}})"})]

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command})

    def read(self, path: str) -> Call:
        return Call("read", {"path": path})

    def edit(self, path: str, old: str, new: str) -> Call:
        return Call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})
