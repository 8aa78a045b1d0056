"""Reads single fields of a message, and says what is wrong with them."""

from typing import Any

from basketwatch.errors import InputError, shown

MAX_LABEL_LENGTH = 1000


class _Absent:
    """Stands for a field that a message lacks."""


ABSENT: Any = _Absent()


def text(value: object) -> str:
    """An item, id or context value: 7 and "7" are the same, and "007" is another."""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int:
        return str(value)
    if type(value) is not str:
        what = "null" if value is None else shown(value)
        raise InputError(f"must be text or a whole number, not {what}")
    if len(value) > MAX_LABEL_LENGTH:
        raise InputError(f"is longer than the limit of {MAX_LABEL_LENGTH:,} characters")
    return value


def optional_text(value: object) -> str:
    return "" if value is None or value is ABSENT else text(value)


def context_text(value: object) -> str:
    if value is ABSENT:
        raise InputError("is missing; every field of blocks.context must be there, or be null")
    return optional_text(value)


def version_number(value: object) -> int:
    digits = optional_text(value) or "0"
    if not (digits.isascii() and digits.removeprefix("-").isdigit() and abs(int(digits)) < 2**63):
        raise InputError(f"must be a whole number, not {shown(value)}")
    return int(digits)


def is_void(value: object) -> bool:
    if value is ABSENT or value is None or type(value) is bool:
        return value is True
    raise InputError("must be true or false")


def joined(parts: tuple[Any, ...]) -> Any:
    """A date and a time of day as one text, or else the part that cannot be joined."""
    odd = [part for part in parts if type(part) not in (str, int)]
    return odd[0] if odd else " ".join(map(str, parts))


def value_at(message: Any, path: str) -> Any:
    """The value under a name, or at a path such as "order.id"."""
    if path in message:
        return message[path]
    for name in path.split("."):
        if type(message) is not dict or name not in message:
            return ABSENT
        message = message[name]
    return message


def items_at(message: Any, path: str, quantity: str | bool) -> Any:
    """The items at a path such as "order.lines[].sku", less the lines that are no purchase."""
    lines_path, _, item_path = path.partition("[]")
    lines = value_at(message, lines_path)
    if not item_path or type(lines) is not list:
        return lines
    items = []
    for line in lines:
        item = value_at(line, item_path[1:]) if type(line) is dict else ABSENT
        if item is ABSENT:
            raise InputError("is missing in one of the lines")
        if all(_is_positive(value_at(line, name)) for name in _quantity_names(line, quantity)):
            items.append(item)
    return items


def _quantity_names(line: dict[str, Any], quantity: str | bool) -> list[str]:
    if isinstance(quantity, str):
        return [quantity.rpartition("[].")[2]]
    return [name for name in line if quantity and name.lower() == "quantity"]


def _is_positive(quantity: Any) -> bool:
    try:
        return quantity is ABSENT or quantity is None or float(quantity) > 0
    except (TypeError, ValueError):
        raise InputError("has a line whose quantity is not a number") from None
