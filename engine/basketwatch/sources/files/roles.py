"""A sample of an export as fields, and the guess at which field plays which part."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from basketwatch.sources.files.column_names import (
    CLOCKS,
    IDS,
    ITEMS,
    NUMERIC_DATE,
    PLACES,
    QUANTITIES,
    SALES,
    TIMES,
    folded_name,
    place_names,
)
from basketwatch.sources.files.dates import MIDNIGHT, NO_DAY

_DAY = NUMERIC_DATE + r"|\d\d?[- ][^\W\d]{3,9}[- ]\d\d|[^\W\d]{3,9} \d\d?, \d{4}"
DATE = re.compile(rf"{_DAY}|(19|20)\d\d(0\d|1[012])[0-3]\d(T|$)")
CLOCK = re.compile(rf"\d\d?:\d\d|({NO_DAY})\b|({NO_DAY})T")
_CLOCK_NUMBER = re.compile(r"\d{1,6}$|0?[.,]\d+$")
_WITH_CLOCK = re.compile(r"\d:\d\d|^\d{5}[.,]\d*[1-9]")
_SOME_DIGITS = re.compile(r"(\D*\d){3}")
_NUMBER = re.compile(r"\W*\d")
_STAMP_NUMBER = re.compile(r"(1\d{9}|1\d{12}|1\d{15}|[34]\d{4})(\.\d+)?$")
_AMOUNT = re.compile(r"(?!\d{3,}\.0$)[^\w\s]*\s?\d[\d.,]*[.,]\d\d?\s?[^\w\s]*$|-\d+$")

# Whole names in order of preference, then parts of names.
_TIME_NAMES = TIMES, "time|date|datum|zeit|fecha|hora|heure|tijd|at$"
_ID_NAMES = IDS, "|".join((*SALES.split(), "check|cart|bon|beleg|rechnung|factur|commande|pedido"))
_ITEM_NAMES = (*ITEMS, "name", "title"), "sku|item|produ|arti[ck]|artí|upc|ean$|gtin|plu$|barcode"
_QUANTITY_NAMES = QUANTITIES, "^q(uanti)?ty(?!.*(return|refund|cancel|stock|hand))"
Names = tuple[Sequence[str], str]


@dataclass(frozen=True, eq=False)
class Field:
    """A column, or a path in a message, with its value in each row. A missing one is empty."""

    path: str
    values: Sequence[str]
    spellings: tuple[str, ...]  # the names that it may be known by, all plain

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.values))

    @property
    def distinct(self) -> int:
        return len(set(self.filled))

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.match(value)) for value in self.filled) > len(self.filled)

    def settles(self, other: Field, share: float = 0.8) -> bool:
        """Whether rows that agree in this field nearly always agree in the other."""
        seen = defaultdict(set)
        for own, value in zip(self.values, other.values, strict=True):
            seen[own].add(value)
        return sum(len(values) == 1 for values in seen.values()) >= share * len(seen)


def rows_below(head: Sequence[list[str]], at: int) -> list[list[str]]:
    """Those that are not empty, each at least as wide as the header, which is row `at`."""
    return [row + [""] * (len(head[at]) - len(row)) for row in head[at + 1 :] if any(row)]


def column_fields(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Field]:
    names = list(map(folded_name, header))
    if "lineitemname" in names:  # as from Shopify, whose orders have names such as #1001
        names = ["ordername" if name == "name" else name for name in names]
    return [Field(path, [row[at] for row in rows], (names[at],)) for at, path in enumerate(header)]


def by_name(fields: Iterable[Field], names: Names, sparse_last: bool = True) -> list[Field]:
    """Those whose names fit, the likeliest first."""
    whole, parts = names

    def rank(field: Field) -> int | None:
        if known := [whole.index(name) for name in field.spellings if name in whole]:
            return min(known)
        return len(whole) if parts and re.search(parts, field.spellings[0]) else None

    ranks = [(field, rank(field)) for field in fields if field.filled]
    found = [
        (sparse_last and 2 * len(field.filled) < len(field.values), at, field)
        for field, at in ranks
        if at is not None
    ]
    return [field for *_, field in sorted(found, key=lambda each: each[:2])]


def time_fields(fields: Sequence[Field]) -> list[Field]:
    """The time of sale, or its date and its time of day."""
    named = by_name(fields, _TIME_NAMES)
    ordered = [*named, *fields]
    clocks = [
        field
        for field in ordered
        if field.mostly(CLOCK) or (field.spellings[0] in CLOCKS and field.mostly(_CLOCK_NUMBER))
    ]

    def is_dated(field: Field) -> bool:
        if field.spellings[0] in TIMES:
            return field.mostly(_SOME_DIGITS)
        return field.mostly(DATE) or (field in named and field.mostly(_STAMP_NUMBER))

    date = _first(ordered, lambda field: field not in clocks and is_dated(field))
    if date is None:
        return [field for field in clocks if field.mostly(_STAMP_NUMBER)][:1]
    has_clock = any(_WITH_CLOCK.search(re.sub(MIDNIGHT, "", value)) for value in date.filled)
    return [date] if has_clock else [date, *clocks[:1]]


def id_field(fields: Sequence[Field], times: Sequence[Field], one_item_a_row: bool) -> Field | None:
    """A receipt's id repeats from line to line, where a line's own does not."""
    named = by_name(_not_amounts(fields), _ID_NAMES)
    if not one_item_a_row:
        return _first(named, lambda f: 2 * f.distinct > len(f.values) or f.spellings[0] in IDS)
    repeating = [f for f in _not_amounts(fields) if 1 < f.distinct < len(f.filled)]
    of_a_sale = [f for f in repeating if all(f.settles(time) for time in times[:1])]
    usual = [field for field in named if field.spellings[0] in IDS]
    # Shuffled lines show no repeats. Beside a receipt's number, a bare "id" is the line's own.
    # A column called just "sale" or "bill" may hold an amount, so it is not a sure id.
    sure = [field for field in usual if field.spellings[0] not in SALES.split()]
    if any(field.spellings[0] != "id" for field in sure):
        usual = [f for f in usual if f.spellings[0] != "id" or f in repeating]
    usual.sort(key=lambda field: 10 * len(field.filled) < 9 * len(field.values))
    likely = _first([*usual, *named], lambda f: f in of_a_sale or (f in repeating and f in sure))
    by_content = max(of_a_sale, key=lambda f: f.distinct, default=None) if times else None
    return likely or next(iter(usual), None) or by_content or next(iter(named), None)


def named_item(fields: Sequence[Field], least_share: float = 0.9) -> Field | None:
    """A code is preferred to a name, but not one that many lines lack, nor a line's number."""
    named = by_name(_not_amounts(fields), _ITEM_NAMES, sparse_last=least_share > 0)
    if named[1:] and _is_numbering(named[0]) and not named[0].settles(named[1], share=1):
        del named[0]
    fullest = max((len(field.filled) for field in named), default=0)
    return _first(named, lambda field: len(field.filled) >= least_share * fullest)


def numbers_lines(field: Field, id_: Field) -> bool:
    """Whether it counts 1, 2, 3 or 10, 20, 30 within each of several sales."""
    sales = defaultdict(list)
    for sale, value in zip(id_.values, field.values, strict=True):
        sales[sale].append(value)
    return 2 < len(sales) < len(field.values) and all(map(_counts_up, sales.values()))


def _is_numbering(field: Field) -> bool:
    """Lines' numbers start at 1 or 10, and no other is more common."""
    counts = Counter(field.filled)
    first = min(counts, key=lambda value: (len(value), value))
    return _counts_up(list(counts)) and counts[first] == max(counts.values())


def _counts_up(values: list[str]) -> bool:
    spelled = {value.lstrip("0") for value in values}
    return any(spelled == {f"{at + 1}{ten}" for at in range(len(values))} for ten in ("", "0"))


def item_by_content(fields: Sequence[Field], id_: Field | None) -> Field | None:
    """The most varied field, if possible of words, that is not the same all through a sale."""

    def merit(field: Field) -> tuple[bool, bool, int]:
        return not (id_ and id_.settles(field)), not "".join(field.filled).isdigit(), field.distinct

    return max(_not_amounts(fields), key=merit, default=None)


def quantity_field(fields: Sequence[Field]) -> Field | None:
    """Only by name, since a wrong guess would leave purchases out."""
    return _first(by_name(fields, _QUANTITY_NAMES), lambda field: field.mostly(_NUMBER))


def place_fields(fields: Sequence[Field]) -> dict[str, Field]:
    places = {}
    for place in PLACES:
        names = place_names(place)
        if field := _first(
            by_name(fields, (names, "")), lambda f: len(f.filled) >= 0.9 * len(f.values) - 1
        ):
            places[place] = field
    return places


def opens_sales(field: Field, sales: Sequence[tuple[str, ...]]) -> bool:
    """Whether it is filled on the first line of a sale alone, as in an export of orders."""
    first: dict[tuple[str, ...], str] = {}
    later = []
    for sale, value in zip(sales, field.values, strict=True):
        if sale in first:
            later.append((first[sale], value))
        first.setdefault(sale, value)
    return any(above for above, _ in later) and not any(value for _, value in later)


def _not_amounts(fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if field.filled and not field.mostly(_AMOUNT)]


def _first(fields: Iterable[Field], fits: Callable[[Field], bool]) -> Field | None:
    return next(filter(fits, fields), None)
