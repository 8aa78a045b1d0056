"""Reads a column of times, in the one way that fits the whole column."""

from datetime import datetime
from typing import NamedTuple

from basketwatch.errors import InputError, shown
from basketwatch.files.sql import Scratch, literal, text_list

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_ZONE = r"Z|UTC|GMT|[+-]\d\d(?::?\d\d)?"
_PARTS = rf"(?i)^(.*?)(?:(?:[ ,]+|T)({_CLOCK}) ?([AP]M)? ?({_ZONE})?)?$"
_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_NAMED_MONTHS = tuple(
    f"{weekday}{day_and_month} {year}"
    for year in ("%y", "%Y")
    for weekday in ("", "%a ", "%A ")
    for day_and_month in ("%d %b", "%d %B", "%b %d", "%B %d")
)
_EPOCH = r"(\d{9,10}|\d{13})(\.\d+)?"
_CLOCK_TIME = """case
    when clock = '' then interval 0 hour
    else to_microseconds(epoch_us(try_cast(replace(clock, ',', '.') as time))) + to_hours(case
        when upper(half) = 'AM' and clock like '12:%' then -12
        when upper(half) = 'PM' and try_cast(split_part(clock, ':', 1) as int) < 12 then 12
        else 0 end) end"""
_YEAR_FIRST = "['%Y %m %d', '%Y %b %d', '%Y%m%d', '%Y%m%dT%H%M%S', '%Y%m%d%H%M', '%Y%m%d%H%M%S']"


def read_times(scratch: Scratch, rows: str, date_format: str | None, zone: str) -> None:
    """Make the table `times`: each readable `stamp` of `rows`, as `iso` text and a `moment`."""
    iso = "false" if date_format else f"regexp_full_match(stamp, '{_ISO}')"
    scratch.run(f"""
        create table stamps as
        select stamp, min(line) as line, {iso} as is_iso
        from {rows} group by stamp;

        create table parts as
        select stamp, line, unnest(regexp_extract(regexp_replace(stamp, '[\\s\\pZ]+', ' ', 'g'),
            '{_PARTS}', ['date', 'clock', 'half', 'zone']))
        from stamps where not is_iso""")
    day = _formatted(scratch, date_format) if date_format else _settled(scratch)
    instant = "local" if zone == "UTC" else f"timezone({literal(zone)}, local)::timestamp"
    scratch.run(f"""
        create table times as
        with read as (
            select stamp, try_cast(stamp as timestamp) as local, '' as zone from stamps where is_iso
            union all
            select stamp, day + clock_time, if(is_epoch or zone similar to '[A-Za-z]+', 'Z', zone)
            from (select stamp, zone, day, {_CLOCK_TIME} as clock_time,
                    regexp_full_match(date, '{_EPOCH}') and {date_format is None} as is_epoch
                from parts join ({day}) using (date))
        ), placed as (
            select *, if(zone = '', {instant},
                try_cast(local::varchar || zone as timestamptz)::timestamp) as moment
            from read where year(local) between 1900 and 8999
        )
        select stamp, moment,
            replace(if(zone = '', local::varchar, moment::varchar || 'Z'), ' ', 'T') as iso
        from placed where moment is not null""")


def _formatted(scratch: Scratch, date_format: str) -> str:
    """A query for each `date` and its `day`, by the user's format."""
    import duckdb

    def parsed(text: str) -> str:
        return f"try_strptime({text}, {literal(date_format)})"

    try:
        scratch.run(f"select {parsed(literal(''))}")
    except duckdb.Error:
        raise InputError(
            f"--date-format {shown(date_format)} is not a format such as %d/%m/%Y"
        ) from None
    # The format may cover the time of day too.
    scratch.run(f"""update parts set date = stamp, clock = '',
            zone = {literal("Z" if "%z" in date_format else "")}
        where {parsed("stamp")} is not null""")
    return f"select distinct date, {parsed('date')}::timestamp as day from parts"


def _settled(scratch: Scratch) -> str:
    """A query for each `date` and its `day`, once the column has shown the order of its parts."""
    scratch.run(f"""
        create table dates as
        with spelled as (
            select date, min(line) as line, regexp_replace(date, '[-/., ]+', ' ', 'g') as words,
                try_cast(replace(date, ',', '.') as decimal(20, 7)) as number
            from parts group by date
        )
        select date, line,
            case
                when regexp_full_match(date, '{_EPOCH}')
                    then make_timestamp((number * if(number < 1e11, 1000000, 1000))::bigint)
                when regexp_full_match(date, '\\d{{5}}([.,]\\d+)?')
                    then timestamp '1899-12-30' + to_seconds(round(number * 86400))
                when regexp_matches(date, '^\\d{{4}}') then try_strptime(words, {_YEAR_FIRST})
                else try_strptime(words, {text_list(_NAMED_MONTHS)})
            end as certain,
            {_short("'%d %m %y', '%d %m %Y'")} as day_first,
            {_short("'%m %d %y', '%m %d %Y'")} as month_first,
            {_short("'%y %m %d'")} as year_first
        from spelled""")
    order = _order(scratch)
    return f"select date, coalesce(certain, {order}) as day from dates"


def _short(formats: str) -> str:
    numeric = r"regexp_full_match(words, '\d\d? \d\d? (\d\d|\d{4})')"
    return f"if({numeric}, try_strptime(words, [{formats}]), null)"


class _Readings(NamedTuple):
    date: str
    line: int
    day_first: datetime | None
    month_first: datetime | None
    year_first: datetime | None

    def __str__(self) -> str:
        return f"{shown(self.date)} on line {self.line}"


def _order(scratch: Scratch) -> str:
    """Which of day and month comes first in dates such as 01/02/2024."""
    query = f"""select {", ".join(_Readings._fields)} from dates
        where day_first is not null or month_first is not null order by line"""
    dates = [_Readings(*row) for row in scratch.run(query)]
    by_day = next((each for each in dates if not each.month_first), None)
    by_month = next((each for each in dates if not each.day_first), None)
    if by_day and by_month:
        raise InputError(
            f"{by_day} has the day first, but {by_month} the month; mend them, or choose with "
            "--date-format, which rejects the others"
        )
    unsure = next((each for each in dates if each.day_first != each.month_first), None)
    if unsure and not (by_day or by_month):
        raise _ambiguous(unsure, "the day or the month", "dmy", "mdy")
    order = "month_first" if by_month else "day_first"
    year_first = [each.year_first for each in dates if each.year_first]
    # A year of two digits is last by custom, unless the dates lie closer with it first.
    year_last = [getattr(each, order) for each in dates]
    if dates and len(year_first) == len(dates) and _span(year_first) < _span(year_last):
        raise _ambiguous(dates[0], "the day or the year", "dmy", "ymd")
    return order


def _span(days: list[datetime]) -> int:
    return (max(days) - min(days)).days


def _ambiguous(example: _Readings, choice: str, *orders: str) -> InputError:
    mark = next(character for character in example.date if not character.isdigit())
    year = "Y" if example.date[-4:].isdigit() else "y"
    one, other = (mark.join(f"%{part}" for part in order).replace("y", year) for order in orders)
    return InputError(
        f"{example} may start with {choice}, and no other date settles it; "
        f"say --date-format '{one}' or '{other}'"
    )
