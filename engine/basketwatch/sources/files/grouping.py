"""Gathers rows into baskets."""

from basketwatch.sources.files.plan import TablePlan
from basketwatch.sources.files.sql import Scratch

# duckdb cannot move half-built lists to disk, so a large table is grouped in shares.
ROWS_AT_ONCE = 2_000_000
_SPAN = "interval 1 hour"


def group_rows(scratch: Scratch, plan: TablePlan) -> None:
    """Make `baskets` from `sales`, each with its first `line`, `moment` and `local`.

    Rows with the same id, context and scope, within an hour of the earliest, are one basket.
    The next later row opens another, since tills use their receipt numbers again.
    A basket with edits or voids has a row for each `version` and `is_void`, all at its time.
    """
    keys = ", ".join(["id", *(f"k{at}" for at in range(len(plan.fields)))])
    if plan.revisable:
        items = "items" if plan.listed else "[items]"
        entry = f"""{{line: line, version: version, is_void: is_void,
            items: if(bought and not is_void, {items}, [])}}"""
        _gather(scratch, plan, keys, entry, listed=False)
        scratch.run(f"""create view baskets as
            with revisions as (
                select {keys}, moment, local, items as entries,
                    unnest(list_distinct([(each.version, each.is_void) for each in items])) as mark
                from gathered
            ), parted as (
                select *, [each for each in entries if (each.version, each.is_void) = mark] as own
                from revisions
            )
            select {keys}, moment, local, own[1].version as version, own[1].is_void as is_void,
                list_min([each.line for each in own]) as line,
                flatten([each.items for each in own]) as items
            from parted""")
    else:
        _gather(scratch, plan, keys, "items", listed=plan.listed)
        scratch.run("create view baskets as from gathered")


def _gather(scratch: Scratch, plan: TablePlan, keys: str, entry: str, *, listed: bool) -> None:
    """Make `gathered`, whose `items` lists the `entry` of each of a basket's rows."""
    scratch.run(f"""create view entries as
        select {keys}, line, moment, local, {entry} as items from sales""")
    if plan.id is None:
        items = "items" if listed else "[items]"
        scratch.run(f"create view gathered as select * replace ({items} as items) from entries")
        return
    gathered = f"""{keys}, min(line) as line, min(moment) as moment, max(moment) as last,
        arg_min(local, moment) as local, {"flatten(list(items))" if listed else "list(items)"}
        as items"""
    scratch.run(f"create table gathered as select {gathered} from entries group by {keys} limit 0")
    [(rows,)] = scratch.run("select count(*) from rows")
    shares = -(-rows // ROWS_AT_ONCE)
    if shares > 1:
        # In this order each share is read back without a pass over the others.
        scratch.run(f"""create table dealt as
            select hash({keys}) % {shares} as share, * from entries order by share""")
    for share in range(shares):
        sales = f"(from dealt where share = {share})" if shares > 1 else "entries"
        scratch.run(f"insert into gathered select {gathered} from {sales} group by {keys}")
        too_long = f"last > moment + {_SPAN}"
        if scratch.run(f"select 1 from gathered where {too_long} limit 1"):
            scratch.run(f"""
                create or replace table reused as
                from {sales} semi join (from gathered where {too_long}) using ({keys});
                delete from gathered where {too_long};
                insert into gathered select {gathered}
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
