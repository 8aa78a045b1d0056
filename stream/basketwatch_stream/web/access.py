"""Who may ask: this machine or the token's holder, and never a page of another site."""

import hmac
import os
import re

from aiohttp import web

from basketwatch.errors import InputError, shown
from basketwatch_stream.web.options import WebOptions

TOKEN_VARIABLE = "BASKETWATCH_WEB_TOKEN"
_THIS_MACHINE = ("127.0.0.1", "::1", "localhost")
_SHORTEST_TOKEN = 16

PROTECTIVE_HEADERS = {
    # With trusted types required and none defined, no script can turn a string into markup.
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    def __init__(self, options: WebOptions) -> None:
        self._token = _read_token(options)
        if self._token is None and options.web_host not in _THIS_MACHINE:
            raise InputError(
                f"--web-host {shown(options.web_host)} needs a token; put one in "
                f"{TOKEN_VARIABLE}, or in a file given with --web-token-file"
            )

    def check_site(self, request: web.Request) -> None:
        """A site can point its own name at this address, but it cannot come by the token."""
        if self._token is None and not _names_this_machine(request):
            raise web.HTTPForbidden(text="ask for this by the name 127.0.0.1 or localhost")
        if "Sec-Purpose" in request.headers:  # a site's prefetch can look like a typed address
            raise web.HTTPForbidden(text="prefetching and prerendering are refused")
        foreign = _from_another_site(request) and not _follows_a_link(request)
        if foreign or request.headers.get("Origin") not in (None, *_own_origins(request)):
            raise web.HTTPForbidden(text="requests from other sites are refused")

    def admits(self, request: web.Request) -> bool:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return self._token is None or (
            scheme.lower() == "bearer"
            and hmac.compare_digest(given.strip().encode(errors="replace"), self._token)
        )

    def check_token(self, request: web.Request) -> None:
        if not self.admits(request):
            raise web.HTTPUnauthorized(
                text="this needs the server's token, in the header Authorization: Bearer TOKEN",
                headers={"WWW-Authenticate": "Bearer"},
            )


def may_be_a_foreign_link(request: web.Request) -> bool:
    """Over plain HTTP to another machine there is only the Referer, which a site can withhold."""
    if "Sec-Fetch-Site" in request.headers:
        return _from_another_site(request)
    if referer := request.headers.get("Referer"):
        return not any(referer.startswith(f"{origin}/") for origin in _own_origins(request))
    return not _names_this_machine(request)


def _names_this_machine(request: web.Request) -> bool:
    return re.sub(r":[0-9]+$", "", request.host).strip("[]").lower() in _THIS_MACHINE


def _own_origins(request: web.Request) -> tuple[str, str]:
    return f"http://{request.host}", f"https://{request.host}"


def _from_another_site(request: web.Request) -> bool:
    """Browsers send no Origin for an image, a frame or a link, but they do send this."""
    return request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")


def _follows_a_link(request: web.Request) -> bool:
    return request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"


def _read_token(options: WebOptions) -> bytes | None:
    if path := options.web_token_file:
        try:
            token = path.read_bytes().strip()
        except OSError as error:
            raise InputError(f"cannot read the token file {path}: {error.strerror}") from None
    elif not (token := os.fsencode(os.environ.get(TOKEN_VARIABLE, "")).strip()):
        return None
    if not re.fullmatch(rb"[!-~]{%d,1000}" % _SHORTEST_TOKEN, token):
        raise InputError(
            f"the token in {path or TOKEN_VARIABLE} must be {_SHORTEST_TOKEN} to 1,000 ASCII "
            "characters with no spaces; `openssl rand -hex 24` makes one"
        )
    return token
