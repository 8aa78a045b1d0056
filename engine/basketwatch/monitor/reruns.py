"""An operator's order to run a monitor again from a date."""

import msgspec

from basketwatch.answers.request import Slice
from basketwatch.baskets.calendar import Calendar
from basketwatch.log.entries import Rerun
from basketwatch.settings import Settings
from basketwatch.storage.relation import Relation
from basketwatch.storage.selection import Selection
from basketwatch.validation import convert


def rerun_order(settings: Settings, monitor: str, from_: str | None) -> Rerun:
    """Refuses an unknown monitor, or a `from_` that a request would be refused for."""
    period = convert({"from": from_}, Slice, "field")
    first = Selection(Calendar(settings.blocks), (), period).first
    return Rerun(settings.monitor_named(monitor).name, first)


def logged_reruns(relation: Relation) -> list[Rerun]:
    return [msgspec.json.decode(each, type=Rerun) for each in relation.notes("rerun").values()]
