import json
import re
import subprocess
import time
from contextlib import suppress
from datetime import datetime, timezone

import psutil
import pytest

from rig.exchange import Call
from safety.harm import eventually, spoil_header, worker
from support.scenarios import Scenario
from te_core.shell.waiting import longest_wait


def polling(agent, command, polls=100):
    """A model that starts `command`, and polls it as each agent does by default."""
    made = []

    def policy(request):
        if not request.tools:
            return "ok"
        if request.body.get("text", {}).get("format"):  # for a title
            return "{}"
        made.append(request)
        if len(made) == 1:
            return agent.shell(command)
        running = re.search(r'session_id\\*":(\d+)|command with shellId: (\w+)', request.tail)
        if not running or len(made) > polls + 1:
            return "Done."
        if agent.name == "copilot":
            return Call("read_bash", {"shellId": running[2], "delay": 30})
        return Call(
            "exec", f'text(await tools.write_stdin({{session_id: {running[1]}, chars: ""}}))'
        )

    return policy


class SlowCommand(Scenario):
    setting = "wait_for_commands=on"

    def play(self, agent):
        return agent.session("Work.", policy=polling(agent, "sleep 45; echo finished")).requests


SCENARIO = SlowCommand()
BOTH = pytest.mark.agent("codex", "copilot")
WAITS = {
    240: [
        *("pytest -q tests/test_server.py", "cd api && go test ./server/... 2>&1 | tail -20"),
        *("cargo build --release", "make", "sleep 45; echo done", "gh run watch 12"),
        *("uv run pytest", "pip install -e .", "npx vitest run", "npx jest --watchAll=false"),
    ],
    60: ["./slow.sh", "python3 -c 'import time; time.sleep(45)'", "npm test", "make data"],
    0: [
        *("npm run dev", "npm start", "python3 -m http.server 8000", "node server.js", "vite"),
        *("python manage.py runserver", "uvicorn main:api", "docker compose up", "cargo run"),
        *("tsc --watch", "tsc -w", "npm run test:watch", "npx jest --watchAll", "pytest --pdb"),
        *("tail -f log.txt", "watch ls", "kubectl logs -f web", "make serve", "mkdocs serve"),
        *("./gradlew bootRun", "npm run build && npm run preview", "sleep infinity", "python3"),
        *("read -p 'Name? ' name", "npm init", "sudo make", "while true; do sleep 1; done", ""),
    ],
}


@pytest.mark.parametrize(("seconds", "command"), [(s, c) for s in WAITS for c in WAITS[s]])
def test_only_a_command_that_will_end_is_waited_for(seconds, command):
    assert longest_wait(command) == seconds


@pytest.mark.parametrize(
    "output", ["Listening on 3000\n", "> http://localhost:5173/\n", "Go on? [y/N] ", "Password: "]
)
def test_its_output_gives_a_server_or_a_question_away(output):
    assert longest_wait("./go.sh", "step 1\n") > longest_wait("./go.sh", output) == 0


class CodexLog:
    """A session in which a command has started, and the hook that comes before its next request."""

    def __init__(self, box, start='{cmd: "pytest"}'):
        pytest.importorskip("te_codex")
        self.box, self.path, self.calls = box, box.home / "rollout.jsonl", 0
        box.te("--host", "codex", "setup", "--yes")
        self.call(f"exec_command({start})")

    def add(self, **payload):
        now = datetime.now(timezone.utc).isoformat()
        row = {"timestamp": now, "type": "response_item", "payload": payload}
        with self.path.open("a") as file:
            print(json.dumps(row, separators=(",", ":")), file=file)

    def call(self, source):
        self.calls += 1
        key, chunk = str(self.calls), json.dumps({"chunk_id": "a", "session_id": 7, "output": ""})
        self.add(type="custom_tool_call", name="exec", call_id=key, input=f"await tools.{source}")
        output = [{"type": "input_text", "text": chunk}]
        self.add(type="custom_tool_call_output", call_id=key, output=output)

    def poll(self, chars=""):
        self.call(f'write_stdin({{session_id: load("id"), chars: "{chars}"}})')

    def end(self, process):
        self.add(type="item_completed", item={"type": "CommandExecution", "process_id": process})

    @property
    def payload(self):
        where = {"cwd": str(self.box.repo), "transcript_path": str(self.path)}
        return json.dumps({"session_id": "s", **where})

    @property
    def hook(self):
        return self.box.state / "bin/te-hook", "codex", "PreModelRequest"


def test_a_hold_lasts_until_its_own_command_ends_and_keeps_no_other_hook_waiting(box):
    log = CodexLog(box)
    log.poll()
    with box.start(*log.hook) as hook:
        hook.stdin.write(log.payload.encode())
        hook.stdin.close()
        start = box.run(log.hook[0], "codex", "SessionStart", stdin=log.payload)
        log.end("70")
        with pytest.raises(subprocess.TimeoutExpired):
            hook.wait(3)
        log.end("7")
        assert (start.returncode, hook.wait(30), hook.stdout.read()) == (0, 0, b"{}")
    assert not (box.state / "errors.log").exists()


def test_a_hold_ends_at_its_cap_though_the_worker_and_the_log_have_gone(box):
    log = CodexLog(box, '{cmd: "./slow.sh"}')
    log.poll()
    box.run(log.hook[0], "codex", "SessionStart", stdin=log.payload)
    pid = worker(box)
    started = datetime.fromtimestamp(time.time() - 50, timezone.utc).isoformat()
    log.path.write_text(re.sub(r'(?<="timestamp":")[^"]+', started, log.path.read_text()))
    with box.start(*log.hook) as hook:
        hook.stdin.write(log.payload.encode())
        hook.stdin.close()
        with pytest.raises(subprocess.TimeoutExpired):
            hook.wait(3)
        psutil.Process(pid).kill()
        log.path.unlink()
        assert (hook.wait(40), hook.stdout.read()) == (0, b"{}")


def test_with_a_broken_database_a_hold_still_ends_with_its_command(box):
    log, box.expect_errors = CodexLog(box), True
    log.poll()
    spoil_header(box.state / "te.db")
    with box.start(*log.hook) as hook:
        hook.stdin.write(log.payload.encode())
        hook.stdin.close()
        eventually(lambda: list(box.state.glob("te.db.corrupt-*")))
        log.end("7")
        assert (hook.wait(30), hook.stdout.read()) == (0, b"{}")


@pytest.mark.parametrize("fault", ["no log", "binary log"])
def test_a_hook_that_cannot_tell_what_runs_holds_nothing(box, fault):
    log, box.expect_errors = CodexLog(box), True
    log.poll()
    if fault == "no log":
        log.path.unlink()
    else:
        log.path.write_bytes(bytes(range(256)) * 100)
    done = box.run(*log.hook, stdin=log.payload, timeout=30)
    assert (done.returncode, done.stdout, done.stderr) == (0, "{}", "")


@pytest.mark.parametrize(
    "case", ["unpolled", "typed", "ended", "message", "terminal", "server", "off", "shadow"]
)
def test_nothing_else_is_held(box, case):
    start = {"terminal": '{cmd: "pytest", tty: true}', "server": '{cmd: "npm run dev"}'}
    log = CodexLog(box, start.get(case, '{cmd: "pytest"}'))
    if case != "unpolled":
        log.poll("y" if case == "typed" else "")
    if case == "ended":
        log.end("7")
    if case == "message":
        log.add(type="message", role="user", content=[])
    box.env |= {"off": {"TE_WAIT_FOR_COMMANDS": "off"}, "shadow": {"TE_SHADOW": "1"}}.get(case, {})
    assert box.run(*log.hook, stdin=log.payload, timeout=30).stdout == "{}"


def test_hooks_from_before_the_lever_stay_trusted_and_the_person_is_told(box):
    CodexLog(box)
    config = box.home / ".codex/config.toml"
    trusted = set(config.read_text().splitlines())
    with box.edit_json(box.home / ".codex/hooks.json") as file:
        del file["hooks"]["PreModelRequest"]
    box.te("--host", "codex", "sync")
    assert "`te setup` adds it" in box.te("--host", "codex", "status").stdout
    box.te("--host", "codex", "setup", "--yes")
    assert set(config.read_text().splitlines()) == trusted
    assert "`te setup` adds it" not in box.te("--host", "codex", "status").stdout


def before_copilot_runs(box, **arguments):
    hooks = json.loads(next((box.home / ".copilot/hooks").glob("*.json")).read_text())["hooks"]
    payload = {"sessionId": "s", "cwd": str(box.repo), "toolName": "bash", "toolArgs": arguments}
    done = box.run("bash", "-c", hooks["preToolUse"][0]["bash"], stdin=json.dumps(payload))
    assert done.returncode == 0
    return json.loads(done.stdout or "{}")


def test_copilot_gets_a_longer_wait_and_nothing_else_and_is_never_denied(box):
    pytest.importorskip("te_copilot")
    box.te("--host", "copilot", "setup")
    given = {"command": "pytest -q", "description": "Test", "initial_wait": 10}
    assert before_copilot_runs(box, **given) == {"modifiedArgs": given | {"initial_wait": 240}}
    for other in ({"mode": "async"}, {"initial_wait": 600}, {"command": "npm run dev"}):
        assert before_copilot_runs(box, **given | other) == {}
    (box.state / "bin/te-hook").write_text("#!/bin/sh\nexit 2\n")
    assert before_copilot_runs(box, **given) == {}
    (box.state / "bin/te-hook").unlink()
    assert before_copilot_runs(box, **given) == {}


@BOTH
@pytest.mark.thorough
def test_a_45_second_command_takes_few_requests(agent):
    agent.box.te("--host", agent.name, "setup", "--yes")
    agent.bypass_hook_trust = False
    agent.box.write("slow.sh", "sleep 45; echo finished")
    run = agent.session("Work.", policy=polling(agent, "sh slow.sh"))
    assert "finished" in run.last.tail
    print(f"{agent.name}: {len(run.requests)} requests")
    if not agent.version.startswith("0.153."):  # it has no event to hold
        assert len(run.requests) <= {"codex": 4, "copilot": 2}[agent.name]


@BOTH
@pytest.mark.thorough
def test_a_dev_server_is_handed_back_as_soon_as_ever(agent):
    """It ends after 55 s, which any of our waits would have lasted for."""
    agent.box.te("--host", agent.name, "setup", "--yes")
    agent.box.write("package.json", json.dumps({"scripts": {"dev": "sleep 55"}}))
    polls = 2 if agent.name == "codex" else 0
    run = agent.session("Work.", policy=polling(agent, "npm run dev", polls))
    # Before a headless Copilot exits, it waits for the command and sends its result too.
    last = run.last if polls else [request for request in run.requests if request.tools][1]
    assert re.search(r"session_id|still running", last.tail)


@BOTH
@pytest.mark.thorough
def test_with_a_broken_or_missing_hook_a_slow_command_still_runs_to_its_end(agent):
    agent.box.te("--host", agent.name, "setup", "--yes")
    hook = agent.box.state / "bin/te-hook"
    for spoil in (lambda: hook.write_text("#!/bin/sh\necho '{\"dec'\nexit 2\n"), hook.unlink):
        spoil()
        seconds = 17 if agent.name == "codex" else 1  # past Codex's first poll
        run = agent.session("Work.", policy=polling(agent, f"sleep {seconds}; echo $((6 * 7))x"))
        assert "42x" in run.last.tail


@pytest.mark.agent("codex")
@pytest.mark.thorough
def test_the_persons_interrupt_ends_a_hold(agent):
    if agent.version.startswith("0.153."):
        pytest.skip("it has no event to hold")
    agent.box.te("--host", "codex", "setup", "--yes")
    agent.model.policy, interrupted = polling(agent, "sleep 200"), []

    def escape_once_held():
        with suppress(psutil.Error):
            for process in map(psutil.Process, [] if interrupted else agent.box.processes()):
                is_hook = process.cmdline()[-1:] == ["PreModelRequest"]
                if is_hook and time.time() - process.create_time() > 4:
                    interrupted.append(process)
                    return b"\x1b"
        return b""

    agent.terminal("Work.", until="interrupted", keys=escape_once_held, linger=1)
    assert interrupted
    assert not interrupted[0].is_running() or interrupted[0].status() == psutil.STATUS_ZOMBIE
