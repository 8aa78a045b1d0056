"""The commands that show a store: demo and serve."""

from pathlib import Path

from basketwatch_stream.cli.options import Data
from basketwatch_stream.cli.terminal import announce_compiling


def demo(*, data: Data = Path("basketwatch-demo")) -> None:
    """Replay a real year of grocery sales, with no broker, and show what is in it."""
    from basketwatch_stream.demo.tour import run_demo

    announce_compiling()
    run_demo(data)


COMMANDS = (demo,)
