"""Turn `assistant` rows into requests. A response has a row for each of its blocks."""

from __future__ import annotations

from attrs import astuple, define, evolve, field

from te_claude.usage import dollars, from_api
from te_core import Purpose, Request, Usage
from te_core.adapting import token_count
from te_core.logfiles import Row, as_dict, as_list, as_text, seconds

# The passes of `usage.iterations` that are billed on top of `usage` itself.
_ON_TOP = {"advisor_message": Purpose.ASIDE, "compaction": Purpose.COMPACTION}
_TIERS = ("priority", "batch", "flex")
_ANYWHERE = ("global", "not_available")


@define
class _Response:
    id: str
    message_id: str
    reference: str
    """Claude Code's or the provider's id for the request, where the log has one."""
    context: int
    followed_by: str = ""
    """`result` or `prompt`, once such a row has come."""


@define
class Responses:
    """Tells responses apart, also where a gateway gives all of them one message id."""

    _latest: dict[str, _Response] = field(factory=dict)
    """By agent."""

    @classmethod
    def restored(cls, stored: Row) -> Responses:
        return cls({agent: _Response(*values) for agent, values in stored.items()})

    def stored(self) -> Row:
        return {agent: astuple(response) for agent, response in self._latest.items()}

    def add_user_row(self, agent: str, *, is_prompt: bool) -> None:
        if (latest := self._latest.get(agent)) and latest.followed_by != "prompt":
            latest.followed_by = "prompt" if is_prompt else "result"

    def identify(self, row: Row, agent: str) -> str:
        """An id for the row's response, which its copy in a fork has too."""
        message, latest = as_dict(row.get("message")), self._latest.get(agent)
        message_id = as_text(message.get("id"))
        reference = as_text(row.get("requestRef") or row.get("requestId"))
        context = from_api(as_dict(message.get("usage"))).context
        repeats = latest is not None and bool(message_id) and latest.message_id == message_id
        if latest and repeats and _continues(latest, reference, context):
            identity = latest.id
        elif _looks_random(message_id) and not repeats:
            identity = message_id
        else:
            parts = (message_id, reference or as_text(row.get("uuid")))
            identity = ":".join(filter(None, parts))
        self._latest[agent] = _Response(identity, message_id, reference, context)
        return identity


def _continues(latest: _Response, reference: str, context: int) -> bool:
    if reference and latest.reference:
        return reference == latest.reference
    # Tools start while a response streams, so a result can lie between two of its rows.
    if latest.followed_by == "result":
        return latest.context in (0, context)
    return not latest.followed_by


def _looks_random(text: str) -> bool:
    return len(text) >= 20 and len(set(text)) >= 12 and any(map(str.isdigit, text))


def requests_of(row: Row, identity: str, agent: str = "", branch: str = "") -> list[Request]:
    """One for each pass that the provider made. The agent's own error messages have none."""
    message = as_dict(row.get("message"))
    usage, model = as_dict(message.get("usage")), as_text(message.get("model"))
    if not usage or model == "<synthetic>":
        return []
    tier, region = as_text(usage.get("service_tier")), as_text(usage.get("inference_geo"))
    whole = Request(
        id=identity,
        at=seconds(row.get("timestamp")),
        model=model,
        usage=from_api(usage),
        agent=agent,
        tier="fast" if usage.get("speed") == "fast" else tier if tier in _TIERS else "",
        region="" if region in _ANYWHERE else region,
        searches=token_count(as_dict(usage.get("server_tool_use")).get("web_search_requests")),
        logged_usd=dollars(row.get("costUSD")),
        branch=branch,
    )
    passes = as_list(usage.get("iterations"))
    return _split(whole, list(map(as_dict, passes))) if len(passes) > 1 else [whole]


def _split(whole: Request, passes: list[Row]) -> list[Request]:
    """The first pass keeps the id, since the response's early rows show that pass alone."""
    own = [from_api(one) for one in passes if one.get("type") == "message"]
    total = Usage.total(own)
    if not own or (total.context, total.output) != (whole.usage.context, whole.usage.output):
        own = [whole.usage]
    base = evolve(whole, searches=0, logged_usd=None)
    first, *later = (evolve(base, id=f"{whole.id}:{n}", usage=one) for n, one in enumerate(own))
    on_top = [
        evolve(
            base,
            id=f"{whole.id}:{kind}:{n}",
            model=as_text(one.get("model")) or whole.model,
            usage=from_api(one),
            purpose=_ON_TOP[kind],
            tier="" if kind == "advisor_message" and whole.tier == "fast" else whole.tier,
        )
        for n, one in enumerate(passes)
        if (kind := as_text(one.get("type"))) in _ON_TOP
    ]
    return [evolve(first, id=whole.id, searches=whole.searches), *on_top, *later]
