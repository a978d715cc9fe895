"""A home folder with agents' logs and no `te setup`, in which commands run in this process."""

import json
import sqlite3
from datetime import datetime, timedelta, timezone

from click.testing import CliRunner

from te_core import Environment
from te_core.cli.app import App
from te_core.cli.group import te
from te_core.state_root import StateRoot

SECRET_WORDS = "frobnicate the widget"
# Each request reads a million tokens from the cache: 50 cents.
MODEL, USD = "claude-opus-4-5", 0.5


class Home:
    def __init__(self, folder):
        self.path, self.variables = folder / "home", {"HOME": str(folder / "home"), "PATH": ""}
        self.root = StateRoot(self.path / ".tokeneconomizer")
        self.app = self.repository("app")

    def repository(self, name):
        (git := self.path / name / ".git").mkdir(parents=True)
        (git / "HEAD").write_text("ref: refs/heads/main\n")
        (git / "config").write_text(f'[remote "origin"]\nurl = git@example.com:team/{name}.git\n')
        return git.parent

    def log(self, name, *requests, at="2026-03-02T12:00", cwd=None, branch="main"):
        """Add a prompt, and a request with a command for each of `requests`, which are ids."""
        stamp = datetime.fromisoformat(at).astimezone(timezone.utc).isoformat()
        common = {"timestamp": stamp, "cwd": str(cwd or self.app), "gitBranch": branch}
        rows = [{"type": "user", "uuid": f"p{requests}", "message": {"content": SECRET_WORDS}}]
        for request in requests:
            use = {"type": "tool_use", "id": f"t{request}", "name": "Bash"}
            usage = {"cache_read_input_tokens": 1_000_000}
            said = {
                "model": MODEL,
                "usage": usage,
                "content": [use | {"input": {"command": "make"}}],
            }
            result = {"type": "tool_result", "tool_use_id": f"t{request}", "content": "built"}
            rows.append({"type": "assistant", "uuid": f"a{request}", "message": said})
            rows.append({"type": "user", "uuid": f"r{request}", "message": {"content": [result]}})
        return self._append(name, rows, common)

    def work(self, name, day, requests, after=0):
        """Add requests to a conversation that grows by 1,500 tokens each, `after` so many."""
        rows = []
        for number in range(after, after + requests):
            usage = {"cache_read_input_tokens": 20_000 + 1500 * number}
            usage |= {"cache_creation_input_tokens": 1500, "output_tokens": 100}
            at = datetime.fromisoformat(f"{day}T12:00") + timedelta(seconds=10 * number)
            rows.append(
                {"type": "assistant", "uuid": f"{name}{number}"}
                | {"timestamp": at.astimezone(timezone.utc).isoformat()}
                | {"message": {"model": MODEL, "usage": usage}}
            )
        return self._append(name, rows, {"cwd": str(self.app)})

    def _append(self, name, rows, common):
        file = self.path / f".claude/projects/x/{name}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as out:
            out.writelines(json.dumps(row | common) + "\n" for row in rows)
        return file

    def opened(self, **variables):
        app = App()
        vars(app).update(env=Environment(self.variables | variables, self.app), root=self.root)
        return app

    def te(self, *words, code=0, **variables):
        app = self.opened(**variables)
        width = {"COLUMNS": variables.get("COLUMNS", "80")}
        result = CliRunner(env=width).invoke(
            te, [*map(str, words)], obj=app, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    def report(self, *words, **variables):
        return json.loads(self.te("report", *words, "--json", **variables).stdout)

    def requests(self, *words, **variables):
        return self.report(*words, **variables)["totals"]["requests"]

    def cut(self, by, *words):
        return {row["name"]: row["requests"] for row in self.report(*words)[f"by_{by}"]}

    def stored(self, sql):
        db = sqlite3.connect(self.root.database)
        try:
            return db.execute(sql).fetchall()
        finally:
            db.close()
