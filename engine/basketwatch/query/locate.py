"""Where and when a rule holds: its confidence by context and period, against the rest."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

import numpy as np

from basketwatch.answers.differences import Rate, judge
from basketwatch.answers.request import Request
from basketwatch.answers.tables import PlainTable, json_numbers
from basketwatch.errors import InputError
from basketwatch.mining.bitmaps import Probe, Ranges
from basketwatch.mining.jit import Ints
from basketwatch.mining.rows import Rows
from basketwatch.mining.significance import wilson_interval
from basketwatch.query.toarm.matched import Matched
from basketwatch.storage.relation import Relation
from basketwatch.validation import unknown

_PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: (day - timedelta(day.weekday())).isoformat(),
    "month": lambda day: f"{day:%Y-%m}",
}


def locate(request: Request, relation: Relation, matched: Matched) -> PlainTable:
    """`matched` must hold the blocks themselves, not roll-ups."""
    groups, group_of_block = _groups(request.by, relation, matched)
    sides = [matched.codes_of(items) for items in (request.named_items, request.antecedent)]
    probe, counts, first = Probe.of(Rows.of([*sides, ()])), np.zeros((len(groups), 3), np.int64), 0
    for piece in matched.pieces:
        bounds = piece.pick(piece.blocks.ranges)
        everywhere = np.ones((len(bounds), 3), np.bool_)
        ranges = Ranges(bounds, group_of_block[first : first + len(bounds)], everywhere)
        piece.blocks.bitmaps.count_within(probe, ranges, counts)
        first += len(bounds)
    hits, tries, baskets = counts.T
    if unsold := matched.unsold(request.named_items):
        hits, tries = 0 * hits, tries * all(item not in request.antecedent for item in unsold)

    rate = Rate(hits, tries)
    differences = judge(rate, Rate(hits.sum() - hits, tries.sum() - tries), request.fdr)
    return PlainTable(
        {
            "group": groups,
            "baskets": baskets.tolist(),
            "count": hits.tolist(),
            "antecedent_count": tries.tolist(),
            "confidence": json_numbers(rate.values()),
            "interval": np.column_stack(wilson_interval(*rate)).tolist(),
            "q_value": differences.q_values.tolist(),
            "verdict": differences.verdicts,
        }
    )


def _groups(
    by: Sequence[str], relation: Relation, matched: Matched
) -> tuple[list[dict[str, str]], Ints]:
    """The groups in the order of their values, and the group of each matched block."""
    fields, calendar = relation.settings.context_fields, relation.calendar
    for name in by:
        if name not in (*fields, *_PERIODS):
            raise unknown("field in by:", name, [*fields, *_PERIODS])
        if name in _PERIODS and not calendar.within(name):
            raise InputError(f"by {name} would split blocks; it needs a shorter blocks.interval")
    if sum(name in _PERIODS for name in by) > 1:
        raise InputError("by takes only one of day, week and month")

    contexts, intervals = (matched.by_block(column) for column in ("contexts", "intervals"))
    known = relation.lookups.contexts()
    group, values_by_name = np.zeros(contexts.size, np.int64), {}
    for name in dict.fromkeys(by):
        codes, places = np.unique(intervals if name in _PERIODS else contexts, return_inverse=True)
        if name in _PERIODS:
            labels = [_PERIODS[name](calendar.day_of(code)) for code in codes.tolist()]
        else:
            labels = [known[code][fields.index(name)] for code in codes]
        values, ranks = np.unique(np.array(labels, object), return_inverse=True)
        values_by_name[name] = values[ranks[places]]
        group = np.unique(group * values.size + ranks[places], return_inverse=True)[1]
    firsts = np.unique(group, return_index=True)[1]
    rows = zip(*(values[firsts].tolist() for values in values_by_name.values()), strict=True)
    return [dict(zip(values_by_name, row, strict=True)) for row in rows], group
