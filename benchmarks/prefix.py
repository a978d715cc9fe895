"""The first request of each real agent, before and after five sessions that use only the shell.

`--save` also records the tools of Claude Code and Codex, which `corpus_savings` assumes.
"""

import json
import sys
from pathlib import Path

from rig import DRIVERS, loopback_only, open_agent
from rig.sandbox import TE

FIRST = "first session"
# The least that each must save, by the start of its version and by profile.
TARGETS = {
    ("claude", "", FIRST): 0.28,
    ("claude", "", "standard"): 0.55,
    ("codex", "0.177", "standard"): 0.15,
    ("codex", "0.177", "lean"): 0.26,
    ("copilot", "", "lean"): 0.40,
    ("opencode", "1.", "lean"): 0.25,
}


def save_tools(agent):
    hello = agent.box.te_json("--host", agent.name, "hello")
    tools = {key: hello[key] for key in ("host", "catalog")}
    file = Path(__file__).with_name("tools") / f"{agent.name}.json"
    file.write_text(json.dumps(tools).replace('{"name"', '\n{"name"') + "\n")


def measure(agent):
    box = agent.box

    def hello():
        return agent.session("Hello", "Hi.", launcher=[TE, "run", agent.name]).first.tokens

    sizes = {"before": agent.hello().tokens}
    box.te("--host", agent.name, "setup", "--yes")
    box.te("config", "set", "toolprune_quiet_minutes=0")
    runs = [agent.session("Run it.", agent.shell("true"), "Done.") for _ in range(5)]
    sizes[FIRST] = runs[0].first.tokens
    for profile in ("standard", "lean"):
        box.te("config", "set", f"profile={profile}")
        box.te("sync")
        sizes[profile] = hello()
    return sizes


def main():
    names = [word for word in sys.argv[1:] if word != "--save"]
    chosen = [(n, v) for n in names or DRIVERS for v in DRIVERS[n].newest_versions()]
    for name, version in chosen:
        DRIVERS[name].install(version)
    loopback_only()
    met = True
    for name, version in chosen:
        if "--save" in sys.argv and name in ("claude", "codex"):
            with open_agent(name, version) as agent:
                save_tools(agent)
        with open_agent(name, version) as agent:
            sizes = measure(agent)
        line = f"{name} {version}: {sizes['before']:,}"
        for profile in (FIRST, "standard", "lean"):
            saved = 1 - sizes[profile] / sizes["before"]
            line += f"; {profile} {sizes[profile]:,} ({-saved:+.1%})"
            for (host, start, under), least in TARGETS.items():
                if (host, under) == (name, profile) and version.startswith(start):
                    met &= saved >= least
        print(line, flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
