"""The worker's HTTP endpoints, on 127.0.0.1 only."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import orjson
from aiohttp import web

from basketwatch.answers.request import parse_request
from basketwatch.errors import InputError
from basketwatch_stream.answer_json import json_chunks
from basketwatch_stream.broker import HOST
from basketwatch_stream.lanes import Lanes, parse_json, refusal
from basketwatch_stream.metrics import CONTENT_TYPE
from basketwatch_stream.web.options import WebOptions
from basketwatch_stream.worker.context import Context

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@asynccontextmanager
async def serving(
    context: Context, lanes: Lanes, options: WebOptions, ready: asyncio.Event
) -> AsyncIterator[None]:
    port = options.web_port

    async def health(_: web.Request) -> web.Response:
        status = {
            "status": "ok" if ready.is_set() else "starting",
            "through": context.relation.through,
        }
        return _json(200 if ready.is_set() else 503, status)

    async def query(request: web.Request) -> web.StreamResponse:
        body = await request.read()
        await context.follower.catch_up()
        try:
            result = await lanes.ask(parse_request(parse_json(body)), lambda found: found)
        except Exception as error:
            return _json(400 if isinstance(error, InputError) else 500, refusal(None, error))
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        chunks, loop = json_chunks(result.header(), result), asyncio.get_running_loop()
        with suppress(ConnectionError):  # the client has gone
            while chunk := await loop.run_in_executor(lanes.quick, next, chunks, b""):
                await response.write(chunk)
        return response

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=context.metrics.render(), headers={"Content-Type": CONTENT_TYPE})

    app = web.Application(middlewares=[_only_from_here])
    app.add_routes(
        [web.get("/healthz", health), web.get("/metrics", metrics), web.post("/api/query", query)]
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except (OSError, OverflowError) as error:
            raise InputError(
                f"cannot listen on {HOST}:{port} ({error}); give --web-port another port, or 0"
            ) from None
        yield
    finally:
        await runner.cleanup()


@web.middleware
async def _only_from_here(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A page of another site, open in a browser on this machine, gets nothing."""
    own = f"http://{request.host}"
    if request.host.rsplit(":", 1)[0] not in (HOST, "localhost"):
        raise web.HTTPForbidden(text=f"ask for this by the name {HOST} or localhost")
    if request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="requests from other sites are refused")
    return await handler(request)


def _json(status: int, body: object) -> web.Response:
    return web.Response(status=status, body=orjson.dumps(body), content_type="application/json")
