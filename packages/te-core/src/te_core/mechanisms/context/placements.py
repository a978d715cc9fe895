"""The record of what has been put into each checkout, and of what could not be."""

from __future__ import annotations

from pathlib import Path

from attrs import frozen

from te_core.context import Context

_ONE = "host = ? AND checkout = ? AND purpose = ?"


@frozen
class Placement:
    placed: bool = False
    problem: str = ""


def get(ctx: Context, purpose: str) -> Placement:
    sql = f"SELECT placed, problem FROM placements WHERE {_ONE}"
    rows = ctx.store.rows(sql, ctx.host.name, str(ctx.repo.checkout), purpose)
    return Placement(bool(rows[0][0]), rows[0][1]) if rows else Placement()


def put(ctx: Context, purpose: str, placement: Placement) -> None:
    key = (ctx.host.name, str(ctx.repo.checkout), purpose)
    if placement == Placement():
        ctx.store.execute(f"DELETE FROM placements WHERE {_ONE}", *key)
    else:
        sql = "INSERT OR REPLACE INTO placements VALUES (?, ?, ?, ?, ?, ?)"
        ctx.store.execute(sql, ctx.repo.key, *key, placement.placed, placement.problem)


def other_checkouts(ctx: Context) -> list[Path]:
    sql = "SELECT DISTINCT checkout FROM placements WHERE host = ? AND checkout != ? AND placed"
    return [Path(row[0]) for row in ctx.store.rows(sql, ctx.host.name, str(ctx.repo.checkout))]


def tidy(ctx: Context) -> None:
    checkouts = [row[0] for row in ctx.store.rows("SELECT DISTINCT checkout FROM placements")]
    gone = [(checkout,) for checkout in checkouts if not Path(checkout).is_dir()]
    ctx.store.execute_many("DELETE FROM placements WHERE checkout = ?", gone)
