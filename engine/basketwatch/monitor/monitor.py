"""A monitor follows the watermark through the relation, and says what to send."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import orjson
from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from basketwatch.answers.request import CALENDAR_FILTERS, Slice
from basketwatch.baskets.calendar import Calendar
from basketwatch.errors import blaming
from basketwatch.messages import Emitted
from basketwatch.monitor.alerting import Alerting, Occasion, sender
from basketwatch.monitor.checkpoints import Checkpoint, GroupKey, Sent, stored_checkpoint
from basketwatch.monitor.group import Group, Lengths
from basketwatch.monitor.kept_rules import KeptRules
from basketwatch.monitor.panes import GroupPanes
from basketwatch.monitor.revisions import Revisions
from basketwatch.monitor.traces import Traces
from basketwatch.settings import MonitorSettings, Settings
from basketwatch.storage.relation import Relation
from basketwatch.storage.selection import Selection


def check_monitors(settings: Settings) -> None:
    """Refuse a monitor whose `where` has values that cannot be applied to these blocks."""
    for monitor in settings.monitor:
        with blaming(monitor.title):
            fields = [name for name in monitor.where if name not in CALENDAR_FILTERS]
            Selection(Calendar(settings.blocks), fields, Slice(monitor.where))


class Monitor:
    """It starts from its stored checkpoint, unless it is given another."""

    def __init__(
        self, settings: MonitorSettings, relation: Relation, start: Checkpoint | None = None
    ) -> None:
        relation.settings.check_names(settings)
        start = start or stored_checkpoint(relation, settings)
        self.settings, self._relation = settings, relation
        self._lengths = Lengths.of(settings, relation.settings.blocks)
        self._panes = GroupPanes(settings, relation)
        self._groups: dict[GroupKey, Group] = {}
        self._end, self._needs_from = start.end, start.needs_from
        self._revisions, self._kept = Revisions(start, settings.by), KeptRules(settings.confidence)
        self._restored, self._since, self._serial = False, dict(start.since), start.serial
        self._alerting = Alerting(settings, relation, self._lengths, start)
        self._alerted_to = start.alerted_to
        self._owed, self._news = list(start.news), list(start.news)
        self.forgotten_to = start.forgotten_to
        for order in sorted(relation.snapshot.asked_orders, key=attrgetter("offset")):
            if order.offset > self.forgotten_to:
                self.forget(Traces(relation, order))
                self.forgotten_to = order.offset

    def forget(self, traces: Traces) -> None:
        """Allow for deleted baskets. Call it only on a new monitor, which holds no panes yet."""

        def outdated(sent: Sent) -> bool:
            group = dict(zip(self.settings.by, sent.group, strict=False))
            return traces.in_window(self.settings, group, sent.end)

        self._revisions.outdate(outdated)
        self._owed = [each for each in self._owed if not traces.in_output(each.message)]
        self._news = list(self._owed)

    def catch_up(self) -> Iterator[list[Emitted]]:
        """Revise the current window if its data changed, then slide up to the watermark.

        Each step gives the messages for one end of the window.
        """
        owed, self._owed = self._owed, []
        if first := owed + self._revise():
            yield first
        closed = self._relation.snapshot.open_interval
        while closed is not None and (end := self._next_end(closed)) is not None:
            self._needs_from = end - self._lengths.span
            yield self._slide_to(end)
        if closed is not None and self._end is None:
            self._needs_from = closed - self._lengths.slide - self._lengths.span

    @property
    def position(self) -> tuple[int | None, int | None]:
        """Where the monitor stands. A move is worth a checkpoint even if it sends no message."""
        return self._end, self._needs_from

    def replay(self) -> Iterator[Emitted]:
        """Every message up to the watermark, for a caller that stores no checkpoint."""
        for emitted in self.catch_up():
            yield from emitted
            self.checkpoint()

    def claim(self, before: Checkpoint) -> Checkpoint:
        """To be stored before sending what was made since `before`.

        If the sender then dies, its successor sends these same alerts, and makes the windows again
        with higher revisions where the data has changed.
        """
        self._serial += 1
        return replace(
            before,
            claimed=tuple(self._revisions.claimed.values()),
            latches=dict(self._alerting.latches),
            alerted_to=self._alerted_to,
            standings=dict(self._alerting.standings),
            serial=self._serial,
            news=tuple(self._news),
            forgotten_to=self.forgotten_to,
        )

    def checkpoint(self) -> Checkpoint:
        """To be taken between the steps of `catch_up`, once their messages are safe."""
        self._news = list(self._owed)
        self._revisions.confirm(self._end)
        sent = tuple(self._revisions.sent.values())
        since = tuple(self._since.items())
        return self.claim(Checkpoint(self._end, self.settings.by, sent, self._needs_from, since))

    def _revise(self) -> list[Emitted]:
        if self._end is None:
            return []
        window = range(self._end - self._lengths.window, self._end)
        moved = self._panes.move_to(range(self._end - self._lengths.span, self._end))
        changed = {key for interval, key in moved if interval in window}
        if not self._restored:
            changed, self._restored = changed | self._revisions.sent.keys(), True
        return [
            message for key in sorted(changed) for message in self._messages(key, self._end, False)
        ]

    def _next_end(self, closed: int) -> int | None:
        """Where the next window worth sending ends, if that is closed."""
        if self._end is not None and self._slide_start(self._end, 1) > closed:
            return None
        if self._end is not None and self._revisions.with_baskets():
            return self._slide_start(self._end, 1)
        for interval in self._relation.snapshot.intervals():
            end = self._slide_start(interval, 1)
            if end > closed:
                break
            if (self._end is None or interval >= self._end) and self._panes.has_baskets(interval):
                return end
        # Nothing was sold. The window still moves on, so that it is not revised for ever.
        return None if self._end is None else self._slide_start(closed, 0)

    def _slide_to(self, end: int) -> list[Emitted]:
        self._kept.move_to(end)
        span = range(end - self._lengths.span, end)
        self._panes.move_to(span)
        known = self._panes.keys_in(span)
        self._since = {key: first for key, first in self._since.items() if key in known}
        going_on = self._revisions.with_baskets()
        keys = going_on | self._panes.keys_in(range(end - self._lengths.window, end))
        if self._end is None and not self.settings.by:
            keys.add(())  # with a slide longer than the window, even the first can be empty
        self._groups = {key: group for key, group in self._groups.items() if key in going_on}
        self._end, self._revisions.sent, self._restored = end, {}, True

        alerts = self._alerted_to is None or end > self._alerted_to
        if alerts:
            self._alerted_to = end
            self._alerting.release(end)
        return [message for key in sorted(keys) for message in self._messages(key, end, alerts)]

    def _messages(self, key: GroupKey, end: int, alerts: bool) -> list[Emitted]:
        """A group's window, unless the last one sent said the same; then its news, if wanted."""
        if key not in self._groups:
            labels = self._relation.lookups.level(self.settings.level).items.labels
            self._groups[key] = Group(self.settings, self._lengths, labels, self._kept)
        group, panes, before = self._groups[key], self._panes.of(key), self._slide_start(end - 1, 0)
        earlier = partial(self._panes.also, key, range(before - self._lengths.window, before))
        since = self._since.setdefault(key, min(panes, default=end))
        contents = group.contents(end, panes, before, earlier)
        changes, contents["alerts"] = group.changes(end, panes, since)
        named = dict(zip(self.settings.by, key, strict=True))
        occasion, news = Occasion(named, end, self._relation.calendar.label(end)), []
        if alerts and changes and self.settings.alerts:
            news += self._alerting.alerts(changes, occasion)
        # After a forget, a watched rule takes its new standing in silence.
        for rule in self.settings.watch if alerts or self._revisions.is_outdated(key) else ():
            crossed = self._alerting.watched(rule, group.window.at(end, panes), occasion)
            news += crossed if alerts else []
        if alerts and changes and self.settings.digest:
            news += self._alerting.digest(changes, occasion)
        self._news += news
        return self._window(key, occasion, contents) + news

    def _window(self, key: GroupKey, occasion: Occasion, contents: dict[str, Any]) -> list[Emitted]:
        revision = self._revisions.next(key, occasion.end, contents)
        if revision is None:
            return []
        identity = orjson.dumps([self.settings.name, occasion.group, occasion.at])
        message: dict[str, Any] = {
            "id": xxh3_128_hexdigest(identity),
            **sender(self.settings),
            "group": occasion.group,
            "from": self._relation.calendar.label(occasion.end - self._lengths.window),
            "to": occasion.at,
        }
        message |= {"revision": revision, "part": 1, "parts": 1}
        return [Emitted("windows", message | contents)]

    def _slide_start(self, interval: int, later: int) -> int:
        return self._relation.calendar.run_start(interval, self._lengths.slide, later)
