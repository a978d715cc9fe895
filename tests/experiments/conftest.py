import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rig.sandbox import GIT_IDENTITY
from support.bench import FakeAgent
from support.schemas import validated
from te_core import Event, EventKind, Invocation, Log, Prompt, Request, Usage, hookimpl
from te_core.runtime import launchers
from te_core.runtime.dispatch import dispatch
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot


class Worker(FakeAgent):
    """Runs `fake_program.py`, and fires its session's hooks at the root that `te-hook` would."""

    hooks_work = True
    items = None
    script = ""
    """Run in place of a prompt that is not Python."""

    def __init__(self, bench):
        super().__init__()
        self.bench, self.folder = bench, bench.home / "logs"
        self.folder.mkdir()
        self.started, self.prompts = 0, []
        self.before_run = lambda env, runtime: None

    @hookimpl
    def te_task(self, env, prompt):
        self.started += 1
        self.prompts.append(prompt)
        name, earlier = f"{self.started:03}", 0
        if self.hooks_work and not env.get("TE_DISABLE"):
            root = StateRoot(Path(env.get("TE_EXPERIMENT_ROOT")))
            runtime = Runtime(root, self.bench.plugins, spawner=lambda *job: None)
            with contextlib.closing(runtime):
                earlier = runtime.store.value("SELECT count(*) FROM sessions WHERE folded_at")
                for kind in (EventKind.START, EventKind.PROMPT, EventKind.STOP):
                    event = Event(kind=kind, session_id=name, cwd=str(env.cwd))
                    dispatch(runtime, self.bench.host, env, event, f"{name}{kind}")
                self.before_run(env, runtime)
        program = str(Path(__file__).with_name("fake_program.py"))
        argv = (sys.executable, "-IS", program, str(self.folder / name), str(earlier))
        return Invocation(argv=argv, stdin=f"prompt = {prompt!r}\n{self.script or prompt}")

    def logged(self):
        return {file.name: json.loads(file.read_text()) for file in sorted(self.folder.iterdir())}

    @hookimpl
    def te_logs(self):
        return [Log(session_id=n, path=n, cwd=r["cwd"], size=1) for n, r in self.logged().items()]

    @hookimpl
    def te_locate(self, session_id):
        return next((log for log in self.te_logs() if log.session_id == session_id), None)

    @hookimpl
    def te_read_log(self, log):
        record, now = self.logged()[log.session_id], time.time()
        return [
            *([self.items] if self.items else []),
            Prompt(id=log.path, at=now, text="Work."),
            Request(id=log.path, at=now, model=record["model"], usage=Usage(record["tokens"])),
        ]

    @hookimpl
    def te_last_request(self, log):
        return None


class Lab:
    def __init__(self, bench):
        self.bench, self.agent = bench, Worker(bench)
        bench.use_agent(self.agent)
        launchers.write(bench.root)
        (bench.home / "bin").mkdir()
        (bench.home / "bin/fake-agent").symlink_to("/bin/true")
        bench.variables |= {"PATH": f"{bench.home}/bin:/usr/bin:/bin", **GIT_IDENTITY}
        self.file = bench.home / "tasks.toml"
        self.commit = self.commit_file("app.txt", "broken\n")

    def git(self, *words):
        options = {"cwd": self.bench.repo, "env": self.bench.variables, "text": True}
        return subprocess.check_output(["git", *words], **options)

    def commit_file(self, name, text):
        (self.bench.repo / name).write_text(text)
        self.git("add", name)
        self.git("commit", "-qm", "Work")
        return self.git("rev-parse", "HEAD").strip()

    def write(self, *prompts, check="true", top=""):
        tasks = "".join(f"[[task]]\nprompt = {json.dumps(prompt)}\n" for prompt in prompts)
        self.file.write_text(f'repo = "sample-app"\ncheck = {json.dumps(check)}\n{top}\n{tasks}')

    def run(self, *words):
        return validated("experiment", self.bench.te_json("experiment", self.file, "--yes", *words))

    def refusal(self, *words):
        return self.bench.te("experiment", self.file, "--yes", *words, code=1).stderr


@pytest.fixture
def lab(bench):
    return Lab(bench)
