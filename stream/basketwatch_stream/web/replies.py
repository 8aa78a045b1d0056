"""JSON responses. Every failure has the form of a refused request."""

import orjson
from aiohttp import web

from basketwatch.errors import BasketwatchError, InputError
from basketwatch_stream.refusals import refusal


def reply(body: object, status: int = 200) -> web.Response:
    return web.Response(status=status, body=orjson.dumps(body), content_type="application/json")


def failure(error: Exception, id_: str | int | None = None) -> web.Response:
    if isinstance(error, web.HTTPException):
        response = reply(refusal(id_, InputError(error.text)), error.status)
        for name in error.headers.keys() & {"Allow", "WWW-Authenticate"}:
            response.headers[name] = error.headers[name]
    elif isinstance(error, BasketwatchError) and error.worth_retrying:
        response = reply(refusal(id_, error), 503)
        response.headers["Retry-After"] = "1"
    else:
        response = reply(refusal(id_, error), 400 if isinstance(error, InputError) else 500)
    return response
