"""Any rule's counts in a monitor's past windows. They are asked of the relation, not remembered."""

import asyncio
from datetime import date
from typing import Any

import numpy as np
from msgspec import Struct

from basketwatch.answers.request import parse_request
from basketwatch.baskets.calendar import Calendar
from basketwatch.baskets.times import instant_us
from basketwatch.messages import Row
from basketwatch.mining.jit import Ints
from basketwatch.monitor.group import Lengths
from basketwatch.settings import MonitorSettings
from basketwatch_stream.web.site import Site

_COUNTS = ("baskets", "antecedent_count", "count")
_MOST_WINDOWS = 730
_MOST_SHORT_WINDOWS = 96  # each of these takes a request

Span = tuple[int, int]  # a window's first interval, and the one after its last


class Asked(Struct, frozen=True, forbid_unknown_fields=True):
    monitor: str
    antecedent: list[str]
    consequent: list[str]
    group: dict[str, str] = {}
    to: str | None = None  # the end of the last window wanted; by default the latest's


async def rule_history(site: Site, asked: Asked) -> dict[str, Any]:
    monitor, calendar = site.relation.settings.monitor_named(asked.monitor), site.relation.calendar
    period = next(each for each in ("day", "week", "month") if calendar.within(each))
    rule = {"antecedent": asked.antecedent, "consequent": asked.consequent}
    where = {**monitor.where, **asked.group}
    fields = {**rule, "kind": "locate", "by": [period], "where": where, "level": monitor.level}

    async def locate(first: int, end: int) -> list[Row]:
        span = {"from": calendar.label(first), "to": calendar.label(end), "sort": "group"}
        async with site.lanes.answer(parse_request(fields | span)) as (_, rows):
            return list(rows)

    spans = await asyncio.to_thread(_past_windows, site, monitor, asked)
    if spans and all(_starts_a_day(calendar, bound) for span in spans for bound in span):
        counts = _summed(calendar, await locate(spans[0][0], spans[-1][1]), spans)
    else:
        spans = spans[-_MOST_SHORT_WINDOWS:]
        counts = [_counts(await locate(*span)).sum(axis=0) for span in spans]
    return {
        "windows": [
            {"to": calendar.label(end), **dict(zip(_COUNTS, each.tolist(), strict=True))}
            for (_, end), each in zip(spans, counts, strict=True)
        ],
        "alerts": [
            alert
            for alert in site.recent.latest("alerts", monitor.name)
            if alert["group"] == asked.group
            and all(set(alert[side]) == set(items) for side, items in rule.items())
        ],
    }


def _past_windows(site: Site, monitor: MonitorSettings, asked: Asked) -> list[Span]:
    """The last window wanted and those before it, the oldest first."""
    relation, latest = site.relation, site.recent.window(asked.monitor, asked.group)
    intervals = relation.snapshot.intervals()
    if latest is None or not intervals:
        return []
    lengths = Lengths.of(monitor, relation.settings.blocks)
    spans: list[Span] = []
    to_us = instant_us(relation.calendar.zone, asked.to) if asked.to else latest.end_us
    end = relation.calendar.interval_at(min(to_us, latest.end_us))
    while end > intervals[0] and len(spans) < _MOST_WINDOWS:
        spans.append((end - lengths.window, end))
        end = relation.calendar.run_start(end - 1, lengths.slide)
    return spans[::-1]


def _starts_a_day(calendar: Calendar, interval: int) -> bool:
    return calendar.day_of(interval) != calendar.day_of(interval - 1)


def _summed(calendar: Calendar, rows: list[Row], spans: list[Span]) -> list[Ints]:
    """Each window's counts, from rows in order that are each a day, a week or a month."""
    labels = (label for row in rows for label in row["group"].values())
    days = (date.fromisoformat(f"{label}-01"[:10]) for label in labels)
    starts = np.array([calendar.interval_at(calendar.day_start_us(day)) for day in days], np.int64)
    counts = _counts(rows)
    return [counts[first:end].sum(axis=0) for first, end in starts.searchsorted(spans)]


def _counts(rows: list[Row]) -> Ints:
    return np.array([[row[name] for name in _COUNTS] for row in rows], np.int64).reshape(-1, 3)
