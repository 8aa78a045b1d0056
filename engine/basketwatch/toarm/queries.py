"""Answers requests from the relation. Kafka, HTTP, the command line and Python all come here."""

from basketwatch.answers.answer import answer
from basketwatch.answers.request import Request
from basketwatch.answers.result import Result
from basketwatch.answers.tables import Columns, PlainTable
from basketwatch.mining.thresholds import min_count_for
from basketwatch.relation.relation import Relation
from basketwatch.relation.rollups import RollUps
from basketwatch.relation.selection import Selection
from basketwatch.toarm.matched import Matched


class Queries:
    """Several threads may ask at once. Only gathering the blocks holds the relation's lock."""

    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        self._rollups = RollUps(relation)

    def ask(self, request: Request) -> Result:
        relation, settings = self._relation, self._relation.settings.blocks
        selection = Selection(
            relation.calendar, settings.context, request.where, request.from_, request.to
        )
        if request.kind == "blocks":
            result = self._list_blocks(request, selection)
        else:
            pieces, through = self._rollups.cover(selection, request.strategy == "auto")
            matched = Matched(pieces, relation.labels.items, request.strategy)
            result = answer(request, matched, settings.support)
            result.through = through
        result.id = request.id
        if not result.baskets:
            result.hint = self._why_nothing()
        return result

    def _list_blocks(self, request: Request, selection: Selection) -> Result:
        relation, settings = self._relation, self._relation.settings.blocks
        names = ("context", "from", "to", "baskets", "patterns", "min_count")
        columns: Columns = {name: [] for name in names}
        with relation.lock:
            through = relation.through
            pieces = {
                each: relation.piece(each, selection) for each in relation.intervals(selection)
            }
        for interval, piece in pieces.items():
            if piece is None:
                continue
            tuples, period = (
                piece.blocks.tuples,
                map(relation.calendar.label, (interval, interval + 1)),
            )
            start, end = period
            numbers = (
                piece.blocks.contexts,
                tuples.baskets,
                tuples.pattern_counts,
                tuples.min_counts,
            )
            codes, *counts = (piece.pick(column).tolist() for column in numbers)
            contexts = map(relation.labels.contexts.labels.__getitem__, codes)
            for context, *sizes in sorted(zip(contexts, *counts, strict=True)):
                row = (dict(zip(settings.context, context, strict=True)), start, end, *sizes)
                for column, value in zip(columns.values(), row, strict=True):
                    column.append(value)
        baskets = sum(columns["baskets"])
        min_count = request.min_count or min_count_for(request.support or settings.support, baskets)
        result = Result(PlainTable(columns), baskets, min_count, top=request.top)
        result.through = through
        return result

    def _why_nothing(self) -> str:
        intervals, label = self._relation.intervals(), self._relation.calendar.label
        if not intervals:
            return "no baskets are stored yet"
        return (
            f"no basket matches where, from and to; the data runs from {label(intervals[0])} to "
            f"{label(intervals[-1] + 1)}, and kind blocks lists its contexts"
        )
