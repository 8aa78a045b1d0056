"""Decides which changes are news, and writes the alerts and digests for them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from basketwatch.answers.differences import Rate
from basketwatch.messages import Emitted
from basketwatch.mining.rows import Rows
from basketwatch.mining.thresholds import exact, min_count_for
from basketwatch.monitor import sentences
from basketwatch.monitor.changes import PeriodChanges, Shift
from basketwatch.monitor.group import Lengths
from basketwatch.monitor.latches import GroupLatches
from basketwatch.settings import MonitorSettings, WatchedRule
from basketwatch.storage.relation import Relation
from basketwatch.swmax.swmax import SWMax

_Sides = list[list[str]]  # a rule's antecedent and consequent, by name
_Said = dict[str, Any]  # an alert, or a move of a digest
_DIGEST_MOVES = 50
_DIGEST_EXAMPLES = 3


@dataclass(frozen=True)
class Occasion:
    """One group at one end of its window."""

    group: dict[str, str]
    at: str
    latches: GroupLatches
    baseline: int  # its length, less what has expired
    upheld: Mapping[str, _Said]  # what was sent for this end, and is to stay as it is
    said: dict[str, _Said] = field(default_factory=dict)  # collects the news, by hashed name


def sender(settings: MonitorSettings) -> dict[str, str]:
    """The fields by which a message tells its monitor."""
    return {"monitor": settings.name} | ({"level": settings.level} if settings.level else {})


class Alerting:
    """Its messages are drafts, which have no revision yet."""

    def __init__(self, settings: MonitorSettings, relation: Relation, lengths: Lengths) -> None:
        self._settings, self._level = settings, relation.lookups.level(settings.level)
        self._items = self._level.items
        self._lengths, self._interval = lengths, relation.settings.blocks.interval

    def alerts(self, changes: PeriodChanges | None, occasion: Occasion) -> list[Emitted]:
        alerts = self._news(occasion, self._new_alerts(changes, occasion) if changes else {}, "id")
        alerts.sort(key=lambda alert: (alert["q_value"], alert["antecedent"], alert["consequent"]))
        return [Emitted("alerts", alert) for alert in alerts]

    def digest(self, changes: PeriodChanges | None, occasion: Occasion) -> list[Emitted]:
        moves = self._news(occasion, self._new_moves(changes, occasion) if changes else {}, "items")
        if not moves:
            return []
        moves.sort(key=lambda move: (move["q_value"], move["items"]))
        digest = self._about(occasion, "digest") | {"part": 1, "parts": 1}
        digest |= {"moves": moves[:_DIGEST_MOVES], "moves_total": len(moves)}
        return [Emitted("digests", digest | {"summary": sentences.digest(moves, occasion.group)})]

    def watched(self, rule: WatchedRule, window: SWMax, occasion: Occasion) -> list[Emitted]:
        """An alert if a watched rule has crossed its thresholds since the slide before."""
        left, right = (
            sorted({self._level.spelled(str(item)) for item in side})
            for side in (rule.antecedent, rule.consequent)
        )
        hits, tries = (self._count(window, items) for items in ({*left, *right}, left))
        enough = hits >= (min_count_for(rule.support, window.baskets) if rule.support else 1)
        holds = enough and hits >= exact(rule.confidence) * tries

        name = self._name(occasion, rule.name, left, right)
        held, hits_before, tries_before = occasion.latches.exchange(name, (holds, hits, tries))
        if holds == held:
            return []
        rate = Rate(np.array([hits, hits_before]), np.array([tries, tries_before]))
        alert = self._alert(occasion, [left, right], holds, rate, rule.name)
        alert |= {"watch": rule.name, "q_value": None}
        summary = sentences.watched(alert, self._period(self._lengths.window))
        return [Emitted("alerts", alert | {"summary": summary})]

    def _new_alerts(self, changes: PeriodChanges, occasion: Occasion) -> dict[str, _Said]:
        alerts, periods = {}, [*map(self._period, (self._lengths.recent, occasion.baseline))]
        for test, rose, q_value in changes.confidence_shifts():
            whole, left, right = changes.rules[:, test]
            rule = [self._names(changes.itemsets, side) for side in (left, right)]
            if occasion.latches.is_news(name := self._name(occasion, "rule", *rule, rose)):
                rate = Rate(changes.counts[:, whole], changes.counts[:, left])
                alert = self._alert(occasion, rule, rose, rate) | {"q_value": q_value}
                alerts[name] = alert | {"summary": sentences.tested(alert, *periods)}
        return alerts

    def _new_moves(self, changes: PeriodChanges, occasion: Occasion) -> dict[str, _Said]:
        moves = {}
        for shift, followers in self._movers(changes).items():
            items = self._names(changes.itemsets, shift.test)
            if occasion.latches.is_news(name := self._name(occasion, "volume", items, shift.rose)):
                current, baseline = (
                    {"count": int(counts[shift.test]), "baskets": baskets}
                    for counts, baskets in zip(changes.counts, changes.baskets, strict=True)
                )
                named = sorted(
                    (each.q_value, self._names(changes.itemsets, each.test)) for each in followers
                )
                moves[name] = {
                    "items": items,
                    "change": "up" if shift.rose else "down",
                    "current": current,
                    "baseline": baseline,
                    "q_value": shift.q_value,
                    "followers": len(followers),
                    "examples": [names for _, names in named[:_DIGEST_EXAMPLES]],
                }
        return moves

    def _period(self, intervals: int) -> str:
        return sentences.length(intervals, self._interval)

    def _count(self, window: SWMax, items: Iterable[str]) -> int:
        never_sold = len(self._items)
        codes = sorted({self._items.get(item, never_sold) for item in items})
        return int(window.count(Rows.of([codes]))[0])

    def _movers(self, changes: PeriodChanges) -> dict[Shift, list[Shift]]:
        """Each item that moved, with the itemsets that followed it; then those that moved alone."""
        shifts, labels = changes.volume_shifts(), self._items.labels
        tests = np.array([shift.test for shift in shifts], np.int64)
        members = list(zip(shifts, changes.itemsets.take(tests).to_lists(), strict=True))
        singles = {
            (items[0], shift.rose): (shift.q_value, labels[items[0]], shift)
            for shift, items in members
            if len(items) == 1
        }
        followers: dict[Shift, list[Shift]] = defaultdict(list)
        for shift, items in members:
            leads = [singles[item, shift.rose] for item in items if (item, shift.rose) in singles]
            leader = min(leads)[-1] if leads else shift
            followers[leader] += [shift] if shift != leader else []
        return followers

    def _alert(
        self, occasion: Occasion, rule: _Sides, rose: bool, rate: Rate, watch: str | None = None
    ) -> dict[str, Any]:
        """`rate` holds the rule's current counts, then those of its baseline."""
        (left, right), (current, baseline) = rule, rate.sides()
        return {
            **self._about(occasion, left, right, watch),
            "change": "stronger" if rose else "weaker",
            "antecedent": left,
            "consequent": right,
            "current": current,
            "baseline": baseline,
        }

    def _about(self, occasion: Occasion, *subject: Any) -> dict[str, Any]:
        about = {**sender(self._settings), "group": occasion.group, "at": occasion.at}
        return {"id": xxh3_128_hexdigest(orjson.dumps([about, subject])), **about}

    def _news(self, occasion: Occasion, found: dict[str, _Said], known_by: str) -> list[_Said]:
        """With those that are upheld. Alerts and moves each have a field that the other lacks."""
        for name, said in occasion.upheld.items():
            if known_by in said and occasion.latches.is_news(name):
                found[name] = said
        occasion.said.update(found)
        return list(found.values())

    def _name(self, occasion: Occasion, *subject: Any) -> str:
        """With `where` and `level` in it, a monitor that is pointed elsewhere starts afresh."""
        level = filter(None, [self._settings.level])
        parts = [self._settings.where, occasion.group, subject, *level]
        return xxh3_64_hexdigest(orjson.dumps(parts))

    def _names(self, itemsets: Rows, row: int) -> list[str]:
        codes = itemsets.items[itemsets.starts[row] : itemsets.starts[row + 1]]
        return sorted(self._items.labels[code] for code in codes.tolist())
