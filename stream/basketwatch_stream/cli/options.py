"""The options that several commands share."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from cyclopts import Parameter

from basketwatch.errors import InputError, shown
from basketwatch.files import FileOptions

DEFAULT_DATA = Path("basketwatch-data")
_DEFAULT_CONFIG = Path("basketwatch.toml")

Data = Annotated[Path, Parameter(help="The folder of the store.")]
ConfigFile = Annotated[
    Path | None, Parameter(help="The settings file; basketwatch.toml if there is one.")
]
Broker = Annotated[str | None, Parameter(help="Go through Kafka at HOST:PORT.")]
Reading = Annotated[FileOptions | None, Parameter(name="*", group="Reading files", negative=())]
Format = Annotated[
    Literal["table", "csv", "json"], Parameter(help="How to print; json is one whole answer.")
]


def read_settings_file(path: Path | None) -> dict[str, Any] | None:
    from basketwatch.settings import read_config

    if path is None and not _DEFAULT_CONFIG.exists():
        return None
    return read_config(path or _DEFAULT_CONFIG)


@dataclass(frozen=True)
class RequestOptions:
    """A request's fields as flags."""

    kind: str | None = None
    """rules (the default), itemsets, closed, maximal or blocks."""

    where: list[str] = field(default_factory=list)
    """FIELD=VALUE, such as store=367 or weekday=sat. Repeat it for more values or fields."""

    from_: Annotated[str | None, Parameter(name="--from")] = None
    """The year, month, date or time to start at."""

    to: str | None = None
    """The year, month, date or time to stop before."""

    support: float | None = None
    """The least share of baskets, such as 0.01."""

    min_count: int | None = None
    """The least number of baskets, in place of --support."""

    confidence: float | None = None
    """The least confidence of a rule; 0.5 by default."""

    max_length: int | None = None
    """The most items in an itemset or a whole rule."""

    max_consequent: int | None = None
    """The most items on a rule's right; 1 by default."""

    contains: list[str] = field(default_factory=list)
    """An item that each row must hold. Repeat it for more."""

    antecedent: list[str] = field(default_factory=list)
    """An item that each rule must have on its left."""

    consequent: list[str] = field(default_factory=list)
    """An item that each rule must have on its right."""

    prune: bool = False
    """Drop a rule if one with a smaller left side is at least as confident."""

    sort: str | None = None
    """The measure to sort by, descending."""

    top: int | None = None
    """How many rows; all by default."""

    strategy: str | None = None
    """auto (the default), toarm or scan. All give the same rows."""

    explain: bool = False
    """Tell what ran."""

    request: str | None = None
    """A whole request as JSON. Other flags override its fields."""

    def to_request(self) -> dict[str, Any]:
        try:
            request = orjson.loads(self.request or "{}")
        except orjson.JSONDecodeError as error:
            raise InputError(f"--request is not JSON: {error}") from None
        if not isinstance(request, dict):
            raise InputError('--request is a JSON object, such as {"kind": "rules"}')
        for each in fields(self):
            value = getattr(self, each.name)
            if each.name != "request" and value is not None and value is not False and value != []:
                request[each.name.rstrip("_")] = _where(value) if each.name == "where" else value
        return request


Asking = Annotated[RequestOptions | None, Parameter(name="*", group="Request", negative=())]


def _where(conditions: list[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where is FIELD=VALUE, such as store=367, not {shown(condition)}")
        where.setdefault(name, []).append(value)
    return where
