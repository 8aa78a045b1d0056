"""One value of a monitor's `by`: its window, and the periods that its alerts compare."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from basketwatch.answers.tables import RuleTable
from basketwatch.durations import duration_us, intervals_in, longest_us
from basketwatch.errors import TooCostlyError
from basketwatch.messages import Sensitivity
from basketwatch.mining.rules import Rules
from basketwatch.monitor.baselines import ComingBaselines
from basketwatch.monitor.changes import LEAST_TESTED_COUNT, Changes, tested_rules
from basketwatch.monitor.contents import WindowRules, window_contents, window_rules
from basketwatch.monitor.track import Panes, Track
from basketwatch.settings import BlockSettings, MonitorSettings
from basketwatch.swmax.swmax import SWMax

_LARGEST_USEFUL_CHANGE = 0.3


class Lengths(NamedTuple):
    """A monitor's lengths, in intervals."""

    window: int
    slide: int
    recent: int
    baseline: int  # 0 if nothing is tested

    @classmethod
    def of(cls, monitor: MonitorSettings, blocks: BlockSettings) -> "Lengths":
        given = [monitor.window, monitor.slide or blocks.interval]
        given += [monitor.recent or monitor.window, monitor.baseline or monitor.window]
        window, slide, recent, baseline = (intervals_in(each, blocks.interval) for each in given)
        if blocks.keep != "forever":  # the baseline is cut to what is sure to be there
            kept = duration_us(blocks.keep) // longest_us(blocks.interval)
            baseline = max(0, min(baseline, kept - recent))
        return cls(window, slide, recent, baseline if monitor.alerts or monitor.digest else 0)

    @property
    def span(self) -> int:
        return max(self.window, self.recent + self.baseline if self.baseline else 0)


class Group:
    def __init__(self, settings: MonitorSettings, lengths: Lengths, labels: Sequence[str]) -> None:
        self._settings, self._lengths, self._labels = settings, lengths, labels
        self.window, self._window_before = (Track(settings, lengths.window) for _ in range(2))
        same = lengths.recent == lengths.window
        self._recent = self.window if same else Track(settings, lengths.recent)
        self._baseline = Track(settings, lengths.baseline)
        self._rules: dict[int, WindowRules] = {}  # by end: as last sent, for `entered` and `left`
        self._coming = ComingBaselines()

    def contents(
        self, end: int, panes: Panes, before: int, earlier: Callable[[], Panes]
    ) -> dict[str, Any]:
        """`before` is where the window before ended, and `earlier` gives its panes."""
        window, settings = self.window.at(end, panes), self._settings
        rules = window_rules(window, settings, self._labels)
        previous = self._rules.get(before) or window_rules(
            self._window_before.at(before, earlier()), settings, self._labels
        )
        self._rules = {
            at: each
            for at, each in ((before, previous), (end, rules))
            if isinstance(each, TooCostlyError) or each.size <= window.rows_worth_keeping
        }
        return window_contents(window, self._labels, rules, previous, settings)

    def changes(
        self, end: int, panes: Panes, since: int, room_bytes: int
    ) -> tuple[Changes | None, Sensitivity]:
        """What there is to test, and how well. Nothing is, until a whole baseline has passed.

        It follows `contents`. Rules that will be tested again may take up `room_bytes`.
        """
        if not (self._settings.alerts or self._settings.digest):
            return None, {"status": "off", "detectable": None}
        if not self._lengths.baseline:
            return None, {"status": "too short a keep", "detectable": None}
        start = end - self._lengths.recent - self._lengths.baseline
        try:
            changes = self._changes(end, panes, room_bytes) if since <= start else None
        except TooCostlyError:
            return None, {"status": "too many rules", "detectable": None}
        detectable = changes.detectable() if changes else None
        useful = detectable is not None and detectable <= _LARGEST_USEFUL_CHANGE
        return changes, {
            "status": "watching" if useful else "too little data",
            "detectable": detectable,
        }

    def _changes(self, end: int, panes: Panes, room_bytes: int) -> Changes | None:
        lengths, settings = self._lengths, self._settings
        recent = self._recent.at(end, panes)
        baseline = self._baseline.at(end - lengths.recent, panes)
        before = self._coming.take(end - lengths.recent, baseline)
        if not (recent.baskets and baseline.baskets):
            return None
        now = self._as_sent(end, recent) or tested_rules(recent, settings.confidence)
        if lengths.baseline == lengths.recent and lengths.recent % lengths.slide == 0:
            self._coming.keep(end, recent, now, room_bytes * lengths.slide // lengths.recent)
        before = before or tested_rules(baseline, settings.confidence)
        return Changes.between(recent, baseline, [now, before], settings.fdr)

    def _as_sent(self, end: int, recent: SWMax) -> Rules | None:
        """The window's own rules, if they are the ones to test."""
        sent = self._rules.get(end)
        same = self._recent is self.window and recent.min_count >= LEAST_TESTED_COUNT
        return sent.rules if same and isinstance(sent, RuleTable) else None
