"""SWMax (Chang, Wu, Chen and Chang, 2007) on item codes.

docs/algorithms.md says where it differs from the paper, and why.
"""

from functools import partial
from typing import Literal

import numpy as np

from basketwatch.errors import TooCostlyError
from basketwatch.mining.bitmaps import Bitmaps, Probe, uncontained
from basketwatch.mining.jit import Ints
from basketwatch.mining.miner import MAX_ROWS, Search, find_itemsets
from basketwatch.mining.rows import Itemsets, Rows
from basketwatch.mining.thresholds import min_count_for
from basketwatch.swmax.ledger import NO_CANDIDATE, Ledger, OverBudgetError, near_support
from basketwatch.swmax.pane import Pane
from basketwatch.swmax.second_pass import FIRST_PASS_LENGTH, second_pass

# The work budget. Past it, a window is answered by a search of its baskets.
_PANE_CANDIDATES = 1000  # or one for each basket, if that is more
_LEDGER_ROWS = 200_000
_LEDGER_COUNTS = 250_000  # rows times panes; or this many for each basket of a full window:
_COUNTS_A_BASKET = 8


class SWMax:
    """A window of the last `panes` panes. It counts every itemset up to `full_length` items."""

    def __init__(self, panes: int, support: float, full_length: int = FIRST_PASS_LENGTH) -> None:
        self._found: Itemsets | None = None
        self._frequent: dict[int, Itemsets] = {}  # by minimum count
        self.last_pid = 0
        self.baskets = 0
        self.panes: dict[int, Pane] = {}  # by PID, without the empty ones
        self._length, self._support, self._full_length = panes, support, full_length
        self._restart_tracking()

    @property
    def min_count(self) -> int:
        return min_count_for(self._support, self.baskets)

    @property
    def method(self) -> Literal["swmax", "search"]:
        """How the current window is answered."""
        return "search" if self._second_pass() is None else "swmax"

    def slide(self, baskets: Rows) -> None:
        """Insert a pane, and expire the oldest if the window is full."""
        self.last_pid += 1
        if expired := self.panes.pop(self.last_pid - self._length, None):
            self.baskets -= expired.baskets.size
        pane = Pane(baskets)
        if baskets.size:
            self.panes[self.last_pid] = pane
            self.baskets += baskets.size
        self._found, self._frequent = None, {}
        a_pane = self.baskets // min(self.last_pid, self._length)
        affordable = max(_LEDGER_COUNTS // self._length, _COUNTS_A_BASKET * a_pane)
        self._ledger.max_rows = min(_LEDGER_ROWS, affordable)
        try:
            self._first_pass(self._ledger, pane, max(_PANE_CANDIDATES, baskets.size))
        except (OverBudgetError, TooCostlyError):
            self._restart_tracking()

    def maximal(self) -> Itemsets:
        found = self._second_pass()
        return (
            self._search(Search("maximal", self.min_count)) if found is None else uncontained(found)
        )

    def frequent(self, floor: int = 1) -> Itemsets:
        """Every frequent itemset of up to `full_length` items, with a count of `floor` or more."""
        min_count = max(floor, self.min_count)
        if min_count in self._frequent:
            return self._frequent[min_count]
        wanted, found = Search("itemsets", min_count, self._full_length), self._second_pass()
        found = self._search(wanted) if found is None else wanted.within_length(found)
        found = found.where(found.counts >= min_count)
        if self.worth_keeping(found.size):
            self._frequent[min_count] = found
        return found

    def worth_keeping(self, rows: int) -> bool:
        """A thin window's results outweigh its baskets many times, and hundreds may be open."""
        return rows <= _PANE_CANDIDATES + 2 * self.baskets

    def count(self, itemsets: Rows) -> Ints:
        """The counts of distinct itemsets that will be asked for again. Their items ascend."""
        if self._tracks_whole_window():
            try:
                return self._ledger.window_counts(itemsets, self.panes)
            except OverBudgetError:
                self._restart_tracking()
        joined = Rows.join([pane.baskets for pane in self.panes.values()])
        return Bitmaps(joined).count(Probe.of(itemsets))

    def candidates(self, length: int) -> tuple[Itemsets, Ints]:
        """C1, C2 or C3, each with its count since its StartPID, and the StartPIDs."""
        ledger = self._ledger
        if not self._tracks_whole_window():
            ledger = Ledger(self._length, self._support, self._ledger.first_pid - 1, MAX_ROWS)
            for pid in range(ledger.last_pid + 1, self.last_pid + 1):
                self._first_pass(ledger, self.panes.get(pid, Pane(Rows.of([]))), MAX_ROWS)
        places = np.flatnonzero(
            (ledger.start_pid != NO_CANDIDATE) & (ledger.rows.lengths == length)
        )
        counted = Itemsets(ledger.rows.take(places), ledger.counts_since_start(places))
        return counted, ledger.start_pid[places]

    def _first_pass(self, ledger: Ledger, pane: Pane, max_rows: int) -> None:
        """New candidates are the pane's own frequent itemsets, not every triple in its baskets."""
        min_count = min_count_for(near_support(self._support), pane.baskets.size)
        wanted = Search("itemsets", min_count, FIRST_PASS_LENGTH, max_rows=max_rows)
        ledger.slide(pane, find_itemsets([pane.baskets], wanted).rows.sorted_items())

    def _second_pass(self) -> Itemsets | None:
        if self._found is None and self._tracks_whole_window():
            ledger = self._ledger
            candidates = ledger.possible(self.min_count)
            count = partial(ledger.window_counts, panes=self.panes)
            try:
                self._found = second_pass(candidates, count, self.min_count, self._full_length)
            except OverBudgetError:
                self._restart_tracking()
        return self._found

    def _search(self, wanted: Search) -> Itemsets:
        return find_itemsets([pane.baskets for pane in self.panes.values()], wanted)

    def _tracks_whole_window(self) -> bool:
        return self._untracked_pid < self._ledger.first_pid

    def _restart_tracking(self) -> None:
        """Track from the next pane on. That is enough again once the earlier ones have expired."""
        self._ledger = Ledger(self._length, self._support, self.last_pid, _LEDGER_ROWS)
        self._untracked_pid = self.last_pid
        self._found = None
