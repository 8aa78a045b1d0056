"""Chooses the column of each part of a basket."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from basketwatch.sources.files import roles
from basketwatch.sources.files.column_names import ColumnNames, WantedColumn
from basketwatch.sources.files.roles import Field


@dataclass(frozen=True)
class ChosenColumns:
    """Counted from 0."""

    items: tuple[int, ...] = ()
    id: int | None = None
    time: tuple[int, ...] = ()
    quantity: int | None = None
    places: dict[str, int] = field(default_factory=dict)


def choose_columns(every: Sequence[Field], naming: ColumnNames, *, bold: bool) -> ChosenColumns:
    """A flag or setting wins. Otherwise the cells choose among the columns with a usual name.

    A `bold` choice, which the user is shown before it counts, may fall on any column.
    """
    header = [each.path for each in every]

    def flagged(*wanted: WantedColumn) -> list[Field]:
        found = (each.column(header) for each in wanted if each.required)
        return [every[column] for column in found if column is not None]

    taken = flagged(naming.id, *naming.time, naming.item, naming.quantity, naming.line)
    run = [every[column] for column in naming.item_run(header)]
    taken += run

    def free(*wanted: WantedColumn) -> list[Field]:
        left = [each for each in every if each.path and each not in taken]
        return left if bold else [f for f in left if any(f.spellings[0] in w.names for w in wanted)]

    def take(wanted: WantedColumn, guess: Field | None, *last_resort: Field) -> Field | None:
        chosen = next(filter(None, [*flagged(wanted), guess, *last_resort]), None)
        if chosen:
            taken.append(chosen)
            WantedColumn((chosen.path,), wanted.remedy).column(header)  # refuses two of one name
        return chosen

    def called(wanted: WantedColumn) -> list[Field]:
        """For a column whose first cells are empty or odd."""
        return [every[at] for at in wanted.find(header) if every[at] not in taken]

    times = flagged(*naming.time) or roles.time_fields(free(*naming.time))
    times = times or [each for each in called(naming.time[0]) if not each.mostly(roles.CLOCK)][:1]
    for time in times:
        take(WantedColumn((), ""), time)
    places = roles.place_fields(free()) if bold else {}
    taken += places.values()
    counts = [each for each in called(naming.quantity) if each.spellings[0] != "units"]
    quantity = take(naming.quantity, roles.quantity_field(free(naming.quantity)), *counts)
    item = None
    if not run:
        # Which cells are empty differs from file to file, and a store needs one kind of item.
        guess = roles.named_item(free(naming.item), least_share=0.9 if bold else 0)
        item = take(naming.item, guess, *called(naming.item))
    one_a_row = not run and not (item and item.spellings[0] in ("items", "products"))
    guess = roles.id_field(free(naming.id), times, one_a_row)
    id_ = take(naming.id, guess, *called(naming.id))
    numbering = item and id_ and not naming.item.required and roles.numbers_lines(item, id_)
    if bold and not run and (item is None or numbering):
        item = roles.item_by_content(free(), id_) or item
    return ChosenColumns(
        tuple(map(every.index, [item] if item else run)),
        every.index(id_) if id_ else None,
        tuple(map(every.index, times)),
        every.index(quantity) if quantity else None,
        {name: every.index(each) for name, each in places.items()},
    )
