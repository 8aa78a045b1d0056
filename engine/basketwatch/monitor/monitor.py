"""A monitor follows the watermark through the relation, and says which windows to send."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np
import orjson
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from basketwatch.answers.request import Slice
from basketwatch.answers.tables import RuleTable
from basketwatch.blocks.calendar import Calendar
from basketwatch.durations import intervals_in
from basketwatch.errors import InputError, TooCostlyError, shown
from basketwatch.messages import Window
from basketwatch.mining.rows import Rows
from basketwatch.monitor.checkpoints import Checkpoint, Key, Sent, checkpoint_key, stored_checkpoint
from basketwatch.monitor.group import Group
from basketwatch.relation.blocks import Piece
from basketwatch.relation.relation import Relation
from basketwatch.relation.selection import Selection
from basketwatch.settings import MonitorSettings, Settings


def check_monitors(settings: Settings) -> None:
    """Refuse a monitor whose `where` cannot be applied to these blocks."""
    for monitor in settings.monitor:
        try:
            Selection(Calendar(settings.blocks), settings.blocks.context, Slice(monitor.where))
        except InputError as error:
            raise InputError(f"monitor {shown(monitor.name)}: {error}") from None


class Monitor:
    def __init__(self, settings: MonitorSettings, relation: Relation) -> None:
        self.settings, self._relation = settings, relation
        self.key = checkpoint_key(settings)
        start = stored_checkpoint(relation, settings)
        blocks = relation.settings.blocks
        self._selection = Selection(relation.calendar, blocks.context, Slice(settings.where))
        self._length = intervals_in(settings.window, blocks.interval)
        self._slide = intervals_in(settings.slide or blocks.interval, blocks.interval)
        self._by = [blocks.context.index(field) for field in settings.by]
        self._end, self._needs_from = start.end, start.needs_from
        self._sent = {sent.group: sent for sent in start.sent if start.by == settings.by}
        self._claimed = {(claim.end, claim.group): claim for claim in start.claimed}
        self._groups: dict[Key, Group] = {}
        self._previous: dict[Key, RuleTable | TooCostlyError] = {}
        self._seen_revision = -1

    def checkpoint(self) -> Checkpoint:
        """Valid between the steps of `catch_up`, once their messages are safe."""
        self._claimed = {
            place: claim
            for place, claim in self._claimed.items()
            if self._end is None
            or (claim.end >= self._end and self._sent.get(claim.group) != claim)
        }
        sent, claimed = tuple(self._sent.values()), tuple(self._claimed.values())
        return Checkpoint(self._end, self.settings.by, sent, self._needs_from, claimed)

    def claim(self, before: Checkpoint) -> Checkpoint:
        """To be stored before sending what was made since `before`.

        If the sender then dies and the data changes, its successor takes higher revisions.
        """
        return replace(before, claimed=tuple(self._claimed.values()))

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
        if self._end is not None and self._slide_start(self._end, 1) > closed:
            return None
        if self._end is not None and any(sent.baskets for sent in self._sent.values()):
            return self._slide_start(self._end, 1)
        for interval in self._relation.intervals():
            end = self._slide_start(interval, 1)
            if end > closed:
                break
            if (self._end is None or interval >= self._end) and self._panes([interval]):
                return end
        # Nothing was sold. The window still moves on, so that it is not revised for ever.
        return None if self._end is None else self._slide_start(closed, 0)

    def _slide_to(self, end: int) -> list[Window]:
        window, relation = self._window(end), self._relation
        new = range(max(window.start, window.start if self._end is None else self._end), end)
        with relation.lock:
            unchanged = relation.changed_at(range(window.start, new.start)) <= self._seen_revision
            self._seen_revision = relation.revision
            panes = self._panes(new if unchanged else window)

        self._groups = {key: group for key, group in self._groups.items() if group.baskets}
        self._previous = {key: group.rules() for key, group in self._groups.items()}
        # With a slide longer than the window, even the first one can be empty.
        first = {()} if self._end is None and not self._by else set()
        for key in self._groups.keys() | panes.keys() | first:
            if unchanged and key in self._groups and len(new) < len(window):
                self._groups[key].extend(end, panes[key])
            else:
                self._groups[key] = self._group(window, panes[key])
        self._end, self._sent = end, {}
        return [message for key in sorted(self._groups) if (message := self._message(key, window))]

    def _message(self, key: Key, window: range) -> Window | None:
        """The group's message, unless the last one sent for this window said the same."""
        if key not in self._previous:
            before = self._window(self._slide_start(window.stop - 1, 0))
            self._previous[key] = self._group(before, self._panes(before, key)[key]).rules()
        contents = self._groups[key].contents(self._previous[key])
        stated = ("baskets", "min_count", "maximal", "rules", "maximal_total", "rules_total")
        digest = xxh3_64_hexdigest(orjson.dumps([contents[name] for name in stated]))
        sent = self._sent.get(key)
        last = self._claimed.get((window.stop, key), sent)
        if sent and last == sent and sent.digest == digest:
            return None
        revision = last.revision + (last.digest != digest) if last else 0
        self._sent[key] = Sent(window.stop, key, revision, digest, contents["baskets"])
        self._claimed[window.stop, key] = self._sent[key]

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

    def _slide_start(self, interval: int, later: int) -> int:
        return self._relation.calendar.run_start(interval, self._slide, later)
