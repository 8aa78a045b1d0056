"""Numbers labels in the order that they are first seen."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from basketwatch.mining.jit import Codes

Label = TypeVar("Label", bound=Hashable)


class Vocabulary(dict[Label, int], Generic[Label]):
    """Label → code. Looking up a new label adds it; `get` does not."""

    def __init__(self) -> None:
        self.labels: list[Label] = []

    def __missing__(self, label: Label) -> int:
        self.labels.append(label)
        self[label] = code = len(self.labels) - 1
        return code

    def encode(self, labels: Iterable[Label]) -> Codes:
        return np.fromiter(map(self.__getitem__, labels), np.uint32)
