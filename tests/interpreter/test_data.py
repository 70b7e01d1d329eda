import csv

import pytest

from tests.world import act, after, chain, compose, delay, foreach, http, outputs, variable
from tickwork import limits
from tickwork.actions import tables
from tickwork.runtime.settings import Settings


def over(kind, items, **inputs):
    return act(kind, **{"from": items}, **inputs)


def body(world, action):
    done = world.run({"A": action})["actions"]["A"]
    assert done["status"] == "Succeeded", done
    return done["outputs"]["body"]


def error(world, actions):
    (failed,) = (action for action in world.run(actions)["actions"].values() if action["status"] == "Failed")
    return failed["error"]


def test_variables_begin_empty(world):
    kinds = ["String", "integer", "Float", "Boolean", "Array", "Object"]
    declared = act("InitializeVariable", variables=[{"name": kind, "type": kind} for kind in kinds])
    run = world.run(chain(Init=declared, All=compose([f"@variables('{kind.upper()}')" for kind in kinds])))
    assert outputs(run, "All") == ["", 0, 0.0, False, [], None]


@pytest.mark.parametrize(
    ("kind", "first", "change", "value", "result"),
    [
        ("Integer", 1, "IncrementVariable", None, 2),
        ("Integer", 1, "IncrementVariable", "5", 6),
        ("Float", 1, "DecrementVariable", 0.25, 0.75),
        ("String", "a", "AppendToStringVariable", 1, "a1"),
        ("String", "a", "SetVariable", None, None),
        ("Array", [1], "AppendToArrayVariable", {"a": 1}, [1, {"a": 1}]),
        ("Object", {}, "SetVariable", {"a": 1}, {"a": 1}),
    ],
)
def test_a_change_to_a_variable_survives_a_restart(world, kind, first, change, value, result):
    steps = {
        "Change": act(change, name="v", value=value),
        "Nap": delay(1),
        "Read": compose("@variables('v')"),
    }
    world.run(chain(Init=variable("v", kind, first), **steps))
    world.restart()
    world.advance(1)
    assert outputs(world.runs()[0], "Read") == result


@pytest.mark.parametrize(
    ("kind", "change", "value", "cause"),
    [
        ("Integer", "SetVariable", "5", "type Integer, and cannot take a string"),
        ("Integer", "SetVariable", True, "cannot take a boolean"),
        ("Integer", "IncrementVariable", 0.5, "cannot take a float"),
        ("Integer", "IncrementVariable", "many", "changes by a number"),
        ("Integer", "IncrementVariable", "@triggerBody()?.amount", "not by null"),
        ("String", "IncrementVariable", 1, "needs Integer or Float"),
        ("Array", "AppendToArrayVariable", [1], "cannot have an array appended"),
        ("Array", "AppendToStringVariable", "a", "needs String"),
    ],
)
def test_a_change_of_the_wrong_type_fails(world, kind, change, value, cause):
    actions = chain(Init=variable("v", kind), Change=act(change, name="v", value=value))
    assert cause in error(world, actions)["message"]


def declaring(**values):
    return act(
        "InitializeVariable", variables=[{"name": k, "type": "string", "value": v} for k, v in values.items()]
    )


def test_a_variable_may_read_those_declared_before_it(world):
    run = world.run(chain(Init=declaring(a="x", b="@variables('a')"), B=compose("@variables('b')")))
    assert outputs(run, "B") == "x"
    assert [variable["value"] for variable in run["actions"]["Init"]["inputs"]["variables"]] == ["x", "x"]


@pytest.mark.parametrize("value", ["@parameters('key')", "hunter2-pass"])
def test_a_secret_variable_stays_hidden_when_a_later_one_fails(world, value):
    actions = {"Init": declaring(a=value, b="@div(1, 0)"), "Nap": delay(9) | after(Init="Failed")}
    run = world.run(actions, parameters={"key": {"type": "SecureString", "defaultValue": "hunter2-pass"}})
    assert run["actions"]["Init"]["inputs"] == "*sanitized*"
    assert "hunter2" not in str(world.sql("SELECT * FROM chunks") + world.sql("SELECT * FROM actions"))


def test_parallel_iterations_lose_no_update(world):
    steps = chain(Nap=delay("@mod(item(), 3)"), Count=act("IncrementVariable", name="n", value="@item()"))
    run = world.run(
        chain(
            Init=variable("n", "Integer"), Loop=foreach("@range(0, 100)", steps), N=compose("@variables('n')")
        ),
        60,
    )
    assert outputs(run, "N") == 4950


def test_a_value_that_was_read_does_not_grow_with_the_variable(world):
    add = act("AppendToArrayVariable", name="v", value=2)
    steps = {"Before": compose("@variables('v')"), "Loop": foreach("@variables('v')", {"Add": add})}
    run = world.run(
        chain(
            Init=variable("v", "Array", [1]), **steps, Both=compose(["@outputs('Before')", "@variables('v')"])
        )
    )
    assert outputs(run, "Both") == [[1], [1, 2]]


@pytest.mark.parametrize("count", [0, 3, 200, 201, 4321])
def test_query_select_and_table_give_the_same_for_any_length(world, count):
    numbers = f"@take(range(0, 5000), {count})"
    run = world.run(
        {
            "Even": over("Query", numbers, where="@equals(mod(item(), 2), 0)"),
            "Named": over("Select", numbers, select={"n@{item()}": "@item()"}),
            "Table": over("Table", numbers, format="csv", columns=[{"header": "n", "value": "@item()"}]),
        }
    )
    assert outputs(run, "Even")["body"] == list(range(0, count, 2))
    assert outputs(run, "Named")["body"] == [{f"n{n}": n} for n in range(count)]
    assert outputs(run, "Table")["body"].split() == ["n", *map(str, range(count))]
    assert run["actions"]["Even"]["inputs"] == {"from": list(range(count))}


def test_item_in_a_select_is_its_own_and_items_is_the_loops(world):
    run = world.run(
        {"Loop": foreach(["a"], {"In": over("Select", [1, 2], select="@concat(items('Loop'), item())")})}
    )
    assert outputs(run, "In")["body"] == ["a1", "a2"]


def test_a_select_is_stopped_as_it_passes_the_size_limit(world, monkeypatch):
    monkeypatch.setattr(limits, "VALUE_CHARS", 50_000)
    assert (
        "over the limit"
        in error(world, {"A": over("Select", "@range(0, 1000)", select="x" * 100)})["message"]
    )


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (over("Query", "@null", where="@true"), "'from' must be an array, not null"),
        (
            over("Query", "@range(0, 900)", where="@if(less(item(), 800), true, 1)"),
            "true or false, not an integer",
        ),
        (over("Join", "@null", joinWith=","), "'from' must be an array, not null"),
        (over("Table", [1], format="CSV"), "must be an object"),
        (act("ParseJson", content="{"), "not JSON"),
        (act("ParseJson", content="@null"), "null"),
    ],
)
def test_bad_data_fails_the_action_and_says_why(world, action, cause):
    assert cause in error(world, {"A": action})["message"]


def test_join(world):
    assert body(world, over("Join", [1, "a", True], joinWith=", ")) == "1, a, True"


def test_an_html_table_escapes_its_cells(world):
    assert body(world, over("Table", [{"<b>": "a&b"}, {"n": 1}], format="HTML")) == (
        "<table><thead><tr><th>&lt;b&gt;</th><th>n</th></tr></thead>"
        "<tbody><tr><td>a&amp;b</td><td></td></tr><tr><td></td><td>1</td></tr></tbody></table>"
    )


def test_an_html_table_escapes_as_dotnet_does(world):
    table = body(world, over("Table", [{"p": "d'é\xa0\"€😀"}], format="HTML"))
    assert "<td>d&#39;&#233;&#160;&quot;€&#128512;</td>" in table


def csv_cell(text):
    return next(csv.reader([tables.as_csv(tables.Table([text], []), raw=False)]))[0]


@pytest.mark.parametrize(
    "text",
    [
        *("-5", "+.5", "-1,234.56", "-1.234,56 €", "-$5.00", "-1'000", "-1E+20", "-5%", "-12.5 kg", "-05:00"),
        *(
            "+49 30 1234567",
            "+1 (555) 010-9999",
            "+1-555-010-9999 x12",
            "+41 44/123.45.67",
            "-",
            "--",
            "\tindented",
        ),
    ],
)
def test_a_csv_cell_that_is_no_formula_is_left_alone(text):
    assert csv_cell(text) == text


@pytest.mark.parametrize(
    "text",
    [
        *(
            "=1",
            "\t=1",
            "\r\n@A1",
            "+A1",
            "-A1",
            "-1-1",
            "+1+1",
            "-1*2",
            "- item",
            "+SUM(1234567)",
            "-1 SUM(A1)",
        ),
        *("-2+3+cmd|' /C calc'!A0", "+4930123456&A1", "+4930123456\n=1", "--A1"),
    ],
)
def test_a_csv_cell_that_a_spreadsheet_would_run_becomes_text(text):
    assert csv_cell(text) == f"'{text}"


CELLS = [{"=h": "=1+1", "b": -5, "c": "-5.5", "d": 'say "a,b"', "e": "@@SUM(A1)", "f": "-2+3", "g": " +x"}]


def test_a_csv_cell_never_runs_as_a_formula(world):
    assert body(world, over("Table", CELLS, format="CSV")) == (
        "'=h,b,c,d,e,f,g\r\n" + '\'=1+1,-5,-5.5,"say ""a,b""",\'@SUM(A1),\'-2+3,\' +x\r\n'
    )


def test_raw_csv_is_as_azure_writes_it(make_world):
    assert body(make_world(settings=Settings(raw_csv=True)), over("Table", CELLS, format="CSV")).startswith(
        "=h,b,c,d,e,f,g\r\n=1+1,"
    )


PERSON = {
    "type": "Object",
    "properties": {"name": {"type": "String", "required": True}, "x": {"type": "any"}},
    "required": [],
}


@pytest.mark.parametrize("content", [{"name": "a"}, '{"name": "a"}', '@json(binary(\'{"name": "a"}\'))'])
def test_parse_json_takes_a_value_or_text(world, content):
    assert body(world, act("ParseJson", content=content, schema=PERSON)) == {"name": "a"}


@pytest.mark.parametrize(
    ("content", "where"), [([{"name": None}], "$[0].name: "), ([{}], '"name" is a required')]
)
def test_parse_json_says_where_the_content_departs(world, content, where):
    found = error(world, {"A": act("ParseJson", content=content, schema={"items": PERSON})})
    assert found["code"] == "ValidationFailed"
    assert where in found["message"]


def test_a_remote_schema_is_refused_at_deploy_and_never_fetched(world, receiver):
    findings = world.check(
        {"A": act("ParseJson", content={}, schema={"$ref": receiver.url + "/schema"})}
    ).findings
    assert [(finding.code, finding.blocks) for finding in findings] == [("UnusableSchema", True)]
    assert receiver.requests == []


@pytest.mark.parametrize(
    ("kind", "inputs", "result"),
    [
        ("CurrentTime", {}, "2030-01-07T09:00:00.0000000Z"),
        (
            "AddToTime",
            {"baseTime": "2030-01-31T00:00:00Z", "interval": "1", "timeUnit": "Month"},
            "2030-02-28T00:00:00.0000000Z",
        ),
        (
            "SubtractFromTime",
            {"baseTime": "2030-01-02T00:00:00Z", "interval": 1, "timeUnit": "Day"},
            "2030-01-01T00:00:00.0000000Z",
        ),
        ("GetFutureTime", {"interval": 2, "timeUnit": "Hour"}, "2030-01-07T11:00:00.0000000Z"),
        ("GetPastTime", {"interval": 1, "timeUnit": "Week"}, "2029-12-31T09:00:00.0000000Z"),
        (
            "ConvertTimezone",
            {
                "baseTime": "@utcNow()",
                "sourceTimeZone": "UTC",
                "destinationTimeZone": "Tokyo Standard Time",
                "formatString": "HH:mm",
            },
            "18:00",
        ),
        ("Substring", {"text": "hello", "startingPosition": "1"}, "ello"),
    ],
)
def test_expression_actions(world, kind, inputs, result):
    assert body(world, act("Expression", **inputs) | {"kind": kind}) == result


def test_a_static_result_stands_in_for_the_call(world):
    def static(name, state="Enabled"):
        return {"runtimeConfiguration": {"staticResult": {"name": name, "staticResultOptions": state}}}

    results = {
        "good": {"status": "Succeeded", "outputs": {"statusCode": "OK", "body": 7}},
        "bad": {"status": "Failed", "code": "BadGateway", "error": {"code": "Down", "message": "as planned"}},
    }
    actions = {
        "Good": http() | static("good"),
        "Bad": http() | static("bad"),
        "Real": http() | static("bad", "Disabled"),
    }
    run = world.run(
        actions | {"Read": compose("@body('Good')") | after("Good", Bad="Failed")}, staticResults=results
    )
    assert outputs(run, "Read") == 7
    assert run["actions"]["Bad"]["error"] == {"code": "Down", "message": "as planned"}
    assert [call.name for call in world.calls] == ["Real"]


def test_workflow_outputs_read_variables(world):
    run = world.run(
        {"Init": variable("v", "Integer", 3)}, outputs={"n": {"type": "Int", "value": "@variables('v')"}}
    )
    assert run["outputs"] == {"n": {"type": "Int", "value": 3}}


@pytest.mark.parametrize("content", ['{"a":1}\n{"a":2}', "[1],[2]"])
def test_parse_json_drops_no_record(world, content):
    error = world.run({"P": act("ParseJson", content=content, schema={})})["actions"]["P"]["error"]
    assert "several values" in error["message"]
