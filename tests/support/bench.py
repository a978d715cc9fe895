"""The whole core in one process, behind a made-up agent: no hooks, workers or real time."""

import itertools
import json
import subprocess
from pathlib import Path

import pytest
from attrs import evolve
from click.testing import CliRunner

from te_core import (
    Call,
    Capability,
    Catalog,
    Channel,
    Entry,
    Environment,
    Event,
    EventKind,
    HostInfo,
    Log,
    Prompt,
    Request,
    SettingsFile,
    ToolKind,
    Usage,
    config,
    hookimpl,
    repos,
)
from te_core.cli.app import App
from te_core.cli.group import te
from te_core.hosts import Plugins
from te_core.runtime import installed
from te_core.runtime.dispatch import dispatch
from te_core.runtime.job import find_job
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot
from te_core.store import sessions

MODEL = "claude-sonnet-4-5"
_ids = itertools.count(1)


def shell(command, output="", exit_code=0, **more):
    return Call(
        **{
            "tool": "sh",
            "kind": ToolKind.SHELL,
            "id": f"call-{next(_ids)}",
            "command": command,
            "arguments": json.dumps(command),
            "output": output,
            "exit_code": exit_code,
            "is_error": bool(exit_code),
            "uses": ("sh",),
        }
        | more
    )


def edit(path, **more):
    identity = f"call-{next(_ids)}"
    return Call(
        tool="edit", kind=ToolKind.EDIT, id=identity, paths=(path,), arguments=identity, **more
    )


def use(*names, **more):
    return Call(tool=names[0], kind=ToolKind.OTHER, id=f"call-{next(_ids)}", uses=names, **more)


class FakeAgent:
    """An adapter whose logs are lists in memory. Subclass it to add hooks."""

    name = "fake"
    capabilities = (Capability.PRUNE_BY_FILE, Capability.PROMPT_CONTEXT, Capability.REPLACE_RESULTS)

    def __init__(self):
        self.records = {}
        self.modified = {}

    @hookimpl
    def te_host(self):
        return HostInfo(
            name=self.name,
            title="Fake Agent",
            executable="fake-agent",
            tested_versions=("1.0",),
            capabilities=frozenset(self.capabilities),
            command_spelling="/te {command}",
        )

    @hookimpl
    def te_locate(self, session_id):
        if session_id not in self.records:
            return None
        size, modified = len(self.records[session_id]), self.modified[session_id]
        return Log(session_id=session_id, path=f"/logs/{session_id}", modified=modified, size=size)

    @hookimpl
    def te_read_log(self, log):
        return list(self.records[log.session_id])

    @hookimpl
    def te_last_request(self, log):
        requests = [r for r in self.records[log.session_id] if isinstance(r, Request)]
        return requests[-1] if requests else None

    @hookimpl
    def te_settings_file(self, checkout):
        return SettingsFile(path=checkout / ".fake/settings.json", format="json")

    @hookimpl
    def te_prune_entries(self, item):
        return [Entry(("deny",), item.name, member=True)]

    @hookimpl
    def te_budget_entries(self, budget):
        return [Entry(("compactAt",), budget)]


class Bench:
    """Events go straight to the dispatcher. Jobs wait in `jobs` until `run_jobs`."""

    def __init__(self, folder: Path, agent=None):
        self.home = folder / "home"
        self.repo = self.home / "sample-app"
        self.repo.mkdir(parents=True)
        self.variables = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        subprocess.run(["git", "init", "-q"], cwd=self.repo, env=self.variables, check=True)
        self.root = StateRoot(self.home / ".tokeneconomizer")
        self.now = 1_800_000_000.0
        self.jobs = []
        self.items = ()
        self.session_id = ""
        self.expect_errors = False
        self.use_agent(agent or FakeAgent())

    def use_agent(self, agent):
        """Go on with another agent, in the same repository and store."""
        if hasattr(self, "runtime"):
            self.runtime.close()
        self.agent = agent
        self.plugins = Plugins({agent.name: agent})
        self.host = self.plugins.host(agent.name)
        self.runtime = Runtime(
            self.root,
            self.plugins,
            spawner=lambda ctx, name, arguments: self.jobs.append((ctx, name, arguments)),
            clock=lambda: self.now,
        )
        installed.mark(self.root, agent.name, installed=True)

    @property
    def env(self):
        return Environment(self.variables, self.repo)

    @property
    def ctx(self):
        """A context for the latest session."""
        session = sessions.find(self.runtime.store, self.host.name, self.session_id)
        return self.runtime.context(
            self.env, self.host, repos.identify(self.repo, self.env), session
        )

    def set(self, **values):
        self.root.folder(self.root.path)
        config.set_values(self.root.config, {k.replace("__", "."): v for k, v in values.items()})

    def log(self, *records):
        self.agent.records.setdefault(self.session_id, []).extend(records)
        self.agent.modified[self.session_id] = self.now

    def send(self, kind, **fields):
        self.now += 1
        defaults = {"session_id": self.session_id, "channels": frozenset(Channel)}
        event = Event(kind=kind, cwd=str(self.repo), **defaults | fields)
        return dispatch(self.runtime, self.host, self.env, event, f"event-{next(_ids)}")

    def start(self, session_id=None, **fields):
        """Begin a session, or take up the one with `session_id`. Its log offers `self.items`."""
        self.session_id = session_id or f"session-{next(_ids)}"
        self.log(*([Catalog(items=tuple(self.items), version="1.0")] if self.items else []))
        return self.send(EventKind.START, **fields)

    def prompt(self, text="Do the work.", **fields):
        self.log(Prompt(id=f"prompt-{next(_ids)}", at=self.now, text=text))
        return self.send(EventKind.PROMPT, prompt=text, **fields)

    def request(self, context=10_000, output=50):
        usage = Usage(input=3, cache_read=context - 503, cache_write=500, output=output)
        self.log(Request(id=f"request-{next(_ids)}", at=self.now, model=MODEL, usage=usage))

    def call(self, call, context=10_000, **fields):
        """A request of `context` tokens, and the call that its response made."""
        call = evolve(call, id=f"call-{next(_ids)}", at=self.now)
        self.request(context)
        self.log(call)
        return self.send(EventKind.CALL, call=call, **fields)

    def stop(self, **fields):
        return self.send(EventKind.STOP, **fields)

    def end(self):
        """End the session and ingest it."""
        self.send(EventKind.END, channels=frozenset())
        self.run_jobs("ingest")

    def session(self, *calls, prompt="Do the work."):
        """A whole ingested session of one turn. Returns the answer to its start."""
        answer = self.start()
        self.prompt(prompt)
        for call in calls:
            self.call(call)
        self.request()
        self.stop()
        self.end()
        return answer

    def run_jobs(self, name):
        from te_core.runtime import ingest

        while due := [job for job in self.jobs if job[1] == name]:
            self.jobs.remove(due[0])
            old, _, arguments = due[0]
            session = old.session and sessions.find(
                old.store, old.host.name, old.session.session_id
            )
            ctx = self.runtime.context(old.env, old.host, old.repo, session)
            if name == "ingest":
                ingest.ingest_due(self.runtime, ctx)
            else:
                find_job(self.runtime, name).run(ctx, json.loads(json.dumps(arguments)))
            self.runtime.start_jobs(ctx)

    def te(self, *words, code=0, stdin=None):
        """Run a command in this process, and return click's result."""
        app = App()
        vars(app).update(env=self.env, root=self.root, plugins=self.plugins)
        app._runtimes.update({True: self.runtime, False: self.runtime})
        app.close = lambda: None
        result = CliRunner().invoke(
            te, list(map(str, words)), stdin, obj=app, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    def te_json(self, *words):
        return json.loads(self.te(*words, "--json").stdout)


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.runtime.close()
    assert bench.expect_errors or not bench.root.last_errors(20)
