"""Where and why a value departs from a schema, in the shape and the order of Azure's `errors`.

The library judges. This module only walks, and enters a part of the value only if the library refuses that part.
The library's own list will not do: it is built whole, at 2 KB an error, and is grouped and ordered otherwise.
"""

import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import NamedTuple
from urllib.parse import quote

from jsonschema_rs import Draft7, Draft7Validator, Registry, ValidationError

from tickwork import allowance, limits
from tickwork.definition.schema_formats import FORMATS
from tickwork.jsontext import Json, JsonObject, bare, dumps

_ROOT = "urn:schema"
_FIRST = (
    "maxLength",
    "minLength",
    "format",
    "pattern",
    "maximum",
    "exclusiveMaximum",
    "minimum",
    "exclusiveMinimum",
    "multipleOf",
)
_AFTER_MEMBERS = ("uniqueItems", "enum", "const")
_LAST = ("maxProperties", "minProperties", "maxItems", "minItems", "contains", "propertyNames")
_HOLD_A_SCHEMA = ("not", "contains", "propertyNames")
_COMBINATIONS = {"allOf": "all", "anyOf": "any", "oneOf": "exactly one"}

Errors = Iterator[JsonObject]


def compiled(schema: Json, registry: Registry | None = None) -> Draft7Validator:
    # Not the `jsonschema` package: that takes seconds over 100,000 items, and a step must be short.
    return Draft7Validator(schema, dict(FORMATS), True, registry=registry, offline=True, mask="the value")


class Place(NamedTuple):
    """A part of the value, and the part of the schema that applies to it."""

    value: Json
    path: tuple[str | int, ...]
    pointer: str
    visited: tuple[str, ...] = ()
    """The pointers already applied to this very value, since references may lead in a circle."""

    def under(self, *keys: str | int) -> "Place":
        """The same value, and a schema inside this one."""
        steps = (quote(str(key).replace("~", "~0").replace("/", "~1"), safe="$@") for key in keys)
        return self.at("/".join((self.pointer, *steps)))

    def at(self, pointer: str) -> "Place":
        return self._replace(pointer=pointer, visited=(*self.visited, self.pointer))

    def member(self, key: str | int) -> "Place":
        return Place(self.value[key], (*self.path, key), self.pointer)


class Explanation:
    """Of one value against one schema, which is plain draft 7."""

    def __init__(self, value: Json, schema: JsonObject) -> None:
        self._value = value
        self._registry = Registry([(_ROOT, schema)], draft=Draft7)
        self._validators: dict[tuple[str, str], Draft7Validator] = {}
        self._schemas: dict[str, Json] = {}
        self._room = limits.SCHEMA_ERRORS

    def errors(self) -> list[JsonObject]:
        return list(self._errors(Place(bare(self._value), (), "#")))

    def _errors(self, place: Place) -> Errors:
        allowance.permit()
        if self._room <= 0 or place.pointer in place.visited or self._accepts(place):
            return
        schema = self._schema(place)
        if schema is False:
            yield self._error(place, "not", "no value is allowed here")
        elif "$ref" in schema:
            yield from self._errors(place.at(f"#{schema['$ref'].partition('#')[2]}"))
        elif mistyped := list(self._keywords(place, "type")):
            yield from mistyped
        else:
            yield from self._keywords(place, *_FIRST)
            if isinstance(place.value, dict):
                yield from self._properties(place, schema)
            elif isinstance(place.value, list):
                yield from self._items(place, schema)
            yield from self._keywords(place, *_AFTER_MEMBERS)
            yield from self._combinations(place, schema)
            if isinstance(place.value, dict):
                yield from self._requirements(place, schema)
            yield from self._keywords(place, *_LAST)

    def _properties(self, place: Place, schema: JsonObject) -> Errors:
        for name in place.value:
            member = place.member(name)
            patterns = [p for p in schema.get("patternProperties", ()) if self._matches(p, name)]
            for pattern in patterns:
                yield from self._errors(member.under("patternProperties", pattern))
            if name in schema.get("properties", ()):
                yield from self._errors(member.under("properties", name))
            elif not patterns:
                yield from self._additional(member, schema, "additionalProperties", value=name)
            if self._room <= 0:
                return

    def _items(self, place: Place, schema: JsonObject) -> Errors:
        items = schema.get("items")
        each = place.under("items")
        for index in range(0 if items is None else len(place.value)):
            if not isinstance(items, list):
                yield from self._errors(each.member(index))
            elif index < len(items):
                yield from self._errors(place.under("items", index).member(index))
            else:
                yield from self._additional(place.member(index), schema, "additionalItems")
            if self._room <= 0:
                return

    def _additional(self, member: Place, schema: JsonObject, keyword: str, **details: Json) -> Errors:
        if schema.get(keyword) is False:
            yield self._error(member, keyword, "the schema does not list it, and allows no other", **details)
        elif keyword in schema:
            yield from self._errors(member.under(keyword))

    def _combinations(self, place: Place, schema: JsonObject) -> Errors:
        for keyword, wanted in _COMBINATIONS.items():
            options = [place.under(keyword, index) for index in range(len(schema.get(keyword, ())))]
            met = sum(map(self._accepts, options))
            if options and not {"allOf": met == len(options), "anyOf": met > 0, "oneOf": met == 1}[keyword]:
                causes = [] if met and keyword == "oneOf" else reversed(options)
                children = [error for option in causes for error in self._errors(option)]
                message = f"the value must match {wanted} of the schemas in '{keyword}', but matches {met}"
                yield self._error(place, keyword, message, value=None, childErrors=children)
        yield from self._keywords(place, "not")
        if "if" in schema and (branch := "then" if self._accepts(place.under("if")) else "else") in schema:
            yield from self._errors(place.under(branch))

    def _requirements(self, place: Place, schema: JsonObject) -> Errors:
        needs = {name: need for name, need in schema.get("dependencies", {}).items() if name in place.value}
        for name, need in needs.items():
            if not isinstance(need, list) and (
                children := list(self._errors(place.under("dependencies", name)))
            ):
                message = f"the value does not match the schema that {dumps(name)} depends on"
                yield self._error(place, "dependencies", message, childErrors=children)
        if missing := [name for name in schema.get("required", ()) if name not in place.value]:
            message = ", ".join(f"{dumps(name)} is a required property" for name in missing)
            yield self._error(place, "required", message, value=missing)
        for name, need in needs.items():
            if isinstance(need, list) and not place.value.keys() >= set(need):
                yield self._error(place, "dependencies", f"{dumps(name)} requires {dumps(need)}", value=name)

    def _keywords(self, place: Place, *keywords: str) -> Errors:
        """Those that the library can explain, each with at most one error."""
        schema = self._schema(place)
        for keyword in filter(schema.__contains__, keywords):
            inner = (
                {"$ref": _ROOT + place.under(keyword).pointer}
                if keyword in _HOLD_A_SCHEMA
                else schema[keyword]
            )
            validator = self._validator(place.pointer, keyword, inner)
            try:
                validator.validate(place.value)
            except ValidationError as error:
                message = "the value matches the schema in 'not'" if keyword == "not" else error.message
                yield self._error(place, keyword.replace("exclusiveM", "m"), message)

    def _accepts(self, place: Place) -> bool:
        return self._validator(place.pointer, "$ref", _ROOT + place.pointer).is_valid(place.value)

    def _matches(self, pattern: str, name: str) -> bool:
        return self._validator(pattern, "pattern", pattern).is_valid(name)

    def _validator(self, key: str, keyword: str, argument: Json) -> Draft7Validator:
        if (key, keyword) not in self._validators:
            self._validators[key, keyword] = compiled({keyword: argument}, self._registry)
        return self._validators[key, keyword]

    def _schema(self, place: Place) -> Json:
        if place.pointer not in self._schemas:
            self._schemas[place.pointer] = self._registry.resolver(_ROOT).lookup(place.pointer).contents
        return self._schemas[place.pointer]

    def _error(self, place: Place, keyword: str, message: str, **details: Json) -> JsonObject:
        """Observed: it has a `value` only for a string, a number or a boolean, and no position in the text."""
        self._room -= 1
        value = None if isinstance(place.value, dict | list) else reduce(getitem, place.path, self._value)
        error: JsonObject = {
            "message": message[:300],
            "lineNumber": 0,
            "linePosition": 0,
            "path": "".join(map(_step, place.path)).removeprefix("."),
            "value": value,
            "schemaId": place.pointer,
            "errorType": keyword,
            "childErrors": [],
        }
        return {key: item for key, item in (error | details).items() if item is not None}


def _step(key: str | int) -> str:
    """One step of a path, as Json.NET writes it."""
    if isinstance(key, int):
        return f"[{key}]"
    if not re.search(r"""[.'"/\\\[\]()\s]""", key):
        return f".{key}"
    return "['{}']".format(re.sub(r"['\\]", r"\\\g<0>", key))
