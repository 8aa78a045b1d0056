"""Loads the cells that are read, and judges each row."""

from basketwatch.baskets.fields import FALSE, NO_VALUES, NULLS, TRUE
from basketwatch.baskets.times import NO_VERSIONS
from basketwatch.errors import InputError, shown
from basketwatch.settings import InputSettings, Settings
from basketwatch.sources.files.dates import JOINT, read_times
from basketwatch.sources.files.plan import TablePlan
from basketwatch.sources.files.sql import PADDING, Scratch, among, literal, trimmed
from basketwatch.sources.files.tables import FileTable, reading_rows
from basketwatch.sources.files.titles import REMARK

ROUNDED = r"\d([.,]\d+)?[Ee]\+\d+"  # a long number as a spreadsheet shows it
_TOTALS = (
    r"(?i)((grand |sub-?|sous-)?tota(ls?|le|al|lt|ux)( g[eé]n[eé]ral)?|(gesamt|zwischen)?summe"
    r"|gesamt(ergebnis)?|sum|summa|suma|soma|razem|yhteensä|i alt) ?:?"
)
# A digit at either end is quick to see, and rules out the slow tests of an id for most rows.
_WORDY = "if(ascii(id) between 48 and 57, false, ascii(right(id, 1)) not between 48 and 57)"
# Only the sign matters, so it makes no difference whether "1.234" is one or a thousand.
_AMOUNT = r"[-+−(]? ?[\d.,'\pZ]*\d[\d.,]* ?[-−)]? ?\pL*\.?"
_ROW_BYTES = "strlen(array_to_string(cells, ','))"
_QUANTITY = trimmed("quantity", PADDING)
_BOUGHT = f"""case
    when quantity = '1' then true
    when isfinite(try_cast(quantity as double)) then try_cast(quantity as double) > 0
    when {_QUANTITY} = '' then true
    when regexp_full_match({_QUANTITY}, {literal(_AMOUNT)})
        then regexp_matches(quantity, '[1-9]') and not regexp_matches(quantity, '[-−(]')
    end"""
# Three zeros after the mark could be a thousand. A time is left for the decoder to read.
_VERSION = r"""case
    when version_text = '' then to_json(0)
    when regexp_matches(version_text, '^\d{4}-\d\d-\d\d') then to_json(version_text)
    else to_json(try_cast(regexp_extract(version_text, '^([-+]?\d+)([.,]00?)?$', 1) as bigint))
    end"""


def load_rows(
    scratch: Scratch, table: FileTable, plan: TablePlan, date_format: str | None, settings: Settings
) -> None:
    """Make the views `sales`, of the usable rows, and `faults`, of the others.

    Both have `line`, `id`, `items`, and `k0`, `k1` and so on for context and scope. Rows in
    neither are blank, above the data, or have a quantity of zero or less. Where there are
    versions, such a row stays in `sales`, not `bought`, since it still replaces lower ones.
    `slipped_bytes` is the size of a row that has another width than the header.
    """
    _load_cells(scratch, table, plan, settings.input)
    data = "(from rows where not is_return)"
    if plan.time:
        line = f"if({odd_id(plan)}, null, line) as line"
        sound = f"(select stamp, {line} from {data} where fault is null)"
        zone = settings.blocks.timezone
        read_times(scratch, sound, date_format, zone, two_columns=len(plan.time) > 1)
        written = f"replace({trimmed('stamp', PADDING)}, '{JOINT}', ' ')"
        unread = """'the time ' || to_json(stamp[:60])
            || ' cannot be read; see --date-format and --time-column'"""
        no_time = f"if(stamp = '', 'the row has no time', {unread})"
        faulty = "fault is not null"
        if scratch.run("select (select count(*) from times) < count(*) from stamps") == [(True,)]:
            faulty += " or stamp not in (select stamp from times)"
        scratch.run(f"""
            create view sales as from {data} join times using (stamp) where fault is null;
            create view faults as
            select *, {_reason(f"coalesce(fault, {no_time})")} as reason
            from (select * replace ({written} as stamp) from {data} where {faulty})""")
    else:
        scratch.run(f"""
            create view sales as
            select *, null::timestamp as moment, moment as local
            from {data} where fault is null;
            create view faults as
            select *, {_reason("fault")} as reason from {data} where fault is not null""")
    if not scratch.run("select 1 from sales limit 1"):
        for line, reason in scratch.run("select line, reason from faults order by line limit 1"):
            raise InputError(f"no row can be used; on line {line}, {reason}")
        if not scratch.run("select 1 from rows limit 1"):
            raise InputError(f"it has no rows below the header {shown(', '.join(plan.header))}")


def odd_id(plan: TablePlan) -> str:
    """SQL for whether an id is a word among numbers, as that of a footer in any language is."""
    return "if(wordy, not regexp_matches(id, '[0-9]'), false)" if plan.numbered else "false"


def _load_cells(scratch: Scratch, table: FileTable, plan: TablePlan, given: InputSettings) -> None:
    def cell(column: int | None) -> str:
        return "''" if column is None else trimmed(f"c{column}", table.padding)

    def untrimmed(column: int | None) -> str:
        return "''" if column is None else f"coalesce(c{column}, '')"

    def optional(column: int | None) -> str:
        return f"if({among(cell(column), NO_VALUES)}, '', {cell(column)})"

    cells = {f"k{at}": cell(column) for at, column in enumerate(plan.fields.values())}
    # Trimming each row is slow. Few quantities need it, and a time is trimmed once, when read.
    cells |= {"id": cell(plan.id), "quantity": untrimmed(plan.quantity)}
    cells["stamp"] = _stamp(*map(cell if plan.time[1:] else untrimmed, plan.time))
    judged = {"bought": _BOUGHT}
    if plan.revisable:
        cells |= {"version_text": optional(plan.version), "void_text": optional(plan.void)}
        is_void = _is_void(given.void_when)
        judged = {"version": _VERSION, "is_void": is_void, "bought": f"is_void or {_BOUGHT}"}
    if plan.id is not None:
        judged["wordy"] = _WORDY
    if plan.listed:
        items = f"[{trimmed('item', table.padding)} for item in {plan.items}]"
        cells["items"] = f"list_filter({items}, lambda item: not {_is_null('item')})"
    else:
        cells["items"] = trimmed(plan.items, table.padding)
    if table.names_apart:
        empty = " and ".join(f"coalesce(len({name}), 0) = 0" for name in cells)
    else:
        empty = f"if(coalesce(len(items), 0) = 0, coalesce({_blank('cells')}, true), false)"
    picks = ", ".join(f"{sql} as {name}" for name, sql in cells.items())
    judgements = ", ".join(f"{sql} as {name}" for name, sql in judged.items())
    kept = ", ".join(name for name in cells | judged if name != "quantity")
    with reading_rows():
        scratch.run(f"""
            set preserve_insertion_order = false;
            create table rows as
            with picked as (
                select line, width, cells, {picks}
                from ({_filled_down(table.query, plan)}) where line > {plan.header_line}
            ), counted as (select *, {judgements} from picked)
            select line, {kept}, {_fault(plan, table)} as fault,
                if({_slipped(plan, table)}, {_ROW_BYTES}, null) as slipped_bytes,
                fault is null and not bought and {plan.version is None} as is_return
            from counted where not ({empty});
            reset preserve_insertion_order""")


def _slipped(plan: TablePlan, table: FileTable) -> str:
    """SQL for whether a row's cells may lie under other columns than their own, or under none."""
    if table.names_apart:
        return "false"
    wrong = f"width <> {plan.max_width}" if plan.max_width else f"width < {plan.min_width}"
    return f"{wrong} or line <= {plan.title_lines}"


def _reason(cause: str) -> str:
    """Any cell of a row that has slipped may be card data, so the reason quotes none."""
    unquoted = rf"""regexp_replace({cause}, '"([^"\\]|\\.)*" ', '')"""
    return f"if(slipped_bytes is null, {cause}, {unquoted})"


def _is_void(void_when: str | tuple[str | int, ...] | None) -> str:
    """SQL for whether a row is a void, or null if that cannot be told."""
    if isinstance(void_when, tuple):
        return f"{among('void_text', map(str, void_when))} or lower(void_text) = 'true'"
    return f"""case
        when void_text = '' or {among("lower(void_text)", FALSE)} then false
        when {void_when == "set"} or {among("lower(void_text)", TRUE)} then true
        end"""


def _blank(cells: str) -> str:
    return f"regexp_full_match(array_to_string({cells}, ''), '[\\s\\pZ\\x00\\x1a]*')"


def _stamp(date: str = "''", clock: str | None = None) -> str:
    return date if clock is None else f"if({clock} = '', '', {date} || '{JOINT}' || {clock})"


def _filled_down(query: str, plan: TablePlan) -> str:
    """What stands on a sale's first line alone holds for the lines of its id below."""
    if not plan.opening:
        return query
    keys = [plan.id, *(at for at in plan.fields.values() if at not in plan.opening)]
    lines = f"over (partition by {', '.join(f'trim(c{at})' for at in keys)} order by line)"
    columns = ", ".join(
        f"last_value(nullif(trim(c{at}), '') ignore nulls) {lines} as c{at}"
        for at in set(plan.opening)
    )
    return f"select * replace ({columns}) from ({query})"


def _fault(plan: TablePlan, table: FileTable) -> str:
    """SQL for the reason that a row cannot be used, or null."""
    counted = f"'the row has ' || width || ' cells, and the header {len(plan.header)}'"
    reasons = {}
    if not plan.header:
        reasons[f"regexp_matches(cells[1], '{REMARK}')"] = "'the row is a comment'"
    if plan.title_lines:
        reasons[f"line <= {plan.title_lines}"] = "'the row is a title'"
    if plan.id is not None:
        totals = f"wordy and regexp_full_match(id, '{_TOTALS}')"
        reasons[totals] = "'the row holds totals'"
        reasons[f"id = {literal(plan.header[plan.id])}"] = "'the row repeats the header'"
    if not table.names_apart:
        reasons[f"width < {plan.min_width}"] = counted
        if plan.max_width is not None:
            beyond = _blank(f"cells[{plan.max_width + 1}:]")
            reasons[f"if(width > {plan.max_width}, not {beyond}, false)"] = counted
    if plan.odd_flag:
        remedy = "yes or no; for quantities, say --layout onehot"
        reasons[f"{plan.odd_flag} is not null"] = _unreadable("cell", plan.odd_flag, remedy)
    no_item = "coalesce(len(items), 0) = 0" if plan.listed else _is_null("items")
    if plan.revisable:
        reasons["is_void is null"] = _unreadable("void", "void_text", "true or false")
        reasons["version is null"] = _unreadable(
            "version", "version_text", f"a whole number or an ISO 8601 time{NO_VERSIONS}"
        )
        no_item += " and not is_void"
    if plan.version is not None:
        no_item += f" and cells[{plan.first_item + 1}] is distinct from '[]'"
    reasons[no_item] = "'the row has no item'"
    if plan.id is not None:
        reasons[f"wordy and {among('id', NO_VALUES)}"] = "'the row has no id'"
    if table.may_round and plan.id is not None:
        reasons |= _rounded("id", "id")
    if table.may_round:
        first_rounded = f"list_filter(items, lambda item: {_is_rounded('item')})[1]"
        reasons |= _rounded("item", first_rounded if plan.listed else "items")
    reasons["bought is null"] = _unreadable("quantity", "quantity", "a number")
    return f"case {' '.join(f'when {test} then {reason}' for test, reason in reasons.items())} end"


def _rounded(role: str, cell: str) -> dict[str, str]:
    """Different codes round to the same one."""
    remedy = "whole, but rounded by a spreadsheet; export it as text"
    return {_is_rounded(cell): _unreadable(role, cell, remedy)}


def _is_rounded(cell: str) -> str:
    return f"if(contains({cell}, '+'), regexp_full_match({cell}, '{ROUNDED}'), false)"


def _is_null(item: str) -> str:
    return f"if(ascii({item}) between 48 and 57 or strlen({item}) > 6, false, {among(item, NULLS)})"


def _unreadable(role: str, cell: str, expected: str) -> str:
    return f"'the {role} ' || to_json({cell}[:60]) || ' is not {expected}'"
