"""Requests in, and whole answers out as JSON or CSV, a little at a time."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import chain, islice

from aiohttp import web

from basketwatch.answers.request import parse_request
from basketwatch.answers.result import Result
from basketwatch.messages import Row
from basketwatch_stream.answer_text import csv_chunks, json_chunks
from basketwatch_stream.refusals import parse_json, usable_id
from basketwatch_stream.web.replies import failure
from basketwatch_stream.web.site import Site


async def answer(site: Site, http: web.Request, *, as_csv: bool) -> web.StreamResponse:
    fields = parse_json(await http.read())
    try:
        request = parse_request(fields)
        await site.up_to_date()
        started = time.perf_counter()
        result, rows = await site.lanes.ask(request, _with_rows)
    except Exception as error:
        return failure(error, usable_id(fields))

    response = web.StreamResponse()
    response.headers["Server-Timing"] = f"query;dur={1000 * (time.perf_counter() - started):.1f}"
    if as_csv:
        response.content_type, response.charset = "text/csv", "utf-8"
        chunks = _off_the_loop(site, map(str.encode, csv_chunks(request.kind, rows)))
    else:
        response.content_type = "application/json"
        chunks = _off_the_loop(site, json_chunks(result.header(), rows))
    with suppress(ConnectionError):  # the client has gone
        await response.prepare(http)
        async for chunk in chunks:
            await response.write(chunk)
    return response


def _with_rows(result: Result) -> tuple[Result, Iterator[Row]]:
    """Taking the first row sorts them all, which belongs in the request's lane and its time."""
    rows = iter(result)
    return result, chain(list(islice(rows, 1)), rows)


async def _off_the_loop(site: Site, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    loop = asyncio.get_running_loop()
    while chunk := await loop.run_in_executor(site.lanes.quick, lambda: next(chunks, None)):
        yield chunk
