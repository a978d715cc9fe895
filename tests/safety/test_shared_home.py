"""A home that several machines or containers share."""

import subprocess

from te_core.runtime import detached
from te_core.safe_files import locked


def test_a_pid_that_is_a_strangers_here_is_not_signalled(bench):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        try:
            with locked(bench.root.folder(bench.root.run) / f"worker-a.{stranger.pid}.alive", 0):
                assert detached.running(bench.root) == [stranger.pid]
                assert "another machine" in bench.te("worker", "stop").stdout
                bench.te("uninstall", "--yes")
            assert stranger.poll() is None
        finally:
            stranger.kill()
