"""Real logs and payloads with values swapped at random: no reader, decoder or mechanism trips."""

import copy
import importlib
import inspect
import json
import random
import re
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from safety.samples import FIXTURES, LOGS, log_of, rows_of
from te_core import Answer, Refusal
from te_core.runtime import history
from te_core.runtime.handle import HookCall, handle

ODD = [
    *(None, True, -1, 0, 1.5, 2**70, -(2**70), 1e308, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "\u2028", "../..", "/", "{", '"', "*", "é" * 3000, "9" * 5000),
    *([], {}, [None], [[]], [{}], {"type": []}, [{"type": "text", "text": 7}], {"": {}}),
]
ROUNDS = 60


def places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutated(value, rng, share):
    value = copy.deepcopy(value)
    for holder, key in list(places(value)):
        if rng.random() < share:
            holder[key] = copy.deepcopy(rng.choice(ODD))
    return value


@pytest.fixture
def real(bench, name):
    """The bench behind a real adapter, with every mechanism on that calls no model."""
    plugin = pytest.importorskip(f"te_{name}.plugin")
    bench.use_agent(SimpleNamespace(**{**vars(plugin), "name": name}))
    bench.set(profile="lean", anchor="on", masking="on", compact_min_chars=0)
    return bench


def ingest(bench, path):
    try:
        logs = bench.host.logs_at(path)
    except Refusal:
        return 0
    for log in logs:
        bench.host.last_request(log)
    return history.import_logs(bench.runtime, bench.ctx, logs).sessions


@pytest.mark.parametrize("name", LOGS)
def test_a_damaged_log_is_ingested_without_an_error(real, name, tmp_path):
    rows, ingested = rows_of(log_of(name)), 0
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        lines = [json.dumps(row) + "\n" for row in mutated(rows, rng, rng.choice([0.01, 0.1]))]
        file = tmp_path / str(seed) / log_of(name).name
        file.parent.mkdir()
        file.write_text("".join(lines))
        real.runtime.store.execute("DELETE FROM sessions")
        ingested += ingest(real, file)
    assert ingested > ROUNDS / 2
    real.te_json("report")


@pytest.mark.parametrize("name", LOGS)
def test_a_log_is_ingested_however_deeply_a_calls_input_is_nested(real, name, tmp_path):
    """Just short of what the parser refuses, a later step can still run out of stack."""
    log, limit = log_of(name).read_text("utf-8"), sys.getrecursionlimit() - len(inspect.stack(0))
    for depth in range(limit - 30, limit + 6, 3):
        deep = f'"deep":{"[" * depth}{"]" * depth},'
        file = tmp_path / str(depth) / log_of(name).name
        file.parent.mkdir()
        file.write_text(
            re.sub(r'"(?:input|arguments|item)": ?\{(?=")', rf"\g<0>{deep}", log), "utf-8"
        )
        real.runtime.store.execute("DELETE FROM sessions")
        assert ingest(real, file) == 1


@pytest.mark.parametrize("name", ["opencode"])
@pytest.mark.parametrize("version", ["1.19.5", "2.2.5"])
def test_a_damaged_database_of_sessions_is_ingested_without_an_error(real, version, tmp_path):
    from opencode.samples import load_database

    ingested = 0
    for seed in range(ROUNDS // 3):
        rng, file = random.Random(seed), load_database(version, tmp_path / f"{seed}.db")
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.create_function(
                "mutated", 1, lambda text, rng=rng: json.dumps(mutated(json.loads(text), rng, 0.06))
            )
            sql = "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name = ?"
            for (table,) in db.execute(sql, ["data"]).fetchall():
                db.execute(f"UPDATE {table} SET data = mutated(data)")
        real.runtime.store.execute("DELETE FROM sessions")
        ingested += ingest(real, file)
    assert ingested > ROUNDS / 3
    real.te_json("report")


def payloads_of(name):
    if name == "claude":
        rows = rows_of(FIXTURES / "claude/hooks/fix-2.1.358.jsonl")
        payloads = [row.get("payload", row) for row in rows]
        return [(payload["hook_event_name"], payload) for payload in payloads]
    module = importlib.import_module(f"{name}.test_conformance")
    return [(s.name, dict(s.payload)) for s in getattr(module, f"Test{name.title()}").hooks]


@pytest.mark.parametrize("name", [*LOGS, "opencode"])
def test_a_damaged_payload_gets_one_valid_answer_and_trips_nothing(real, name, monkeypatch):
    real.expect_errors = True
    monkeypatch.setattr("te_core.runtime.handle._run_command", lambda *_: Answer(reply="Done."))
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        for number, (event, payload) in enumerate(payloads_of(name)):
            text = json.dumps(mutated(payload, rng, rng.choice([0.03, 0.2])))
            call = HookCall(
                id=f"{seed}-{number}", host=name, name=event, payload=text.encode(), env=real.env
            )
            assert isinstance(json.loads(handle(real.runtime, call)), dict)
    assert real.runtime.store.value("SELECT count(*) FROM turns")
    assert not [line for line in real.root.last_errors(99) if "holds a NUL" not in line]
