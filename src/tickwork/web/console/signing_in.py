"""The token, exchanged for a cookie.

The cookie is an expiry, a random part and their signature under the token. So every node of a cluster takes it, and a
new token signs everybody out. Only a sign-out is stored, until the cookie would have expired.
"""

import hashlib
import hmac
import re
import secrets

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tickwork.instants import SECOND, Instant
from tickwork.runtime.managing import sessions
from tickwork.web.access import is_token
from tickwork.web.console.forms import read_form
from tickwork.web.console.rendering import redirect, render
from tickwork.web.intake import base_url, in_read, in_write

_LIFE_SECONDS = 14 * 24 * 3600
_OWN_PAGE = re.compile(r"/(\w[\w/%.~()-]*)?(\?[!-~]*)?", re.ASCII)


async def is_signed_in(request: Request) -> bool:
    cookie = _valid_cookie(request)
    return cookie is not None and not await in_read(request, sessions.is_signed_out, cookie[0])


def _valid_cookie(request: Request) -> tuple[str, Instant] | None:
    """Its signature and its expiry, if it is genuine and has not expired."""
    signed, _, signature = request.cookies.get(_cookie_name(request), "").rpartition(".")
    if not hmac.compare_digest(signature.encode(), _signature(request, signed).encode()):
        return None
    expiry = int(signed.partition(".")[0])
    return (signature, expiry * SECOND) if expiry > _now(request) else None


def ask_for_token(request: Request, then: str, wrong: bool = False) -> Response:
    response = render(request, "sign_in.html", status_code=401, then=then, wrong=wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def exchange(request: Request, token: str, then: str = "/") -> Response:
    """Only at an address at the console's top: the cookie names no path, so it holds for the folder it is set in."""
    if not is_token(token.strip().encode(), request.app.state.token):
        return ask_for_token(request, then, wrong=True)
    signed = f"{_now(request) + _LIFE_SECONDS}.{secrets.token_hex(8)}"
    response = redirect(request, then if _OWN_PAGE.fullmatch(then) else "/")
    return _with_cookie(request, response, f"{signed}.{_signature(request, signed)}", _LIFE_SECONDS)


def _with_cookie(request: Request, response: Response, value: str, seconds: int) -> Response:
    # Behind a proxy that ends TLS, only the public URL tells of it.
    secure = request.url.scheme == "https" or base_url(request).startswith("https:")
    response.set_cookie(_cookie_name(request), value, seconds, path=None, secure=secure, httponly=True)
    return response


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and two servers on one machine must not sign each other out."""
    return f"tickwork-{hashlib.sha256(base_url(request).encode()).hexdigest()[:8]}"


def _signature(request: Request, signed: str) -> str:
    key = request.app.state.token.encode(errors="surrogateescape")
    return hmac.new(key, f"console until {signed}".encode(), "sha256").hexdigest()


def _now(request: Request) -> int:
    now: int = request.app.state.scheduler.runtime.clock()
    return now // SECOND


async def _sign_in(request: Request) -> Response:
    if request.method != "POST":
        return redirect(request, "/")
    form = await read_form(request)
    return exchange(request, form.get("token", ""), form.get("then", "/"))


async def _sign_out(request: Request) -> Response:
    if cookie := _valid_cookie(request):
        await in_write(request, sessions.sign_out, *cookie)
    return _with_cookie(request, redirect(request, "/"), "", 0)


OPEN_ROUTES = [Route("/sign-in", _sign_in, methods=["GET", "POST"])]
ROUTES = [Route("/sign-out", _sign_out, methods=["POST"])]
