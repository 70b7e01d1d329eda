"""Typed state as the text of a column, and back. An unknown key, and an unknown or missing version, are errors."""

import json
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from tickwork.jsontext import JsonObject

_State = TypeVar("_State", bound=Struct)
_encode = msgspec.json.Encoder().encode


class Codec(Generic[_State]):
    """For state that holds users' values only as text. Reading raises `ValueError` for text of another shape.

    msgspec refuses a lone surrogate, which a variable's name or an error's code may hold. Then `json` steps in.
    """

    def __init__(self, kind: type[_State]) -> None:
        self._kind = kind
        self._decode = msgspec.json.Decoder(kind).decode

    def write(self, state: _State) -> str:
        try:
            return _encode(state).decode()
        except UnicodeEncodeError:
            return json.dumps(msgspec.to_builtins(state), separators=(",", ":"))

    def read(self, text: str) -> _State:
        try:
            if text.startswith('{"v":'):
                return self._decode(text)
        except msgspec.DecodeError:
            pass
        return from_object(json.loads(text), self._kind)


def as_object(state: Struct) -> JsonObject:
    """For state that holds users' values as they are, which only `jsontext` writes without loss.

    It follows fields that are structs, and leaves out defaults. `from_object` is the way back.
    """
    tag, fields = _layout(type(state))
    members = tag.copy()
    for name, default in fields:
        if (value := getattr(state, name)) is not default:
            members[name] = as_object(value) if isinstance(value, Struct) else value
    return members


def from_object(members: JsonObject, kind: type[_State]) -> _State:
    state = msgspec.convert(members, kind)
    if "v" not in members:  # msgspec checks the tag only if it is there.
        raise ValueError("The stored state has no version.")
    return state


@cache
def _layout(kind: type[Struct]) -> tuple[JsonObject, list[tuple[str, Any]]]:
    config = kind.__struct_config__
    tag = {config.tag_field: config.tag} if config.tag_field else {}
    return tag, [(field.name, field.default) for field in msgspec.structs.fields(kind)]
