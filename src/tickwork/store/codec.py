"""Typed state as the text of a column, and back. A key or a version that is not known is an error."""

import json
from typing import Generic, TypeVar

import msgspec

_State = TypeVar("_State", bound=msgspec.Struct)
_encode = msgspec.json.Encoder().encode


class Codec(Generic[_State]):
    """Reading raises `ValueError` for text that is not of this type.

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
            return self._decode(text)
        except msgspec.DecodeError:
            return msgspec.convert(json.loads(text), self._kind)
