"""A worker's log: its own story, and its libraries' complaints once in a while."""

import logging

from cachetools import TTLCache

_OWN = "basketwatch_stream"
_REPEAT_SECONDS = 30


class _Libraries(logging.Filter):
    """They retry ten times a second while a broker is down, and what they give up on is raised."""

    def __init__(self) -> None:
        super().__init__()
        self._told: TTLCache[str, bool] = TTLCache(1000, _REPEAT_SECONDS)

    def filter(self, record: logging.LogRecord) -> bool:
        # Faust logs the transport's subclasses under our name.
        if record.name.startswith(_OWN) and not record.name.endswith(".transport"):
            return True
        message = record.getMessage()
        if record.levelno < logging.ERROR or message in self._told:
            return False
        self._told[message], record.levelname = True, "WARNING"
        return True


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_Libraries())
    logging.basicConfig(
        level=logging.ERROR, format="%(asctime)s %(levelname)s %(message)s", handlers=[handler]
    )
    logging.getLogger(_OWN).setLevel(logging.INFO)
