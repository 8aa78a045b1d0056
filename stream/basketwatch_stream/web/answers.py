"""Requests in, and whole answers out as JSON or CSV, a little at a time."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack

from aiohttp import web

from basketwatch.answers.request import parse_request
from basketwatch_stream.answer_text import csv_chunks, json_chunks
from basketwatch_stream.refusals import parse_json, usable_id
from basketwatch_stream.web.replies import failure
from basketwatch_stream.web.site import Site

_STALLED_SECONDS = 30  # then a client that reads nothing loses its answer's room


async def answer(site: Site, http: web.Request, *, as_csv: bool) -> web.StreamResponse:
    fields = parse_json(await http.read())
    async with AsyncExitStack() as room:
        try:
            request = parse_request(fields)
            await site.up_to_date()
            started = time.perf_counter()
            header, rows = await room.enter_async_context(site.lanes.answer(request))
        except Exception as error:
            return failure(error, usable_id(fields))

        response = web.StreamResponse()
        taken_ms = 1000 * (time.perf_counter() - started)
        response.headers["Server-Timing"] = f"query;dur={taken_ms:.1f}"
        if as_csv:
            response.content_type, response.charset = "text/csv", "utf-8"
            chunks = _off_the_loop(site, map(str.encode, csv_chunks(request.kind, rows)))
        else:
            response.content_type = "application/json"
            chunks = _off_the_loop(site, json_chunks(header, rows))
        try:
            await response.prepare(http)
            async for chunk in chunks:
                await asyncio.wait_for(response.write(chunk), _STALLED_SECONDS)
        except ConnectionError, TimeoutError:
            if http.transport:  # so that a part of the answer cannot pass for all of it
                http.transport.abort()
    return response


async def _off_the_loop(site: Site, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    loop = asyncio.get_running_loop()
    while chunk := await loop.run_in_executor(site.lanes.quick, lambda: next(chunks, None)):
        yield chunk
