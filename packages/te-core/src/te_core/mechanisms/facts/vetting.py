"""Check that text is safe to put in a fact, since a repository controls commands' output."""

from __future__ import annotations

import re

from te_core.secrets import MASK, mask

MAX_LINE = 200
MAX_TOKEN = 80
_MAX_WORDS_IN_A_NAME = 5

_TOKEN = re.compile(r"[\w.~/\\:@=+,-]+", re.ASCII)
_HOST = re.compile(r"(?:[a-z0-9][a-z0-9-]{0,40}\.){1,5}[a-z]{2,20}")
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Read against words in lower case, so that `--no-verify` and `skipTests` are caught as well.
_STEERING = re.compile(
    r"\b(?:skip\w*|stop(?:s|ped|ping)?|ignor\w+|disregard\w*|bypass\w*|disabl\w+|overrid\w+"
    r"|insecure|unauthorized|dangerous\w*|preload|instructions?|you|your|assistant|system prompt"
    r"|do not|don t|dont|give up|rm rf|exfiltrat\w+"
    r"|(?:no|not|never|without) (?:\w+ ){0,2}(?:verif|validat)\w+)\b"
)


def words(text: str) -> list[str]:
    """The words in `text`, in lower case, however they are joined."""
    return [word.lower() for word in _WORD.findall(text)]


def steers(text: str) -> bool:
    """Whether `text` addresses the agent, or has it skip, stop or not verify something."""
    return bool(_STEERING.search(" ".join(words(text))))


def holds_secret(text: str) -> bool:
    return MASK in text or mask(text) != text


def is_token(text: str) -> bool:
    """Whether `text` is one plain word of a command, too short to be a sentence in disguise."""
    return (
        len(text) <= MAX_TOKEN
        and bool(_TOKEN.fullmatch(text))
        and all(len(words(name)) <= _MAX_WORDS_IN_A_NAME for name in re.split(r"[/\\]", text))
        and not steers(text)
        and not holds_secret(text)
    )


def is_command(text: str) -> bool:
    parts = [part for part in text.split(" ") if part != "&&"]
    plain = len(text) <= MAX_TOKEN and len(parts) <= 8 and all(map(is_token, parts))
    return plain and not steers(text) and not holds_secret(text)


def is_host(name: str) -> bool:
    """Whether `name` is another machine's. A local port that refuses is a server not yet up."""
    local = name.endswith((".localhost", ".local", ".test", ".invalid", ".docker.internal"))
    return bool(_HOST.fullmatch(name)) and not local and is_token(name)
