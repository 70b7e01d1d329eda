"""A large body converts to just what the same body gives in one piece, and is stored under the same digests."""

import asyncio
import codecs
import json
from contextlib import closing
from random import Random

import pytest

from tests.world import KEY
from tickwork import large
from tickwork.errors import LimitError, TickworkError
from tickwork.expressions.content import base64_of, envelope
from tickwork.interpreter import bodies
from tickwork.jsontext import DecodedText, dumps, holds_large, loads, to_stored
from tickwork.runtime.opening import open_runtime
from tickwork.streaming import pieces
from tickwork.streaming.converter import BodyConverter
from tickwork.streaming.spool import IN_MEMORY_BYTES, PIECE_BYTES, Spool, SpoolError
from tickwork.workers.messages import Limits
from tickwork.workers.pool import Workers

JSON, BINARY = "application/json", "application/octet-stream"
NOISE = Random(1).randbytes(1_000_003)
TEXT = 'a "é" \\ 😀\n' * 50_000
ROWS = b"[%b]" % b",".join(b'{"id":%d,"price":1.10,"long":12345678901234567.890}' % n for n in range(8000))
PARTS = b'--b\r\nContent-Disposition: form-data; name="f"\r\n\r\n%b\r\n--b--\r\n' % NOISE[:300_000]
SECRET = "s3cret/Key+0123456789"


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    location = str(tmp_path_factory.mktemp("store") / "tickwork.db")
    with closing(open_runtime(location, create=True, environment={"TICKWORK_KEY": KEY})) as runtime:
        yield runtime


@pytest.fixture
def store(runtime):
    return runtime.large_values


def spooled(data):
    spool = Spool()
    for start in range(0, len(data), 50_001):
        spool.write(data[start : start + 50_001])
    return spool


def decode(converter, data, content_type, *secrets):
    return asyncio.run(converter.decode(1, spooled(data), content_type, secrets))


def encode(converter, value, content_type=None):
    data, content_type = asyncio.run(converter.encode(1, value, content_type))
    return b"".join(data.pieces()), content_type


STREAMED = {
    "binary": (NOISE, BINARY),
    "just too large for memory": (NOISE[: IN_MEMORY_BYTES + 1], "image/png"),
    "whole pieces": (NOISE[: 2 * PIECE_BYTES], "application/xml"),
    "utf-8": (TEXT.encode(), "text/plain"),
    "raw bytes": (NOISE, "text/csv; charset=UTF-8"),
    "a byte order mark": (codecs.BOM_UTF8 + TEXT.encode() + b"\xf0\x9f", "text/csv"),
    "utf-16": (TEXT.encode("utf-16"), "text/plain"),
    "utf-32 without a mark": (TEXT.encode("utf-32le"), "text/plain; charset=utf-32"),
    "windows-1252": (NOISE, "text/plain; charset=windows-1252"),
}
IN_A_WORKER = {
    "json": (ROWS, JSON),
    "a json string": (json.dumps(TEXT).encode(), "text/x+json"),
    "a form": (b"&".join(b"key%d=%%C3%%A9" % n for n in range(20_000)), "application/x-www-form-urlencoded"),
    "multipart": (PARTS, "multipart/form-data; boundary=b"),
    "shift_jis": ("日本語".encode("shift_jis") * 50_000, "text/plain; charset=shift_jis"),
    "not the utf-16 that it claims": (NOISE[:200_001], "text/plain; charset=utf-16"),
}


@pytest.mark.parametrize("name", [*STREAMED, *IN_A_WORKER])
def test_a_large_body_is_stored_as_split_would_and_leaves_as_it_came(runtime, store, name):
    data, content_type = (STREAMED | IN_A_WORKER)[name]
    no_workers = Workers()
    no_workers.close()
    value = decode(
        BodyConverter(store, no_workers) if name in STREAMED else runtime.bodies, data, content_type
    ).value
    whole = bodies.decode(data, content_type)
    assert holds_large(value) and value == large.split(whole, store)
    assert encode(runtime.bodies, value) == bodies.encode(whole)
    assert to_stored(pieces.whole(value, store)) == to_stored(whole)
    assert pieces.split(whole, store) == value
    shown = asyncio.run(runtime.bodies.as_json(1, to_stored({"body": value})))
    assert b"".join(shown.pieces()).decode() == dumps({"body": whole})


@pytest.mark.parametrize("size", [bodies.LARGE_BYTES - 1, bodies.LARGE_BYTES, IN_MEMORY_BYTES])
def test_a_body_that_fits_in_memory_stays_whole(runtime, size):
    assert decode(runtime.bodies, NOISE[:size], None).value == envelope(BINARY, NOISE[:size])


@pytest.mark.parametrize("offset", range(13))
def test_an_escape_may_lie_across_two_pieces(store, offset):
    text = "a" * (large.PIECE_CHARS - 1 - offset) + '😀\\\\"\ud83d'
    assert pieces.whole(large.split(text, store), store) == text


def test_parts_inside_parts_are_filled_in(store):
    rows = loads(ROWS.decode())
    value = {"rows": [*rows, {"file": TEXT}, DecodedText("é", "latin-1")], "again": rows}
    assert to_stored(pieces.whole(pieces.split(value, store), store)) == to_stored(value)


def test_an_envelope_is_sent_as_it_is_in_one_piece(runtime, store):
    content = base64_of(NOISE)
    lines = "\r\n".join(pieces.slices(content, 76))
    for value, content_type in (
        ({"$content-type": BINARY, "$content": lines}, None),
        (envelope("text/plain; charset=utf-8", TEXT.encode()), "text/plain; charset=utf-16"),
        (envelope("", NOISE[:30_000]), None),
    ):
        sent = encode(runtime.bodies, large.split(value, store), content_type)
        assert sent == bodies.encode(value, content_type)
    for flawed in (content + content, content[:-1], f"é{content}"):
        with pytest.raises(TickworkError, match="not valid base64"):
            encode(runtime.bodies, large.split({"$content-type": BINARY, "$content": flawed}, store))


@pytest.mark.parametrize(
    ("content_type", "charset"),
    [(BINARY, "utf-8"), ("text/plain", "utf-16"), (JSON, "utf-8"), (JSON, "utf-16")],
)
def test_a_secret_is_found_where_two_pieces_meet(runtime, content_type, charset):
    before = "x" * (PIECE_BYTES // len("x".encode(charset.replace("16", "16le"))) - 8)
    for inside, found in ((SECRET, True), ("s3cret%2FKey%2B0123456789", True), ("\\u0001a:1\\u0002", False)):
        data = f'"{before}{inside}{before}"'.encode(charset)
        assert decode(runtime.bodies, data, content_type, SECRET).has_secret is found


def test_bytes_that_spell_a_stored_part_are_only_bytes(runtime):
    assert not decode(runtime.bodies, b"\x01a:1\x02" * 50_000, BINARY, SECRET).has_secret


def test_bad_json_and_a_workers_limit_are_named(runtime, store):
    with pytest.raises(bodies.BodyError, match="not valid JSON"):
        decode(runtime.bodies, ROWS[:-1], JSON)
    with closing(Workers(limits=Limits(memory=1))) as small, pytest.raises(LimitError, match="worker_memory"):
        decode(BodyConverter(store, small), ROWS, JSON)


def test_a_temporary_folder_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(SpoolError, match="TMPDIR"):
        spooled(NOISE)
