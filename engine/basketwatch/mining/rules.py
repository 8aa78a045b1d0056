"""Derives association rules from counted itemsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketwatch.errors import TooCostlyError, TooManyRowsError
from basketwatch.mining.index import index_rows
from basketwatch.mining.jit import Codes, Ints
from basketwatch.mining.miner import MAX_ROWS, Search
from basketwatch.mining.rows import Itemsets, Rows, code_limit, starts_of
from basketwatch.mining.splits import LEFT, RIGHT, Filter, split_itemsets
from basketwatch.mining.threads import in_threads, thread_count
from basketwatch.mining.thresholds import small_ratio

_WORTH_THREADS = 10_000  # itemsets
_MAX_SPLITS = 20  # tried for each rule that an answer may hold


@dataclass(frozen=True)
class RuleSearch:
    """Which rules to keep."""

    confidence: float
    max_consequent: int = 1
    antecedent: tuple[int, ...] = ()  # items that must be on the left
    consequent: tuple[int, ...] = ()  # and on the right
    prune: bool = False
    max_rows: int = MAX_ROWS
    max_answer: int | None = None  # fewer rows than that, past which no further try can help


class Rules(NamedTuple):
    """Each rule as three row numbers in one table of itemsets."""

    itemsets: Itemsets
    whole: Ints
    antecedent: Ints
    consequent: Ints

    @property
    def size(self) -> int:
        return self.whole.size

    def take(self, chosen: Ints) -> Rules:
        return Rules(self.itemsets, *(column[chosen] for column in self[1:]))


def derive_rules(itemsets: Itemsets, wanted: RuleSearch, wholes: int | None = None) -> Rules:
    """Split the first `wholes` itemsets (or all). Their subsets must be among the itemsets."""
    itemsets = itemsets.sorted_items()
    named = (*wanted.antecedent, *wanted.consequent)
    sides = np.zeros(max(code_limit(itemsets.rows.items), max(named, default=0) + 1), np.uint32)
    sides[list(wanted.antecedent)] |= LEFT
    sides[list(wanted.consequent)] |= RIGHT
    ratio, max_splits = small_ratio(wanted.confidence), _MAX_SPLITS * wanted.max_rows
    kept = Filter(*ratio, wanted.max_consequent, wanted.prune, sides, max_splits)
    index, wholes = index_rows(itemsets.rows), itemsets.size if wholes is None else wholes
    threads = thread_count(wholes >= _WORTH_THREADS)

    def run(thread: int) -> tuple[Codes, int]:
        first, end = wholes * thread // threads, wholes * (thread + 1) // threads
        # There is a rule for each item at most, unless right sides may be longer than one.
        room = int(itemsets.rows.starts[end] - itemsets.rows.starts[first])
        while True:
            found = np.empty((3, min(room, wanted.max_answer or room, wanted.max_rows)), np.uint32)
            rules, splits = split_itemsets(index, itemsets.counts, first, end, kept, found)
            _check_limits(wanted, rules, splits)
            if rules <= room:
                return found[:, :rules], splits
            room *= 8

    parts, splits = zip(*in_threads(run, threads), strict=True)
    _check_limits(wanted, sum(part.shape[1] for part in parts), sum(splits))
    return Rules(itemsets, *np.concatenate(parts, axis=1, dtype=np.int64))


def _check_limits(wanted: RuleSearch, rules: int, splits: int) -> None:
    if wanted.max_answer and rules > wanted.max_answer:
        raise TooManyRowsError(wanted.max_answer)
    if rules > wanted.max_rows or splits > _MAX_SPLITS * wanted.max_rows:
        raise TooCostlyError(
            f"the rules pass the limit of {wanted.max_rows:,} rows, or the work allowed for them; "
            "raise the support or confidence, or lower max_length or max_consequent"
        )


def union_of(found: Sequence[Rules], with_single_items: bool = False) -> tuple[Rows, Ints]:
    """The distinct rules of several sets: their itemsets, and three rows of numbers in those.

    The rows are the wholes, the antecedents and the consequents.
    """
    rows = Rows.join([rules.itemsets.rows for rules in found])
    shifts = starts_of(np.array([rules.itemsets.size for rules in found]))
    parts = np.hstack([np.stack(rules[1:]) + at for rules, at in zip(found, shifts, strict=False)])
    firsts = index_rows(rows).firsts
    parts = firsts[parts]
    parts = parts[:, np.unique(parts[0] * rows.size + parts[2], return_index=True)[1]]
    used = np.zeros(rows.size, np.bool_)
    used[parts] = True
    if with_single_items:
        used[firsts[rows.lengths == 1]] = True
    return rows.take(np.flatnonzero(used)), (used.cumsum() - 1)[parts]


def pick_from_frequent(frequent: Itemsets, wanted: Search) -> Itemsets:
    """What a search would find, read off all the frequent itemsets."""
    kept = frequent.rows.holding(wanted.required) if wanted.required else frequent.counts > 0
    if wanted.family != "itemsets":
        # One that implies another item is not closed. One that has any rule is not maximal.
        confidence = 1.0 if wanted.family == "closed" else 0.0
        search = RuleSearch(confidence, max_rows=frequent.rows.items.size)
        kept[derive_rules(frequent, search).antecedent] = False
    return wanted.within_length(frequent.where(kept))
