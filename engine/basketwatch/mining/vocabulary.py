"""Numbers labels in the order that they are first seen."""

from collections.abc import Hashable, Iterable

from basketwatch.mining.jit import Codes
from basketwatch.mining.rows import codes_of


class Vocabulary[Label: Hashable](dict[Label, int]):
    """Label → code. Looking up a new label adds it; `get` does not."""

    def __init__(self) -> None:
        self.labels: list[Label] = []

    def __missing__(self, label: Label) -> int:
        self.labels.append(label)
        self[label] = code = len(self.labels) - 1
        return code

    def encode(self, labels: Iterable[Label]) -> Codes:
        return codes_of(map(self.__getitem__, labels))
