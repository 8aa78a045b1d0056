"""Guesses where JSON messages keep each field."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from typing import Any

from basketwatch.baskets.times import version_number
from basketwatch.errors import InputError
from basketwatch.guessing.parts import Parts
from basketwatch.sources.files import roles
from basketwatch.sources.files.column_names import ITEMS, folded_name
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.roles import Field
from basketwatch.sources.unseen_paths import json_objects

_DEEPEST = 8
_LIST_NAMES = "item|line|product|basket|cart|position|sku"
_CANCELLED = re.compile(r"(?i)cancell?ed|void(ed)?")


def guess_paths(values: Iterable[bytes | None], options: FileOptions) -> Parts:
    messages = list(json_objects(values))
    if not messages:
        raise InputError("none of its first lines is a JSON object; it must have one a line")
    lists = _lists(messages)
    lines_path = min(lists, key=lambda path: _list_rank(path, lists[path]), default=None)
    scalars = _fields(messages)
    if lines_path is not None and re.search(_LIST_NAMES, lines_path.lower()):
        item = None
    else:
        item = roles.named_item(scalars)
    if item or lines_path is None:
        item_path, quantity, more = _in_rows(scalars, item)
    else:
        item_path, quantity, more = _in_lines(lines_path, lists[lines_path])
    item_path = options.item_column or item_path
    if item_path is None:
        raise InputError("no field looks like the items; name its path with --item-column")

    # What stands beside the items is more likely the sale's than the envelope's or a customer's.
    holder = _parent(item_path.partition("[]")[0])
    others = [field for field in scalars if field.path not in (item_path, quantity)]
    near = [field for field in others if _parent(field.path) == holder]
    times = roles.time_fields(near) or roles.time_fields(others)
    rest = [field for field in near if field not in times]
    outer = [field for field in others if not _parent(field.path) and field not in times]
    id_ = roles.id_field(rest, times, bool(item)) or roles.id_field(outer, times, bool(item))
    places = roles.place_fields(others) | roles.place_fields(near)
    places.pop("country", None)  # in an order it is the customer's
    if len(times) == 1 and any(len(each) >= 15 and each.isdigit() for each in times[0].values):
        more["fine_epochs"] = True
    return Parts(
        options.id_column or (id_.path if id_ else None),
        options.time_column or [time.path for time in times],
        item_path,
        options.quantity_column or quantity,
        {name: field.path for name, field in places.items()},
        more | ({} if item else revisions(rest)),
    )


_Items = tuple[str | None, str | None, dict[str, Any]]  # the item's path, the quantity's, and more


def _in_rows(scalars: list[Field], item: Field | None) -> _Items:
    beside = [field for field in scalars if item and _parent(field.path) == _parent(item.path)]
    quantity = roles.quantity_field(beside)
    return item.path if item else None, quantity.path if quantity else None, {}


def _in_lines(path: str, lines: list[Any]) -> _Items:
    objects = [line for line in lines if type(line) is dict]
    if not objects:
        return path, None, {}
    inner = _fields(objects)
    quantity = roles.quantity_field(inner)
    inner = [field for field in inner if field is not quantity]
    item = roles.named_item(inner) or roles.item_by_content(inner, None)
    if item is None:
        return None, None, {}
    choices = [item]
    for name in roles.by_name(inner, (("name", "title"), ""))[:1]:
        if any(named and not coded for coded, named in zip(item.values, name.values, strict=True)):
            choices.append(name)
    more = {"skip_missing_items": not all(map(any, zip(*(c.values for c in choices), strict=True)))}
    return (
        f"{path}[].{' | '.join(each.path for each in choices)}",
        f"{path}[].{quantity.path}" if quantity else None,
        more,
    )


def revisions(near: list[Field]) -> dict[str, Any]:
    """How an order that is sent again says that it has changed or been cancelled."""
    found: dict[str, Any] = {}
    for field in roles.by_name(near, (("updatedat", "version"), ""))[:1]:
        if _are_versions(field.values):
            found["version"] = field.path
        elif field.spellings[0] == "version":  # of the till's software, say
            found["version"] = False
    for field in near:
        name = field.spellings[0]
        states = sorted(filter(_CANCELLED.fullmatch, set(field.values)))
        if name in ("cancelledat", "canceledat", "voidedat"):
            found |= {"void": field.path, "void_when": "set"}
        elif name in ("state", "status") and states and "void" not in found:
            found |= {"void": field.path, "void_when": states}
        elif name == "void":
            found |= {"void": field.path, "void_when": None}
    return found


def _are_versions(values: Sequence[str]) -> bool:
    """Whether most of those that are there can be read."""
    given, read = list(filter(None, values)), 0
    for value in given:
        with suppress(InputError):
            version_number(UTC, value)
            read += 1
    return 2 * read >= len(given)


def _leaves(message: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in message.items():
        if type(value) is not dict:
            yield above + name, value
        elif above.count(".") < _DEEPEST:
            yield from _leaves(value, f"{above}{name}.")


def _fields(objects: Sequence[dict[str, Any]]) -> list[Field]:
    """The fields that are no lists, the outer ones first."""
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(objects))
    for at, each in enumerate(objects):
        for path, value in _leaves(each):
            if type(value) is not list:
                columns[path][at] = "" if value is None else str(value)
    paths = sorted(columns, key=lambda path: path.count("."))
    return [Field(path, columns[path], _spellings(path)) for path in paths]


def _spellings(path: str) -> tuple[str, ...]:
    """A path such as "order.product.id" is known as "id" and as "productid"."""
    names = path.split(".")
    return folded_name(names[-1]), folded_name("".join(names[-2:]))


def _lists(messages: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """The entries of each list, from all messages."""
    lists: dict[str, list[Any]] = defaultdict(list)
    for message in messages:
        for path, value in _leaves(message):
            if type(value) is list and value:
                lists[path] += value
    return lists


def _list_rank(path: str, entries: list[Any]) -> tuple[bool, bool, int]:
    name = _spellings(path)[0]
    return (
        name not in (*ITEMS, "lineitems", "lines"),
        not re.search(_LIST_NAMES, name),
        -len(entries),
    )


def _parent(path: str) -> str:
    return path.rpartition(".")[0]
