"""A sample of an export as fields, and the guess at which field plays which part."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from basketwatch.files.vocabulary import DATES, IDS, ITEMS, NUMBERED, SALES, TIMES, plain

_DAY = r"\d{1,4}([-/.])\d\d?\1\d{2,4}|\d\d?[- ][^\W\d]{3,9}[- ]\d\d|[^\W\d]{3,9} \d\d?, \d{4}"
_DATE = re.compile(rf"{_DAY}|(19|20)\d\d(0\d|1[012])[0-3]\d(T|$)")
_CLOCK = re.compile(r"\d\d?:\d\d")
_STAMP_NUMBER = re.compile(r"(1\d{9}|1\d{12}|1\d{15}|[34]\d{4})(\.\d+)?$")
_AMOUNT = re.compile(r"[^\w\s]*\s?\d[\d.,]*[.,]\d\d?\s?[^\w\s]*$|-\d+$")

# Whole names in order of preference, then parts of names.
_TIME_NAMES = (*TIMES, *DATES, "soldat", "ts"), "time|date|datum|zeit|fecha|hora|heure|tijd|at$"
_SALE_WORDS = "|".join(
    (*SALES, "txn|trans|bill|check|cart|bon|beleg|rechnung|factur|commande|pedido")
)
_ID_NAMES = IDS, _SALE_WORDS
_ITEM_NAMES = (*ITEMS, "name", "title"), "sku|item|produ|arti[ck]|artí|upc|ean$|gtin|plu$|barcode"
# An order that was edited keeps the first quantity beside the current one.
_QUANTITIES = (
    "currentquantity",
    "quantity",
    "qty",
    "menge",
    "anzahl",
    "aantal",
    "antal",
    "cantidad",
    "quantité",
)
_QUANTITY_NAMES = (
    (*_QUANTITIES, "quantite", "qté", "quantità", "quantidade", "units"),
    "^q(uanti)?ty",
)
_PLACES = {
    "store": ("store", "shop", "branch", "location", "outlet", "filiale", "magasin", "tienda"),
    "region": ("region",),
    "country": ("country",),
    "till": ("till", "register", "terminal", "kasse", "caisse", "caja"),
}
Names = tuple[Sequence[str], str]


@dataclass(frozen=True)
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

    def settles(self, other: "Field") -> bool:
        """Whether rows that agree in this field nearly always agree in the other."""
        seen = defaultdict(set)
        for own, value in zip(self.values, other.values, strict=True):
            seen[own].add(value)
        return sum(len(values) == 1 for values in seen.values()) >= 0.8 * len(seen)


def column_field(name: str, values: Sequence[str]) -> Field:
    return Field(name, values, (plain(name),))


def is_date(text: str) -> bool:
    return bool(_DATE.match(text))


def by_name(fields: Iterable[Field], names: Names) -> list[Field]:
    """Those whose names fit, the likeliest first. A field that is often empty comes last."""
    whole, parts = names

    def rank(field: Field) -> int | None:
        if known := [whole.index(name) for name in field.spellings if name in whole]:
            return min(known)
        return len(whole) if parts and re.search(parts, field.spellings[0]) else None

    ranks = [(field, rank(field)) for field in fields if field.filled]
    found = [(2 * len(f.filled) < len(f.values), at, f) for f, at in ranks if at is not None]
    return [field for *_, field in sorted(found, key=lambda each: each[:2])]


def time_fields(fields: Sequence[Field]) -> list[Field]:
    """The time of sale, or its date and its time of day."""
    named = by_name(fields, _TIME_NAMES)
    ordered = [*named, *fields]
    date = _first(ordered, lambda f: f.mostly(_DATE) or (f in named and f.mostly(_STAMP_NUMBER)))
    clock = _first(ordered, lambda f: f.mostly(_CLOCK))
    if date is None:
        return []
    has_clock = any(set(_CLOCK.findall(value)) - {"00:00"} for value in date.filled)
    return [date, clock] if clock and not has_clock else [date]


def id_field(fields: Sequence[Field], times: Sequence[Field], one_item_a_row: bool) -> Field | None:
    """A receipt's id repeats from line to line, where a line's own does not."""
    named = by_name(_not_amounts(fields), _ID_NAMES)
    if not one_item_a_row:
        return _first(named, lambda f: 2 * f.distinct > len(f.values) or f.spellings[0] in IDS)
    repeating = [f for f in _not_amounts(fields) if 1 < f.distinct < len(f.filled)]
    of_a_sale = [f for f in repeating if all(f.settles(time) for time in times[:1])]
    likely = _first(named, lambda f: f in of_a_sale or (f in repeating and f.spellings[0] in IDS))
    usual = _first(named, lambda f: f.spellings[0] in IDS)
    by_content = max(of_a_sale, key=lambda f: f.distinct, default=None) if times else None
    return likely or usual or by_content or next(iter(named), None)


def named_item(fields: Sequence[Field]) -> Field | None:
    """A code is preferred to a name, but not one that many lines lack."""
    named = by_name(_not_amounts(fields), _ITEM_NAMES)
    fullest = max((len(field.filled) for field in named), default=0)
    return _first(named, lambda field: len(field.filled) >= 0.9 * fullest)


def item_by_content(fields: Sequence[Field], id_: Field | None) -> Field | None:
    """The most varied field, if possible of words, that is not the same all through a sale."""

    def merit(field: Field) -> tuple[bool, bool, int]:
        return not (id_ and id_.settles(field)), not "".join(field.filled).isdigit(), field.distinct

    return max(_not_amounts(fields), key=merit, default=None)


def quantity_field(fields: Sequence[Field]) -> Field | None:
    """Only by name, since a wrong guess would leave purchases out."""
    return next(iter(by_name(fields, _QUANTITY_NAMES)), None)


def place_fields(fields: Sequence[Field]) -> dict[str, Field]:
    places = {}
    for place, words in _PLACES.items():
        names = [word + end for end in (*NUMBERED, "nr", "code", "name") for word in words]
        if field := _first(
            by_name(fields, (names, "")), lambda f: len(f.filled) >= 0.9 * len(f.values) - 1
        ):
            places[place] = field
    return places


def _not_amounts(fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if field.filled and not field.mostly(_AMOUNT)]


def _first(fields: Iterable[Field], fits: Callable[[Field], bool]) -> Field | None:
    return next(filter(fits, fields), None)
