"""Numbers the items of a table's baskets. duckdb hands over hashes far quicker than text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from basketwatch.sources.files.sql import Fetching, Scratch, text_list

if TYPE_CHECKING:
    from basketwatch.mining.jit import Codes, Words
    from basketwatch.mining.rows import Rows


class HashedItems(NamedTuple):
    """Queries that are under way."""

    names: Fetching  # the distinct ones after their hashes, by hash
    hashes: Fetching
    lengths: Fetching

    def coded(self) -> tuple[Rows, list[str]] | None:
        """The baskets and the label of each code. None if two labels have the same hash."""
        from basketwatch.mining.rows import Rows, starts_of

        (known, labels), (hashes,), (lengths,) = (each.result() for each in self)
        if (known[1:] == known[:-1]).any():
            return None
        return Rows(starts_of(lengths), _places(known, hashes)), labels.tolist()


@contextmanager
def hashing_items(
    scratch: Scratch, chosen: str, exclude: Iterable[str | int]
) -> Iterator[HashedItems]:
    """`chosen` is a `from` clause that gives the same baskets in the same order each time."""
    kept = "items"
    if excluded := list(map(str, exclude)):
        kept = f"[item for item in items if item not in {text_list(excluded)}]"
    names = f"select distinct unnest({kept}) as name {chosen}"
    queries = [
        f"select hash(name) as hashed, name from ({names}) order by hashed",
        f"select hash(unnest({kept})) {chosen}",
        f"select len({kept}) {chosen}",
    ]
    with scratch.fetching(queries) as fetched:
        yield HashedItems(*fetched)


def _places(known: Words, hashes: Words) -> Codes:
    """Where each hash is among the sorted ones. Its top bits tell that for most, with no search."""
    import numpy as np

    by_top_bits = np.zeros(1 << 20, np.uint32)
    by_top_bits[(known >> 44).view(np.int64)] = np.arange(known.size)
    places = by_top_bits[(hashes >> 44).view(np.int64)]
    missed = np.flatnonzero(known[places] != hashes)
    places[missed] = known.searchsorted(hashes[missed])
    return places
