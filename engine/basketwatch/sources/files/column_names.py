"""The names by which each field's column is looked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from basketwatch.errors import InputError, shown
from basketwatch.settings import InputSettings, Settings
from basketwatch.sources.files.options import FileOptions


def _names(starts: str, ends: Sequence[str] = ("",)) -> tuple[str, ...]:
    return tuple(start + end for end in ends for start in starts.split())


SALES = "basket transaction receipt invoice order ticket sale txn trans bill"
_FOREIGN_SALES = "bon kassenbon beleg rechnung rechnungs facture factura commande pedido"
_NUMBERED = ("id", "no", "number", "nr", "num", "nummer", "")
_CLOCKED = ("time", "timestamp", "datetime")

# Each in order of preference.
IDS = ("id", *_names(f"{SALES} {_FOREIGN_SALES}", _NUMBERED), "ordername", "tid")
CLOCKS = ("time", *_names(SALES, ["time"]), *_names("timeofday uhrzeit zeit hora heure tijd"))
TIMES = (
    *(*_CLOCKED, *_names(f"{SALES} sales purchase", _CLOCKED), "soldat"),
    *("date", *_names(f"{SALES} sales purchase business", ["date"])),
    *_names("dateofsale datum fecha"),
    *("createdat", "ts"),  # may be when the row was written, and not the sale made
    *CLOCKS,
)
ITEMS = (
    *_names("items item products product sku stockcode itemid productid itemcode productcode"),
    *_names("itemname productname itemdescription description lineitemsku lineitemname lineitems"),
    *_names("artikel artikelnr artikelnummer article artículo articulo produit producto"),
    *_names("upc ean gtin plu barcode"),
)
QUANTITIES = (
    "currentquantity",  # an order that was edited keeps the first quantity beside this one
    *_names("quantity qty units", ("", "sold", "ordered", "purchased")),
    *_names("item lineitem line product sales sold order", ("quantity", "qty")),
    *_names("menge anzahl aantal antal cantidad quantité quantite qté quantità quantidade"),
)
NUMERIC_DATE = r"\d{1,4}([-/.])\d\d?\1\d{2,4}"
_ITEM_IN_RUN = re.compile(r"(item|product)\d+")
PLACES = {
    "store": "store shop branch location outlet filiale magasin tienda",
    "region": "region",
    "country": "country",
    "till": "till register terminal kasse caisse caja",
}


def place_names(place: str) -> tuple[str, ...]:
    words = PLACES[place].split() if place in PLACES else [place]
    return tuple(word + end for word in words for end in ("", *_NUMBERED, "code", "name"))


@lru_cache(1 << 12)
def folded_name(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def mostly_dated(rows: Sequence[Sequence[str]]) -> bool:
    dated = sum(any(re.match(rf"{NUMERIC_DATE}\b", c) for c in row) for row in rows)
    return 2 * dated > sum(map(any, rows))


@dataclass(frozen=True)
class WantedColumn:
    """A column to look for."""

    names: tuple[str, ...]
    remedy: str
    required: bool = False

    def find(self, header: Sequence[str]) -> list[int]:
        """The columns that have the most preferred name."""
        folded_header = [folded_name(cell) for cell in header]
        present = set(folded_header)
        for name in (name for name in self.names if folded_name(name) in present):
            if name in header:
                return [at for at, cell in enumerate(header) if cell == name]
            return [at for at, cell in enumerate(folded_header) if cell == folded_name(name)]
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
class ColumnNames:
    """A flag or setting names one column, which must exist. Otherwise the usual names do."""

    id: WantedColumn
    time: tuple[WantedColumn, ...]  # two only if the user names a date and a time of day
    item: WantedColumn
    quantity: WantedColumn
    version: WantedColumn
    void: WantedColumn
    line: WantedColumn
    fields: dict[str, WantedColumn]  # context and scope, by their keys in a message
    item_key: str  # where the item column holds objects, as in "lines[].sku"
    line_key: str  # the same for a line's id
    turned_off: tuple[str, ...]  # columns that are neither a version or a void, nor an item

    @classmethod
    def of(cls, settings: Settings, options: FileOptions) -> ColumnNames:
        given, default = settings.input, InputSettings()
        times = options.time_column or (() if given.time == default.time else given.time)
        times = (times,) if isinstance(times, str) else times
        quantity = given.quantity if isinstance(given.quantity, str) else None
        item = options.item_column or (given.items if given.items != default.items else "")
        column, _, item_key = item.partition("[].")
        line = options.line_column or given.line or ""
        line_key = line.partition("[].")[2]
        fields: dict[str, WantedColumn] = {}
        for field in (*settings.blocks.context, *given.scope):
            key = given.context.get(field, field)
            names = (key,) if field in given.context else place_names(field)
            required = field in settings.blocks.context
            fields.setdefault(key, WantedColumn(names, "context under [input]", required))
        return cls(
            _wanted("id", options.id_column or (given.id != default.id and given.id), IDS),
            tuple(_wanted("time", name, TIMES) for name in times or [None]),
            WantedColumn((item, column), "--item-column", True)
            if item
            else _wanted("item", None, ITEMS),
            _wanted(
                "quantity",
                options.quantity_column or quantity,
                QUANTITIES if given.quantity else (),
            ),
            _wanted_mark("version", given.version),
            _wanted_mark("void", given.void),
            WantedColumn((line,) if line else (), "--line-column", bool(line) and not line_key),
            fields,
            item_key,
            line_key,
            tuple(role for role in ("version", "void") if not getattr(given, role)),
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
        return self.item_run(header) or self.item.find(header)

    def item_run(self, header: Sequence[str]) -> list[int]:
        """Columns such as "Item 1" and "Item 2", unless the user has named one."""
        run = [at for at, cell in enumerate(header) if _ITEM_IN_RUN.fullmatch(folded_name(cell))]
        return run if len(run) > 1 and not self.item.required else []


def _wanted(role: str, named: str | bool | None, usual: tuple[str, ...]) -> WantedColumn:
    required = bool(named)
    return WantedColumn((str(named),) if required else usual, f"--{role}-column", required)


def _wanted_mark(role: str, named: str | bool) -> WantedColumn:
    names = (named,) if isinstance(named, str) else ()
    return WantedColumn(names, f"{role} under [input]", names not in ((), (role,)))
