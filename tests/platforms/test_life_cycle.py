"""Install, set up, start each agent's hook as the agent would, report and uninstall.

This file runs on Windows and macOS too, so it uses neither the rig nor a `conftest.py`.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

pytestmark = pytest.mark.network

ROOT = Path(__file__).parents[2]
WINDOWS = sys.platform == "win32"
HOSTS = ("claude", "codex", "copilot", "opencode", "pi")
KEPT = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "SSL_CERT_FILE", "PIP_", "WINE")
SESSION = "0199aaaa-1111-7222-8333-444455556666"
# Each calls its bridge as the agent does when the person types `/te status`.
PI = """
const { default: connect } = await import(process.argv[1])
const commands = {}
connect({ on() {}, registerCommand: (name, command) => (commands[name] = command) })
const sessionManager = { getSessionId: () => "s", getSessionFile() {}, getBranch: () => [] }
const ui = { notify: console.log }
await commands.te.handler("status", { sessionManager, cwd: process.cwd(), hasUI: true, ui })
"""
OPENCODE = """
const { default: bridge } = await import(process.argv[1])
const client = { session: { get: async () => ({ data: {} }) }, tui: { showToast() {} } }
const hooks = await bridge.server({ client, directory: process.cwd() })
const parts = [{ type: "text", text: "Hi" }]
await hooks["chat.message"]({ sessionID: "s" }, { message: { time: {}, model: {} }, parts })
"""


class User:
    def __init__(self, home):
        self.home, self.work, self.state = home, home / "work", home / ".tokeneconomizer"
        self.work.mkdir(parents=True)
        self.te = home / ".local/bin" / ("te.cmd" if WINDOWS else "te")
        self.variables = {k: v for k, v in os.environ.items() if k.startswith(KEPT)}
        self.variables.setdefault("PIP_CONFIG_FILE", str(Path.home() / ".config/pip/pip.conf"))
        system = [os.environ["SYSTEMROOT"] + "/System32"] if WINDOWS else ["/usr/bin", "/bin"]
        self.variables["PATH"] = os.pathsep.join(system)
        self.variables["USERPROFILE" if WINDOWS else "HOME"] = str(home)

    def run(self, *argv, stdin=""):
        # Not a pipe: Wine's desktop, which PowerShell starts, would keep it open.
        with tempfile.TemporaryFile() as errors:
            done = subprocess.run(
                [shutil.which(argv[0]) or argv[0], *argv[1:]],
                input=stdin.encode(),
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self.work,
                env=self.variables,
                timeout=900,
                # Under Wine, PowerShell does nothing without a console of its own.
                creationflags=subprocess.CREATE_NO_WINDOW if WINDOWS else 0,
            )
            errors.seek(0)
            printed = done.stdout.decode(errors="replace")
            assert done.returncode == 0, printed + errors.read().decode(errors="replace")
        return printed

    def hooks(self, file):
        return json.loads((self.home / file).read_text("utf-8"))["hooks"]

    def payload(self, **fields):
        return json.dumps({"cwd": str(self.work), **fields})

    def node(self, driver, bridge):
        copy = shutil.copy(self.home / bridge, self.work / "bridge.mjs")
        return self.run("node", "--input-type=module", "-e", driver, Path(copy).as_uri())

    def hosts_seen(self):
        with closing(sqlite3.connect(self.state / "te.db", timeout=30)) as db:
            return {host for (host,) in db.execute("SELECT host FROM sessions WHERE live")}


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("users") / "José O'Neil")
    named = [word for host in HOSTS for word in ("--host", host)]
    user.run(sys.executable, ROOT / "scripts/install.py", "--yes", *named)
    yield user
    if user.te.exists():
        user.run(user.te, "worker", "stop")


def in_shell(handler, key):
    """The command lines by which an agent may run a handler that is a line for the shell."""
    if not WINDOWS:
        return [("bash", "-c", handler[key])]
    shells = [shell for shell in ("pwsh", "powershell") if shutil.which(shell)]
    line = handler.get("powershell", handler[key])
    return [(shell, "-NoProfile", "-Command", line) for shell in shells]


def test_claude_code_starts_its_hook_with_no_shell(user):
    hooks = user.hooks(".claude/skills/tokeneconomizer/hooks/hooks.json")
    (handler,) = hooks["SessionStart"][0]["hooks"]
    payload = user.payload(session_id=SESSION, source="startup")
    json.loads(user.run(handler["command"], *handler["args"], stdin=payload))
    assert "claude" in user.hosts_seen()


def test_codex_starts_its_hook_in_the_sessions_shell(user):
    (handler,) = user.hooks(".codex/hooks.json")["UserPromptSubmit"][0]["hooks"]
    payload = user.payload(session_id=SESSION, prompt="$tokeneconomizer status")
    replies = [user.run(*argv, stdin=payload) for argv in in_shell(handler, "command")]
    assert replies
    assert all("work" in json.loads(reply)["stopReason"] for reply in replies)


def test_copilot_starts_its_hook_in_the_systems_shell(user):
    (handler,) = user.hooks(".copilot/hooks/tokeneconomizer.json")["sessionStart"]
    for argv in in_shell(handler, "bash"):
        json.loads(user.run(*argv, stdin=user.payload(sessionId=SESSION, source="new")))
    assert "copilot" in user.hosts_seen()


def test_the_bridge_for_pi_starts_the_hook(user):
    assert "work" in user.node(PI, ".pi/agent/extensions/tokeneconomizer.js")


def test_the_bridge_for_opencode_starts_the_hook(user):
    user.node(OPENCODE, ".config/opencode/plugins/te.js")
    assert "opencode" in user.hosts_seen()


def test_a_report_reads_the_logs_and_doctor_finds_every_hook(user):
    shutil.copytree(ROOT / "tests/fixtures/claude/projects", user.home / ".claude/projects")
    assert "$" in user.run(user.te, "report", "--all")
    doctor = json.loads(user.run(user.te, "doctor", "--json"))
    assert doctor["errors"] == []
    assert {f["host"] for f in doctor["findings"] if f["topic"] == "hooks"} == set(HOSTS)
    assert [f for f in doctor["findings"] if not f["ok"] and f["topic"] != "trust"] == []


def test_the_command_that_a_model_is_given_runs(user):
    te = user.state / "bin" / ("te.cmd" if WINDOWS else "te")
    assert "work" in user.run(te, "status")


def test_uninstalling_leaves_nothing_and_a_session_that_is_open_goes_on(user):
    (codex,) = user.hooks(".codex/hooks.json")["UserPromptSubmit"][0]["hooks"]
    (copilot,) = user.hooks(".copilot/hooks/tokeneconomizer.json")["preToolUse"]
    shutil.rmtree(user.home / ".claude/projects", ignore_errors=True)

    user.run(sys.executable, ROOT / "scripts/install.py", "--remove", "--yes")

    folders = (".claude", ".codex", ".copilot", ".pi", ".config/opencode", ".local")
    assert [p for name in folders for p in (user.home / name).rglob("*") if not p.is_dir()] == []
    for argv in in_shell(codex, "command") + in_shell(copilot, "bash"):
        assert user.run(*argv, stdin="{}") == ""
