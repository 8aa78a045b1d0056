"""One plain sentence for each alert and digest."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month"}
_NAMED_MOVES = 3
FORGOTTEN = "Withdrawn: it drew on baskets that have been forgotten."


def tested(alert: Mapping[str, Any], recent: str, baseline: str) -> str:
    now, before = (alert[side]["confidence"] for side in ("current", "baseline"))
    return (
        f"Shoppers{_place(alert['group'])} who buy {_and(alert['antecedent'])} now also buy "
        f"{_and(alert['consequent'])} {'more' if now > before else 'less'} often: "
        f"{now:.0%} of the time in the last {recent}, "
        f"against {before:.0%} in the {baseline} before."
    )


def watched(alert: Mapping[str, Any], window: str) -> str:
    counts = alert["current"]
    return (
        f"{alert['watch']} {'now holds' if alert['change'] == 'stronger' else 'no longer holds'}"
        f"{_place(alert['group'])}: in the last {window}, {counts['count']:,} of "
        f"{counts['antecedent_count']:,} baskets with {_and(alert['antecedent'])} also had "
        f"{_and(alert['consequent'])}."
    )


def digest(moves: Sequence[Mapping[str, Any]], group: Mapping[str, str]) -> str:
    told = []
    for move in moves[:_NAMED_MOVES]:
        now, before = (
            move[side]["count"] / move[side]["baskets"] for side in ("current", "baseline")
        )
        told.append(
            f"{' + '.join(move['items'])} is {move['change']} from {before:.1%} to {now:.1%}"
        )
    more = f"; {len(moves) - len(told)} more moved" if len(moves) > len(told) else ""
    return f"As a share of baskets{_place(group)}, {'; '.join(told)}{more}."


def withdrawn(summary: str) -> str:
    return f"Withdrawn: {summary}"


def _and(items: Sequence[str]) -> str:
    return " and ".join(items)


def _place(group: Mapping[str, str]) -> str:
    return f" at {', '.join(f'{field} {value}' for field, value in group.items())}" if group else ""


def length(count: int, interval: str) -> str:
    """Some intervals in words, such as "28 days"."""
    number, unit = re.findall(r"[0-9]+|[a-z]+", interval)
    count *= int(number)
    for smaller, larger, ratio in (("s", "m", 60), ("m", "h", 60), ("h", "d", 24)):
        if unit == smaller and count % ratio == 0:
            unit, count = larger, count // ratio
    return _UNITS.get(unit, unit) if count == 1 else f"{count} {_UNITS.get(unit, unit)}s"
