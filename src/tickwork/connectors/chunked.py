"""Bodies that take several requests: a download that answers 206, and Azure's chunked upload.

All the requests belong to one call, so after a retry or a crash the transfer starts over.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from tickwork import limits
from tickwork.connectors.request import Request
from tickwork.connectors.urls import resolve
from tickwork.errors import TickworkError
from tickwork.expressions.values import whole_number
from tickwork.interpreter.headers import without
from tickwork.interpreter.model import Answer, fault
from tickwork.jsontext import member

if TYPE_CHECKING:
    from tickwork.connectors.transport import Response

    Exchange = Callable[[Request], Awaitable[Response | Answer]]

_CHUNK_BYTES = 4 * limits.MEBIBYTE
"""Of an upload, unless the service names a size."""
# Microsoft's text writes `bytes=0-9/30`, and the standard `bytes 0-9/30`.
_BYTE_RANGE = re.compile(r"(?i)\s*bytes[ =]\s*(\d{1,18})-(\d{1,18})(?:/(?:(\d{1,18})|\*))?\s*")


class TransferError(TickworkError):
    code = "InvalidProtocolResponse"


class ByteRange(NamedTuple):
    start: int
    stop: int
    total: int | None


async def transfer(request: Request, exchange: Exchange) -> Response | Answer:
    """Send the whole of the request, and get the whole of its response."""
    response = await (_upload(request, exchange) if request.chunked and request.data else exchange(request))
    if isinstance(response, Answer) or response.status != 206 or request.method == "HEAD":
        return response
    stated = member(response.headers, "Content-Range", "")
    several = member(response.headers, "Content-Type", "").lower().startswith("multipart/byteranges")
    if several or (stated and not stated.lower().startswith("bytes")):
        return response  # Ranges that the workflow asked for, or a page of rows: each is whole in itself.
    return await _download(request, response, exchange)


async def _download(request: Request, first: Response, exchange: Exchange) -> Response | Answer:
    """Documented: after a 206 Azure gets the rest, even if the workflow's own `Range` asked for less."""
    start, stop, total = _piece(first)
    if start and member(request.headers, "Range") is None:
        raise TransferError("The service answered 206 with a piece that is not the first.")
    if request.method != "GET" and stop != total:
        raise TransferError(f"The service answered {request.method} with only a part of the content (206).")
    body, size = first.body, stop - start
    headers = without(request.headers, "range", "accept-encoding")
    for _ in range(limits.TRANSFER_PIECES):
        if (total or stop) - start > limits.MESSAGE_BYTES:
            message = f"The content is over the limit of {limits.MESSAGE_BYTES:,} bytes."
            raise TickworkError(message, "ResponseTooLarge")
        if stop == total:
            break
        last = min(stop + max(size, _CHUNK_BYTES), total or limits.MESSAGE_BYTES + start + 1) - 1
        response = await exchange(request._replace(headers=headers | {"Range": f"bytes={stop}-{last}"}))
        if isinstance(response, Answer):
            return response
        if response.status == 416 and total is None:
            break
        if response.status != 206:
            if response.status < 300 and (start or response.status != 200):
                raise TransferError(f"The service answered {response.status} when asked for the next piece.")
            return response  # A failure, or the whole content after all.
        piece = _piece(response)
        if _version(response) != _version(first) or total not in (None, piece.total):
            message = "The content changed while it was being downloaded in pieces."
            return Answer(error=fault(TransferError.code, message), transient=True)
        if not start <= piece.start <= stop < piece.stop:
            raise TransferError("The service answered 206 with another piece than the one asked for.")
        async for data in response.body.stream(stop - piece.start):
            await body.append(data)
        response.body.close()
        stop, total = piece.stop, piece.total
    else:
        raise _too_many_pieces()
    headers = without(first.headers, "content-range", "content-length") | {"Content-Length": str(len(body))}
    if start:
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{stop}"
    return first._replace(status=206 if start else 200, headers=headers)


def _piece(response: Response) -> ByteRange:
    piece = _byte_range(member(response.headers, "Content-Range"))
    if piece is None or piece.stop - piece.start != len(response.body):
        raise TransferError(
            "The service answered 206, but its Content-Range does not describe the piece sent."
        )
    return piece


def _version(response: Response) -> object:
    return member(response.headers, "ETag") or member(response.headers, "Last-Modified")


async def _upload(request: Request, exchange: Exchange) -> Response | Answer:
    """Offer chunks, and send them if the service answers 200 with a `Location`.

    Azure's offer has no body, and fails where the service does not know the protocol. Many workflows set `Chunked` on
    an ordinary request, so ours has the body: such a service takes it, once, and ignores the offer.
    """
    offered = {"x-ms-transfer-mode": "chunked", "x-ms-content-length": str(len(request.data))}
    offer = request._replace(headers=without(request.headers, *offered) | offered)
    first = reply = await exchange(offer)
    if not isinstance(first, Answer) and first.status == 413:
        reply = await exchange(offer._replace(data=b""))
    if isinstance(reply, Answer) or not (location := member(reply.headers, "Location")):
        return first
    if reply.status != 200 and not (200 < reply.status < 300 and _chunk_size(reply)):
        return first
    return await _send_chunks(request, location, _chunk_size(reply), exchange) or first


async def _send_chunks(
    request: Request, location: str, size: int, exchange: Exchange
) -> Response | Answer | None:
    """None if the service named no size and takes no PATCH there: its `Location` was part of an ordinary answer."""
    url, total, sent = resolve(request.url, location), len(request.data), 0
    if url.origin == request.url.origin:
        patch = request._replace(method="PATCH", url=url)
    else:
        typed = {"Content-Type": member(request.headers, "Content-Type")}
        patch = request._replace(method="PATCH", url=url, headers=typed, tls=None, foreign=True)
    for _ in range(limits.TRANSFER_PIECES):
        stop = min(sent + (size or _CHUNK_BYTES), total)
        headers = patch.headers | {"Content-Range": f"bytes={sent}-{stop - 1}/{total}"}
        response = await exchange(patch._replace(headers=headers, span=(sent, stop)))
        if not (sent or size or isinstance(response, Answer)) and response.status in (404, 405, 501):
            return None
        if isinstance(response, Answer) or not 200 <= response.status < 300:
            return response
        received = _byte_range(member(response.headers, "Range"))
        if received and not sent < received.stop <= stop:
            raise TransferError("The service's Range header does not confirm the chunk that was sent.")
        sent, size = received.stop if received else stop, _chunk_size(response) or size
        if sent == total:
            return response
    raise _too_many_pieces()


def _chunk_size(response: Response) -> int:
    return max(whole_number(member(response.headers, "x-ms-chunk-size")) or 0, 0)


def _byte_range(header: str | None) -> ByteRange | None:
    found = _BYTE_RANGE.fullmatch(header or "")
    return found and ByteRange(int(found[1]), int(found[2]) + 1, int(found[3]) if found[3] else None)


def _too_many_pieces() -> TransferError:
    return TransferError(f"The content takes more than the limit of {limits.TRANSFER_PIECES:,} pieces.")
