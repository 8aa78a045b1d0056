"""What is guessed about an export's fields, as settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Parts:
    """The column or path of each part of a basket. None leaves it to the usual names."""

    id: str | None = None
    time: Sequence[str] = ()
    items: str | None = None
    quantity: str | None = None
    places: dict[str, str] = field(default_factory=dict)
    more: dict[str, Any] = field(default_factory=dict)  # other keys of [input]

    def config(self) -> dict[str, dict[str, Any]]:
        # A till parts receipts of one number, but nobody asks for one till's rules.
        context = [name for name in self.places if name != "till"]
        given = {
            "id": self.id,
            "time": self.time[0] if len(self.time) == 1 else list(self.time),
            "items": self.items,
            "quantity": self.quantity,
            "context": {name: path for name, path in self.places.items() if path != name},
            **self.more,
        }
        kept = {k: v for k, v in given.items() if v or (k, v) == ("version", False)}
        return {"blocks": {"context": context}, "input": kept}
