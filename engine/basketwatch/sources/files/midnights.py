"""Tells whether the tables of a load have dates at 00:00, as data frames and databases save them.

That matters only where the business day starts at another time.
"""

from basketwatch.settings import BlockSettings
from basketwatch.sources.batch import Origin
from basketwatch.sources.files.dates import AT_MIDNIGHT, day_start, in_utc
from basketwatch.sources.files.sale_lines import Shape
from basketwatch.sources.files.sql import Scratch


class Midnights:
    def __init__(self, scratch: Scratch, blocks: BlockSettings) -> None:
        self._scratch, self._blocks = scratch, blocks
        self._may_be_dates = blocks.day_starts != "00:00"
        self._has_clocks = False
        self._receipts = set[tuple[str, str]]()  # up to two of each table

    def add(self, shape: Shape, origin: Origin) -> bool:
        """Look at the table just read. Returns whether its times depend on the other tables."""
        if not (self._may_be_dates and shape.has_time):
            return False
        if self._scratch.run(f"select 1 from written where not ({AT_MIDNIGHT}) limit 1"):
            self._may_be_dates = False
            return False
        [ends] = self._scratch.run("select min(id), max(id) from lines")
        self._receipts |= {("" if shape.has_id else origin.name, id_) for id_ in ends if id_}
        has_clocks = bool(self._scratch.run("select 1 from written where has_clock limit 1"))
        self._has_clocks |= has_clocks
        return has_clocks

    @property
    def are_dates(self) -> bool:
        """Whether there are several receipts, and none has another time of day."""
        return self._may_be_dates and self._has_clocks and len(self._receipts) > 1

    def move_to_day_start(self) -> None:
        """Have `lines` take each 00:00 for the date of a business day."""
        local = f"(local::date + {day_start(self._blocks)})"
        self._scratch.run(f"""
            alter view lines rename to lines_at_midnight;
            create view lines as select * replace (
                {in_utc(local, self._blocks)} as moment, {local} as local, local::date as day
            ) from lines_at_midnight""")
