from codex.rollout import EXPECTED, SAMPLES, hooks
from te_codex import plugin
from te_core.api import Finished, Usage
from te_core.conformance import AdapterSuite, HookSample, LogSample, ReplySample

SCENARIOS = ("0.153.0/mixed", "0.153.0/subagent", "0.177.3/direct-tools", "0.177.3/resume-fork")
SCENARIOS += ("0.177.3/slow", "0.177.3/compaction")
REPLY = """\
{"type":"item.completed","item":{"type":"agent_message","text":"No"}}
{"type":"turn.completed","usage":{"input_tokens":90,"cached_input_tokens":30,"output_tokens":2}}
"""


def log_sample(scenario):
    def total(key):
        return sum(log[key] for name, log in EXPECTED.items() if name.startswith(scenario + "/"))

    usage = Usage(total("input") - total("cached"), total("cached"), 0, total("output"))
    counts = (total("prompts"), total("tool_calls"), total("failed_calls"))
    return LogSample(SAMPLES / scenario, total("requests"), usage, *counts)


def hook_samples():
    payloads = {(p["hook_event_name"], p.get("tool_name")): p for p in hooks("0.153.0/mixed")}
    command = {"session_id": "s", "prompt": "$tokeneconomizer status"}
    return [HookSample(name, payload) for (name, _), payload in payloads.items()] + [
        HookSample("UserPromptSubmit", command)
    ]


class TestCodex(AdapterSuite):
    plugin = plugin
    logs = tuple(map(log_sample, SCENARIOS))
    hooks = tuple(hook_samples())
    replies = (ReplySample(Finished(exit_code=0, stdout=REPLY), "No", Usage(60, 30, 0, 2)),)

    def furnish(self, home):
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text('# Mine\nmodel = "gpt-5.5"\n')
        own = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}'
        (home / ".codex/hooks.json").write_text(own)
