"""The messages that basketwatch writes. The schemas in topics/ are generated from these types."""

from typing import Any, Literal, TypedDict

Row = dict[str, Any]


class Source(TypedDict, total=False):
    """Where a message was read: a topic's partition and offset, or a file's line."""

    topic: str
    partition: int
    offset: int
    file: str
    line: int


class Rejected(TypedDict):
    """A message that was not counted, and why."""

    id: str
    reason: str
    source: Source
    value: str
    encoding: Literal["utf-8", "base64"]
    truncated: bool
