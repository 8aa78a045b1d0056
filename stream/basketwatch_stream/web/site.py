"""What one server shows, whether a worker or an embedded store is behind it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from basketwatch.errors import BasketwatchError
from basketwatch.relation.relation import Relation
from basketwatch_stream.lanes import Lanes
from basketwatch_stream.web.feed import Feed
from basketwatch_stream.web.pulse import Pulse


class StartingError(BasketwatchError):
    """The stored baskets have not all been read yet."""

    worth_retrying = True


@dataclass
class Site:
    source: str  # where the baskets come from, in words
    relation: Relation
    lanes: Lanes
    feed: Feed
    ready: asyncio.Event
    catch_up: Callable[[], Awaitable[None]]
    pulse: Pulse = field(default_factory=Pulse)
    warning: str | None = None  # why what is shown may be incomplete
    opened_ns: int = field(default_factory=time.time_ns)  # since when `relation` counts revisions

    @property
    def stamps(self) -> dict[str, str]:
        """Each differs after a change to what it is named for."""
        return {**self.feed.stamps, "baskets": f"{self.opened_ns}.{self.relation.revision}"}

    async def up_to_date(self) -> None:
        """Return once a request would see every basket handed in so far."""
        if not self.ready.is_set():
            raise StartingError("the server is still catching up; ask again in a moment")
        await asyncio.shield(self.catch_up())  # others share this work, also if the client leaves
