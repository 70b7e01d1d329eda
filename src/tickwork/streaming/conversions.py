"""Between a body's bytes and a value whose large parts are in the store.

Each gives what `bodies.decode` or `bodies.encode` would. The `stream_` functions hold only a piece at a time, so a
thread of the server may run them, and they decline what cannot be done that way. The `_whole` functions do
everything, in a worker process.
"""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain
from typing import NamedTuple, Protocol

from tickwork import large
from tickwork.expressions import ExpressionError
from tickwork.expressions.charsets import charset_in, decode_text
from tickwork.expressions.content import base64_of, from_base64
from tickwork.interpreter import bodies
from tickwork.jsontext import DecodedText, Json, Large, to_stored, without_charsets
from tickwork.large import LargeValues
from tickwork.streaming import pieces
from tickwork.streaming.spool import PIECE_BYTES, Spool

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_STREAMED_CODECS = ("utf-8", "utf-16", "utf-32", "iso8859", "cp125", "ascii")
"""These are known to give the same in pieces as in one go."""


class Decoded(NamedTuple):
    value: Json
    has_secret: bool
    """The body holds one of the secrets that were searched for."""


class Files(LargeValues, Protocol):
    """What the server lends to a worker: the store, and one spool."""

    def read_spool(self, start: int) -> bytes: ...

    def write_spool(self, data: bytes) -> None: ...


def stream_binary(store: LargeValues, spool: Spool, content_type: str, secrets: Sequence[str]) -> Decoded:
    content = large.put_stream(lambda: chain('"', map(base64_of, spool.pieces()), '"'), store)
    has_secret = pieces.reveals(codecs.iterdecode(spool.pieces(), "utf-8", "replace"), secrets)
    return Decoded({"$content-type": content_type, "$content": content}, has_secret)


def stream_text(
    store: LargeValues, spool: Spool, content_type: str, secrets: Sequence[str]
) -> Decoded | None:
    bom = next(filter(spool.read(0, 4).startswith, _BOMS), b"")
    try:
        # Empty, and with the charset that the whole will have.
        like = decode_text(bom, charset_in(content_type))
    except ExpressionError:
        return None
    charset = like.charset if isinstance(like, DecodedText) else "utf-8"
    if not codecs.lookup(charset).name.startswith(_STREAMED_CODECS):
        return None

    def texts() -> Iterator[str]:
        data = (spool.read(start) for start in range(len(bom), len(spool), PIECE_BYTES))
        return codecs.iterdecode(data, charset, "surrogateescape")

    if charset != "utf-8" and not _encodes_back(chain(["\ufeff" * bool(bom)], texts()), charset, spool):
        return None
    return Decoded(pieces.put_string(texts, like, store), pieces.reveals(texts(), secrets))


def _encodes_back(texts: Iterable[str], charset: str, spool: Spool) -> bool:
    try:
        return _checksum(codecs.iterencode(texts, charset, "surrogateescape")) == _checksum(spool.pieces())
    except UnicodeError:
        return False


def _checksum(data: Iterable[bytes]) -> bytes:
    checksum = sha256()
    for piece in data:
        checksum.update(piece)
    return checksum.digest()


def stream_value(store: LargeValues, value: Json, secrets: Sequence[str]) -> Decoded:
    value = pieces.split(value, store)
    return Decoded(value, pieces.reveals(large.text_pieces(to_stored(value), store), secrets))


def decode_whole(files: Files, size: int, content_type: str, secrets: Sequence[str]) -> Decoded:
    data = b"".join(map(files.read_spool, range(0, size, PIECE_BYTES)))
    value = bodies.decode(data, content_type)
    # As it came, and as the workflow will see it: they differ in charset and in escapes.
    has_secret = bool(secrets) and (
        pieces.reveals([data.decode(errors="replace")], secrets)
        or pieces.reveals([to_stored(value)], secrets)
    )
    del data
    return Decoded(large.split(value, files), has_secret)


def stream_content(store: LargeValues, content: Large, spool: Spool) -> bool:
    """Write the bytes of an envelope's `$content`. False if it is not Base64 without a flaw."""
    if (texts := pieces.string_pieces(content, store)) is None:
        return False
    rest = ""
    try:
        for text in texts:
            rest += text
            for space in " \t\r\n":
                rest = rest.replace(space, "")
            end = max(len(rest) - len(rest) % 4 - 4, 0)  # The last four may be padded.
            if "=" in rest[:end]:
                return False
            spool.write(from_base64(rest[:end]))
            rest = rest[end:]
        spool.write(from_base64(rest))
    except ValueError:
        return False
    return True


def encode_whole(files: Files, value: Json, content_type: str | None) -> str | None:
    """Write the body, and give its type."""
    content = bodies.encode(large.whole(value, files), content_type)
    _write(files, content.data)
    return content.type


def stream_json(store: LargeValues, stored: str, spool: Spool) -> bool:
    """Write stored text as the JSON that users are shown. False if a string in it remembers a charset."""
    window = ""
    for piece in large.text_pieces(stored, store):
        window = window[-len(pieces.CHARSET_MARK) :] + piece
        if pieces.CHARSET_MARK in window:
            return False
        spool.write(piece.encode())
    return True


def json_whole(files: Files, stored: str) -> None:
    _write(files, without_charsets(large.whole_text(stored, files)).encode())


def _write(files: Files, data: bytes) -> None:
    for start in range(0, len(data), PIECE_BYTES):
        files.write_spool(data[start : start + PIECE_BYTES])
