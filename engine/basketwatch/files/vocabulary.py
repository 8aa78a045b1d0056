"""The names by which each field's column is looked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from basketwatch.errors import InputError, shown
from basketwatch.files.options import FileOptions
from basketwatch.settings import InputSettings, Settings

SALES = ("basket", "transaction", "receipt", "invoice", "order", "ticket", "sale")
NUMBERED = ("id", "no", "number", "")

# Each in order of preference.
IDS = ("id", *(sale + ending for ending in NUMBERED for sale in SALES), "tid")
TIMES = (
    *(sale + word for word in ("time", "timestamp", "datetime") for sale in ("", *SALES)),
    "createdat",
)
DATES = tuple(sale + "date" for sale in ("", *SALES))
ITEMS = (
    *("items", "item", "products", "product", "sku", "stockcode", "itemid", "productid"),
    *("itemcode", "productcode", "itemname", "productname", "itemdescription", "description"),
)


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def mostly_dated(rows: Sequence[Sequence[str]]) -> bool:
    dated = sum(any(re.match(r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b", c) for c in row) for row in rows)
    return 2 * dated > sum(map(any, rows))


@dataclass(frozen=True)
class Wanted:
    """A column to look for."""

    names: tuple[str, ...]
    remedy: str
    required: bool = False

    def find(self, header: Sequence[str]) -> list[int]:
        """The columns that have the most preferred name."""
        plain_header = [plain(cell) for cell in header]
        for name in self.names:
            if name in header:
                return [at for at, cell in enumerate(header) if cell == name]
            if (key := plain(name)) in plain_header:
                return [at for at, cell in enumerate(plain_header) if cell == key]
        return []

    def column(self, header: Sequence[str]) -> int | None:
        found = self.find(header)
        if len(found) > 1:
            raise InputError(f"two columns are called {shown(header[found[0]])}; rename one")
        if not found and self.required:
            raise self.missing(header)
        return found[0] if found else None

    def missing(self, header: Sequence[str], otherwise: str = "") -> InputError:
        columns = ", ".join([shown(cell) for cell in header if cell][:20])
        return InputError(
            f"there is no column {shown(self.names[0])} among {columns}; "
            f"name the right one with {self.remedy}{otherwise}"
        )


@dataclass(frozen=True)
class Vocabulary:
    """A flag or setting names one column, which must exist. Otherwise the usual names do."""

    id: Wanted
    time: tuple[Wanted, Wanted] | tuple[Wanted]
    item: Wanted
    quantity: Wanted
    version: Wanted
    void: Wanted
    fields: dict[str, Wanted]  # context and scope, by their keys in a message

    @classmethod
    def of(cls, settings: Settings, options: FileOptions) -> "Vocabulary":
        given, default = settings.input, InputSettings()
        times = options.time_column or (() if given.time == default.time else given.time)
        quantity = given.quantity if isinstance(given.quantity, str) else None
        fields: dict[str, Wanted] = {}
        for field in (*settings.blocks.context, *given.scope):
            key = given.context.get(field, field)
            names = (key,) if field in given.context else (key, *(key + end for end in NUMBERED))
            required = field in settings.blocks.context
            fields.setdefault(key, Wanted(names, "context under [input]", required))
        return cls(
            _wanted("id", options.id_column or (given.id != default.id and given.id), IDS),
            _times((times,) if isinstance(times, str) else times),
            _wanted(
                "item",
                options.item_column or (given.items != default.items and given.items),
                ITEMS,
            ),
            _wanted(
                "quantity",
                options.quantity_column or quantity,
                ("quantity", "qty") if given.quantity else (),
            ),
            Wanted((given.version,), "version under [input]", given.version != default.version),
            Wanted((given.void,), "void under [input]", given.void != default.void),
            fields,
        )

    def fit(self, row: Sequence[str]) -> int:
        """How many of the wanted columns a row names, if the item's is one of them."""
        others = (self.id, *self.time, self.quantity, *self.fields.values())
        return 1 + sum(bool(each.find(row)) for each in others) if self.item_columns(row) else 0

    def header_in(self, rows: Sequence[Sequence[str]]) -> int | None:
        """Which row names the columns: the one that fits best, since a title may name some too.

        Below the first row, one familiar word is not proof enough.
        """

        def merit(at: int) -> tuple[bool, int, int]:
            words = sum(bool(cell) and not cell[0].isdigit() for cell in rows[at])
            return self.names_a_sale(rows[at]), self.fit(rows[at]), words

        named = [at for at, row in enumerate(rows) if self.item_columns(row)]
        if not named:
            return None
        best = max(named, key=merit)
        if self.names_a_sale(rows[best]) or self.item.required:
            return best
        at = named[0]
        is_title = sum(map(bool, rows[at])) == 1 and mostly_dated(rows[at + 1 :])
        return None if is_title or any(map(any, rows[:at])) else at

    def names_a_sale(self, row: Sequence[str]) -> bool:
        return any(wanted.find(row) for wanted in (self.id, *self.time))

    def item_columns(self, header: Sequence[str]) -> list[int]:
        """A run of columns such as "Item 1", "Item 2", or else those with the item's name."""
        pattern = r"(item|product)\d+"
        run = [at for at, cell in enumerate(header) if re.fullmatch(pattern, plain(cell))]
        return run if len(run) > 1 and not self.item.required else self.item.find(header)


def _wanted(role: str, named: str | bool | None, usual: tuple[str, ...]) -> Wanted:
    required = bool(named)
    return Wanted((str(named),) if required else usual, f"--{role}-column", required)


def _times(named: tuple[str, ...]) -> tuple[Wanted, Wanted] | tuple[Wanted]:
    if len(named) == 1:
        return (_wanted("time", named[0], ()),)
    date, clock = named or (None, None)
    return _wanted("time", date, DATES), _wanted("time", clock, TIMES)
