"""What an agent asks the scripted model, what the model may answer, and what that costs."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    """A tool call. A `str` input is a free-form call (OpenAI Responses only)."""

    name: str
    input: Json | str
    namespace: str | None = None


@dataclass
class Usage:
    """Tokens as served. `input` is fresh input only."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour."""


@dataclass
class Request:
    path: str
    body: Json = field(repr=False)
    usage: Usage = field(default_factory=Usage)
    at: float = 0
    """When it came, by the sandbox's clock."""

    @property
    def lifetimes(self) -> list[str]:
        """That of each cache mark: `5m` or `1h`."""
        return [mark.get("ttl", "5m") for mark in _cache_marks(self.body)]

    @property
    def messages(self) -> list[Json]:
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def tools(self) -> list[Json]:
        inline = [t for m in self.messages if isinstance(m, dict) for t in m.get("tools") or []]
        return (self.body.get("tools") or []) + inline

    @property
    def tool_names(self) -> list[str]:
        return [t.get("name") or t.get("function", {}).get("name") or t["type"] for t in self.tools]

    @cached_property
    def text(self) -> str:
        """The whole prompt as JSON, in cache order: tools, system prompt, messages."""
        system = self.body.get("system") or self.body.get("instructions")
        loaded = [t for t in self.body.get("tools") or [] if not t.get("defer_loading")]
        return json.dumps(_without_cache_marks([loaded, system, self.messages]), ensure_ascii=False)

    @property
    def tail(self) -> str:
        """As JSON, the messages after the model's last turn: a prompt, or the newest results."""
        start = len(self.messages)
        while start and not _is_the_models(self.messages[start - 1]):
            start -= 1
        return json.dumps(self.messages[start:], ensure_ascii=False)

    @property
    def tokens(self) -> int:
        """The size of the request, at four characters a token."""
        return len(self.text) // 4

    @property
    def cached(self) -> int:
        return self.usage.cache_read


Reply = str | Call | list[Call]
Policy = Callable[[Request], Reply]


def script(*steps: Reply, aside: str = "ok") -> Policy:
    """Play `steps` in order. A request without tools, or past the last step, gets `aside`."""
    left = list(steps)
    return lambda request: left.pop(0) if request.tools and left else aside


def totals(requests: Iterable[Request]) -> dict[str, int]:
    """What was served, under the names of `te`'s totals (all of them but `effective`)."""
    served = [request.usage for request in requests]
    kinds = ("input", "cache_read", "cache_write", "output")
    return {"requests": len(served)} | {k: sum(getattr(u, k) for u in served) for k in kinds}


def cost(requests: Iterable[Request], output_weight: float = 0) -> float:
    """Cache reads at 0.1 and all other input at 1.25, in units of one fresh input token."""
    served = totals(requests)
    uncached = served["input"] + served["cache_write"]
    return served["cache_read"] * 0.1 + uncached * 1.25 + served["output"] * output_weight


def _is_the_models(message: Json | str) -> bool:
    return isinstance(message, dict) and (
        message.get("role") == "assistant"
        or message.get("type") in ("function_call", "custom_tool_call")
    )


def _cache_marks(value: Any) -> list[Json]:
    if isinstance(value, dict):
        own = [value["cache_control"]] if value.get("cache_control") else []
        return _cache_marks(list(value.values())) + own
    return [mark for v in value for mark in _cache_marks(v)] if isinstance(value, list) else []


def _without_cache_marks(value: Any) -> Any:
    if isinstance(value, dict):
        # A message is a list of blocks while it carries the mark, and a string afterwards.
        if "role" in value and isinstance(value.get("content"), str):
            value = value | {"content": [{"type": "text", "text": value["content"]}]}
        return {k: _without_cache_marks(v) for k, v in value.items() if k != "cache_control"}
    return [_without_cache_marks(v) for v in value] if isinstance(value, list) else value
