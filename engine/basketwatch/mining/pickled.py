"""Encodes lists of ints and strings with no Python call for each item.

`pickle` writes the lists out in one pass, and a kernel numbers the items by their bytes. Two plain
ints or strings are equal just when those bytes are, and every other type has another opcode, so
nothing is taken for what it is not. The opcodes are documented in `pickletools`. Nothing is ever
unpickled.
"""

import pickle
from operator import getitem
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.jit import Codes, Ints, Words, kernel, step
from basketwatch.mining.rows import Rows

_PROTOCOL = 3  # later ones put frames between the opcodes
_LIST, _MARK = pickle.EMPTY_LIST[0], pickle.MARK[0]
_APPEND, _APPENDS = pickle.APPEND[0], pickle.APPENDS[0]
_INT1, _INT2, _INT4 = pickle.BININT1[0], pickle.BININT2[0], pickle.BININT[0]
_LONG, _TEXT = pickle.LONG1[0], pickle.BINUNICODE[0]
_FIRST_BASKET = 3  # after the protocol and the outer list
_TRAILER = 11  # octets after the baskets: a float, the pair that holds both, and STOP

_READ, _FULL, _NOT_PLAIN = range(3)
_AT, _BASKET, _USED, _CODES = range(4)  # where reading stands
_HEAD, _TAIL, _START, _PLACE = range(4)  # what is known of a code
_FIRST_CODES = 1024
_SLOTS_A_CODE = 4
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class _Pickle(NamedTuple):
    octets: NDArray[np.uint8]
    words: Words  # the eight octets from each place on


class _Table(NamedTuple):
    """A hash table of the items seen so far."""

    slots: Codes  # a code plus 1, or 0
    known: Words  # by code: its item's two ends, and where it first is in the pickle and the rows


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        raise pickle.PicklingError  # before any of the value's own code can run


def encode_plain(baskets: list[Any]) -> tuple[Rows, list[Any]] | None:
    """The rows and their labels, or None unless all baskets are lists of plain ints and strings."""
    data = _pickled(baskets)
    if data is None:
        return None
    # The shortest item takes two octets. Pages that are never written cost nothing.
    rows = Rows(np.zeros(len(baskets) + 1, np.int64), np.empty(data.octets.size // 2, np.uint32))
    state, known = np.array([_FIRST_BASKET, 0, 0, 0]), np.zeros((0, 4), np.uint64)
    outcome = _FULL
    while outcome == _FULL:
        known, earlier = np.empty((max(4 * len(known), _FIRST_CODES), 4), np.uint64), known
        known[: len(earlier)] = earlier
        table = _Table(np.zeros(_SLOTS_A_CODE * len(known), np.uint32), known)
        outcome = _read_baskets(data, table, rows, state)
    if outcome == _NOT_PLAIN:
        return None
    places = known[: state[_CODES], _PLACE].astype(np.int64)
    owners = np.searchsorted(rows.starts, places, "right") - 1
    holders = map(baskets.__getitem__, owners.tolist())
    labels = list(map(getitem, holders, (places - rows.starts[owners]).tolist(), strict=True))
    return Rows(rows.starts, rows.items[: state[_USED]]), labels


def _pickled(baskets: list[Any]) -> _Pickle | None:
    first = baskets[0] if baskets else None
    if type(first) is not list or not set(map(type, first[:8])) <= {int, str}:
        return None  # which spares pickling what would be refused
    pieces: list[bytes] = []
    pickler = _PlainPickler(SimpleNamespace(write=pieces.append), _PROTOCOL)
    pickler.fast = True  # no memo: an item is spelled out each time
    try:
        pickler.dump((baskets, 0.0))  # the float lets a whole word be read at the last item
    except pickle.PicklingError, RecursionError, ValueError, OverflowError:
        return None
    octets = np.frombuffer(b"".join(pieces), np.uint8)
    return _Pickle(octets, np.ndarray(octets.size - 7, "<u8", octets, strides=(1,)))


@step
def _item_size(data: _Pickle, at: int) -> int:
    """The octets of the item at a place, with its opcode, or 0 if no int or string is there."""
    opcode = data.octets[at]
    if opcode == _TEXT:
        return 5 + int(np.int64(data.words[at + 1] & np.uint64(0xFFFFFFFF)))
    if opcode == _LONG:
        return 2 + int(data.octets[at + 1])
    return 2 * int(opcode == _INT1) + 3 * int(opcode == _INT2) + 5 * int(opcode == _INT4)


@step
def _ends(data: _Pickle, at: int, size: int) -> tuple[np.uint64, np.uint64]:
    """An item's first and last word, which are all of a short one. The first tells its size."""
    if size <= 8:
        return data.words[at] & (~np.uint64(0) >> np.uint64(64 - 8 * size)), np.uint64(0)
    return data.words[at], data.words[at + size - 8]


@step
def _home(data: _Pickle, table: _Table, head: np.uint64, at: int, size: int) -> int:
    """Fibonacci hashing, which spreads a run of ints more evenly than a random hash would."""
    mixed = head * _GOLDEN
    for offset in range(8, size, 8):
        mixed = (mixed ^ (mixed >> np.uint64(32))) * _GOLDEN
        mixed = (mixed + data.words[at + min(offset, size - 8)]) * _GOLDEN
    return int(np.int64((mixed >> np.uint64(32)) * np.uint64(table.slots.size) >> np.uint64(32)))


@step
def _slot_of(data: _Pickle, table: _Table, at: int, size: int) -> int:
    """The slot that holds an item, or the empty one where it would go."""
    head, tail = _ends(data, at, size)
    slot = _home(data, table, head, at, size)
    while table.slots[slot]:
        known = table.known[table.slots[slot] - 1]
        differing = (known[_HEAD] ^ head) | (known[_TAIL] ^ tail)
        for offset in range(8, 0 if differing else size - 8, 8):
            differing |= data.words[at + offset] ^ data.words[np.int64(known[_START]) + offset]
        if not differing:
            break
        slot = (slot + 1) & (table.slots.size - 1)
    return slot


@step
def _refill(data: _Pickle, table: _Table, codes: int) -> None:
    for code in range(codes):
        at = int(np.int64(table.known[code, _START]))
        table.slots[_slot_of(data, table, at, _item_size(data, at))] = code + 1


@step
def _read_items(data: _Pickle, table: _Table, items: Codes, state: Ints) -> int:
    """Read a run of items, up to the first opcode that is not one."""
    at, used = state[_AT], state[_USED]
    size = _item_size(data, at)
    while size:
        slot = _slot_of(data, table, at, size)
        if not table.slots[slot]:
            code = state[_CODES]
            if code == len(table.known):
                return _FULL
            known = table.known[code]
            known[_HEAD], known[_TAIL] = _ends(data, at, size)
            known[_START], known[_PLACE] = at, used
            table.slots[slot] = state[_CODES] = code + 1
        items[used] = table.slots[slot] - 1
        at, used = at + size, used + 1
        size = _item_size(data, at)
    state[_AT], state[_USED] = at, used
    return _READ


@step
def _read_basket(data: _Pickle, table: _Table, items: Codes, state: Ints) -> int:
    """Items come in batches: a mark, some items and APPENDS, or one item and APPEND."""
    while True:
        marked = data.octets[state[_AT]] == _MARK
        if not marked and not _item_size(data, state[_AT]):
            return _READ
        state[_AT] += marked
        if _read_items(data, table, items, state) == _FULL:
            return _FULL
        if data.octets[state[_AT]] != (_APPENDS if marked else _APPEND):
            return _NOT_PLAIN
        state[_AT] += 1


@kernel
def _read_baskets(data: _Pickle, table: _Table, rows: Rows, state: Ints) -> int:
    """Fill `rows`. When the table is full, `state` is left at the start of a basket."""
    _refill(data, table, state[_CODES])
    while state[_AT] < data.octets.size - _TRAILER:
        at, basket = state[_AT], state[_BASKET]
        opcode = data.octets[at]
        state[_AT] += 1
        if opcode in (_MARK, _APPEND, _APPENDS):  # the outer list's own batches
            continue
        # A list within a basket reads as one more basket, so then there are too many.
        if opcode != _LIST or basket == rows.starts.size - 1:
            return _NOT_PLAIN
        outcome = _read_basket(data, table, rows.items, state)
        if outcome != _READ:
            state[_AT], state[_USED] = at, rows.starts[basket]
            return outcome
        rows.starts[basket + 1], state[_BASKET] = state[_USED], basket + 1
    return _READ
