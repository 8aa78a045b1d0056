"""[catalogue] and [stores]: the files that things are looked up in."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec import Struct

from basketwatch.answers.request import AS_SOLD
from basketwatch.errors import InputError
from basketwatch.settings.values import ColumnMap, Name, check_context


class LookupSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A table in a file."""

    section: ClassVar[str]

    file: Name
    sheet: Name | None = None
    encoding: Name | None = None

    @property
    def title(self) -> str:
        return f"[{self.section}] {self.file}"

    @property
    def columns(self) -> tuple[str, ...]:
        """Those to read, the key first."""
        raise NotImplementedError


class CatalogueSettings(LookupSettings, frozen=True):
    """The file that gives items display names and levels."""

    section: ClassVar[str] = "catalogue"

    item: Name = "item"
    name: Name | None = None
    levels: ColumnMap = ()

    def __post_init__(self) -> None:
        if not (self.name or self.levels):
            raise InputError('give name or levels, such as levels = ["category"]')
        if AS_SOLD in self.levels or "" in self.levels:
            raise InputError(
                f'a level cannot be called "{AS_SOLD}" or ""; name it as in {{ group = "code" }}'
            )
        if len(set(self.levels)) < len(self.levels):
            raise InputError("levels names one twice")

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.item, *_columns_of(self.levels), *filter(None, [self.name]))


class StoresSettings(LookupSettings, frozen=True):
    """The file that gives more context for each value of one context field."""

    section: ClassVar[str] = "stores"

    key: Name = "store"
    column: Name | None = None  # that holds the key; by default the one of its name
    context: ColumnMap = ()

    def __post_init__(self) -> None:
        if not self.context:
            raise InputError('give the fields to look up, such as context = ["region"]')
        check_context(self.context, "[stores]")

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column or self.key, *_columns_of(self.context))


def _columns_of(columns: ColumnMap) -> Iterable[str]:
    return columns.values() if isinstance(columns, dict) else columns
