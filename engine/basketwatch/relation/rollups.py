"""Roll-ups: all contexts of a month or a day as one tuple, so that thin blocks answer quickly.

They are derived data and live in the cache, under a key that changes whenever their blocks do.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from cachetools import LRUCache

from basketwatch.blocks.patterns import mine_block
from basketwatch.mining.rows import Rows
from basketwatch.mining.thresholds import min_count_for
from basketwatch.relation.blocks import Blocks, Piece
from basketwatch.relation.relation import Relation
from basketwatch.relation.selection import Selection

_MAX_BASKETS = 500_000
_LARGE_BLOCK = 10_000  # blocks of this size on average gain nothing from a roll-up


class _Run(NamedTuple):
    """Pieces, and the key to roll them up under if the time has come."""

    pieces: list[Piece]
    key: Hashable = None


class RollUps:
    """A roll-up costs about one search, so it is built when it is wanted for the second time."""

    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        self._wanted: LRUCache[Hashable, bool] = LRUCache(10_000)

    def cover(self, selection: Selection, rolled_up: bool) -> tuple[list[Piece], str | None]:
        """The selected blocks as they stand at one moment, and that moment's `through`."""
        relation = self._relation
        with relation.lock:
            intervals = relation.intervals(selection)
            if rolled_up and selection.all_contexts:
                runs = list(self._runs(intervals, selection, "month"))
            else:
                runs = [_Run(self._pieces(intervals, selection))]
            through = relation.through
        return [piece for run in runs for piece in self._built(run)], through

    def _runs(self, intervals: Sequence[int], selection: Selection, period: str) -> Iterator[_Run]:
        relation, day_of = self._relation, self._relation.calendar.day_of
        period_of = day_of if period == "day" else lambda interval: day_of(interval).replace(day=1)
        for _, grouped in groupby(intervals, period_of):
            members = tuple(grouped)
            key = members, relation.changed_at(members)
            if built := relation.cached(key):
                yield _Run([Piece(built)])
                continue
            blocks, baskets = map(sum, zip(*map(relation.size, members), strict=True))
            if baskets > _MAX_BASKETS and period == "month":
                yield from self._runs(members, selection, "day")
                continue
            useful = blocks > 1 and 0 < baskets <= min(_MAX_BASKETS, blocks * _LARGE_BLOCK)
            yield _Run(self._pieces(members, selection), useful and key in self._wanted and key)
            self._wanted[key] = True

    def _pieces(self, intervals: Sequence[int], selection: Selection) -> list[Piece]:
        pieces = (self._relation.piece(interval, selection) for interval in intervals)
        return [piece for piece in pieces if piece]

    def _built(self, run: _Run) -> list[Piece]:
        if not run.key:
            return run.pieces
        baskets = Rows.join([piece.baskets() for piece in run.pieces])
        min_count = min_count_for(self._relation.settings.blocks.support, baskets.size)
        blocks = Blocks.single(baskets, mine_block(baskets, min_count))
        self._relation.cache(run.key, blocks)
        return [Piece(blocks)]
