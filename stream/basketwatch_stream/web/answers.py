"""Requests in, and whole answers out as JSON or CSV, a little at a time."""

import asyncio
import io
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import redirect_stdout, suppress
from itertools import chain, islice
from typing import TypeVar

from aiohttp import web

from basketwatch.answers.request import Request, parse_request
from basketwatch.answers.result import Result
from basketwatch.messages import Row
from basketwatch_stream.answer_json import json_chunks
from basketwatch_stream.cli.printing import print_answer
from basketwatch_stream.lanes import parse_json, usable_id
from basketwatch_stream.web.replies import failure
from basketwatch_stream.web.site import Site

Chunk = TypeVar("Chunk")
_CSV_ROWS_AT_ONCE = 1000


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
        chunks = _csv_chunks(site, request, rows)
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


async def _off_the_loop(site: Site, chunks: Iterator[Chunk]) -> AsyncIterator[Chunk]:
    loop = asyncio.get_running_loop()
    while chunk := await loop.run_in_executor(site.lanes.quick, lambda: next(chunks, None)):
        yield chunk


async def _csv_chunks(site: Site, request: Request, rows: Iterator[Row]) -> AsyncIterator[bytes]:
    yield (heading := _csv(request, []))
    batches = iter(lambda: list(islice(rows, _CSV_ROWS_AT_ONCE)), [])
    async for some in _off_the_loop(site, batches):
        yield _csv(request, some).removeprefix(heading)


def _csv(request: Request, rows: list[Row]) -> bytes:
    """The command line's own CSV. Standard output is borrowed, so this stays on the event loop."""
    with redirect_stdout(io.StringIO()) as text:
        print_answer({"kind": request.kind}, {}, rows, "csv")
    return text.getvalue().encode()
