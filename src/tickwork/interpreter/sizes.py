"""The limits on the size and nesting of a value."""

from tickwork import limits
from tickwork.allowance import permit, refuse_large
from tickwork.errors import TickworkError
from tickwork.jsontext import LARGE_START, DecodedText, Json, to_stored, whole_chars

_WORTH_REMEMBERING = 1000


def payload(value: Json) -> str:
    """A value as the history keeps it, if it is within the limits."""
    check(value)
    text = to_stored(value)
    # Escapes make the text longer than the value, so the cheap test only says when to measure.
    if whole_chars(text) > limits.VALUE_CHARS:
        check_chars(refuse_large() if LARGE_START in text else len(text) - 5 * text.count("\\u"))
    permit(len(text))
    return text


def check(value: Json) -> None:
    """Refuse a value before it is written out: one that repeats a large part is small only in memory."""
    if isinstance(value, dict | list):
        _least_chars(value, 1, {})
    elif isinstance(value, str):
        permit(len(value))


def check_chars(chars: int) -> None:
    if chars > limits.VALUE_CHARS:
        raise TickworkError(f"The value is over the limit of {limits.VALUE_CHARS:,} characters.")
    permit(chars)


def _least_chars(value: Json, depth: int, known: dict[tuple[int, int], int]) -> int:
    if depth > limits.JSON_DEPTH:
        raise TickworkError(f"The value nests deeper than the limit of {limits.JSON_DEPTH} levels.")
    if known and (id(value), depth) in known:
        return known[id(value), depth]
    chars, items = 2 * len(value), value
    if isinstance(value, dict):
        chars, items = chars + sum(map(len, value)), value.values()
    for item in items:
        kind = type(item)
        if kind is str or kind is DecodedText:
            chars += len(item)
        elif kind is dict or kind is list:
            chars += _least_chars(item, depth + 1, known)
    if chars > _WORTH_REMEMBERING:
        check_chars(chars)
        known[id(value), depth] = chars
    return chars
