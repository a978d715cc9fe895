"""Write levers and pruning into a checkout's settings file, and record what could not be."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve, field, frozen

from te_core import config, repos
from te_core.context import Context
from te_core.model import Entry, Notice, Refusal
from te_core.store import Scope, StoredValue

_ONE = "host = ? AND checkout = ? AND purpose = ?"


@frozen
class Placement:
    placed: bool = False
    problem: str = ""
    """What the person has been told."""


@frozen
class _Withdrawn:
    reasons: dict[str, str] = field(factory=dict)


_WITHDRAWN = StoredValue("levers.withdrawn", _Withdrawn, Scope.REPO_HOST)


def write(ctx: Context, key: str, wanted: Mapping[str, Sequence[Entry]]) -> Placement:
    """Make the entries that we hold for `key` exactly `wanted`. Raises what stops that."""
    file = ctx.host.settings_file(ctx.env, ctx.repo.checkout)
    if file is None:
        why = f"{ctx.host.info.title} has no settings for this folder"
        return Placement(problem=f"{key} is not applied: {why}." if wanted else "")
    if not wanted and not ctx.ownership.owned(file.path, key):
        return Placement()
    checkout = file.checkout or ctx.repo.checkout
    applied = ctx.ownership.apply(file, wanted, host=ctx.host.name, purpose=key, checkout=checkout)
    if key in applied.users_own:
        return Placement(problem=f"{key} is not applied: your own value in {file.path} wins.")
    why = ctx.host.distrust(ctx.env, ctx.repo.checkout) if wanted else ""
    return Placement(bool(wanted), f"{key} has no effect yet: {why}" if why else "")


def write_value(ctx: Context, key: str, value: object) -> Placement:
    """Write a lever's value. None takes it out, and so does an agent that cannot have it."""
    try:
        entries = None if value is None else _entries(ctx, key, value)
    except Refusal as refusal:
        return evolve(write(ctx, key, {}), problem=f"{key} is not applied: {refusal}")
    placement = write(ctx, key, {key: entries} if entries else {})
    if entries == []:
        where = f"{ctx.host.info.title}'s settings"
        return Placement(problem=f"{key} is not applied: your own value in {where} wins.")
    return placement


def goes_by_plan(ctx: Context, key: str, value: object) -> bool:
    """Whether a bridge takes this lever from a session's plan, and not the agent from a file."""
    try:
        return _entries(ctx, key, value) is None
    except Refusal:
        return False


def is_users(ctx: Context, key: str, value: object) -> bool:
    """Whether the person has a setting of their own in the agent, which wins over this value."""
    try:
        return _entries(ctx, key, value) == []
    except Refusal:
        return False


def attempt(ctx: Context, key: str, work: Callable[[], Placement]) -> None:
    """Do the writing for `key` and record how it went. The person hears of each problem once."""
    try:
        record(ctx, key, work())
    except (Refusal, OSError) as error:
        refused(ctx, key, str(error))


def refused(ctx: Context, key: str, why: str) -> None:
    record(ctx, key, Placement(get(ctx, key).placed, f"{key} could not be applied: {why}"))


def record(ctx: Context, key: str, placement: Placement) -> None:
    before, where = get(ctx, key), _where(ctx, key)
    if placement == before:
        return
    with ctx.store.transaction():
        ctx.store.execute(f"DELETE FROM placements WHERE {_ONE}", *where)
        if placement != Placement():
            sql = "INSERT INTO placements VALUES (?, ?, ?, ?, ?, ?)"
            ctx.store.execute(sql, ctx.repo.key, *where, placement.placed, placement.problem)
        if placement.problem and placement.problem != before.problem:
            ctx.announce(Notice(key, f"TokenEconomizer: {placement.problem}"))


def get(ctx: Context, key: str) -> Placement:
    rows = ctx.store.rows(f"SELECT placed, problem FROM placements WHERE {_ONE}", *_where(ctx, key))
    return Placement(bool(rows[0][0]), rows[0][1]) if rows else Placement()


def problem(ctx: Context, key: str) -> str:
    """Why `key` has no effect here, for `te status`, `te doctor` and `te config set`."""
    return why_withdrawn(ctx, key) or get(ctx, key).problem


def withdraw(ctx: Context, key: str, evidence: str) -> None:
    """Stop writing `key`, which a log shows not to work. The next `reconcile` takes it out."""
    if why_withdrawn(ctx, key):
        return
    text = (
        f"{key} was taken out, since {ctx.host.info.title} ignores it here: {evidence}. "
        "Setting it again tries once more."
    )
    ctx.save(_WITHDRAWN, _Withdrawn(ctx.load(_WITHDRAWN).reasons | {key: text}))
    ctx.announce(Notice(key, f"TokenEconomizer: {text}"))


def why_withdrawn(ctx: Context, key: str) -> str:
    return ctx.load(_WITHDRAWN).reasons.get(key, "")


def try_again(ctx: Context, key: str) -> None:
    reasons = ctx.load(_WITHDRAWN).reasons
    if key in reasons:
        ctx.save(_WITHDRAWN, _Withdrawn({k: why for k, why in reasons.items() if k != key}))


def other_checkouts(ctx: Context) -> Iterator[Context]:
    """Those that hold something of ours, each under its own settings."""
    sql = "SELECT DISTINCT checkout FROM placements WHERE host = ? AND checkout != ? AND placed"
    for (folder,) in ctx.store.rows(sql, ctx.host.name, str(ctx.repo.checkout)):
        if Path(folder).is_dir() and ctx.ownership.files(ctx.host.name):  # or it is uninstalled
            repo = repos.identify(Path(folder), ctx.env)
            settings = config.in_repository(ctx.root, repo, ctx.env)
            if settings.enabled and not settings.shadow and repo.checkout == Path(folder):
                yield evolve(ctx, repo=repo, settings=settings, session=None)


def new_worktrees(ctx: Context, keys: Collection[str]) -> Iterator[Context]:
    """The linked worktrees whose own settings file has none of `keys`, while another's does."""
    sql = "SELECT checkout, purpose, placed FROM placements WHERE repo = ? AND host = ?"
    rows = [row for row in ctx.store.rows(sql, ctx.repo.key, ctx.host.name) if row[1] in keys]
    if ctx.settings.shadow or not any(placed for _, _, placed in rows):
        return
    for folder in repos.linked_worktrees(ctx.repo.checkout):
        other = evolve(ctx, repo=evolve(ctx.repo, checkout=folder), session=None)
        if _where(other, "")[1] not in (checkout for checkout, _, _ in rows):
            yield other


def tidy(ctx: Context) -> None:
    checkouts = [row[0] for row in ctx.store.rows("SELECT DISTINCT checkout FROM placements")]
    gone = [(checkout,) for checkout in checkouts if not Path(checkout).is_dir()]
    ctx.store.execute_many("DELETE FROM placements WHERE checkout = ?", gone)


def _entries(ctx: Context, key: str, value: object) -> list[Entry] | None:
    return ctx.host.setting(key, value, ctx.env, ctx.repo.checkout)


def _where(ctx: Context, key: str) -> tuple[str, str, str]:
    """Linked worktrees that share a settings file share its records. Whole files are their own."""
    file = None if key == "research" else ctx.host.settings_file(ctx.env, ctx.repo.checkout)
    return ctx.host.name, str((file and file.checkout) or ctx.repo.checkout), key
