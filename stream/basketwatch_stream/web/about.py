"""What there is to choose from: contexts, levels, periods and monitors."""

from typing import Any

import msgspec

from basketwatch_stream.web.site import Site

_MOST_VALUES = 20_000


def describe(site: Site) -> dict[str, Any]:
    """It may have to merge, so call it off the event loop."""
    relation, snapshot = site.relation, site.relation.snapshot
    blocks, calendar, intervals = relation.settings.blocks, relation.calendar, snapshot.intervals()
    codes = snapshot.census().contexts.tolist()
    contexts = list(map(relation.lookups.contexts().__getitem__, codes))
    return {
        "source": site.source,
        "blocks": msgspec.to_builtins(blocks),
        "contexts": [
            {"field": field, "values": sorted({each[at] for each in contexts})[:_MOST_VALUES]}
            for at, field in enumerate(relation.settings.context_fields)
        ],
        "levels": site.lanes.queries.levels,
        "periods": [period for period in ("day", "week", "month") if calendar.within(period)],
        "from": calendar.label(intervals[0]) if intervals else None,
        "to": calendar.label(intervals[-1] + 1) if intervals else None,
        "through": snapshot.through,
        "monitors": msgspec.to_builtins(relation.settings.monitor),
    }
