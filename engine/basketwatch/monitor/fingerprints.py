"""Tells whether a pane still has the baskets that it had, also in another process."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from basketwatch.mining.rows import Rows

_ODD_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)


class Fingerprints:
    """They go by the items' labels, since codes and the order of baskets differ between stores."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels, self._hashes = labels, np.zeros(0, np.uint64)

    def of(self, baskets: Rows) -> int:
        """No basket may be empty."""
        if new := self._labels[self._hashes.size :]:
            hashes = np.array([xxh3_64_intdigest(label.encode()) for label in new], np.uint64)
            self._hashes = np.concatenate([self._hashes, hashes])
        sums = np.add.reduceat(self._hashes.take(baskets.items), baskets.starts[:-1])
        # Mixed, so that it matters which basket an item is in.
        sums = (sums ^ (sums >> 32)) * _ODD_MULTIPLIER
        return int((sums ^ (sums >> 32)).sum())
