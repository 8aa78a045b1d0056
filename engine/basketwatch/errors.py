"""The errors that a user can mend. Each message names the cause and what to change."""

from collections.abc import Iterator
from contextlib import contextmanager


class BasketwatchError(Exception):
    """The base of every error that is no fault of basketwatch's."""

    worth_retrying = False


class InputError(BasketwatchError, ValueError):
    """A bad request, setting, file or basket."""


class TooCostlyError(InputError):
    """A search or its answer would pass a limit."""


class TooManyRowsError(InputError):
    """The answer to a request with no `top` would be too long to send."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            f'the answer has more than {limit:,} rows; give top (a number, or "all"), raise the '
            "support or min_count, or set max_length"
        )


class StoreError(BasketwatchError):
    """Stored data that is missing, in use, damaged or made for something else."""


class DamagedError(StoreError):
    """A store whose files are corrupt or incomplete."""


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Puts a place, such as a file's name, before the cause of bad input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def shown(value: object) -> str:
    """A user's value for an error message: quoted, escaped and short."""
    if isinstance(value, dict | list):  # they may be nested without end, or hold card data
        return "an object" if isinstance(value, dict) else "a list"
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
