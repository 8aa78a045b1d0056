"""Takes forgotten baskets out of what an embedded store has emitted.

Each message that may hold them is deleted. Those that the other baskets still give are put back.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from basketwatch.messages import OutputTopic
from basketwatch.monitor.checkpoints import Checkpoint
from basketwatch.monitor.forgotten import Traces, end_of
from basketwatch.monitor.group import Lengths
from basketwatch.monitor.monitor import Monitor
from basketwatch.settings import MonitorSettings
from basketwatch.storage import outbox
from basketwatch.storage.relation import Relation


class Removed(NamedTuple):
    topic: OutputTopic
    number: int  # its place in the outbox
    id: str
    revision: int
    monitor: str
    group: dict[str, str]
    end: int


def remove_traces(relation: Relation, traces: Traces) -> list[Removed]:
    """It also revises the monitors' checkpoints, in the same write."""
    changes: dict[str, bytes | None] = {}
    removed = []
    for number, report in outbox.read_emitted(relation.table, "rejected"):
        if traces.in_rejected(report):
            changes |= dict.fromkeys(outbox.keys_of("rejected", number, report))
    for topic in outbox.MONITOR_TOPICS:
        for number, message in outbox.read_emitted(relation.table, topic):
            if traces.in_output(message):
                changes |= dict.fromkeys(outbox.keys_of(topic, number, message))
                about = message["id"], message.get("revision", 0), message["monitor"]
                end = end_of(relation.calendar, message)
                removed.append(Removed(topic, number, *about, message["group"], end))
    for settings in relation.settings.monitor:
        monitor = Monitor(settings, relation)
        monitor.forget(traces)
        changes[monitor.key] = msgspec.json.encode(monitor.checkpoint())
    relation.table.write(changes)
    return removed


def put_back(relation: Relation, removed: Sequence[Removed]) -> None:
    """Each at its old place, so that a follower does not take it for news."""
    by_monitor: dict[str, dict[str, Removed]] = defaultdict(dict)
    for each in removed:  # a window's last revision comes last
        if not outbox.has_emitted(relation.table, each.topic, each.id):
            by_monitor[each.monitor][each.id] = each
    for settings in relation.settings.monitor:
        reach, kept_from = Lengths.of(settings, relation.settings.blocks).reach, relation.kept_from
        wanted = {
            id_: each
            for id_, each in by_monitor[settings.name].items()
            if set(each.group) == set(settings.by)
            and (kept_from is None or each.end - reach >= kept_from)
        }
        for message in _replayed(relation, settings, list(wanted.values())):
            if old := wanted.get(message["id"]):
                revised = message | (
                    {"revision": old.revision + 1} if "revision" in message else {}
                )
                relation.table.write(outbox.put_changes(old.topic, old.number, revised))


def _replayed(
    relation: Relation, settings: MonitorSettings, wanted: Sequence[Removed]
) -> Iterator[dict[str, Any]]:
    """What a monitor would have sent, for the groups and up to the last end that are wanted."""
    if not wanted:
        return iter(())
    groups = {field: list({each.group[field] for each in wanted}) for field in settings.by}
    narrowed = replace(settings, where={**settings.where, **groups})
    messages = (each.message for each in Monitor(narrowed, relation, Checkpoint()).replay())
    last = max(each.end for each in wanted)
    return takewhile(lambda message: end_of(relation.calendar, message) <= last, messages)
