"""The HTTP server: the page's files, the probe, and the guard in front of the data."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from basketwatch.errors import BasketwatchError, InputError
from basketwatch_stream.refusals import refusal
from basketwatch_stream.tasks import until_one_fails
from basketwatch_stream.web.access import PROTECTIVE_HEADERS, Access, may_be_a_foreign_link
from basketwatch_stream.web.answers import REQUEST_ID
from basketwatch_stream.web.api import data_routes, readiness, reply
from basketwatch_stream.web.options import WebOptions
from basketwatch_stream.web.site import Site

_STATIC = Path(__file__).with_name("static")


def address_of(options: WebOptions) -> str:
    host = f"[{options.web_host}]" if ":" in options.web_host else options.web_host
    return f"{host}:{options.web_port}"


@asynccontextmanager
async def listening(site: Site, options: WebOptions) -> AsyncIterator[None]:
    # aiohttp quotes a malformed header in its log, and that header may hold the token.
    silent = logging.Logger(__name__, logging.CRITICAL)
    app = _application(site, Access(options))
    runner = web.AppRunner(
        app, access_log=None, logger=silent, shutdown_timeout=1, handler_cancellation=True
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, options.web_host, options.web_port).start()
        except (OSError, OverflowError, UnicodeError) as error:
            raise InputError(
                f"cannot listen on {address_of(options)} ({error}); "
                "give another --web-port or --web-host"
            ) from None
        async with until_one_fails() as start:
            start(site.take_pulse())
            yield
    finally:
        await runner.cleanup()


def _application(site: Site, access: Access) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            access.check_site(request)
            if request.match_info.route.resource not in tokenless:
                access.check_token(request)
            return await handler(request)
        except ConnectionError:
            raise
        except Exception as error:
            return _failure(error, request.get(REQUEST_ID))

    async def probe(request: web.Request) -> web.Response:
        found = {**readiness(site), "through": site.relation.snapshot.through}
        shown = found if access.admits(request) else {"status": found["status"]}
        return reply(shown, 200 if found["status"] == "ok" else 503)

    app = web.Application(middlewares=[guard])
    app.router.add_get("/", _page)
    app.router.add_get("/healthz", probe)
    app.router.add_static("/static", _STATIC)
    tokenless = list(app.router.resources())
    app.add_routes(data_routes(site))
    app.on_response_prepare.append(_add_headers)
    return app


async def _page(request: web.Request) -> web.Response:
    """A URL can hold a costly request, so one that another site opened waits for a click."""
    name = "arrival.html" if may_be_a_foreign_link(request) else "index.html"
    return web.Response(body=(_STATIC / name).read_bytes(), content_type="text/html")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(PROTECTIVE_HEADERS)
    is_file = request.path.startswith("/static/")
    response.headers["Cache-Control"] = "no-cache" if is_file else "no-store"


def _failure(error: Exception, id_: str | int | None) -> web.Response:
    """Every failure has the form of a refused request."""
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
