import pytest

from tests.expressions.support import evaluate
from tickwork import limits
from tickwork.expressions import ExpressionError
from tickwork.expressions.syntax import FunctionCall, Index, Literal, parse


def test_tree_keeps_names_as_written_and_marks_optional_steps():
    assert parse(" Body ( 'it''s' )\r\n?. $content [ 0 ] ") == Index(
        Index(FunctionCall("Body", (Literal("it's"),)), Literal("$content"), True), Literal(0), False
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("+1", 1),
        (".5", 0.5),
        ("1.", 1.0),
        ("3e1", 30.0),
        ("-9223372036854775808", -(2**63)),
        ("0" * 5000, 0),
        ("TRUE", True),
        ("null", None),
        (r"'a\'", "a\\"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_literals(text, value):
    assert repr(parse(text).value) == repr(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "position 1: expected a value"),
        ("f(1,)", "position 5: expected a value"),
        ("f(1 2)", "position 5: expected ',' or ')'"),
        ("f('a)", "position 3: this quote is never closed"),
        ("f() + 1", "no operators"),
        ('f("a")', "single quotes"),
        ("f(@g())", "Leave out '@'"),
        ("f()?", "after '?'"),
        ("f().", "a property name"),
        ("f()[0", "expected ']' but found the end"),
        ("name", "neither a function call"),
        ("9223372036854775808", "64 bits"),
        ("1e999", "64 bits"),
        ("9" * 5000, "64 bits"),
        (f"'{'a' * limits.EXPRESSION_CHARS}'", "at most 8,192 characters"),
        ("f(" * 100_000, "nest at most"),
        ("f()" + ".a" * 200, "nest at most"),
        ("f(" * 50 + "1" + (")" + ".a" * 40) * 50, "nest at most"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_place_and_cause(text, message):
    with pytest.raises(ExpressionError) as caught:
        parse(text)
    assert message in caught.value.message
    assert len(caught.value.message) < 500
    assert caught.value.expression == text


def test_the_deepest_expression_runs_inside_the_deepest_value():
    calls = limits.EXPRESSION_DEPTH - 1
    value, expected = "@" + "and(" * calls + "true" + ")" * calls, True
    for _ in range(limits.JSON_DEPTH):
        value, expected = {"a": value}, {"a": expected}
    assert evaluate(value) == expected
    with pytest.raises(ExpressionError, match="nest at most"):
        evaluate([value])
