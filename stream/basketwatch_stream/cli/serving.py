"""The commands that show a store: demo and serve."""

from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from cyclopts import Parameter

from basketwatch.errors import InputError
from basketwatch_stream.cli.options import DEFAULT_DATA, ConfigFile, Data, read_settings_file
from basketwatch_stream.cli.terminal import announce_compiling, note
from basketwatch_stream.web.options import Web, WebOptions


def demo(
    *,
    data: Annotated[
        Path | None,
        Parameter(help="The store's folder: basketwatch-demo, or with --serve a temporary one."),
    ] = None,
    serve: Annotated[
        bool, Parameter(help="Watch the year go by on the page.", negative=())
    ] = False,
    pace: Annotated[float, Parameter(help="With --serve: the days replayed each second.")] = 1,
    web: Web = None,
) -> None:
    """Replay a real year of grocery sales, with no broker, and show what is in it."""
    from basketwatch_stream.demo.tour import run_demo

    announce_compiling()
    if not serve:
        run_demo(data or Path("basketwatch-demo"))
        return

    from basketwatch_stream.demo.replay import serve_replay

    if not pace > 0:
        raise InputError(f"--pace is the days replayed each second, above zero, not {pace:g}")
    options = _checked(web)
    note("Replaying the Complete Journey (84.51°): a year of grocery sales. Ctrl-C stops.")
    with nullcontext(data) if data else TemporaryDirectory(prefix="basketwatch-") as folder:
        serve_replay(Path(folder), pace, options)


def serve(*, data: Data = DEFAULT_DATA, config: ConfigFile = None, web: Web = None) -> None:
    """Serve the page and the HTTP API on a store, which another process may go on loading."""
    from basketwatch_stream.web.embedded import serve_site
    from basketwatch_stream.web.watched_store import WatchedStore

    announce_compiling()
    options, store = _checked(web), WatchedStore(data, read_settings_file(config))
    serve_site(store.site, options, store.follow)


def _checked(web: WebOptions | None) -> WebOptions:
    options = web or WebOptions()
    if not options.web_port:
        raise InputError("--web-port 0 would leave nothing to serve; give a port")
    return options


COMMANDS = (demo, serve)
