"""Getting and caching access tokens.

An authority or a command may repeat a secret when it fails, so no error message quotes what it said.
"""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from time import time
from typing import TYPE_CHECKING

from tickwork import limits
from tickwork.connectors.cache import Cache
from tickwork.connectors.entra import token_request
from tickwork.connectors.options import Application, Credential, FixedToken, TokenCommand
from tickwork.connectors.request import Request
from tickwork.connectors.threads import on_a_daemon
from tickwork.errors import TickworkError
from tickwork.expressions.values import whole_number
from tickwork.interpreter.model import Answer
from tickwork.jsontext import Json, member

if TYPE_CHECKING:
    from tickwork.connectors.transport import Response

_RENEWAL_SECONDS = 300
"""A token is renewed this long before it expires, or halfway if its life is short."""
_DEFAULT_LIFE_SECONDS = 120
"""How long a token is taken to last if it comes without an expiry."""
_TOKEN = re.compile(r"[!-~]+")
_ERROR_CODES = re.compile(rb'"error"\s*:\s*"([a-z_]{1,40})"|\b(AADSTS\d{1,10})')


class TokenError(TickworkError):
    code = "AuthenticationFailed"

    def __init__(self, cause: str, *, transient: bool = False) -> None:
        super().__init__(f"No access token could be had. {cause}")
        self.transient = transient


class Tokens:
    def __init__(self, exchange: Callable[[Request], Awaitable[Response | Answer]]) -> None:
        self._exchange = exchange
        self._cache: Cache[str] = Cache()

    async def get(self, credential: Credential, audience: str) -> str:
        if isinstance(credential, FixedToken):
            return credential.token

        async def fetch() -> tuple[str, float]:
            if isinstance(credential, TokenCommand):
                return _token_in(await _run_command(credential, audience), "The token_command's output")
            return _token_in(await self._ask_authority(credential, audience), "The authority's answer")

        # The secret is part of the key, or knowing a client's id would be enough to use its token.
        return await self._cache.get((credential, audience), fetch)

    async def close(self) -> None:
        await self._cache.close()

    async def _ask_authority(self, application: Application, audience: str) -> Json:
        request = await asyncio.wrap_future(on_a_daemon(token_request, application, audience))
        response = await self._exchange(request)
        if isinstance(response, Answer):
            raise TokenError(member(response.error, "message"), transient=True)
        if response.status != 200:
            codes = dict.fromkeys(
                b"".join(found).decode() for found in _ERROR_CODES.findall(response.data[:4096])
            )
            said = f"{request.url.origin.authority} answered {', '.join([str(response.status), *codes])}."
            if response.status in (408, 429) or response.status >= 500:
                raise TokenError(said, transient=True)
            raise TokenError(f"{said} Check the tenant, client id, audience, and secret or certificate.")
        return _json_in(response.data)


async def _run_command(command: TokenCommand, audience: str) -> Json:
    # The workflow chooses the audience, and the program may be a batch file, whose arguments a shell reads.
    if not re.fullmatch(r"\w[\w.:/-]*", audience, re.ASCII):
        raise TickworkError("'audience' must be a plain URI or an application's id.")
    words = [word.replace("{audience}", audience) for word in command.token_command]
    try:
        process = await asyncio.create_subprocess_exec(
            *words, cwd=command.folder, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
        )
    except OSError as error:
        raise TokenError(f"The token_command cannot be started: {error.strerror}.") from None
    try:
        output, _ = await asyncio.wait_for(process.communicate(), limits.TOKEN_SECONDS)
    except TimeoutError:
        raise TokenError(f"The token_command took over {limits.TOKEN_SECONDS} s.", transient=True) from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        cause = f"The token_command ended with status {process.returncode}. Run it by hand to see why."
        raise TokenError(cause, transient=True)
    return _json_in(output) or {"access_token": output.decode(errors="replace").strip()}


def _json_in(data: bytes) -> Json:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _token_in(grant: Json, what: str) -> tuple[str, float]:
    """The token, and for how many seconds to use it. It reads OAuth's answer and the Azure CLI's."""
    token = member(grant, "access_token") or member(grant, "accessToken")
    if not isinstance(token, str) or not _TOKEN.fullmatch(token):
        raise TokenError(f"{what} holds no token.")
    life = whole_number(member(grant, "expires_in"))
    if life is None:
        end = whole_number(member(grant, "expires_on"))
        life = _DEFAULT_LIFE_SECONDS if end is None else end - int(time())
    return token, max(life - _RENEWAL_SECONDS, life / 2)
