"""At its real size, a limit lets through what just fits, and names itself to what does not.

Those that take seconds to reach are tried beside their code, made smaller.
"""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from sqlalchemy import column, literal

from tests.expressions.support import evaluate
from tests.world import REQUEST, START, compose, every
from tickwork import limits
from tickwork.connectors.providers.sql import odata
from tickwork.connectors.urls import parse_url
from tickwork.definition.loading import load_sources
from tickwork.errors import TickworkError
from tickwork.instants import parse_instant
from tickwork.interpreter import bodies
from tickwork.runtime.settings import read_settings
from tickwork.schedule import parse_schedule
from tickwork.web.management.filters import parse_filter


def padded(before, size, after="", fill="a"):
    return before + fill * (size - len(before) - len(after)) + after


def nested(opening, depth, closing, middle=""):
    return opening * depth + middle + closing * depth


def given(function, text):
    return evaluate(f"@{function}(parameters('text'))", text=text)


def multipart(depth):
    kind, data = "text/plain", "x"
    for level in range(depth):
        data = f"--{level}\r\nContent-Type: {kind}\r\n\r\n{data}\r\n--{level}--"
        kind = f"multipart/form-data; boundary={level}"
    return data.encode(), kind


def blackout(days):
    first = date(2031, 1, 1)
    calendar = {"blackout": [{"from": str(first), "through": str(first + timedelta(days - 1))}]}
    parse_schedule(every(1, "Day", metadata={"tickwork": {"calendar": calendar}}), "T", parse_instant(START))


def load(text):
    Path("w.json").write_text(text)
    for finding in (finding for source in load_sources(["w.json"]) for finding in source.findings):
        raise TickworkError(finding.message)


def template(inputs, **more):
    definition = {"triggers": {"T": REQUEST}, "actions": {"A": compose(inputs)}}
    resource = {"type": "Microsoft.Logic/workflows", "name": "w", "properties": {"definition": definition}}
    load(json.dumps({"resources": [resource | more]}))


def settings(size):
    (path := Path("settings.toml")).write_text(padded("#", size))
    read_settings(path)


CASES = [
    ("FILE_BYTES", lambda n: load(padded('{"triggers": {}, "actions": {}, "description": "', n, '"}'))),
    ("FILE_BYTES", settings),
    (
        "JSON_DEPTH",
        lambda n: load('{"triggers": {}, "actions": {}, "metadata": ' + nested("[", n - 1, "]") + "}"),
    ),
    ("JSON_DEPTH", lambda n: given("json", nested("[", n, "]"))),
    ("JSON_DEPTH", lambda n: bodies.decode(nested("[", n, "]").encode(), "application/json")),
    ("ARM_EXPRESSION_CHARS", lambda n: template("[" + padded("concat('", n, "')") + "]")),
    ("ARM_COPY_COUNT", lambda n: template(1, copy={"name": "c", "count": n})),
    ("EXPRESSION_CHARS", lambda n: evaluate("@" + padded("concat('", n, "')"))),
    ("EXPRESSION_DEPTH", lambda n: evaluate("@" + nested("concat(", n - 1, ")", "utcNow()"))),
    ("XML_DEPTH", lambda n: evaluate("@xml(json(xml(parameters('text'))))", text=nested("<a>", n, "</a>"))),
    ("PARSED_URI_CHARS", lambda n: given("uriPath", padded("https://a.test/", n))),
    ("ARRAY_ITEMS", lambda n: evaluate(f"@range(0, {n})")),
    ("ARRAY_ITEMS", lambda n: bodies.decode(b"&".join([b"a=1"] * n), "application/x-www-form-urlencoded")),
    (
        "HEADER_BYTES",
        lambda n: bodies.decode(
            f"--b\r\n{padded('A: ', n - 2)}\r\n\r\nx\r\n--b--".encode(), "multipart/form-data; boundary=b"
        ),
    ),
    ("MESSAGE_BRACKETS", lambda n: bodies.decode(b'"%b"' % (b"[" * n), "application/json")),
    ("MULTIPART_DEPTH", lambda n: bodies.decode(*multipart(n))),
    ("URI_CHARS", lambda n: parse_url(padded("https://a.test/", n))),
    ("BLACKOUT_DAYS", blackout),
    ("FILTER_CHARS", lambda n: parse_filter(padded("ClientTrackingId eq '", n, "'"), ("ClientTrackingId",))),
    ("FILTER_CHARS", lambda n: str(odata.condition(padded("a eq '", n, "'"), column, literal))),
    (
        "SQL_FILTER_DEPTH",
        lambda n: str(odata.condition(nested("(a eq 1 or ", n, ")", "b eq 2"), column, literal)),
    ),
]


@pytest.mark.parametrize(("name", "attempt"), CASES, ids=[name for name, _ in CASES])
def test_just_within_and_just_past(name, attempt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limit = getattr(limits, name)
    attempt(limit)
    with pytest.raises(TickworkError, match=rf"\b({limit}|{limit:,}|{limit / limits.MEBIBYTE:g} MiB)\b"):
        attempt(limit + 1)
