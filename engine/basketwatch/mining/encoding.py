"""Turns Python items into codes, numbered in the order that they are first seen."""

from collections.abc import Collection, Hashable
from functools import reduce
from operator import iconcat
from typing import Any

import numpy as np

from basketwatch.errors import InputError
from basketwatch.mining.jit import Codes
from basketwatch.mining.pickled import encode_plain
from basketwatch.mining.rows import Rows, starts_of
from basketwatch.mining.vocabulary import Vocabulary


def encode_baskets(baskets: list[Any]) -> tuple[Rows, list[Any]]:
    """The rows, and the label of each code. Raises TypeError for what cannot be an item."""
    if plain := encode_plain(baskets):
        return plain
    sized = _sized(baskets)
    codes, labels = encode_items(reduce(iconcat, sized, []))
    return Rows(starts_of(np.fromiter(map(len, sized), np.int64, len(sized))), codes), labels


def encode_items(items: list[Any]) -> tuple[Codes, list[Any]]:
    if plain := encode_plain([items]):
        return plain[0].items, plain[1]
    vocabulary = Vocabulary[Hashable]()
    return vocabulary.encode(items), vocabulary.labels


def _sized(baskets: list[Any]) -> list[Collection[Hashable]]:
    kinds = set(map(type, baskets))
    if any(issubclass(kind, str | bytes | dict) for kind in kinds):
        raise InputError('each basket is a list of items, as in [["milk", "bread"], ["milk"]]')
    if kinds <= {list, tuple, set, frozenset}:
        return baskets
    return [each.tolist() if hasattr(each, "tolist") else list(each) for each in baskets]
