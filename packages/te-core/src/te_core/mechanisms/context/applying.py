"""Writing the budget and the research files into a checkout, and taking them out again."""

from __future__ import annotations

from collections.abc import Callable

from attrs import evolve

from te_core import config, repos
from te_core.context import Context
from te_core.documents import values
from te_core.hosts import is_home
from te_core.mechanisms.context import budget, placements, research
from te_core.mechanisms.context.placements import Placement
from te_core.model import Capability, Notice, Refusal, SettingsFile
from te_core.ownership import checkouts


def reconcile(ctx: Context) -> None:
    if ctx.settings.shadow:
        return
    if ctx.host.implements("te_budget_entries"):
        _place(ctx, budget.KIND, _write_budget)
    if ctx.host.implements("te_research_files"):
        _place(ctx, research.KIND, _write_research)


def reconcile_everywhere(ctx: Context) -> None:
    """A change of settings also reaches the other checkouts that hold something of ours."""
    if not ctx.ownership.files(ctx.host.name):  # the host may be uninstalled
        return
    # Here it is ahead of pruning, which spares a skill listing once the research skill is in it.
    if ctx.settings.enabled:
        reconcile(ctx)
    for checkout in placements.other_checkouts(ctx):
        if checkout.is_dir():
            repo = repos.identify(checkout, ctx.env)
            settings = config.load(ctx.root.config_layers(repo.key), ctx.env)
            if settings.enabled and repo.checkout == checkout:
                reconcile(evolve(ctx, repo=repo, settings=settings, session=None))


def budget_note(ctx: Context) -> str:
    """What the budget will come to on this host. Nothing is written."""
    title, size = ctx.host.info.title, budget.described(ctx)
    if not ctx.host.can(Capability.BUDGET):
        return f"{title} cannot be set to compact sooner; you will be told to /compact at {size}"
    if ctx.settings.shadow:
        return "in shadow, no context budget is applied"
    if ctx.host.implements("te_budget_entries") and (problem := _foreseen(ctx)):
        return problem
    return f"from its next session, {title} compacts near {size}"


def _place(ctx: Context, purpose: str, write: Callable[[Context], Placement]) -> None:
    before = placements.get(ctx, purpose)
    try:
        after = write(ctx)
    except (Refusal, OSError) as error:
        after = Placement(before.placed, _refused(purpose, error))
    if after != before:
        with ctx.store.transaction():
            placements.put(ctx, purpose, after)
            if after.problem and after.problem != before.problem:
                ctx.announce(Notice(purpose, f"TokenEconomizer: {after.problem}"))


def _write_budget(ctx: Context) -> Placement:
    size, file = budget.wanted(ctx), ctx.host.settings_file(ctx.env, ctx.repo.checkout)
    if file is None:
        return Placement(problem=_no_file(ctx) if size else "")
    if not size and not ctx.ownership.owned(file.path, budget.KIND):
        return Placement()
    entries = ctx.host.setting(budget.KIND, size, ctx.env, ctx.repo.checkout) if size else []
    applied = ctx.ownership.apply(
        file,
        {budget.KIND: entries} if entries else {},
        host=ctx.host.name,
        purpose=budget.KIND,
        checkout=file.checkout or ctx.repo.checkout,
    )
    if size and not entries:
        return Placement(problem=_set_elsewhere(ctx))
    if applied.users_own:
        return Placement(problem=_users_own(file))
    return Placement(bool(size), _ignored(ctx) if size else "")


def _write_research(ctx: Context) -> Placement:
    wanted = research.definition(ctx)
    if wanted and is_home(ctx.repo.checkout, ctx.env):
        return Placement(problem=f"{research.KIND} is not applied in the home folder.")
    files = ctx.host.research_files(ctx.repo.checkout, wanted) if wanted else {}
    ctx.ownership.apply_files(
        files, host=ctx.host.name, purpose=research.KIND, checkout=ctx.repo.checkout
    )
    return Placement(bool(files))


def _foreseen(ctx: Context) -> str:
    file = ctx.host.settings_file(ctx.env, ctx.repo.checkout)
    if file is None:
        return _no_file(ctx)
    entries = ctx.host.setting(budget.KIND, budget.wanted(ctx), ctx.env, ctx.repo.checkout)
    if not entries:
        return _set_elsewhere(ctx)
    try:
        checkouts.refuse_links(file.path, file.checkout or ctx.repo.checkout)
        data = ctx.ownership.preview(file, {budget.KIND: entries}, purpose=budget.KIND)
        if not all(values.copies(data, entry) for entry in entries):
            return _users_own(file)
        checkouts.refuse_tracked(file.path)
    except (Refusal, OSError) as error:
        return _refused(budget.KIND, error)
    return _ignored(ctx)


def _refused(purpose: str, error: Exception) -> str:
    return f"{purpose} could not be applied: {error}"


def _users_own(file: SettingsFile) -> str:
    return f"{budget.KIND} is not applied: your own value in {file.path} wins."


def _set_elsewhere(ctx: Context) -> str:
    return f"{budget.KIND} is not applied: your own value in {ctx.host.info.title}'s settings wins."


def _no_file(ctx: Context) -> str:
    return f"{budget.KIND} is not applied: {ctx.host.info.title} has no settings for this folder."


def _ignored(ctx: Context) -> str:
    why = ctx.host.distrust(ctx.env, ctx.repo.checkout)
    return f"{budget.KIND} has no effect yet: {why}" if why else ""
