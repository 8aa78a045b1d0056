"""A monitor follows the watermark through the relation, and says which windows to send."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import cast

import msgspec
import numpy as np
import orjson
from msgspec import Struct
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from basketwatch.answers.request import Slice
from basketwatch.answers.tables import RuleTable
from basketwatch.blocks.calendar import Calendar
from basketwatch.durations import intervals_in
from basketwatch.errors import InputError, TooCostlyError, shown
from basketwatch.messages import Window
from basketwatch.mining.rows import Rows
from basketwatch.monitor.group import Group
from basketwatch.relation.blocks import Piece
from basketwatch.relation.forgetting import Forget
from basketwatch.relation.relation import Relation
from basketwatch.relation.selection import Selection
from basketwatch.settings import MonitorSettings, Settings

Key = tuple[str, ...]  # a group's values of `by`


class Sent(Struct, frozen=True, array_like=True):
    """The last message for one group's current window."""

    group: Key
    revision: int
    digest: str
    baskets: int


class Checkpoint(Struct, frozen=True):
    """Where a monitor stands. Everything else it rebuilds from the relation."""

    end: int | None = None  # the interval at which the current window ends
    by: tuple[str, ...] = ()
    sent: tuple[Sent, ...] = ()
    needs_from: int | None = None  # it has no more use for earlier intervals


def check_monitors(settings: Settings) -> None:
    """Refuse a monitor whose `where` cannot be applied to these blocks."""
    for monitor in settings.monitor:
        try:
            Selection(Calendar(settings.blocks), settings.blocks.context, Slice(monitor.where))
        except InputError as error:
            raise InputError(f"monitor {shown(monitor.name)}: {error}") from None


def expiry_due(relation: Relation) -> Forget | None:
    """The order to delete what is past `blocks.keep`, if there is any that no monitor needs."""
    limits = [relation.kept_from]
    if limits[0] is None:
        return None
    limits += [_stored_checkpoint(relation, each).needs_from for each in relation.settings.monitor]
    end = None if None in limits else min(limit for limit in limits if limit is not None)
    if end is None or min(relation.intervals(), default=end) >= end:
        return None
    return Forget(to=relation.calendar.label(end))


def _checkpoint_key(settings: MonitorSettings) -> str:
    return f"monitor/{settings.name}"


def _stored_checkpoint(relation: Relation, settings: MonitorSettings) -> Checkpoint:
    return msgspec.json.decode(
        relation.table.get(_checkpoint_key(settings)) or b"{}", type=Checkpoint
    )


class Monitor:
    def __init__(self, settings: MonitorSettings, relation: Relation) -> None:
        self.settings, self._relation = settings, relation
        self.key = _checkpoint_key(settings)
        start = _stored_checkpoint(relation, settings)
        blocks = relation.settings.blocks
        self._selection = Selection(relation.calendar, blocks.context, Slice(settings.where))
        self._length = intervals_in(settings.window, blocks.interval)
        self._slide = intervals_in(settings.slide or blocks.interval, blocks.interval)
        self._by = [blocks.context.index(field) for field in settings.by]
        self._end, self._needs_from = start.end, start.needs_from
        self._sent = {sent.group: sent for sent in start.sent if start.by == settings.by}
        self._groups: dict[Key, Group] = {}
        self._previous: dict[Key, RuleTable | TooCostlyError] = {}
        self._seen_revision = -1

    def checkpoint(self) -> Checkpoint:
        """Valid between the steps of `catch_up`, once their messages are safe."""
        return Checkpoint(self._end, self.settings.by, tuple(self._sent.values()), self._needs_from)

    def catch_up(self) -> Iterator[list[Window]]:
        """Revise the current window if its data changed, then slide up to the watermark.

        Each step gives the messages for one end of the window.
        """
        if revised := self._revise():
            yield revised
        closed = self._relation.open_interval
        while closed is not None and (end := self._next_end(closed)) is not None:
            self._needs_from = end - self._length
            yield self._slide_to(end)
        if closed is not None and self._end is None:
            self._needs_from = closed - self._slide - self._length

    def _revise(self) -> list[Window]:
        if self._end is None:
            return []
        window, revision = self._window(self._end), self._relation.revision
        if self._relation.changed_at(window) <= self._seen_revision:
            return []
        self._seen_revision, panes = revision, self._panes(window)
        changed = [
            key
            for key in sorted(panes.keys() | self._sent.keys())
            if key not in self._groups or not self._groups[key].holds(panes[key])
        ]
        self._groups |= {key: self._group(window, panes[key]) for key in changed}
        return [message for key in changed if (message := self._message(key, window))]

    def _next_end(self, closed: int) -> int | None:
        """Where the next window worth sending ends, if that is closed."""
        if self._end is not None and self._boundary_after(self._end) > closed:
            return None
        if self._end is not None and any(sent.baskets for sent in self._sent.values()):
            return self._boundary_after(self._end)
        for interval in self._relation.intervals():
            end = self._boundary_after(interval)
            if end > closed:
                break
            if (self._end is None or interval >= self._end) and self._panes([interval]):
                return end
        # Nothing was sold. The window still moves on, so that it is not revised for ever.
        return None if self._end is None else closed - closed % self._slide

    def _slide_to(self, end: int) -> list[Window]:
        window, relation = self._window(end), self._relation
        new = range(max(window.start, window.start if self._end is None else self._end), end)
        with relation.lock:
            unchanged = relation.changed_at(range(window.start, new.start)) <= self._seen_revision
            self._seen_revision = relation.revision
            panes = self._panes(new if unchanged else window)

        self._groups = {key: group for key, group in self._groups.items() if group.baskets}
        self._previous = {key: group.rules() for key, group in self._groups.items()}
        for key in self._groups.keys() | panes.keys():
            if unchanged and key in self._groups and len(new) < len(window):
                self._groups[key].extend(end, panes[key])
            else:
                self._groups[key] = self._group(window, panes[key])
        self._end, self._sent = end, {}
        return [message for key in sorted(self._groups) if (message := self._message(key, window))]

    def _message(self, key: Key, window: range) -> Window | None:
        """The group's message, unless the last one sent for this window said the same."""
        if key not in self._previous:
            before = self._window(window.stop - self._slide)
            self._previous[key] = self._group(before, self._panes(before, key)[key]).rules()
        contents = self._groups[key].contents(self._previous[key])
        stated = ("baskets", "min_count", "maximal", "rules", "maximal_total", "rules_total")
        digest = xxh3_64_hexdigest(orjson.dumps([contents[name] for name in stated]))
        last = self._sent.get(key)
        if last and last.digest == digest:
            return None
        revision = last.revision + 1 if last else 0
        self._sent[key] = Sent(key, revision, digest, contents["baskets"])

        name, label = self.settings.name, self._relation.calendar.label
        group = dict(zip(self.settings.by, key, strict=True))
        about = {
            "id": xxh3_128_hexdigest(orjson.dumps([name, group, label(window.stop)])),
            "monitor": name,
            "group": group,
            "from": label(window.start),
            "to": label(window.stop),
        }
        return cast(Window, {**about, "revision": revision, "part": 1, "parts": 1, **contents})

    def _panes(
        self, intervals: Iterable[int], only: Key | None = None
    ) -> dict[Key, dict[int, Rows]]:
        """Each group's baskets in each of the intervals where it has any."""
        panes: dict[Key, dict[int, Rows]] = defaultdict(dict)
        for interval in intervals:
            piece = self._relation.piece(interval, self._selection)
            for key, part in self._split(piece).items() if piece else ():
                if only in (None, key):
                    panes[key][interval] = part.baskets()
        return panes

    def _split(self, piece: Piece) -> dict[Key, Piece]:
        if not self._by:
            return {(): piece}
        labels, contexts = self._relation.labels.contexts.labels, piece.blocks.contexts
        members = defaultdict(list)
        for block in piece.pick(np.arange(contexts.size)).tolist():
            members[tuple(labels[contexts[block]][field] for field in self._by)].append(block)
        return {key: Piece(piece.blocks, np.array(chosen)) for key, chosen in members.items()}

    def _group(self, window: range, panes: dict[int, Rows]) -> Group:
        return Group(self.settings, self._relation.labels.items.labels, window, panes)

    def _window(self, end: int) -> range:
        return range(end - self._length, end)

    def _boundary_after(self, interval: int) -> int:
        """Windows end at whole multiples of the slide, so weekly ones end on Mondays."""
        return (interval // self._slide + 1) * self._slide
