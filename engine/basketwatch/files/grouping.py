"""Gathers rows into baskets."""

from basketwatch.files.plan import Plan
from basketwatch.files.sql import Scratch

# duckdb cannot move half-built lists to disk, so a large table is grouped in shares.
ROWS_AT_ONCE = 2_000_000
_SPAN = "interval 1 hour"


def group_rows(scratch: Scratch, plan: Plan) -> None:
    """Make `baskets` from `sales`, each with its first `line`, `moment` and `iso`.

    Rows with the same id, context and scope, within an hour of the earliest, are one basket.
    The next later row opens another, since tills use their receipt numbers again.
    """
    keys = ", ".join(["id", *(f"k{at}" for at in range(len(plan.fields)))])
    if plan.id is None:
        items = "items" if plan.listed else "[items]"
        scratch.run(f"""create view baskets as
            select {keys}, line, moment, iso, {items} as items from sales""")
        return
    gathered = f"""{keys}, min(line) as line, min(moment) as moment, max(moment) as last,
        arg_min(iso, moment) as iso, {"flatten(list(items))" if plan.listed else "list(items)"}
        as items"""
    scratch.run(f"create table baskets as select {gathered} from sales group by {keys} limit 0")
    [(rows,)] = scratch.run("select count(*) from rows")
    shares = -(-rows // ROWS_AT_ONCE)
    if shares > 1:
        # In this order each share is read back without a pass over the others.
        scratch.run(f"""create table dealt as
            select hash({keys}) % {shares} as share, {keys}, line, moment, iso, items
            from sales order by share""")
    for share in range(shares):
        sales = f"(from dealt where share = {share})" if shares > 1 else "sales"
        scratch.run(f"insert into baskets select {gathered} from {sales} group by {keys}")
        too_long = f"last > moment + {_SPAN}"
        if scratch.run(f"select 1 from baskets where {too_long} limit 1"):
            scratch.run(f"""
                create or replace table reused as
                from {sales} semi join (from baskets where {too_long}) using ({keys});
                delete from baskets where {too_long};
                insert into baskets select {gathered}
                from reused asof join ({_openings(keys)}) using ({keys}, moment)
                group by {keys}, opening""")


def _openings(keys: str) -> str:
    """A query for the moments at which an id that is used again opens a basket."""
    return f"""
        with moments as (
            select {keys}, list_sort(list(distinct moment)) as moments from reused group by {keys}
        ), openings as (
            select {keys}, unnest(list_reduce([[moment] for moment in moments],
                lambda opened, next: if(next[1] > opened[-1] + {_SPAN}, opened || next, opened)
            )) as opening from moments
        )
        select *, opening as moment from openings"""
