"""What a model's id says: its usual spelling, its family and version, and where it runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 200
_VENDORS = "anthropic|openai|google|xai|mistral|deepseek|moonshot(?:ai)?|zai|minimax|qwen"
_VENDOR = re.compile(rf"^(?:[a-z-]{{2,6}}\.)?(?:{_VENDORS})\.(?=[a-z])")
# A gateway's own word in front of a well-known family, as in `databricks-claude-sonnet-4-6`.
_GATEWAY = re.compile(r"^(?!ft:)[a-z:-]+[-:](?=claude-|gpt-|gemini-\d)")
# A context size in brackets, a cloud's revision, or a release date.
_SUFFIX = re.compile(
    r"(?:-?(?:\[\w{1,8}\]|v\d:\d)|[-@]\d{4}-?\d\d-?\d\d(?:-v\d)?|@default|@latest)+$"
)
_CLAUDE = re.compile(r"^(?:claude-)?((?:\d\d?-){0,2})(opus|sonnet|haiku|fable|mythos)(?:plan)?\b")
# How a model is run or reached, which leaves its price as it is.
_VARIANT = re.compile(
    r"(?:[-:](?:(?:no-?|non-)?(?:thinking|think|reasoning)|none|minimal|low|medium|x?high|max"
    r"|latest|preview|beta|exp|nitro|floor|online|exacto|v1|1:0|0|1m)|-?\(\w+\))$"
)
# A catalog's entry for a model on another tier, as in `claude-opus-4.6-fast`.
_TIER = re.compile(r"\b((?:claude|gpt)-.*?)-(fast|priority|flex)\b")
_REGION = re.compile(r"(?:^|/)(us-gov|us|eu|apac|au|jp|ca|in)(?:\.[a-z]+\.|/)")
_FREE = re.compile(
    r"[-:]free$|\.gguf$|-gguf\b|(?:^|/)(?:ollama(?:_chat)?|lm[-_]?studio|llama[-.]?cpp|local)/"
    r"|:\d[\d.]*b\b"  # Ollama's tag for a size, as in `qwen3-coder:30b`
)


class Parts(NamedTuple):
    """`gpt-6-2-sol` is of the family `gpt`, with the words `gpt` and `sol`, at version (6, 2)."""

    family: str
    words: frozenset[str]
    version: tuple[int, ...]


@lru_cache(maxsize=1024)
def canonical(model: str) -> str:
    """One spelling of a model's id, whatever its case, provider, date and order of words."""
    name = _VENDOR.sub("", _plain(model).rpartition("/")[2])
    name = _SUFFIX.sub("", re.sub(r"[._ ]", "-", name))
    return _CLAUDE.sub(lambda found: f"claude-{found[2]}-{found[1]}".rstrip("-"), name)


def spellings(model: str) -> Iterator[str]:
    """The canonical name, and then that name as each of a gateway's additions comes off."""
    name, longer = canonical(model), None
    while name != longer:
        yield name
        shorter = (_GATEWAY.sub("", name), _TIER.sub(r"\1", name), _VARIANT.sub("", name))
        name, longer = canonical(next((s for s in shorter if s != name), name)), name


@lru_cache(maxsize=1024)
def parts(name: str) -> Parts:
    name = _GATEWAY.sub("", name)
    words = re.findall(r"[a-z]+", name) or [""]
    version = re.search(r"(?<!\d)\d\d?(?:-\d\d?)?(?![\dbk])", name)
    numbers = tuple(map(int, version[0].split("-"))) if version else ()
    return Parts(words[0], frozenset(words) - {"preview", "latest"}, numbers)


def lead(model: str) -> str:
    """What a cloud or a gateway puts in front of a model's own id, such as `eu.anthropic.`."""
    family = parts(canonical(model)).family
    return model[: max(model.lower().rfind(family), 0)] if family else ""


def matching(wanted: str, ids: Iterable[str]) -> str:
    """The id that spells the same model, or for a bare name such as `haiku` the newest such."""
    name = canonical(wanted)
    _, words, version = parts(name)
    found = [
        (parts(own).version, -len(each), each)
        for each in ids
        if (own := canonical(each)) == name or (not version and parts(own).words == words)
    ]
    return max(found)[-1] if found else ""


def region_of(model: str) -> str:
    """The region in a cloud's id, such as `eu.anthropic.claude-sonnet-4-6`, or ""."""
    found = _REGION.search(_plain(model))
    return found[1] if found else ""


def tier_of(model: str) -> str:
    """The tier that an id names, or ""."""
    found = _TIER.search(canonical(model))
    return found[2] if found else ""


def is_free(model: str) -> bool:
    """Whether the id names a free offer, or a model that runs on the person's own machine."""
    name = _plain(model)
    return bool(_FREE.search(name)) and not name.endswith("cloud")


def _plain(model: str) -> str:
    return model[-_LONGEST:].strip().lower()
