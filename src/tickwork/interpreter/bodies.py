"""Converts between the bytes of an HTTP body and the value that a workflow sees, for calls and triggers alike.

Everything here works on whole bodies. `tickwork.streaming` gives the same results for large ones.
"""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, NoReturn
from urllib.parse import parse_qsl

from tickwork import limits
from tickwork.allowance import permit
from tickwork.errors import TickworkError
from tickwork.expressions import ExpressionError
from tickwork.expressions.charsets import charset_in, charset_of, decode_text, whole_text
from tickwork.expressions.content import bytes_of, envelope, is_envelope, is_json_type, media_type_of, text_of
from tickwork.interpreter.headers import header_text, received_headers, without, written_headers
from tickwork.jsontext import (
    DecodedText,
    Json,
    JsonObject,
    Large,
    member,
    nests_deeper_than,
    read_number,
    require_whole,
)

LARGE_BYTES = 64 * 1024
"""From this size, a body is converted on a thread and not on the event loop."""
UNTYPED = "application/octet-stream"
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"

# NaN and Infinity become the strings that the store would make of them.
_read_json = json.JSONDecoder(parse_float=read_number, parse_constant=str).decode


class BodyError(TickworkError):
    """A body is not what its Content-Type says, or is past a limit. The message never quotes it."""


class Content(NamedTuple):
    data: bytes
    type: str | None


def decode(data: bytes, content_type: str | None) -> Json:
    """The value of a body; None if it is empty."""
    return _decode(data, content_type, 0)


def is_text(content_type: str) -> bool:
    """Whether a body of this type is decoded to its text."""
    return media_type_of(content_type).startswith("text/") and not is_json_type(content_type)


def is_binary(content_type: str) -> bool:
    """Whether a body of this type is decoded to an envelope that holds nothing but its bytes."""
    media_type = media_type_of(content_type)
    return not (
        media_type.startswith("text/") or is_json_type(media_type) or media_type in (_FORM, _MULTIPART)
    )


def file_value(data: bytes, content_type: str) -> Json:
    """The value of a file, which can be written again with no loss. JSON that would not allow that stays bytes."""
    if not data:
        return ""
    with suppress(BodyError, ExpressionError):
        if not is_json_type(content_type):
            return decode(data, content_type)
        value = _parsed(whole_text(_text(data, content_type)), _read_json_exactly)
        if not (isinstance(value, str | None) or is_envelope(value) or _is_multipart(value)):
            return value
    return envelope(content_type, data)


def _without_repeats(members: list[tuple[str, Json]]) -> JsonObject:
    unique = dict(members)
    return unique if len(unique) == len(members) else _refuse("a repeated key")


def _refuse(what: str) -> NoReturn:
    raise BodyError(f"The JSON holds {what}.")


_read_json_exactly = json.JSONDecoder(
    parse_float=read_number, parse_constant=_refuse, object_pairs_hook=_without_repeats
).decode


def encode(value: Json, content_type: str | None = None) -> Content:
    """The bytes of a value, and their type: the one given, which a header set, or else the value's own."""
    content = _encode(value, content_type, 0)
    check_size(len(content.data))
    return content


def check_size(size: int) -> None:
    if size > limits.MESSAGE_BYTES:
        raise BodyError(f"The body is over the limit of {limits.MESSAGE_BYTES:,} bytes.")


def type_of_stored_bytes(value: Json, content_type: str | None) -> str | None:
    """The type that `encode` would give an envelope whose `$content` is `Large`, if it would send those very bytes."""
    if (
        isinstance(value, dict)
        and type(value.get("$content")) is Large
        and is_envelope(value | {"$content": ""})
    ):
        content_type, recoded = _type_of_envelope(value, content_type)
        return None if recoded else content_type
    return None


def as_received(headers: dict[str, str], body: Json) -> tuple[dict[str, str], Json]:
    """A message between two workflows, as it would arrive had it gone over HTTP.

    Binary content that is stored apart passes by reference. Any other large body raises `TooHeavy` in the server.
    """
    content_type = type_of_stored_bytes(body, member(headers, "Content-Type"))
    if content_type and is_binary(content_type):
        body = {"$content-type": content_type, "$content": body["$content"]}
    else:
        data, content_type = encode(require_whole(body), member(headers, "Content-Type"))
        permit(len(data))
        body = decode(data, content_type)
    return with_type(headers, content_type), body


def with_type(headers: dict[str, str], content_type: str | None) -> dict[str, str]:
    return without(headers, "content-type") | {"Content-Type": content_type} if content_type else headers


def is_large(value: Json) -> bool:
    """Whether `encode` would take a while, or a part of the value is stored apart. Finding out is quick."""
    pending, size = [value], 0
    while pending and size < LARGE_BYTES:
        item = pending.pop()
        if isinstance(item, str):
            size += len(item)
        elif isinstance(item, dict | list):
            size += 64 * len(item)
            if size < LARGE_BYTES:
                pending.extend(item.values() if isinstance(item, dict) else item)
        elif type(item) is Large:
            return True
    return size >= LARGE_BYTES


def _parameter(content_type: str, name: str) -> str | None:
    found = re.search(rf'(?i);\s*{name}\s*=\s*(?:"([^"]+)"|([^";\s]+))', content_type)
    return (found[1] or found[2]) if found else None


def _decode(data: bytes, content_type: str | None, depth: int) -> Json:
    if not data:
        return None
    content_type = content_type or UNTYPED
    media_type = media_type_of(content_type)
    if is_json_type(media_type):
        value = _parsed(_text(data, content_type))
        return DecodedText(value, quoted=True) if isinstance(value, str) else value
    if media_type.startswith("text/"):
        return _text(data, content_type)
    if media_type == _FORM:
        return envelope(content_type, data) | {"$formdata": _form(data, content_type)}
    if media_type == _MULTIPART:
        return envelope(content_type, data) | {"$multipart": _parts(data, content_type, depth + 1)}
    return envelope(content_type, data)


def _text(data: bytes, content_type: str) -> str:
    try:
        return decode_text(data, charset_in(content_type))
    except ExpressionError as error:
        raise BodyError(f"The body cannot be read. {error.message}") from None


def _parsed(text: str, read: Callable[[str], Json] = _read_json) -> Json:
    brackets = text.count("[") + text.count("{")
    if brackets > limits.MESSAGE_BRACKETS:
        raise BodyError(
            f"The body's JSON is over the limit of {limits.MESSAGE_BRACKETS:,} arrays and objects."
        )
    try:
        value = read(text)
        if not (brackets > limits.JSON_DEPTH and nests_deeper_than(value, limits.JSON_DEPTH)):
            return value
    except json.JSONDecodeError as error:
        raise BodyError(f"The body is not valid JSON, though its Content-Type says so: {error}.") from None
    except ValueError:
        raise BodyError("The body's JSON holds a number with too many digits.") from None
    except RecursionError:
        pass
    raise BodyError(f"The body's JSON nests deeper than the limit of {limits.JSON_DEPTH} levels.")


def _form(data: bytes, content_type: str) -> list[JsonObject]:
    if data.count(b"&") >= limits.ARRAY_ITEMS:
        raise BodyError(f"The form is over the limit of {limits.ARRAY_ITEMS:,} fields.")
    charset = charset_in(content_type) or "utf-8"
    fields = parse_qsl(_text(data, content_type), True, encoding=charset, errors="surrogateescape")
    return [{"key": key, "value": value} for key, value in fields]


def _check_nesting(depth: int) -> None:
    if depth > limits.MULTIPART_DEPTH:
        raise BodyError(f"The multipart body nests deeper than the limit of {limits.MULTIPART_DEPTH} levels.")


def _parts(data: bytes, content_type: str, depth: int) -> list[JsonObject]:
    _check_nesting(depth)
    boundary = _parameter(content_type, "boundary")
    if boundary is None:
        raise BodyError("The multipart body's Content-Type names no boundary.")
    delimiter = re.compile(rb"\r\n--%b(?:(--)|[ \t]*+(?=\r\n))" % re.escape(bytes_of(boundary)))
    # Split gives the preamble, then pairs: "--" if the delimiter is the closing one, and what follows it.
    pieces = delimiter.split(b"\r\n" + data, limits.ARRAY_ITEMS + 1)
    closings, parts = pieces[1::2], pieces[2::2]
    if b"--" not in closings:
        raise BodyError(f"The multipart body has no closing boundary within {limits.ARRAY_ITEMS:,} parts.")
    return [_part(part, depth) for part in parts[: closings.index(b"--")]]


def _part(part: bytes, depth: int) -> JsonObject:
    head, _, data = part.partition(b"\r\n\r\n")
    if len(head) > limits.HEADER_BYTES:
        raise BodyError(f"A part's headers are over the limit of {limits.HEADER_BYTES:,} bytes.")
    lines = re.sub(r"\r\n[ \t]+", " ", head.decode(errors="replace")).split("\r\n")
    fields = (line.partition(":") for line in lines if line)
    headers = received_headers((name.strip(), value.strip()) for name, _, value in fields)
    body = _decode(data, member(headers, "Content-Type"), depth)
    return {"headers": headers} if body is None else {"headers": headers, "body": body}


def _encode(value: Json, content_type: str | None, depth: int) -> Content:
    if value is None:
        return Content(b"", content_type)
    if isinstance(value, str):
        content_type = _type_of_text(value, content_type)
        return Content(bytes_of(value, content_type), content_type)
    if not is_envelope(value) and not _is_multipart(value):
        return Content(bytes_of(value, content_type), content_type or "application/json; charset=utf-8")
    if not is_envelope(value):
        return _joined(value["$multipart"], content_type or _own_type(value), depth + 1)
    content_type, recoded = _type_of_envelope(value, content_type)
    return Content(bytes_of(text_of(value), content_type) if recoded else bytes_of(value), content_type)


def _own_type(value: JsonObject) -> str:
    return header_text("Content-Type", value["$content-type"]) or UNTYPED


def _type_of_envelope(value: JsonObject, content_type: str | None) -> tuple[str, bool]:
    """The type to send it with, and whether that names another charset than its bytes are in."""
    own_type = _own_type(value)
    # A header that says only "multipart/form-data" would lose the boundary that the bytes use.
    if content_type and content_type.lower() == media_type_of(own_type) and _parameter(own_type, "boundary"):
        content_type = own_type
    wanted, own = charset_in(content_type), charset_in(own_type)
    return content_type or own_type, bool(wanted and own and wanted.lower() != own.lower())


def _type_of_text(text: str, content_type: str | None) -> str:
    """Text that came in another charset than UTF-8 leaves in it too, so the type must name it."""
    own = charset_of(text)
    if own is None or (content_type and (own == "utf-8" or charset_in(content_type))):
        return content_type or "text/plain"
    return f"{(content_type or 'text/plain').rstrip('; ')}; charset={own}"


def _is_multipart(value: Json) -> bool:
    return isinstance(value, dict) and "$multipart" in value and isinstance(value.get("$content-type"), str)


def _joined(written: Json, content_type: str, depth: int) -> Content:
    _check_nesting(depth)
    if not isinstance(written, list) or not all(isinstance(part, dict) for part in written):
        raise BodyError("'$multipart' must be an array of objects, each with 'headers' and 'body'.")
    parts = [_part_bytes(part, depth) for part in written]
    boundary = _parameter(content_type, "boundary")
    if boundary is None:
        # No part can hold its own digest, and a repeated call sends the very same bytes.
        boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:40]
        content_type = f"{content_type.rstrip('; ')}; boundary={boundary}"
    delimiter = f"--{boundary}".encode()
    if any(b"\n" + delimiter in part for part in parts):
        raise BodyError("A part holds the multipart boundary. Take 'boundary' out of the Content-Type.")
    pieces = [piece for part in parts for piece in (delimiter, part)]
    return Content(b"\r\n".join([*pieces, delimiter + b"--\r\n"]), content_type)


def _part_bytes(part: JsonObject, depth: int) -> bytes:
    headers = written_headers(member(part, "headers"))
    content = _encode(member(part, "body"), member(headers, "Content-Type"), depth)
    head = "".join(f"{name}: {value}\r\n" for name, value in with_type(headers, content.type).items())
    return b"%b\r\n%b" % (head.encode(), content.data)
