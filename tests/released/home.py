"""A home folder as the first release left it, and the made-up agent that was used in it."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner

from support.bench import FakeAgent
from te_core import Capability, CatalogItem, Entry, Environment, ItemKind, Request, Tier, hookimpl
from te_core.cli.app import App
from te_core.cli.group import te
from te_core.hosts import Plugins
from te_core.state_root import StateRoot

FIXTURES = Path(__file__).parents[1] / "fixtures/released"
HOME = "@HOME@"
START = 1_750_000_000.0
NOW = START + 41 * 86400
OWN_SETTINGS = '{\n    "theme": "dark",\n    "deny": ["Mine"]\n}\n'
ITEMS = (
    CatalogItem(name="sh", kind=ItemKind.TOOL, tokens=500, tier=Tier.NEVER),
    CatalogItem(name="Chart", kind=ItemKind.TOOL, tokens=1200),
    CatalogItem(name="Web", kind=ItemKind.TOOL, tokens=700, tier=Tier.LEAN),
    CatalogItem(name="mcp:docs", kind=ItemKind.MCP_SERVER, tokens=900),
)
COMMANDS = (
    *("status", "repos", "report --since 2025-01-01", "savings", "config", "toolprune"),
    *("microskills", "playbooks", "playbooks show release", "recall parser"),
)


class Agent(FakeAgent):
    """Sets the budget and the output limit through the first release's hooks."""

    capabilities = (*FakeAgent.capabilities, Capability.BUDGET, Capability.OUTPUT_LIMIT)

    @hookimpl
    def te_budget_entries(self, budget):
        return [Entry(("compactAt",), budget)]

    @hookimpl
    def te_output_limit_entries(self, limit):
        return [Entry(("outputLimit",), limit)]


class AppAtNow(App):
    """Its clock stands at `NOW`, so that nothing in the recording grows old."""

    def runtime(self, **options):
        runtime = super().runtime(**options)
        runtime.clock = lambda: NOW
        return runtime


def run(home, words):
    """Run a command in this process, opening the store as `te` does. Returns what it printed."""
    app = AppAtNow()
    vars(app).update(
        env=Environment({"HOME": str(home), "PATH": "/usr/bin:/bin"}, home / "sample-app"),
        root=StateRoot(home / ".tokeneconomizer"),
        plugins=Plugins({"fake": Agent()}),
    )
    result = CliRunner().invoke(te, words.split(), obj=app, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def request_ids(records):
    return sorted({record.id for record in records if isinstance(record, Request)})


def fixture_text(name, home):
    return (FIXTURES / name).read_text("utf-8").replace(HOME, str(home))


def restore(home):
    """Put the recorded files and database in `home`."""
    for name, text in json.loads(fixture_text("files.json", home)).items():
        path = home / name
        if path.parent.name == "choices":  # named after a key that can hold the checkout's path
            path = path.with_stem(hashlib.sha256(json.loads(text)["key"].encode()).hexdigest()[:20])
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    with closing(sqlite3.connect(home / ".tokeneconomizer/te.db")) as connection:
        connection.executescript(f"BEGIN;\n{fixture_text('te.sql', home)}COMMIT;")
        connection.execute("PRAGMA journal_mode = WAL")
