"""Finds a message's items in its lines, and leaves out the lines that are no purchase."""

from collections.abc import Iterator
from itertools import accumulate, product
from typing import Any

from basketwatch.baskets.fields import ABSENT, choices, find, is_blank, is_bought, value_at
from basketwatch.errors import InputError
from basketwatch.settings import InputSettings

_NOT_A_LIST = 'must be a list, such as ["milk", "bread"]'
_USUAL_QUANTITIES = ("quantity", "Quantity", "QUANTITY")


class Lines:
    """Reads `input.items`: a list, a path such as "order.lines[].sku", or a line row's one item."""

    def __init__(self, given: InputSettings) -> None:
        self._steps = [step.removeprefix(".") for step in given.items.split("[]")]
        self._skips_missing = given.skip_missing_items
        # Under the default name, "milk, bread" is more likely a mistake than one item.
        self._takes_rows = given.items != InputSettings().items
        self._quantity = given.quantity
        if isinstance(given.quantity, str):
            self._quantity = given.quantity.rpartition("[].")[2]

    def items(self, message: dict[str, Any]) -> list[Any]:
        """The items as they are written. They are not yet checked."""
        value, names = find(message, self._steps[0])
        if value is ABSENT and not self._skips_missing:
            raise InputError("is missing")
        if self._skips_missing and is_blank(value):
            return []
        if len(self._steps) > 1:
            return self._in_lines(value, 1)
        if not self._takes_rows or (type(value) is str and value.startswith('["')):
            raise InputError(_NOT_A_LIST)
        return [value] if self._is_purchase(message, names) else []

    def paths(self) -> Iterator[str]:
        """Every field that may be read, as a path with no brackets or alternatives."""
        quantities = _USUAL_QUANTITIES if self._quantity is True else ()
        named = spellings(self._quantity) if isinstance(self._quantity, str) else quantities
        for steps in product(*map(spellings, filter(None, self._steps))):
            path = ".".join(steps)
            yield path
            for holder in accumulate((f"{name}." for name in path.split(".")[:-1]), initial=""):
                yield from (holder + name for name in named)

    def _in_lines(self, lines: Any, depth: int) -> list[Any]:
        if type(lines) is not list:
            raise InputError(_NOT_A_LIST)
        step, innermost = self._steps[depth], depth == len(self._steps) - 1
        if not step:
            return lines
        items = []
        for line in lines:
            if type(line) is not dict:
                raise InputError("has a line that is not an object")
            value, names = find(line, step)
            if not self._is_purchase(line, names) or (self._skips_missing and is_blank(value)):
                continue
            if value is ABSENT:
                raise InputError("is missing in one of the lines; see input.skip_missing_items")
            if innermost:
                items.append(value)
            else:
                items += self._in_lines(value, depth + 1)
        return items

    def _is_purchase(self, line: dict[str, Any], names: tuple[str, ...]) -> bool:
        """The quantity may be in the line, or in any object on the way to its item."""
        if isinstance(self._quantity, str):
            if not is_bought(value_at(line, self._quantity)):
                return False
        elif self._quantity:
            for name in line:
                if name.lower() == "quantity" and not is_bought(line[name]):
                    return False
        return len(names) < 2 or self._is_purchase(line[names[0]], names[1:])


def spellings(path: str) -> tuple[str, ...]:
    """A path as one field's name, and each of its alternatives."""
    return (path, *(".".join(names) for names in choices(path)))
