"""Throughput and lag over the last while."""

from collections import deque
from typing import TypedDict

from basketwatch_stream.metrics import Health

SAMPLE_SECONDS = 2
_SAMPLES = 900


class Beat(TypedDict):
    time: float  # epoch seconds
    baskets_per_second: float
    lag: int | None


class Pulse:
    def __init__(self) -> None:
        self.samples: deque[Beat] = deque(maxlen=_SAMPLES)
        self._last: tuple[float, int] | None = None

    def record(self, now_s: float, health: Health) -> None:
        taken_in = health["baskets"] + health["unmerged"]
        if self._last and now_s > self._last[0]:
            # Merging away repeats lowers the total, and so does deleting.
            rate = max(0, taken_in - self._last[1]) / (now_s - self._last[0])
            self.samples.append({"time": now_s, "baskets_per_second": rate, "lag": health["lag"]})
        self._last = now_s, taken_in
