"""Functions on XML, which travels as an envelope."""

import re
import sys

from tickwork.allowance import leave_to_worker
from tickwork.expressions.charsets import charset_of, encode_text, utf8
from tickwork.expressions.content import envelope, is_envelope, is_xml
from tickwork.expressions.context import ExpressionError
from tickwork.expressions.sizes import reserve
from tickwork.expressions.xml.documents import escape, read, write
from tickwork.expressions.xml.encodings import content_text, xml_text
from tickwork.expressions.xml.json_form import from_json
from tickwork.expressions.xml.names import decode_name, encode_name
from tickwork.jsontext import DecodedText, Json, JsonObject

_ENTITIES = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}
_REFERENCE = re.compile(r"&(?:(lt|gt|amp|quot|apos)|#([0-9]{1,7})|#x([0-9a-fA-F]{1,6}));")


def xml(value: str | JsonObject) -> JsonObject:
    """Text and objects are written anew in UTF-8. Content keeps its bytes, so its declaration stays true."""
    if isinstance(value, str):
        if charset_of(value) == "utf-8":
            return _content(utf8(write(read(value))))
        text = xml_text(encode_text(value), value.charset if isinstance(value, DecodedText) else None)
    elif is_envelope(value):
        text = content_text(value)
    else:
        text = write(from_json(value))
    read(text)
    return _content(encode_text(text), text.charset if isinstance(text, DecodedText) else "utf-8")


def xpath(xml: Json, path: str) -> Json:
    if not is_xml(xml):
        raise ExpressionError("Argument 1 (xml) of 'xpath' must be XML content. Pass it through xml() first.")
    leave_to_worker()
    from tickwork.expressions.xml.paths import select

    found = select(read(content_text(xml)), path)
    if isinstance(found, list):
        return [each if isinstance(each, str) else _content(utf8(write(each))) for each in found]
    return found


def _content(data: bytes, charset: str = "utf-8") -> JsonObject:
    reserve(items=4, chars=len(data) * 4 // 3)
    return envelope(f"application/xml;charset={charset}", data)


def decode_value(text: str) -> str:
    reserve(items=text.count("&"))
    return _REFERENCE.sub(_referred_to, text)


def _referred_to(reference: re.Match[str]) -> str:
    name, decimal, hexadecimal = reference.groups()
    if name:
        return _ENTITIES[name]
    code = int(decimal) if decimal else int(hexadecimal, 16)
    return chr(code) if code <= sys.maxunicode else reference[0]


TABLE = {
    "xml": xml,
    "xpath": xpath,
    "encodeXmlName": encode_name,
    "decodeXmlName": decode_name,
    "encodeXmlValue": escape,
    "decodeXmlValue": decode_value,
}
