"""Claude Code."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rig.agent import KEY, Agent
from rig.exchange import Call, Request

# An allow list, because the agent refuses to skip permissions when it runs as root.
ALLOWED = ("Bash", "Read", "Edit", "Write")


class Claude(Agent):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    allowed: Sequence[str] = ALLOWED

    def connect(self) -> None:
        box = self.box
        (box.root / "tmp").mkdir(exist_ok=True)
        box.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": str(box.root / "tmp"),
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
        # A normal login defers rarely used tools; behind a custom URL older versions do not.
        box.env.setdefault("ENABLE_TOOL_SEARCH", "true")
        with box.edit_json(
            Path(box.env.get("CLAUDE_CONFIG_DIR", box.home), ".claude.json")
        ) as state:
            state["hasCompletedOnboarding"] = True
            state["customApiKeyResponses"] = {"approved": [KEY]}
            project = state.setdefault("projects", {}).setdefault(str(box.repo), {})
            project["hasTrustDialogAccepted"] = True

    def arguments(
        self, prompt: str, *, resume: bool, fork: bool, args: Sequence[str]
    ) -> tuple[list[str], str]:
        allowed = [*self.allowed, *(f"mcp__{name}" for name in self.mcp_servers)]
        words = ["-p", "--permission-mode", "default"]
        words += ["--allowedTools", ",".join(allowed)] if allowed else []
        words += ["--continue"] if resume or fork else []
        words += ["--fork-session"] if fork else []
        return [*words, *args], prompt

    def is_summary_request(self, request: Request) -> bool:
        marks = ("Respond with TEXT ONLY", "summary of the conversation so far")
        return any(mark in request.tail for mark in marks)

    def summary(self, text: str) -> str:
        return f"<summary>{text}</summary>"

    def configure_mcp_server(self, name: str, command: str, args: list[str]) -> None:
        with self.box.edit_json(".mcp.json") as config:
            config.setdefault("mcpServers", {})[name] = {"command": command, "args": args}

    def mcp(self, server: str, tool: str) -> list[Call]:
        name = f"mcp__{server}__{tool}"
        return [Call("ToolSearch", {"query": f"select:{name}", "max_results": 1}), Call(name, {})]

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def read(self, path: str) -> Call:
        return Call("Read", {"file_path": str(self.box.repo / path)})

    def edit(self, path: str, old: str, new: str) -> Call:
        file = str(self.box.repo / path)
        return Call("Edit", {"file_path": file, "old_string": old, "new_string": new})

    def subagent(self, prompt: str) -> Call:
        task = {"description": "Look around", "prompt": prompt, "subagent_type": "general-purpose"}
        return Call("Agent", task | {"run_in_background": False})
