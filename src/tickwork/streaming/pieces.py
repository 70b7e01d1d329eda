"""Large values into and out of the store a piece at a time, so that other threads run in between.

The results are those of `large.split` and `large.whole`, which keep Python's lock for as long as it takes to write
or parse the longest string or array.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count

from tickwork import allowance, large
from tickwork.interpreter import secrecy
from tickwork.jsontext import LARGE_START, DecodedText, Json, Large, loads, read_number, to_stored
from tickwork.large import LargeValues

CHARSET_MARK = to_stored(DecodedText("")).partition('""')[0]
"""In stored text, it begins each string that remembers its charset."""

_ESCAPE_CHARS = len(r"\u0000")
_SEARCHED_CHARS = 64 * 1024
_DISGUISE_CHARS = 6 * 1024
"""Searches overlap by this much, which holds a secret in its longest disguise."""

# The interpreter lets other threads run only between Python's own instructions, so these hooks are written in Python.
_parse_with_pauses = json.JSONDecoder(
    parse_float=read_number, parse_int=lambda digits: int(digits), object_hook=lambda members: members
).decode


def slices(text: str, chars: int = allowance.CHARS) -> Iterator[str]:
    return (text[start : start + chars] for start in range(0, len(text), chars))


def put_string(texts: Callable[[], Iterable[str]], like: str, store: LargeValues) -> Large:
    """Store the string that these texts make up. It remembers the same charset as `like` does."""
    empty = DecodedText("", like.charset, like.bom, like.quoted) if isinstance(like, DecodedText) else ""
    before, _, after = to_stored(empty).partition('""')
    return large.put_stream(
        lambda: chain([f'{before}"'], (json.dumps(text)[1:-1] for text in texts()), [f'"{after}']), store
    )


def split(value: Json, store: LargeValues) -> Json:
    return large.split(_without_long_strings(value, store), store)


def _without_long_strings(value: Json, store: LargeValues) -> Json:
    if isinstance(value, dict):
        return {key: _without_long_strings(item, store) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_long_strings(item, store) for item in value]
    if isinstance(value, str) and len(value) >= large.APART:
        return put_string(lambda: slices(value), value, store)
    return value


def own_text(part: Large, store: LargeValues) -> Iterator[str]:
    """A part's stored text, in which its inner parts are only named."""
    for position in count():
        piece, last = store.read(part.digest, position)
        yield piece
        if last:
            return


def string_pieces(part: Large, store: LargeValues) -> Iterator[str] | None:
    """The characters of a part that is a plain string. None for any other part."""
    stored = own_text(part, store)
    first = next(stored)
    return _unescaped(chain([first[1:]], stored)) if first.startswith('"') else None


def _unescaped(stored: Iterable[str]) -> Iterator[str]:
    """`stored` begins after the opening quote. An escape, or a pair of them, may lie across two pieces."""
    rest = ""
    for piece in stored:
        rest += piece
        for end in range(len(rest) - 1, -1, -1):  # Never the last character, which may be the closing quote.
            try:
                text: str = json.loads(f'"{rest[:end]}"')
                break
            except ValueError:
                continue
        if "\ud800" <= text[-1:] <= "\udbff":
            text, end = text[:-1], end - _ESCAPE_CHARS
        yield text
        rest = rest[end:]
    yield json.loads(f'"{rest}')


def whole(value: Json, store: LargeValues) -> Json:
    if isinstance(value, dict):
        return {key: whole(item, store) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [whole(item, store) for item in value]
    if type(value) is not Large:
        return value
    if (texts := string_pieces(value, store)) is not None:
        return "".join(texts)
    text = "".join(own_text(value, store))
    if LARGE_START in text or CHARSET_MARK in text:
        return whole(loads(text), store)  # It has a hook of its own for such text.
    return _parse_with_pauses(text)


def reveals(texts: Iterable[str], secrets: Sequence[str]) -> bool:
    """`secrecy.reveals`, of the text that these make up."""
    window = ""
    for text in texts if secrets else ():
        for stretch in slices(text, _SEARCHED_CHARS):
            # Chance may spell a `Large`.
            window = window[-_DISGUISE_CHARS:] + stretch.replace(LARGE_START, " ")
            if secrecy.reveals(window, secrets):
                return True
    return False
