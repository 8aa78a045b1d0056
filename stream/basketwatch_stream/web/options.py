"""Where the page is served, as flags."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter


@dataclass(frozen=True)
class WebOptions:
    web_port: int = 6066
    """The HTTP port on 127.0.0.1; 0 for none."""


Web = Annotated[WebOptions | None, Parameter(name="*", group="Web", negative=())]
