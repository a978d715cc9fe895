"""The program of a detached job: `python -m te_core.runtime.job ROOT`, with its order on stdin."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from te_core import repos
from te_core.context import Context
from te_core.mechanism import Job
from te_core.model import Environment
from te_core.runtime import detached, history, ingest, relearning
from te_core.runtime.recount import recount
from te_core.runtime.services import Runtime
from te_core.state_root import StateRoot
from te_core.store import is_corrupt, sessions


def find_job(runtime: Runtime, name: str) -> Job:
    jobs = {
        "ingest": Job(lambda ctx, _: ingest.ingest_after_hook(runtime, ctx), 1800),
        "rebuild": Job(lambda ctx, _: history.rebuild(runtime, ctx.env), 3600),
        "relearn": Job(lambda ctx, _: _relearn(runtime, ctx), 3600),
        "recount": Job(lambda ctx, _: recount(runtime, ctx.env, [ctx.host]), 3600),
    }
    for mechanism in runtime.mechanisms:
        jobs |= mechanism.jobs
    return jobs[name]


def _relearn(runtime: Runtime, ctx: Context) -> None:
    relearning.relearn(runtime, ctx)


def _context(runtime: Runtime, order: Mapping[str, Any]) -> Context:
    env = Environment(order["variables"], Path(order["checkout"]))
    repo = sessions.repository(runtime.store, order["repo"], order["checkout"])
    session = sessions.find(runtime.store, order["host"], order["session"])
    host = runtime.plugins.host(order["host"])
    return runtime.context(env, host, repo or repos.identify(env.cwd, env), session)


def main() -> None:
    root = StateRoot(Path(sys.argv[1]))
    order = json.load(sys.stdin.buffer)
    runtime = Runtime(root)

    def overrun() -> None:
        root.log_error(order["job"], "ended at its time limit")
        detached.leave()

    try:
        with detached.registered(root, f"job-{order['job']}"):
            if order["stops"] != detached.stop_count(root):
                return
            job = find_job(runtime, order["job"])
            timer = threading.Timer(job.limit, overrun)
            timer.daemon = True
            timer.start()
            ctx = _context(runtime, order)
            job.run(ctx, order["arguments"])
            runtime.start_jobs(ctx)
    except Exception as error:
        if is_corrupt(error):
            runtime.set_aside(error)
        else:
            root.log_error(order["job"], error)
    finally:
        runtime.close()


if __name__ == "__main__":
    main()
