"""Run opencode's command line, for one question of our own or for an experiment's task."""

from __future__ import annotations

import re

from te_core import Environment, Finished, Invocation, ModelReply, Question, Usage, hookimpl
from te_core.adapting import logged_cost
from te_core.logfiles import Row, as_dict, as_text, parse_row
from te_core.text import one_line
from te_opencode import command_line, install, logs, paths
from te_opencode.store import opened
from te_opencode.usage import usage_of

AGENT = "te-aside"
_SIGNED_OUT = re.compile(
    r"ProviderAuthError|provider\.auth|authentication|unauthorized|not (?:signed|logged) in"
    r"|api.key is (?:missing|invalid)|invalid (?:x-)?api.key",
    re.IGNORECASE,
)


@hookimpl
def te_question(env: Environment, question: Question) -> Invocation:
    executable = question.executable or "opencode"
    version = command_line.version(env, executable)
    agent = {"mode": "primary", "prompt": question.system, "permission": {"*": "deny"}}
    config: Row = command_line.QUIET | {"agent": {AGENT: agent}}
    variables = {
        "OPENCODE_DB": ":memory:",
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    }
    argv = command_line.run_words(executable, version, question.model)
    if command_line.is_v2(version):
        config["plugin"] = command_line.plugin_entry(
            question.folder, AGENT, install.script("aside.js")
        )
        if _holds_logins(env):
            del variables["OPENCODE_DB"]  # the plugin then deletes the session afterwards
    else:
        argv += ("--pure",)
        servers = [
            name
            for c in paths.read_configs(paths.user_configs(env))
            for name in as_dict(c.get("mcp"))
        ]
        config["mcp"] = {name: {"enabled": False} for name in servers}
    return Invocation(
        argv=(*argv, f"--agent={AGENT}", f"--title={logs.ASIDE_TITLE}", "--format=json"),
        stdin=question.prompt,
        variables=command_line.with_config(env, config) | variables,
    )


@hookimpl
def te_reply(question: Question, finished: Finished) -> ModelReply:
    rows = [row for line in finished.stdout.split("\n") if (row := parse_row(line.encode()))]

    def parts(kind: str) -> list[Row]:
        return [as_dict(row.get("part")) for row in rows if row.get("type") == kind]

    used = Usage.total(usage_of(part.get("tokens")) for part in parts("step_finish"))
    text = "\n".join(as_text(part.get("text")) for part in parts("text")).strip()
    problem = " ".join(_described(row.get("error")) for row in rows if row.get("type") == "error")
    if finished.exit_code is None:
        problem = "opencode did not answer in time"
    elif not problem and (finished.exit_code or not text):
        problem = finished.stderr.strip() or f"opencode gave no answer (exit {finished.exit_code})"
    return ModelReply(
        text="" if problem else text,
        model=question.model,
        usage=None if used == Usage() else used,
        logged_usd=sum(logged_cost(part.get("cost")) or 0 for part in parts("step_finish")) or None,
        error=one_line(problem, 300),
        signed_out=bool(_SIGNED_OUT.search(problem)),
    )


@hookimpl
def te_task(env: Environment, prompt: str, model: str) -> Invocation:
    argv = command_line.run_words("opencode", command_line.version(env), model)
    return Invocation(argv=(*argv, "--auto", "--title=experiment"), stdin=prompt)


@hookimpl
def te_headless(env: Environment, prompt: str, model: str) -> Invocation:
    argv = command_line.run_words("opencode", command_line.version(env), model)
    return Invocation(argv=(*argv, "--title=watch"), stdin=prompt)


def _holds_logins(env: Environment) -> bool:
    for path in paths.databases(env)[:1]:
        with opened(path) as store:
            return store.holds_logins()
    return False


def _described(error: object) -> str:
    fields = as_dict(error) | as_dict(as_dict(error).get("data"))
    words = [as_text(fields.get(key)) for key in ("name", "type", "message")]
    if 401 in (fields.get("statusCode"), fields.get("status")):
        words.append("(unauthorized)")
    return " ".join(filter(None, words)) or as_text(error) or "an error without a message"
