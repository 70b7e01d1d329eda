"""What an Http action fetches arrives as it left, or the action fails."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.connectors.connected import Connected, built_in, definition
from tests.receiver import Reply
from tests.world import act, chain, compose, delay, foreach, http, variable
from tickwork.expressions import ExpressionError
from tickwork.expressions.content import bytes_of, envelope
from tickwork.interpreter.bodies import decode, encode, file_value
from tickwork.jsontext import dumps, indented, loads, to_stored, without_charsets

TEXT = "Müller;€5\r\n"
NUMBERS = b'{"a":[1234567890123.4567,1.10,1E3,1e400,0.1234567890123456789012345,123456789012345678901234]}'
BODIES = {
    "1252, unnamed": (TEXT.encode("cp1252"), "text/csv"),
    "1252, named": (TEXT.encode("cp1252"), "text/csv; charset=windows-1252"),
    "1252, misnamed": (TEXT.encode("cp1252"), "text/csv; charset=utf-8"),
    "BOM": (TEXT.encode("utf-8-sig"), "text/csv; charset=utf-8"),
    "UTF-16, unnamed": (TEXT.encode("utf-16"), "text/csv"),
    "UTF-16 BE": (codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"), "text/csv; charset=utf-16"),
    "UTF-16, no BOM": (TEXT.encode("utf-16-le"), "text/csv"),
    "untyped": (bytes(range(256)), None),
    "numbers": (NUMBERS.replace(b"1e400,", b""), "application/json"),
    "JSON string": (b'"hello"', "application/json"),
    "JSON null": (b"null", "application/json"),
}


@pytest.fixture
def site(tmp_path):
    (tmp_path / "share").mkdir()
    (tmp_path / "steps.py").write_text("def same(value): return value")
    toml = '[connections.c]\nroot = "share"\n[python]\nSame = "steps.py:same"'
    with Connected(tmp_path, toml) as connected:
        yield connected


def serve(receiver, data, content_type):
    receiver.script(Reply(200, data, {"Content-Type": content_type} if content_type else {}))
    return http(uri=receiver.url)


def save(name, body):
    return built_in("FileSystem", "createFile", filePath=name, body=body)


@pytest.mark.parametrize(("data", "content_type"), BODIES.values(), ids=BODIES)
def test_a_download_is_saved_with_its_bytes(site, receiver, tmp_path, data, content_type):
    name = "out.json" if "json" in str(content_type) else "out.csv"
    actions = chain(
        Get=serve(receiver, data, content_type),
        Init=variable("kept", "Array", ["@body('Get')"]),
        Step=act("InvokeFunction", functionName="Same", parameters={"value": "@variables('kept')"}),
        Each=foreach("@body('Step')", chain(Nap=delay(5), Save=save(name, "@item()"))),
    )
    site.install(definition(actions))
    site.go()
    site.restart()
    site.advance(5)
    assert (tmp_path / "share" / name).read_bytes() == data


@pytest.mark.parametrize("case", ["1252, named", "BOM", "UTF-16, unnamed", "UTF-16 BE"])
def test_expressions_see_the_text_whatever_its_charset(site, receiver, case):
    done = site.perform(Get=serve(receiver, *BODIES[case]), Cells=compose("@split(body('Get'), ';')"))
    assert (done["Get"]["outputs"]["body"], done["Cells"]["outputs"]) == (TEXT, ["Müller", "€5\r\n"])


def test_bytes_in_no_known_charset_survive_a_split_but_cannot_go_into_json(site, receiver, tmp_path):
    done = site.perform(
        Get=serve(receiver, *BODIES["1252, unnamed"]),
        Save=save("first.csv", "@first(split(body('Get'), ';'))"),
        Post=http(method="POST", uri=receiver.url, body={"text": "@body('Get')"}),
    )
    assert (tmp_path / "share" / "first.csv").read_bytes() == b"M\xfcller"
    assert "Name the charset" in done["Post"]["error"]["message"]
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("value", "content_type", "data"),
    [
        (TEXT, "text/csv; charset=windows-1252", b"M\xfcller;\x805\r\n"),
        ({"é": 1}, "application/json; charset=ISO-8859-1", b'{"\xe9":1}'),
        ("é", 'text/plain; charset="utf-16be"', b"\0\xe9"),
        (envelope("text/xml; charset=utf-8", "é".encode()), "text/xml; charset=iso-8859-1", b"\xe9"),
        (decode(b"\xe9", "text/plain; charset=latin1"), "text/plain; charset=utf-8", "é".encode()),
        (["\ud83d"], "application/json", b'["\\ud83d"]'),
    ],
)
def test_a_body_is_sent_in_the_charset_that_its_type_names(value, content_type, data):
    assert encode(value, content_type) == (data, content_type)


def test_text_that_is_sent_on_says_which_charset_it_is_in():
    text = decode(b"\x80", "text/csv; charset=windows-1252")
    assert encode(text, "text/csv") == (b"\x80", "text/csv; charset=windows-1252")


def test_text_in_no_known_charset_is_not_called_utf_8():
    assert encode(decode(b"\xfc", "text/csv")) == (b"\xfc", "text/plain")


@pytest.mark.parametrize(("data", "charset"), [(b"\xc3\xa9\xfc", "windows-1252"), (b"\xfc", "utf-16")])
def test_text_in_no_known_charset_is_not_converted(data, charset):
    with pytest.raises(ExpressionError, match="Name the charset"):
        encode(decode(data, "text/csv"), f"text/csv; charset={charset}")


def test_a_character_that_the_charset_lacks_fails_the_action(site, receiver):
    typed = {"Content-Type": "text/plain; charset=iso-8859-1"}
    done = site.perform(Post=http(method="POST", uri=receiver.url, headers=typed, body="€"))
    assert "'iso-8859-1' lacks" in done["Post"]["error"]["message"]
    assert not receiver.requests


@given(
    st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_LE]),
    st.binary(min_size=1, max_size=20),
    st.sampled_from(
        ["", "utf-8", "utf-16", "utf-32", "windows-1252", "shift_jis", "iso-2022-jp", "us-ascii"]
    ),
)
def test_any_text_keeps_its_bytes_through_the_store(bom, data, charset):
    value = decode(bom + data, f"text/plain; charset={charset}")
    stored = to_stored({"body": value})
    assert bytes_of(loads(stored)["body"]) == bom + data
    assert without_charsets(stored) == dumps({"body": str(value)})


@pytest.mark.parametrize(
    "data",
    [
        NUMBERS,
        b'"hello"',
        b"null",
        b"1.50",
        b'{"a":1,"a":2}',
        b"[NaN]",
        b'["\xfc"]',
        b"{",
        b"",
        b'{"$content-type":"a/b","$content":"YQ=="}',
    ],
)
def test_a_json_file_is_written_again_as_it_was(data):
    assert bytes_of(loads(to_stored(file_value(data, "application/json"))), "application/json") == data


def test_a_number_keeps_its_digits_until_it_is_computed_with(site, receiver):
    done = site.perform(
        Get=serve(receiver, NUMBERS, "application/json"),
        Parse=act("ParseJson", content="@body('Get')", schema={"properties": {"a": {"type": "array"}}}),
        Post=http(method="POST", uri=receiver.url, body="@body('Parse')"),
        Use=compose(["@{body('Get').a[0]}", "@add(body('Get').a[1], 1)", "@equals(body('Get').a[2], 1000)"]),
    )
    assert receiver.requests[1].body == NUMBERS
    assert done["Use"]["outputs"] == ["1234567890123.4567", 2.1, True]
    assert "".join(indented(done["Post"]["inputs"]["body"]).split()).encode() == NUMBERS


def test_json_keeps_its_digits_in_base64(site, receiver, tmp_path):
    copy = save("out.json", "@base64ToBinary(base64(body('Get')))")
    site.perform(Get=serve(receiver, NUMBERS, "application/json"), Save=copy)
    assert (tmp_path / "share" / "out.json").read_bytes() == NUMBERS


@pytest.mark.parametrize("member", [1, [], ["a", "b"], {"a": 1}])
def test_data_that_has_the_key_of_a_stored_text_stays_data(member):
    [key] = json.loads(to_stored(decode(b"\x80", "text/csv; charset=windows-1252")))
    assert loads(to_stored({key: member})) == {key: member}


def test_queries_replace_only_the_keys_that_they_name(site, receiver):
    site.perform(Get=http(uri=f"{receiver.url}/?page=1&%24top=1&sig=a%2Fb", queries={"page": 2, "$top": 5}))
    assert receiver.requests[0].target == "/?sig=a%2Fb&page=2&%24top=5"


def test_an_answer_without_a_type_is_text(site, receiver):
    assert site.body(serve(receiver, b"plain words", None)) == "plain words"
