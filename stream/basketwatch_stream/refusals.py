"""Reads a request that may be bad, and makes an answer of any failure."""

import logging
from typing import Any

import orjson

from basketwatch.answers.request import MAX_ID_LENGTH
from basketwatch.errors import BasketwatchError, InputError
from basketwatch.messages import Refusal

log = logging.getLogger(__name__)


def parse_json(value: bytes | str, what: str = "the request") -> Any:
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError as error:
        raise InputError(f"{what} is not JSON: {error}") from None


def usable_id(fields: Any) -> str | int | None:
    """A request's id, also if the rest of it is bad."""
    given = fields.get("id") if isinstance(fields, dict) else None
    return given if type(given) in (str, int) and len(str(given)) <= MAX_ID_LENGTH else None


def refusal(id_: str | int | None, error: Exception) -> Refusal:
    """Any failure becomes an answer: a request that ended the worker would end the next one too."""
    if isinstance(error, BasketwatchError):
        refused: Refusal = {"id": id_, "status": "error", "error": str(error)[:2000]}
        return {**refused, "retry": True} if error.worth_retrying else refused
    log.error("a request failed", exc_info=error)
    cause = f"the worker failed on this request ({type(error).__name__}); its log has more"
    return {"id": id_, "status": "error", "error": cause}
