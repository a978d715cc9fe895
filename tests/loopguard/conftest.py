import pytest

from support.bench import shell
from support.scripted_cli import AskingAgent


@pytest.fixture
def live(bench):
    """A bench with a turn open, and no envelope."""
    bench.use_agent(AskingAgent())
    bench.start()
    bench.prompt()
    return bench


@pytest.fixture
def warm(live):
    """The same after five green turns of four calls: an envelope of 5, and a gate from call 8."""
    live.request(context=100_000_000)  # a bill that leaves room for the judge
    live.stop()
    live.te("sync")
    live.prompt()
    for _ in range(5):
        for _ in range(4):
            live.call(shell("ls"))
        live.stop()
        live.prompt("Mend the purple elephant.")
    return live
