"""Encodes lists of ints and strings with no Python call for each item.

`pickle` writes the lists out in one pass, and a kernel numbers the items by their bytes. Two plain
ints or strings are equal just when those bytes are, and every other type has another opcode, so
nothing is taken for what it is not. The opcodes are documented in `pickletools`. Nothing is ever
unpickled.
"""

import io
import pickle
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.jit import Codes, Ints, Words, kernel, step
from basketwatch.mining.rows import Rows

_PROTOCOL = 3  # later ones put frames between the opcodes
_LIST, _MARK, _STOP = pickle.EMPTY_LIST[0], pickle.MARK[0], pickle.STOP[0]
_APPEND, _APPENDS = pickle.APPEND[0], pickle.APPENDS[0]
_INT1, _INT2, _INT4 = pickle.BININT1[0], pickle.BININT2[0], pickle.BININT[0]
_LONG, _TEXT = pickle.LONG1[0], pickle.BINUNICODE[0]
_FIRST_BASKET = 3  # after the protocol and the outer list

_READ, _FULL, _NOT_PLAIN = range(3)
_AT, _BASKET, _USED, _CODES = range(4)  # where reading stands
_KEY, _START, _PLACE = range(3)  # what is known of a code
_FIRST_CODES = 1024
_SLOTS_A_CODE = 4


class _Pickle(NamedTuple):
    octets: NDArray[np.uint8]
    words: Words  # the eight octets from each place on


class _Table(NamedTuple):
    """A hash table of the items seen so far."""

    slots: Codes  # a code plus 1, or 0
    known: Ints  # by code: its key, and where it first is in the pickle and in the rows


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
    state, known = np.array([_FIRST_BASKET, 0, 0, 0]), np.zeros((0, 3), np.int64)
    outcome = _FULL
    while outcome == _FULL:
        known = np.concatenate([known, np.empty((max(3 * len(known), _FIRST_CODES), 3), np.int64)])
        table = _Table(np.zeros(_SLOTS_A_CODE * len(known), np.uint32), known)
        outcome = _read_baskets(data, table, rows, state)
    if outcome == _NOT_PLAIN:
        return None
    places = known[: state[_CODES], _PLACE]
    owners = np.searchsorted(rows.starts, places, "right") - 1
    holders = map(baskets.__getitem__, owners.tolist())
    labels = list(map(getitem, holders, (places - rows.starts[owners]).tolist()))
    return Rows(rows.starts, rows.items[: state[_USED]]), labels


def _pickled(baskets: list[Any]) -> _Pickle | None:
    first = baskets[0] if baskets else None
    if type(first) is not list or not set(map(type, first[:8])) <= {int, str}:
        return None  # which spares pickling what would be refused
    file = io.BytesIO()
    pickler = _PlainPickler(file, _PROTOCOL)
    pickler.fast = True  # no memo: an item is spelled out each time
    try:
        pickler.dump(baskets)
    except (pickle.PicklingError, RecursionError, ValueError, OverflowError):
        return None
    size = file.tell()
    file.write(bytes(8))
    padded = file.getbuffer()
    return _Pickle(np.frombuffer(padded, np.uint8), np.ndarray(size, "<u8", padded, strides=(1,)))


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
def _key(data: _Pickle, at: int, size: int) -> int:
    """An item of up to eight octets is its own key. A longer one's is a hash, under its opcode."""
    if size <= 8:
        return int(np.int64(data.words[at] & (~np.uint64(0) >> np.uint64(64 - 8 * size))))
    mixed = data.words[at + size - 8]
    for place in range(at, at + size - 8, 8):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        mixed += data.words[place]
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed & ~np.uint64(0xFF)))


@step
def _same(data: _Pickle, one: int, other: int, size: int) -> bool:
    """Compares two items of over eight octets. The first word holds an item's size."""
    for offset in range(0, size - 8, 8):
        if data.words[one + offset] != data.words[other + offset]:
            return False
    return bool(data.words[one + size - 8] == data.words[other + size - 8])


@step
def _home(table: _Table, key: int) -> int:
    mixed = np.uint64(np.int64(key)) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64((mixed >> np.uint64(32)) * np.uint64(table.slots.size) >> np.uint64(32)))


@step
def _slot_of(data: _Pickle, table: _Table, key: int, at: int, size: int) -> int:
    """The slot that holds an item, or the empty one where it would go."""
    slot = _home(table, key)
    while table.slots[slot]:
        code = table.slots[slot] - 1
        if table.known[code, _KEY] == key and (
            size <= 8 or _same(data, at, table.known[code, _START], size)
        ):
            break
        slot = (slot + 1) & (table.slots.size - 1)
    return slot


@step
def _refill(table: _Table, codes: int) -> None:
    for code in range(codes):
        slot = _home(table, table.known[code, _KEY])
        while table.slots[slot]:
            slot = (slot + 1) & (table.slots.size - 1)
        table.slots[slot] = code + 1


@step
def _read_items(data: _Pickle, table: _Table, items: Codes, state: Ints) -> int:
    """Read a run of items, up to the first opcode that is not one."""
    at, used = state[_AT], state[_USED]
    size = _item_size(data, at)
    while size:
        key = _key(data, at, size)
        slot = _slot_of(data, table, key, at, size)
        if not table.slots[slot]:
            code = state[_CODES]
            if code == len(table.known):
                return _FULL
            known = table.known[code]
            known[_KEY], known[_START], known[_PLACE] = key, at, used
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
    _refill(table, state[_CODES])
    while data.octets[state[_AT]] != _STOP:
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
