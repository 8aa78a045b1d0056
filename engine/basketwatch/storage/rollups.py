"""Roll-ups: a month's or a day's blocks together, so that thin blocks answer quickly.

There are two of each. One joins the blocks' arrays and keeps every block. The other has all their
baskets as one tuple. Both are derived data and live in the cache, under a key that changes whenever
one of the blocks does. Each level of the catalogue has its own.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from cachetools import LRUCache

from basketwatch.answers.levels import Level
from basketwatch.baskets.patterns import mine_block
from basketwatch.mining.thresholds import min_count_for
from basketwatch.storage.blocks import Blocks, Piece
from basketwatch.storage.level_blocks import LevelBlocks
from basketwatch.storage.relation import Relation
from basketwatch.storage.selection import Selection

LEAN_FROM = 12_000_000  # items in a period: more are not unpacked all at once
_MAX_BASKETS = 500_000
_LARGE_BLOCK = 10_000  # blocks of this size on average gain nothing from a roll-up


class _Run(NamedTuple):
    """Some intervals' blocks and, if they are due to be rolled up, the key for that."""

    blocks: list[Blocks]
    key: Hashable = None
    built: bool = False  # they are a roll-up already


class Wanted(NamedTuple):
    """The form in which blocks are wanted."""

    level: Level | None = None  # to roll their items up to
    as_one: bool = False  # a tuple may stand for many blocks
    with_patterns: bool = False  # at a level, each block must be mined


class RollUps:
    """A roll-up costs about one search, so it is built when it is wanted for the second time."""

    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        self._level_blocks = LevelBlocks(relation)
        self._wanted: LRUCache[Hashable, bool] = LRUCache(10_000)

    def cover(
        self, selections: Sequence[Selection], wanted: Wanted
    ) -> tuple[list[list[Piece]], str | None]:
        """Each selection's blocks as they stand at one moment, and that moment's `through`."""
        relation = self._relation
        for selection in selections:  # merging can take long, so it lets go of the lock in between
            relation.settle(filter(selection.covers, relation.unsettled()))
        with relation.lock:
            forms = [wanted._replace(as_one=wanted.as_one and s.all_contexts) for s in selections]
            runs = [
                self._all_runs(relation.intervals(selection), form)
                for selection, form in zip(selections, forms, strict=True)
            ]
            through = relation.through
        covers, contexts = [], relation.lookups.contexts()
        for selection, form, some in zip(selections, forms, runs, strict=True):
            every = (blocks for run in some for blocks in self._built(run, form))
            pieces = (selection.piece(blocks, contexts) for blocks in every)
            covers.append([piece for piece in pieces if piece])
        return covers, through

    def _all_runs(self, intervals: Sequence[int], form: Wanted) -> list[_Run]:
        relation = self._relation
        if sum(relation.size(interval).items for interval in intervals) > LEAN_FROM:
            return [_Run(relation.blocks(interval, lean=True)) for interval in intervals]
        return list(self._runs(intervals, form, "month"))

    def _runs(self, intervals: Sequence[int], form: Wanted, period: str) -> Iterator[_Run]:
        relation, calendar = self._relation, self._relation.calendar
        for _, grouped in groupby(
            intervals, calendar.day_of if period == "day" else calendar.month_of
        ):
            members = tuple(grouped)
            key = members, relation.changed_at(members), form
            if built := relation.cached(key):
                yield _Run([built], built=True)
                continue
            blocks, baskets, *_ = map(sum, zip(*map(relation.size, members), strict=True))
            thin = 0 < baskets < blocks * _LARGE_BLOCK
            if thin and baskets > _MAX_BASKETS and period == "month":
                yield from self._runs(members, form, "day")
                continue
            due = thin and baskets <= _MAX_BASKETS
            due = due and (blocks if form.as_one else len(members)) > 1 and key in self._wanted
            self._wanted[key] = True
            yield _Run(
                [each for at in members for each in relation.blocks(at)], key if due else None
            )

    def _at_level(self, run: _Run, form: Wanted) -> list[Blocks]:
        """Slabs that no roll-up takes in are mined when they are wanted for the second time."""
        if form.level is None or run.built:
            return run.blocks
        level, source, alone = form.level, self._level_blocks, form.as_one and run.key is None
        return [
            source.of(
                slab, level, form.with_patterns or (alone and source.wanted_before(slab, level))
            )
            for slab in run.blocks
        ]

    def _built(self, run: _Run, form: Wanted) -> list[Blocks]:
        parts = self._at_level(run, form)
        if run.key is None:
            return parts
        blocks = Blocks.join(parts)
        if form.as_one:
            min_count = min_count_for(self._relation.settings.blocks.support, blocks.baskets.size)
            blocks = Blocks.single(blocks.baskets, mine_block(blocks.baskets, min_count))
        self._relation.cache(run.key, blocks)
        return [blocks]
