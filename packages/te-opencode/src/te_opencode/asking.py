"""Model calls of our own, and sessions for experiments."""

from __future__ import annotations

import re

from te_core.logfiles import Row, as_dict, as_text, parse_row
from te_core.model import Environment, Finished, Invocation, ModelReply, Question, Usage
from te_core.text import one_line
from te_opencode import database, install, log, messages, places, running, settings

AGENT = "te-aside"
_SIGNED_OUT = re.compile(
    r"ProviderAuthError|provider\.auth|authentication|unauthorized|not (?:signed|logged) in"
    r"|api.key is (?:missing|invalid)|invalid (?:x-)?api.key",
    re.IGNORECASE,
)


def question(env: Environment, asked: Question) -> Invocation:
    executable = asked.executable or "opencode"
    version = running.version(env, executable)
    agent = {"mode": "primary", "prompt": asked.system, "permission": {"*": "deny"}}
    config: Row = running.QUIET | {"agent": {AGENT: agent}}
    variables = {
        "OPENCODE_DB": ":memory:",
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    }
    argv = running.run_words(executable, version, asked.model)
    if running.is_line_two(version):
        config["plugin"] = running.plugin_entry(asked.folder, AGENT, install.script("aside.js"))
        if _holds_logins(env):
            del variables["OPENCODE_DB"]  # the plugin then deletes the session afterwards
    else:
        argv += ("--pure",)
        servers = settings.mcp_servers(places.user_configs(env))
        config["mcp"] = {name: {"enabled": False} for name in servers}
    return Invocation(
        argv=(*argv, f"--agent={AGENT}", f"--title={log.ASIDE_TITLE}", "--format=json"),
        stdin=asked.prompt,
        variables=running.with_config(env, config) | variables,
    )


def reply(asked: Question, finished: Finished) -> ModelReply:
    rows = [row for line in finished.stdout.split("\n") if (row := parse_row(line.encode()))]

    def parts(kind: str) -> list[Row]:
        return [as_dict(row.get("part")) for row in rows if row.get("type") == kind]

    used = Usage.total(messages.usage(part.get("tokens")) for part in parts("step_finish"))
    text = "\n".join(as_text(part.get("text")) for part in parts("text")).strip()
    problem = " ".join(_described(row.get("error")) for row in rows if row.get("type") == "error")
    if finished.exit_code is None:
        problem = "opencode did not answer in time"
    elif not problem and (finished.exit_code or not text):
        problem = finished.stderr.strip() or f"opencode gave no answer (exit {finished.exit_code})"
    return ModelReply(
        text="" if problem else text,
        model=asked.model,
        usage=None if used == Usage() else used,
        error=one_line(problem, 300),
        signed_out=bool(_SIGNED_OUT.search(problem)),
    )


def task(env: Environment, prompt: str, model: str) -> Invocation:
    argv = running.run_words("opencode", running.version(env), model)
    return Invocation(argv=(*argv, "--auto", "--title=experiment"), stdin=prompt)


def _holds_logins(env: Environment) -> bool:
    for path in places.databases(env)[:1]:
        with database.opened(path) as store:
            return store.holds_logins()
    return False


def _described(error: object) -> str:
    fields = as_dict(error) | as_dict(as_dict(error).get("data"))
    words = [as_text(fields.get(key)) for key in ("name", "type", "message")]
    if 401 in (fields.get("statusCode"), fields.get("status")):
        words.append("(unauthorized)")
    return " ".join(filter(None, words)) or as_text(error) or "an error without a message"
