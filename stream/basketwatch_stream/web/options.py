"""Where the page is served, as flags."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


@dataclass(frozen=True)
class WebOptions:
    web_port: int = 6066
    """The HTTP port. A worker takes 0 for none."""

    web_host: str = "127.0.0.1"
    """The address to listen on. Any but 127.0.0.1, ::1 and localhost needs a token."""

    web_token_file: Path | None = None
    """A file that holds the token; by default it is read from BASKETWATCH_WEB_TOKEN."""


Web = Annotated[WebOptions, Parameter(name="*", group="Web")]
