"""Measuring a new session's first request, which the real Pi sends to a stub on loopback."""

from __future__ import annotations

import json
from pathlib import Path

from te_core import Catalog, Environment, Invocation, Refusal, Trial, hookimpl
from te_core.adapting import past_proxies
from te_core.logfiles import parse_row
from te_core.processes import run_aside
from te_core.safe_files import write_atomic
from te_core.secrets import mask
from te_core.stub import UnsureRoute, size, stub
from te_core.text import one_line
from te_pi.answers import research_skill
from te_pi.catalog import catalog, text_item
from te_pi.install import script
from te_pi.paths import agent_folder

TIME_LIMIT = 90


@hookimpl
def te_probe(env: Environment, checkout: Path, trial: Trial) -> Catalog:
    for name in ("bridge.js", "probe.js"):
        (trial.folder / name).write_text(script(name), "utf-8")
    saved = trial.folder / "system.json"
    argv = ["pi", "--print", "--no-session", "--model", "tokeneconomizer/probe"]
    argv += ["--extension", str(trial.folder / "probe.js")]
    if not trial.requested:
        argv.append("--no-approve")  # leaves out the checkout's own extensions and servers
    if research := trial.plan.research:
        skill = trial.folder / research.skill_name / "SKILL.md"
        skill.parent.mkdir()
        write_atomic(skill, research_skill(research)["text"])
        argv += ["--skill", str(skill)]
    with stub() as address:
        order = {"url": address.url, "pruned": [i.name for i in trial.pruned], "file": str(saved)}
        variables = {"TE_PI_PROBE": json.dumps(order | {"gauge": trial.plan.gauge_tool})}
        variables |= {"PI_OFFLINE": "1", **past_proxies(env)}
        invocation = Invocation(argv=tuple(argv), stdin="Hello", variables=variables)
        finished = run_aside(invocation, env, checkout, TIME_LIMIT)
    message = parse_row(saved.read_bytes()) if saved.exists() else None
    if message and message.get("elsewhere"):
        raise UnsureRoute("Pi", "an extension chose another model")
    if not address.bodies or not message:
        said = one_line(mask(finished.stderr), 300) or "it gave no reason"
        raise Refusal(f"Pi sent no request to measure: {said}")
    items = catalog(message).items
    whole = size([address.bodies[0].get(part) for part in ("tools", "system", "messages")])
    if (rest := whole - sum(item.tokens for item in items)) > 0:
        items += (text_item("prompt and framing", rest),)
    return Catalog(items=items, tokens=sum(item.tokens for item in items))


@hookimpl
def te_catalog_sources(env: Environment, checkout: Path) -> list[Path]:
    names = ("settings.json", "mcp.json", "skills", "extensions")
    own = [folder / name for folder in (agent_folder(env), checkout / ".pi") for name in names]
    return [*own, env.home / ".agents/skills", checkout / ".agents/skills"]
