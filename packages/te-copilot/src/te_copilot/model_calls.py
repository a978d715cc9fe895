"""Run Copilot's command line, for one question of our own or for an experiment's task."""

from __future__ import annotations

import json
import re

from te_copilot import logs, paths, settings
from te_copilot.usage import usage_of
from te_core import Environment, Finished, Invocation, ModelReply, Question, Usage, hookimpl
from te_core.logfiles import as_dict, as_text
from te_core.safe_files import write_atomic
from te_core.secrets import mask
from te_core.text import one_line

_USAGE_FILE = "usage.json"
_ACCOUNT_KEYS = ("lastLoggedInUser", "loggedInUsers")
_TOKEN_VARIABLES = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
# The last is what an own-key user gets, whose provider Copilot withholds from hooks.
_SIGNED_OUT = re.compile(
    r"no authentication information|authentication (?:failed|token)|not (?:logged|signed) in"
    r"|bad credentials|\b401\b|offline mode requires",
    re.IGNORECASE,
)


@hookimpl
def te_question(env: Environment, question: Question) -> Invocation:
    """Ask in an empty home folder, since no flag switches off hooks, servers or saving."""
    scratch = question.folder / "home"
    state = paths.read_json(paths.home(env) / "config.json")
    # The account's name leads Copilot to the token in the system's keychain.
    account = {key: state[key] for key in _ACCOUNT_KEYS if key in state}
    write_atomic(scratch / "config.json", json.dumps(account))
    model = paths.unless_auto(question.model) or paths.chosen_model(env) or settings.SMALL_MODEL
    variables = {"COPILOT_HOME": str(scratch), "COPILOT_ALLOW_ALL": "false"}
    if not env.get("COPILOT_PROVIDER_BASE_URL") and logs.uses_own_key(env):
        # Hooks never see that provider. Better no answer than this work sent to GitHub instead.
        variables["COPILOT_OFFLINE"] = "true"
    return Invocation(
        argv=(
            question.executable or "copilot",
            "--silent",
            f"--model={model}",
            "--available-tools=none",  # an empty list would keep every tool
            "--no-custom-instructions",
            "--disable-builtin-mcps",
            f"--usage-output-file={question.folder / _USAGE_FILE}",
        ),
        stdin=f"{question.system}\n\n{question.prompt}",
        variables=variables | _plain_token(env, state),
    )


@hookimpl
def te_reply(question: Question, finished: Finished) -> ModelReply:
    models = as_dict(paths.read_json(question.folder / _USAGE_FILE).get("modelMetrics"))
    total = Usage.total(usage_of(as_dict(metrics).get("usage")) for metrics in models.values())
    usage = None if total == Usage() else total
    model = next(iter(models), question.model)
    text = finished.stdout.strip()
    if finished.exit_code == 0 and text:
        return ModelReply(text=text, model=model, usage=usage)
    if finished.exit_code is None:
        return ModelReply(model=model, usage=usage, error="Copilot CLI timed out")
    complaint = (finished.stderr.strip() or text)[:4000]
    return ModelReply(
        model=model,
        usage=usage,
        error=one_line(mask(complaint), 200) or "Copilot CLI gave no answer",
        signed_out=bool(_SIGNED_OUT.search(complaint)),
    )


@hookimpl
def te_task(prompt: str, model: str) -> Invocation:
    chosen = [f"--model={model}"] if model else []
    return Invocation(argv=("copilot", f"--prompt={prompt}", "--allow-all-tools", *chosen))


@hookimpl
def te_headless(prompt: str, model: str) -> Invocation:
    chosen = [f"--model={model}"] if model else []
    return Invocation(argv=("copilot", f"--prompt={prompt}", *chosen))


def _plain_token(env: Environment, state: dict[str, object]) -> dict[str, str]:
    """Without a keychain the token is in `config.json`. It is handed on, never copied to disk."""
    user = as_dict(state.get("lastLoggedInUser"))
    key = f"{user.get('host')}:{user.get('login')}"
    saved = (as_dict(state.get("copilotTokens")) | as_dict(state.get("authTokens"))).get(key)
    token = as_text(saved) or as_text(as_dict(saved).get("token"))
    if not token or any(map(env.get, _TOKEN_VARIABLES)):
        return {}
    host = as_text(user.get("host")).removeprefix("https://")
    return {"COPILOT_GITHUB_TOKEN": token, "COPILOT_GH_HOST": host}
