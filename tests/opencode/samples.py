"""Sessions that the real opencode wrote, and the totals that its model served."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from te_core.model import Usage

FIXTURES = Path(__file__).parents[1] / "fixtures/opencode"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


def load_database(version, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.executescript((FIXTURES / version / "opencode.sql").read_text())
    return path


def sessions(version):
    """By id, in the order: resumed, its fork, one with a subagent, that subagent."""
    return EXPECTED[f"{version}/opencode.sql"]


def usage(row):
    return Usage(row["input"], row["cached"], row["cache_write"], row["output"])
