"""opencode, whose 1.x and 2.x lines differ in package, flags and tool names."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from rig.agent import KEY, Agent
from rig.exchange import Call, Request

MODEL = "anthropic/claude-sonnet-4-5"


class Opencode(Agent):
    name = "opencode"

    @classmethod
    def package_of(cls, version: str) -> str:
        return "opencode-ai" if version.startswith("1.") else "@opencode/cli"

    @property
    def is_2x(self) -> bool:
        return not self.version.startswith("1.")

    @property
    def folder(self) -> Path:
        return Path(self.box.env.get("XDG_CONFIG_HOME", self.box.home / ".config"), "opencode")

    def connect(self) -> None:
        self.box.env |= {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            # With any plugin present, 1.x waits for an npm install; this fails it at once.
            "npm_config_offline": "true",
        }
        with self.box.edit_json(self.folder / "opencode.json") as config:
            config.setdefault("model", MODEL)
            config.update(autoupdate=False, share="disabled")
            provider = config.setdefault("provider", {}).setdefault("anthropic", {})
            provider.setdefault("options", {}).update(baseURL=f"{self.model.url}/v1", apiKey=KEY)

    def arguments(
        self, prompt: str, *, resume: bool, fork: bool, args: Sequence[str]
    ) -> tuple[list[str], str]:
        # `--standalone` leaves no 2.x service running.
        words = ["run", *(["--standalone"] if self.is_2x else []), "--auto"]
        # `--title` saves the request for one.
        words += ["--continue"] if resume or fork else ["--title", "rig"]
        words += ["--fork"] if fork else []
        # On standard input, because opencode puts quotes around an argument that holds a space.
        return [*words, *args], prompt

    def is_summary_request(self, request: Request) -> bool:
        # Only 2.x sends its tools along.
        marks = (
            "You MUST summarize the conversation",
            "required summary template",
            "Update the existing checkpoint",
        )
        return super().is_summary_request(request) or any(mark in request.tail for mark in marks)

    def summary(self, text: str) -> str:
        """2.x refuses a summary without the headings of its template."""
        return f"## Objective\n- {text}\n\n## Next Move\n1. Go on." if self.is_2x else text

    def avoid_an_odd_model(self) -> None:
        """1.18 gives Sonnet 4.5 five times its API's window, and lists no model far cheaper."""
        if self.version.startswith("1.18."):
            with self.box.edit_json(self.folder / "opencode.json") as config:
                config["model"] = "anthropic/claude-opus-4-5"

    def configure_mcp_server(self, name: str, command: str, args: list[str]) -> None:
        with self.box.edit_json(self.folder / "opencode.json") as config:
            config.setdefault("mcp", {})[name] = {"type": "local", "command": [command, *args]}

    def mcp(self, server: str, tool: str) -> list[Call]:
        if not self.is_2x:
            return [Call(f"{server}_{tool}", {})]
        # 2.x does not wait for its servers to connect.
        call = Call("execute", {"code": f"return await tools.{server}.{tool}({{}})"})
        return [self.shell("sleep 2"), call]

    def shell(self, command: str) -> Call:
        return Call("shell" if self.is_2x else "bash", {"command": command})

    def read(self, path: str) -> Call:
        return Call("read", self._file(path))

    def edit(self, path: str, old: str, new: str) -> Call:
        return Call("edit", self._file(path) | {"oldString": old, "newString": new})

    def subagent(self, prompt: str, kind: str = "general") -> Call:
        task = {"description": "Look around", "prompt": prompt}
        if self.is_2x:
            return Call("subagent", task | {"agent": kind})
        return Call("task", task | {"subagent_type": kind})

    def skill(self, name: str) -> Call:
        return Call("skill", {"id" if self.is_2x else "name": name})

    def command(self, name: str, text: str) -> str:
        """Run a slash command in a new session, and return all that the person is shown."""
        if not self.is_2x:
            done = self.box.run(self.name, "run", f"--command={name}", stdin=text)
            return done.stdout + done.stderr

        def api(method: str, path: str, body: object = None) -> str:
            data = [] if body is None else ["--data", json.dumps(body)]
            return self.box.run(self.name, "api", method, path, *data, check=True).stdout

        # `run` has no commands in 2.x, so this takes the service, which the sandbox then ends.
        created = api("post", "/api/session", {"location": {"directory": str(self.box.repo)}})
        session = f"/api/session/{json.loads(created)['data']['id']}"
        api("post", f"{session}/command", {"name": name, "text": text})
        return api("get", f"{session}/inbox")

    def _file(self, path: str) -> dict[str, str]:
        return {"path" if self.is_2x else "filePath": str(self.box.repo / path)}
