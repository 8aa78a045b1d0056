"""Where each monitor stands."""

import msgspec
from msgspec import Struct

from basketwatch.log.entries import Note
from basketwatch.messages import Emitted
from basketwatch.settings import MonitorSettings
from basketwatch.storage.relation import Relation

GroupKey = tuple[str, ...]  # a group's values of `by`


class Sent(Struct, frozen=True, array_like=True):
    """The last message for one group's window."""

    end: int
    group: GroupKey
    revision: int
    content_hash: str
    baskets: int


class Checkpoint(Struct, frozen=True):
    """All that a monitor cannot rebuild from the relation."""

    end: int | None = None  # the interval at which the current window ends
    by: tuple[str, ...] = ()
    sent: tuple[Sent, ...] = ()
    needs_from: int | None = None  # the earliest interval that the monitor still needs
    since: tuple[tuple[GroupKey, int], ...] = ()  # each group's first pane after a long silence
    serial: int = 0  # rises with each checkpoint, so that a former owner's stale one is recognised
    claimed: tuple[Sent, ...] = ()  # windows that may have been sent since
    alerted_to: int | None = None  # the last end whose alerts are decided
    latches: dict[str, int] = {}
    standings: dict[str, tuple[bool, int, int]] = {}  # of watched rules: holds, and its counts
    news: tuple[Emitted, ...] = ()  # alerts and digests that may not have been sent yet
    forgotten_to: int = 0  # the offset of the last order to forget that all this allows for


def stored_checkpoint(relation: Relation, settings: MonitorSettings) -> Checkpoint:
    return msgspec.json.decode(relation.note("monitor", settings.name) or b"{}", type=Checkpoint)


def checkpoint_note(settings: MonitorSettings, checkpoint: Checkpoint) -> Note:
    return Note("monitor", settings.name, msgspec.json.encode(checkpoint))
