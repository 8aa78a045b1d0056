"""How far one input partition has been handed in."""

from msgspec import Struct


class Progress(Struct, frozen=True):
    """A partition's word that, of all it read below `offset`, every closed block is handed in."""

    offset: int = 0
    latest_us: int | None = None  # its latest event
    watermark_us: int | None = None
    quiet_since_us: int | None = None  # by the clock; set while it is idle and holds nothing
    resume_at: int = 0  # nothing below this offset is still held
    reread_to: int = 0  # input below this was handed in once and lost, and is being read again
    input_id: str = ""  # Kafka's ids of the topics that this was read from and written for
    blocks_id: str = ""
