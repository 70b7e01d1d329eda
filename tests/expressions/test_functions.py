"""What .NET and Newtonsoft do where Python would do something else."""

import json
import re
from decimal import Decimal
from random import Random

import pytest

from tests.expressions.support import Place, evaluate
from tickwork.expressions import ExpressionError, call_function
from tickwork.expressions.json_reading import read_json
from tickwork.expressions.sizes import accounted
from tickwork.expressions.values import to_json

RESULTS = {
    "length('a😀')": 3,
    "less('kiwi', 'Lime')": True,
    "greaterOrEquals('ABC', 'abc')": True,
    "equals(7, 7, 7)": True,
    "equals(7, 7, 8)": False,
    "createArray(int(false), int(true))": [0, 1],
    "substring('ab', 1, 0)": "",
    "decodeUriComponent('a+b%2B')": "a b+",
    "decodeDataUri('data:text/plain;base64,b2s=')": "ok",
    "decodeDataUri('data:application/ld+json,[1]')": [1],
    "decodeDataUri('data:image/png;base64,/w==')": {
        "$content-type": "image/png;charset=us-ascii",
        "$content": "/w==",
    },
    "json('[, .5, 1., 0x1A, 010,, undefined,\xa01e+2,]')": [None, 0.5, 1.0, 26, 8, None, None, 100.0],
    "string(createArray('\u2028'))": '["\\u2028"]',
    "indexOf('😀ßÉ', 'é')": 3,
    "substring('a😀b', 1, 2)": "😀",
    "join(chunk('a😀', 1), '')": "a😀",
    "concat(first('😀'), last('😀'))": "😀",
    "skip('abc', 1)": "bc",
    "toUpper('straße ᾳ')": "STRAßE ᾼ",
    "toLower('ΟΔΟΣ')": "οδοσ",
    "lastIndexOf('😀aAAb', 'aa')": 3,
    "lastIndexOf('ab', 'abc')": -1,
    "nthIndexOf('aXbxc', 'x', -2)": 1,
    "nthIndexOf('abc', '', 9223372036854775807)": -1,
    "endsWith('a', '')": True,
    "utf8Length('é😀')": 6,
    "contains('Abc', 'a')": False,
    "contains(json('{Key: 1}'), 'key')": True,
    "contains(createArray(1), true)": False,
    "union(json('[1, true, {a: 1, b: [2]}]'), json('[1.0, {b: [2], a: 1}]'))": [1, True, {"a": 1, "b": [2]}],
    "sort(createArray('b', null, 'a', 'B'))": [None, "B", "a", "b"],
    "sort(json('[{K: 2, n: 1}, {k: 1.5}, {k: 2, n: 0}]'), 'k')": [
        {"k": 1.5},
        {"K": 2, "n": 1},
        {"k": 2, "n": 0},
    ],
    "range(2147483646, 1)": [2147483646],
    "div(11, -5)": -2,
    "div(9223372036854775807, -1)": -9223372036854775807,
    "mod(-5.5, 2)": -1.5,
    "string(mul(1e308, 10))": "Infinity",
    "string(pow(-8, 0.5))": "NaN",
    "string(pow(-10, 999))": "-Infinity",
    "string(div(decimal('2'), 3))": "0.6666666666666666666666666667",
    "string(div(decimal('10'), 3))": "3.3333333333333333333333333333",
    "string(div(decimal('100'), decimal('0.5')))": "200",
    "string(add(decimal('1.10'), 0.2))": "1.30",
    "float('1 234,5', 'fr-FR')": 1234.5,
    "float('1''234.5', 'de-CH')": 1234.5,
    "isFloat('1_000')": False,
    "isFloat('(1)')": False,
    "isInt('1.5')": False,
    "json('{a: ''it\\''s \"x\"'', /* c */ \"b\": [1, ], } // d')": {"a": 'it\'s "x"', "b": [1]},
    "setProperty(json('{A: 1, b: 2}'), 'a', 3)": {"b": 2, "A": 3},
    "mergeObjects(json('{a: [{x: 1}, 2]}'), json('{A: [{y: 2}]}'))": {"a": [{"x": 1, "y": 2}, 2]},
    "base64ToString('aG k=')": "hi",
    "base64(base64ToBinary('/w=='))": "/w==",
    "string(trimByteOrderMark(base64ToBinary('77u/YQ==')))": "a",
    "uriComponent('a', '-', 1, '!')": "a-1%21",
    "uriComponentToString('a+b%20%zz')": "a b %zz",
    "uriPathAndQuery('HTTP://a/b/../c d/%7E?x=é#f')": "/c%20d/~?x=%C3%A9",
    "uriHost('http://u:p@[::1]:8/')": "[::1]",
    "uriPort('x://a')": -1,
    "encodeXmlName('1 é_x0041_😀')": "_x0031__x0020_é_x005F_x0041__x0001F600_",
    "decodeXmlName(encodeXmlName('1 é_x0041_😀'))": "1 é_x0041_😀",
    "decodeXmlValue('&amp;lt;&#65;&nbsp;')": "&lt;A&nbsp;",
    "json(xml('<r><a></a><b/><c> </c><!--n--><d x=\"1\">t</d><e><![CDATA[<]]></e></r>'))": {
        "r": {"a": "", "b": None, "c": "", "d": {"@x": "1", "#text": "t"}, "e": {"#cdata-section": "<"}}
    },
    "string(xml('<r><a/></r>'))": "<r><a /></r>",
    'string(xml(json(\'{r: {a: [true, null, "", [1]], "@b": 1.5, "p:c": {}}}\')))': (
        '<r b="1.5"><a>true</a><a /><a></a><a><a>1</a></a><c /></r>'
    ),
    'json(xml(\'<?xml version="1.0" encoding="utf-16"?><a>é</a>\')).a': "é",
    "xpath(xml('<r><a n=\"1\"/><a n=\"2\"/></r>'), 'r/a[@n > 1]/@n')": ["2"],
    "xpath(xml('<r><a>6</a><div>2</div></r>'), 'r/a div r/div * count(*)')": 3.0,
    "xpath(xml('<r/>'), 'name(.)')": "",
    "xpath(xml('<r/>'), '/x')": [],
    "string(first(xpath(xml('<r/>'), '/')))": "<r />",
    "string(xpath(xml('<r xmlns=\"u\" xmlns:p=\"v\"><a></a>t</r>'), '/*/*')[0])": '<a xmlns="u"></a>',
    "xpath(xml('<r xml:space=\"preserve\"> </r>'), '/r/text()')": [" "],
}

ERRORS = {
    "substring('abc', 2, 2)": "out of range",
    "substring('xy', 2)": "out of range",
    "substring('', 0, 0)": "out of range",
    "json(null)": "json(coalesce(",
    "decodeDataUri('data:application/json,{')": "not JSON",
    "coalesce(null, createArray())": "at least 1 argument",
    "equals(1)": "at least 2 arguments",
    "replace('a', '', 'b')": "must not be empty",
    "length(null)": "but it is null",
    "empty(0)": "but it is an integer",
    "take('a', -1)": "0 or more",
    "sort(createArray(1, 'a'))": "all of one kind",
    "union(json('[]'), json('{}'))": "all arrays or all objects",
    "range(0, 100001)": "100,000",
    "range(2147483647, 1)": "2,147,483,647",
    "add(9223372036854775807, 1)": "64-bit",
    "add(true, 1)": "but it is a boolean",
    "div(1.0, 0)": "by zero",
    "mul(decimal('79228162514264337593543950335'), 2)": "range of a decimal",
    "decimal('1e3')": "no exponent",
    "max(json('[]'))": "empty array",
    "bool('1')": "'true' or 'false'",
    "json('')": "not JSON",
    "json('[1] 2')": "not JSON",
    "addProperty(json('{A: 1}'), 'a', 1)": "already has",
    "base64ToString('aGk')": "not base64",
    "uriHost('/a')": "absolute URI",
    "formatNumber(1.5, 'D')": "integers only",
    "xml('<p:a/>')": "unbound prefix",
    "xml('<!DOCTYPE a [<!ENTITY b \"c\">]><a>&b;</a>')": "DOCTYPE",
    'xml(\'<!DOCTYPE a SYSTEM "a.dtd"><a b="&c;"/>\')': "undefined entity",
    "xml(json('{a: 1, b: 2}'))": "one root",
    'xml(json(\'{a: {"?p": "?><b/><?p"}}\'))': "cannot hold",
    "xpath('<a/>', '/a')": "through xml()",
    "xpath(xml('<a/>'), '/p:a')": "local-name()",
}


@pytest.mark.parametrize("expression", RESULTS)
def test_result(expression):
    # As JSON, so that the order of keys and the types of numbers count.
    assert to_json(evaluate(f"@{expression}")) == to_json(RESULTS[expression])


@pytest.mark.parametrize("expression", ERRORS)
def test_error(expression):
    with pytest.raises(ExpressionError, match=re.escape(ERRORS[expression])):
        evaluate(f"@{expression}")


@pytest.mark.parametrize(
    ("number", "pattern", "locale", "text"),
    [
        (1234567890, "0,0.00", "is-is", "1.234.567.890,00"),
        (17.35, "C2", "is-is", "17,35 kr"),
        (-1234.5, "C", "de-DE", "-1.234,50 €"),
        (-1234.5, "C", "en-GB", "-£1,234.50"),
        (1234567, "N0", "hi-IN", "12,34,567"),
        (4.5, "F0", "en-US", "4"),
        (0.125, "P0", "en-US", "12%"),
        (2.675, "F2", "en-US", "2.67"),
        (2.675, "0.00", "en-US", "2.68"),
        (Decimal("4.5"), "F0", "en-US", "5"),
        (25, "E0", "en-US", "3E+001"),
        (2.5, "G1", "en-US", "2"),
        (0.1, "F20", "en-US", "0.10000000000000000555"),
        (-0.001, "N2", "en-US", "-0.00"),
        (-0.001, "0.00", "en-US", "-0.00"),
        (Decimal("-0.001"), "N2", "en-US", "0.00"),
        (Decimal("1.10"), "G0", "en-US", "1.1"),
        (5, "B8", "en-US", "00000101"),
        (0.256, "P1", "en-US", "25.6%"),
        (-1, "X", "en-US", "FFFFFFFFFFFFFFFF"),
        (-42, "D4", "en-US", "-0042"),
        (9.999, "e1", "en-US", "1.0e+001"),
        (12345.6789, "G4", "en-US", "1.235E+04"),
        (100, "G5", "en-US", "100"),
        (0.1, "G17", "en-US", "0.10000000000000001"),
        (5551234567, "(###) ###-####", "en-US", "(555) 123-4567"),
        (1234567890, "#,##0,,", "en-US", "1,235"),
        (86000, "0.###E+0", "en-US", "8.6E+4"),
        (12.5, ".00", "en-US", "12.50"),
        (5, "0,000.#", "en-US", "0,005"),
        (-5, "$0.00", "en-US", "-$5.00"),
        (-5, "0;(0)", "en-US", "(5)"),
        (-0.1, "0;(0);'nil'", "en-US", "nil"),
        (0, "##", "en-US", ""),
        (7, "\\#0' %'", "en-US", "#7 %"),
    ],
)
def test_number_format(number, pattern, locale, text):
    assert call_function("formatNumber", Place(), number, pattern, locale) == text


def test_a_wrong_count_of_arguments_fails_only_where_it_is_reached():
    assert evaluate("@coalesce(createArray(1), createArray())") == [1]


def first_value(text):
    return accounted(lambda context: read_json(text, first_only=True))(Place())


def test_text_after_the_first_value_can_be_ignored():
    assert list(map(first_value, [' {"v": 5} x', "{a: 1}}", "1 x", "010", " "])) == [
        {"v": 5},
        {"a": 1},
        1,
        8,
        None,
    ]
    for text in ("[1", "2030-01-31", "12abc", "nullable"):
        with pytest.raises(ExpressionError, match="not JSON"):
            first_value(text)


def test_nth_index_of_finds_each_overlapping_occurrence():
    random = Random(1)
    for _ in range(300):
        text, search = ("".join(random.choices("aab", k=size)) for size in (20, random.randint(1, 4)))
        starts = [at for at in range(len(text)) if text.startswith(search, at)]
        for count, start in enumerate([*starts, -1], 1):
            assert call_function("nthIndexOf", Place(), text, search, count) == start


def test_the_seed_decides_chance():
    expression = "@createArray(guid(), guid(), guid('x'), rand(0, 1000000000))"
    first, second, braced, _ = values = evaluate(expression)
    assert values == evaluate(expression)
    assert first != second
    assert re.fullmatch(r"\{0x\w{8},0x\w{4},0x4\w{3},\{(0x\w\w,){7}0x\w\w\}\}", braced)


def test_arguments_are_left_unchanged():
    text = '{"a": {"b": [2, 1]}}'
    value = json.loads(text)
    calls = (
        "sort(O.a.b), reverse(O.a.b), removeProperty(O, 'a'), mergeObjects(O, json('{a: {b: [3], c: 1}}'))"
    )
    evaluate(
        f"@createArray({calls})".replace("O.", "parameters('o').").replace("O,", "parameters('o'),"), o=value
    )
    assert json.dumps(value) == text
