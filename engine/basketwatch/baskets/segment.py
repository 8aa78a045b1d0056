"""A segment: what one partition hands in at one time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from basketwatch.baskets.patterns import Mined, PatternSet
from basketwatch.baskets.records import (
    CONTEXT,
    FLAGS,
    INTERVAL,
    KEY,
    TIME,
    VOID,
    Records,
    run_starts,
)
from basketwatch.messages import Rejected
from basketwatch.mining.jit import Codes, Flags, Ints
from basketwatch.mining.rows import Itemsets, code_limit, compact
from basketwatch.mining.vocabulary import Vocabulary


@dataclass(frozen=True)
class Labels:
    """What item and context codes stand for. Codes never leave a store or a decoder."""

    items: Vocabulary[str] = field(default_factory=Vocabulary)
    contexts: Vocabulary[tuple[str, ...]] = field(default_factory=Vocabulary)


class Void(NamedTuple):
    """A void's identity, and the report to send if it matches nothing."""

    interval: int
    time_us: int
    key: int
    report: Rejected

    @property
    def nbytes(self) -> int:
        return 1000 + len(self.report["value"])


@dataclass(frozen=True)
class Segment:
    """Records, and the pattern sets of the blocks among them that were mined."""

    records: Records
    mined: Mined = field(default_factory=dict)
    voids: Sequence[Void] = ()

    def by_interval(self) -> Iterator[tuple[int, Segment]]:
        records = self.records
        intervals = records.facts[:, INTERVAL]
        if (intervals[1:] < intervals[:-1]).any():
            records = records.take(np.argsort(intervals, kind="stable"))
        mined: dict[int, dict[tuple[int, int], PatternSet]] = {}
        for block, pattern_set in self.mined.items():
            mined.setdefault(block[0], {})[block] = pattern_set
        voids: dict[int, list[Void]] = {}
        for void in self.voids:
            voids.setdefault(void.interval, []).append(void)
        for first, end in pairwise(run_starts(records.facts[:, INTERVAL, None]).tolist()):
            interval = int(records.facts[first, INTERVAL])
            part = records.part(first, end)
            yield interval, Segment(part, mined.get(interval, {}), voids.get(interval, ()))

    def without(self, dropped: Flags) -> Segment:
        """The segment less some records, and less what was derived from those."""
        if not dropped.any():
            return self
        facts = self.records.facts
        blocks = np.array([(interval << 32) + context for interval, context in self.mined], int)
        broken = np.isin(blocks, (facts[dropped, INTERVAL] << 32) + facts[dropped, CONTEXT])
        voided = facts[dropped & (facts[:, FLAGS] & VOID > 0)]
        keys = set(map(tuple, voided[:, [TIME, KEY]].tolist()))
        return Segment(
            self.records.take(np.flatnonzero(~dropped)),
            dict(compress(self.mined.items(), ~broken)),
            [void for void in self.voids if (void.time_us, void.key) not in keys],
        )

    def recoded(self, items: Codes, contexts: Codes) -> Segment:
        facts = self.records.facts.copy()
        facts[:, CONTEXT] = contexts[facts[:, CONTEXT]]
        mined = {
            (interval, int(contexts[context])): PatternSet(
                min_count, Itemsets(rows.recoded(items).sorted_items(), counts)
            )
            for (interval, context), (min_count, (rows, counts)) in self.mined.items()
        }
        return Segment(Records(facts, self.records.items.recoded(items)), mined, self.voids)

    def used_codes(self) -> tuple[Codes, Codes]:
        """Its distinct items and contexts, ascending."""
        contexts = self.records.facts[:, CONTEXT].astype(np.uint32)
        return compact(self.records.items.items)[0], compact(contexts)[0]

    def relabelled(
        self, items: Sequence[str], contexts: Sequence[tuple[str, ...]], labels: Labels
    ) -> Segment:
        """From places in `items` and `contexts` to the codes of `labels`, which grow as needed."""
        used_items, used_contexts = self.used_codes()
        return self.recoded(
            _mapping(used_items, labels.items.encode(_picked(items, used_items))),
            _mapping(used_contexts, labels.contexts.encode(_picked(contexts, used_contexts))),
        )

    def self_contained(self, labels: Labels) -> tuple[Segment, list[str], list[tuple[str, ...]]]:
        """The segment with codes from 0 up, and the items and contexts that those stand for."""
        items, contexts = self.used_codes()
        local = self.recoded(*(_mapping(used, np.arange(used.size)) for used in (items, contexts)))
        return local, _picked(labels.items.labels, items), _picked(labels.contexts.labels, contexts)


def _picked[Label](labels: Sequence[Label], codes: Codes) -> list[Label]:
    return list(map(labels.__getitem__, codes.tolist()))


def _mapping(old: Codes, new: Codes | Ints) -> Codes:
    """An array that gives the new code at the place of each old one."""
    mapping = np.zeros(code_limit(old), np.uint32)
    mapping[old] = new
    return mapping
