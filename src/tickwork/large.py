"""Large parts of values, which are stored apart from the rows and named by their content.

A value is split from the leaves up: a string, array or object whose JSON text is still `APART` characters long, after
its own large parts have been taken out, becomes a `Large`. So equal parts are stored once, whatever they are embedded
in. Text moves in pieces, so that nobody need hold a part whole.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import count
from typing import Protocol

from tickwork.jsontext import (
    LARGE,
    LARGE_END,
    LARGE_START,
    Json,
    Large,
    large_in,
    loads,
    to_stored,
    whole_chars,
)

APART = 32 * 1024
PIECE_CHARS = 1024 * 1024
_FEW_MEMBERS, _SHALLOW = 16, 4


class LargeValues(Protocol):
    """Where the parts are kept."""

    def reserve(self, checksum: str, inner: Sequence[str]) -> tuple[str, bool]:
        """The digest of a part that holds those `inner` parts, and whether all its pieces are already there."""

    def write(self, digest: str, position: int, piece: str, last: bool) -> None: ...

    def read(self, digest: str, position: int) -> tuple[str, bool]:
        """A piece, and whether it is the last."""


def put(text: str, store: LargeValues) -> Large:
    """Store JSON text as one part."""
    digest, _ = _put(lambda: [text], [part.digest for part in large_in(text)], store)
    return Large(digest, whole_chars(text))


def put_stream(texts: Callable[[], Iterable[str]], store: LargeValues) -> Large:
    """As `put`, of text that holds no `Large` and comes in stretches of any length. It is asked for twice."""
    return Large(*_put(texts, [], store))


def _put(texts: Callable[[], Iterable[str]], inner: list[str], store: LargeValues) -> tuple[str, int]:
    checksum, chars = sha256(), 0
    for piece in _even_pieces(texts()):
        checksum.update(piece.encode())
        chars += len(piece)
    digest, stored = store.reserve(checksum.hexdigest(), inner)
    for position, piece in enumerate(() if stored else _even_pieces(texts())):
        store.write(digest, position, piece, (position + 1) * PIECE_CHARS >= chars)
    return digest, chars


def _even_pieces(texts: Iterable[str]) -> Iterator[str]:
    """Always cut at the same places, so that two who store one part write the same rows."""
    rest = ""
    for text in texts:
        rest += text
        end = len(rest) - len(rest) % PIECE_CHARS
        yield from (rest[start : start + PIECE_CHARS] for start in range(0, end, PIECE_CHARS))
        rest = rest[end:]
    if rest:
        yield rest


def split(value: Json, store: LargeValues) -> Json:
    """The value, with each large part stored and replaced by its `Large`."""
    return loads(_split(value, store, 0))


def split_text(stored: str, store: LargeValues) -> str:
    """As `split`, from and to what `to_stored` writes."""
    return stored if len(stored) < APART else _split(loads(stored), store, 0)


def _split(value: Json, store: LargeValues, depth: int) -> str:
    if isinstance(value, dict):
        text = f"{{{','.join(_members([*value.items()], dict, store, depth))}}}"
    elif isinstance(value, list | tuple):
        text = f"[{','.join(_members(value, list, store, depth))}]"
    else:
        text = to_stored(value)
    return text if len(text) < APART else str(put(text, store))


def _members(members: Sequence[Json], kind: type, store: LargeValues, depth: int) -> Iterator[str]:
    """Their texts. The fast encoder writes many at a time, and they are taken singly only if that comes out large."""
    # The few members near the top are where the bulk is: to try them first would be to write it again at each level.
    singly = len(members) <= _FEW_MEMBERS and depth < _SHALLOW
    start, many = 0, len(members) if singly else 1
    while group := members[start : start + many]:
        start += len(group)
        text = "" if singly else to_stored(kind(group))[1:-1]
        if not singly and len(text) < APART:
            yield text
        elif kind is dict:
            yield from (f"{to_stored(key)}:{_split(item, store, depth + 1)}" for key, item in group)
        else:
            yield from (_split(item, store, depth + 1) for item in group)
        many = max(1, min(2 * many, many * APART // (2 * len(text) + 1)))


def text_pieces(stored: str, store: LargeValues) -> Iterator[str]:
    """The text with its parts filled in, a piece at a time."""
    done = 0
    for part in LARGE.finditer(stored) if LARGE_START in stored else ():
        yield stored[done : part.start()]
        yield from _pieces_of(part[1], store)
        done = part.end()
    yield stored[done:]


def _pieces_of(digest: str, store: LargeValues) -> Iterator[str]:
    cut = ""
    for position in count():
        piece, last = store.read(digest, position)
        piece = cut + piece
        # A piece may end in the middle of an inner part's name.
        start = piece.rfind(LARGE_START)
        piece, cut = (piece[:start], piece[start:]) if start > piece.rfind(LARGE_END) else (piece, "")
        yield from text_pieces(piece, store)
        if last:
            return


def whole_text(stored: str, store: LargeValues) -> str:
    return "".join(text_pieces(stored, store)) if LARGE_START in stored else stored


def whole(value: Json, store: LargeValues) -> Json:
    """The value with its parts filled in. That may take seconds, so the server leaves it to a worker."""
    stored = to_stored(value)
    return loads(whole_text(stored, store)) if LARGE_START in stored else value
