"""Copilot's adapter, and a home folder that holds recorded sessions as Copilot would."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from te_core import Environment
from te_core.hosts import Plugins

SAMPLES = Path(__file__).parents[1] / "fixtures/copilot"


class Home:
    def __init__(self, path):
        self.folder = path / ".copilot"
        self.store = self.folder / "session-store.db"
        self.env = Environment({"HOME": str(path)}, path)

    def having(self, **variables):
        return Environment({**self.env.variables, **variables}, self.env.cwd)

    def sample(self, name, kind="events"):
        return list(map(json.loads, (SAMPLES / f"{name}.{kind}.jsonl").read_bytes().splitlines()))

    def write(self, name, data):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(data if isinstance(data, str) else json.dumps(data))
        return file

    def write_log(self, rows):
        name = f"session-state/{rows[0]['data']['sessionId']}/events.jsonl"
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def write_store(self, rows):
        self.store.unlink(missing_ok=True)
        if rows:
            with closing(sqlite3.connect(self.store)) as store, store:
                store.execute(f"CREATE TABLE assistant_usage_events ({', '.join(rows[0])})")
                marks = ", ".join(f":{column}" for column in rows[0])
                store.executemany(f"INSERT INTO assistant_usage_events VALUES ({marks})", rows)

    def add(self, name, store=True):
        path = self.write_log(self.sample(name))
        if store:
            self.write_store(self.sample(name, "usage-rows"))
        return path


@pytest.fixture(scope="session")
def host():
    return Plugins().host("copilot")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)
