"""Envelopes: how content that is neither JSON nor text travels through a workflow."""

import binascii
import re

from tickwork.expressions.charsets import HALF_CHARACTER, charset_in, decode_text, encode_text, whole_text
from tickwork.expressions.context import ExpressionError
from tickwork.expressions.printing import to_json
from tickwork.jsontext import DecodedText, Json, JsonObject, dumps

_STRETCH = 12 * 64 * 1024
"""Base64 is converted this much at a time, so that other threads can run. Three and four both divide it."""


def is_envelope(value: Json) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("$content"), str)
        and isinstance(value.get("$content-type"), str)
    )


def is_xml(value: Json) -> bool:
    return is_envelope(value) and bool(re.match(r"(?i)[^;]*[/+]xml\s*(;|$)", value["$content-type"]))


def media_type_of(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def is_json_type(content_type: str) -> bool:
    return (media_type := media_type_of(content_type)) == "application/json" or media_type.endswith("+json")


def base64_of(data: bytes) -> str:
    if len(data) > _STRETCH:
        return "".join([base64_of(data[at : at + _STRETCH]) for at in range(0, len(data), _STRETCH)])
    return binascii.b2a_base64(data, newline=False).decode()


def from_base64(text: str) -> bytes:
    """Observed: white space is ignored, and padding is required. Raises ValueError."""
    if len(text) > 2 * _STRETCH:
        *stretches, last = (text[at : at + _STRETCH] for at in range(0, len(text), _STRETCH))
        if last[0] != "=" and not any(odd in stretch for stretch in stretches for odd in "= \t\r\n"):
            return b"".join(map(from_base64, [*stretches, last]))
    return binascii.a2b_base64(text.encode().translate(None, b" \t\r\n"), strict_mode=True)


def envelope(content_type: str, data: bytes) -> JsonObject:
    return {"$content-type": content_type, "$content": base64_of(data)}


def bytes_of(value: Json, content_type: str | None = None) -> bytes:
    """A value as a body or a file of that type: an envelope's content, a string's text, and otherwise JSON.

    Null is nothing and a string has no quotes, unless the type is JSON and the string came as JSON.
    """
    if is_envelope(value):
        try:
            return from_base64(value["$content"])
        except ValueError:
            raise ExpressionError("The value's '$content' is not valid base64.") from None
    as_json = content_type is not None and is_json_type(content_type)
    if value is None and not as_json:
        return b""
    if not isinstance(value, str) or (as_json and isinstance(value, DecodedText) and value.quoted):
        value = whole_text(to_json(value, verbatim=True))
        if not value.isascii():
            value = HALF_CHARACTER.sub(lambda half: dumps(half[0])[1:-1], value)
    return encode_text(value, charset_in(content_type))


def text_of(content: JsonObject) -> str:
    """An envelope's content, decoded by the charset that its type names."""
    return decode_text(bytes_of(content), charset_in(content["$content-type"]))
