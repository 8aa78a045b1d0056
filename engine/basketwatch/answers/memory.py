"""Mines baskets that are in memory, with no store."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from basketwatch.answers.answer import answer
from basketwatch.answers.request import Request, parse_request
from basketwatch.answers.result import Result
from basketwatch.errors import InputError
from basketwatch.messages import Plan
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.bitmaps import Bitmaps, Probe
from basketwatch.mining.jit import Ints
from basketwatch.mining.miner import Search, find_itemsets
from basketwatch.mining.rows import Itemsets, Rows


@dataclass(frozen=True)
class _InMemory:
    rows: Rows
    labels: Sequence[Any]

    @property
    def baskets(self) -> int:
        return self.rows.size

    def code_of(self, item: Any) -> int | None:
        return self.labels.index(item) if item in self.labels else None

    def find(self, wanted: Search) -> tuple[Itemsets, Plan]:
        return find_itemsets([self.rows], wanted), {"strategy": "scan"}

    def count(self, itemsets: Rows) -> Ints:
        return Bitmaps(self.rows).count(Probe.of(itemsets))


def mine(baskets: Baskets | Iterable[Iterable[Hashable]], **request: Any) -> Result:
    """Find rules or itemsets. The keywords are a request's fields; support is 0.01 by default.

    >>> mine([["milk", "bread"], ["milk"]], kind="maximal", support=0.5).rows()
    [{'items': ['bread', 'milk'], 'count': 1, 'support': 0.5}]
    """
    parsed = parse_request(request)
    return answer_in_memory(parsed, baskets if isinstance(baskets, Baskets) else Baskets(baskets))


def answer_in_memory(request: Request, baskets: Baskets, default_support: float = 0.01) -> Result:
    if request.where or request.from_ or request.to or request.kind == "blocks":
        raise InputError(
            "where, from, to and kind blocks need stored baskets; load them first, then query"
        )
    result = answer(request, _InMemory(baskets.rows, baskets.labels), default_support)
    result.id = request.id
    return result
