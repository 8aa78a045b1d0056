"""The worker's HTTP endpoints, on 127.0.0.1 only."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor
from contextlib import asynccontextmanager

import orjson
from aiohttp import web

from basketwatch.answers.request import parse_request
from basketwatch.errors import InputError
from basketwatch.toarm.queries import Queries
from basketwatch_stream.broker import HOST
from basketwatch_stream.worker.answering import parse_json, refusal
from basketwatch_stream.worker.context import Context

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@asynccontextmanager
async def serving(
    context: Context, queries: Queries, threads: Executor, port: int, ready: asyncio.Event
) -> AsyncIterator[None]:
    async def health(_: web.Request) -> web.Response:
        status = {
            "status": "ok" if ready.is_set() else "starting",
            "through": context.relation.through,
        }
        return _json(200 if ready.is_set() else 503, status)

    def answer(body: bytes) -> web.Response:
        try:
            return _json(200, queries.ask(parse_request(parse_json(body))).to_dict())
        except Exception as error:
            return _json(400 if isinstance(error, InputError) else 500, refusal(None, error))

    async def query(request: web.Request) -> web.Response:
        body = await request.read()
        await context.follower.catch_up()
        return await asyncio.get_running_loop().run_in_executor(threads, answer, body)

    app = web.Application(middlewares=[_only_from_here])
    app.add_routes([web.get("/healthz", health), web.post("/api/query", query)])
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
