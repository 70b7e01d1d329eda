import email

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tickwork import limits
from tickwork.expressions.content import envelope
from tickwork.interpreter.bodies import BodyError, decode, encode, is_large

JSON, FORM, PARTS = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"


@pytest.mark.parametrize(
    ("data", "content_type", "value"),
    [
        (b"", JSON, None),
        (b'\xef\xbb\xbf{"a":[1.5]}', "Application/JSON; charset=UTF-8", {"a": [1.5]}),
        ('"é"'.encode("utf-16"), "application/problem+json; charset=utf-16", "é"),
        (b"\xe9", 'text/csv; charset="iso-8859-1"', "é"),
        (b"\xff", "text/plain", "\udcff"),
        (b"<a/>", "application/xml", {"$content-type": "application/xml", "$content": "PGEvPg=="}),
        (b"a", None, {"$content-type": "application/octet-stream", "$content": "YQ=="}),
    ],
)
def test_decode(data, content_type, value):
    assert decode(data, content_type) == value


@pytest.mark.parametrize(
    ("value", "data", "content_type"),
    [
        (None, b"", None),
        ('é"', 'é"'.encode(), "text/plain; charset=utf-8"),
        ({"é": [1.0, False]}, '{"é":[1.0,false]}'.encode(), "application/json; charset=utf-8"),
        (envelope("image/png", b"\x89"), b"\x89", "image/png"),
    ],
)
def test_encode(value, data, content_type):
    assert encode(value) == (data, content_type)
    assert encode(value, "a/b") == (data, "a/b")


def test_form_fields_keep_their_order():
    fields = decode(b"b=1+%C3%A9&a=&b=2", FORM)["$formdata"]
    assert fields == [{"key": "b", "value": "1 é"}, {"key": "a", "value": ""}, {"key": "b", "value": "2"}]


@pytest.mark.parametrize(
    ("data", "content_type", "cause"),
    [
        (b"{", JSON, "line 1 column 2"),
        (b"[" * 129 + b"]" * 129, JSON, "nests deeper"),
        (b"[" * 100_000, JSON, "nests deeper"),
        (b"1" * 5000, JSON, "digits"),
        (b"a", "text/plain; charset=zlib", "charset"),
        (b"a&" * 100_001, FORM, "limit"),
        (b"a", PARTS, "no boundary"),
        (b"--b\r\n\r\na", f"{PARTS}; boundary=b", "no closing"),
    ],
    ids=range(8),
)
def test_bad_bodies(data, content_type, cause):
    with pytest.raises(BodyError, match=cause):
        decode(data, content_type)


def test_json_may_nest_to_the_limit():
    data = b"[" * limits.JSON_DEPTH + b"]" * limits.JSON_DEPTH
    assert encode(decode(data, JSON)).data == data


def test_parts_are_decoded_by_their_own_types():
    data = b"hello\r\n--b \r\ncontent-type: application/json\r\n\r\n[1]\r\n--b\r\n\r\n--bb\r\n--b--\r\nbye"
    value = decode(data, f'{PARTS}; boundary="b"')
    assert value["$multipart"] == [
        {"headers": {"content-type": JSON}, "body": [1]},
        {"headers": {}, "body": envelope("application/octet-stream", b"--bb")},
    ]
    assert encode(value, PARTS) == (data, f'{PARTS}; boundary="b"')


@given(st.lists(st.binary(min_size=1) | st.sampled_from([b"\r\n", b"\r\n\r\n--"]), min_size=1, max_size=3))
def test_parts_read_back_the_same_here_and_in_the_standard_library(files):
    parts = [{"body": envelope("a/b", file)} for file in files]
    data, content_type = encode({"$content-type": PARTS, "$multipart": parts}, PARTS)
    assert [part["body"] for part in decode(data, content_type)["$multipart"]] == [p["body"] for p in parts]
    message = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + data)
    assert [part.get_payload(decode=True) for part in message.get_payload()] == files


def test_multipart_nesting_is_limited():
    value = "a"
    for _ in range(limits.MULTIPART_DEPTH):
        value = {"$content-type": PARTS, "$multipart": [{"body": value}]}
    with pytest.raises(BodyError, match="nests deeper"):
        decode(*encode({"$content-type": PARTS, "$multipart": [{"body": decode(*encode(value))}]}))


def test_is_large():
    assert is_large({"a": ["x" * 100_000]}) and is_large([0] * 100_000)
    assert not is_large({"a": ["x", 1]})
