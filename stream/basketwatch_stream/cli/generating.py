"""The command that makes data: generate."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Literal

import orjson
from cyclopts import Parameter, validators

from basketwatch.errors import InputError
from basketwatch_stream.cli.terminal import announce_compiling

AtLeastOne = Annotated[int, Parameter(validator=validators.Number(gte=1))]
_BASKETS_AT_ONCE = 100_000


def generate(
    *,
    baskets: Annotated[AtLeastOne, Parameter(alias="-D")] = 10_000,
    size: Annotated[float, Parameter(alias="-T")] = 10,
    pattern_size: Annotated[float, Parameter(alias="-I")] = 4,
    patterns: Annotated[int, Parameter(alias="-L")] = 2000,
    items: Annotated[int, Parameter(alias="-N")] = 1000,
    correlation: float = 0.5,
    max_size: int | None = None,
    max_pattern_size: int | None = None,
    seed: int = 0,
    start: date = date(2024, 1, 1),
    days: AtLeastOne = 1,
    stores: AtLeastOne = 1,
    format: Literal["jsonl", "dat"] = "jsonl",
) -> None:
    """Print synthetic baskets, made as by IBM's Quest generator.

    Args:
        baskets: How many in all.
        size: The mean number of items in a basket.
        pattern_size: The mean number of items in a pattern.
        patterns: How many patterns the baskets are filled from.
        items: How many different items there are.
        correlation: The mean share of a pattern that comes from the one before.
        max_size: The most items in a basket.
        max_pattern_size: The most items in a pattern.
        seed: The same seed gives the same baskets.
        start: The first day of sales.
        days: How many days the sales are spread over.
        stores: How many stores they are dealt to.
        format: Messages, or one basket a line with no times.
    """
    from basketwatch.mining.quest import Quest, QuestGenerator

    if days > (date.max - start).days:
        raise InputError("--days runs past the year 9999")
    announce_compiling()
    quest = Quest(
        size, pattern_size, patterns, items, correlation, max_size, max_pattern_size, seed
    )
    generator, sales = QuestGenerator(quest), Sales(baskets, start, days, stores, f"q{seed}")
    for first in range(0, baskets, _BASKETS_AT_ONCE):
        some = generator.baskets(min(_BASKETS_AT_ONCE, baskets - first)).sorted_items().to_lists()
        if format == "dat":
            sys.stdout.writelines(f"{' '.join(map(str, basket))}\n" for basket in some)
        else:
            sys.stdout.buffer.writelines(line + b"\n" for line in sales.messages(some, first))


@dataclass(frozen=True)
class Sales:
    """Spreads baskets evenly over some days, and deals them to stores in turn."""

    baskets: int
    start: date
    days: int
    stores: int
    name: str = "q"

    def messages(self, baskets: list[list[int]], first: int = 0) -> Iterator[bytes]:
        midnight = datetime(self.start.year, self.start.month, self.start.day, tzinfo=UTC)
        for number, basket in enumerate(baskets, first):
            message = {
                "id": f"{self.name}-{number}",
                "time": midnight + timedelta(seconds=86_400 * self.days * number // self.baskets),
                "store": str(number % self.stores + 1),
                "items": list(map(str, basket)),
            }
            yield orjson.dumps(message, option=orjson.OPT_UTC_Z)
