import json

import pytest

from tests.world import (
    REQUEST,
    act,
    chain,
    child,
    compose,
    delay,
    every,
    foreach,
    http,
    outputs,
    until,
    variable,
)
from tickwork.interpreter.model import Answer

SECRET = "s3cr3t-value"
PARAMETERS = {"key": {"type": "SecureString", "defaultValue": SECRET}}
KEY = "@parameters('key')"
SECURE_OUTPUTS = {"runtimeConfiguration": {"secureData": {"properties": ["outputs"]}}}

DETOURS = {
    "variable": chain(
        Init=variable("v", "Array"),
        Add=act("AppendToArrayVariable", name="v", value="@toUpper(parameters('key'))"),
        Nap=delay(1),
        Read=compose("@variables('v')"),
    ),
    "loop": {"Loop": foreach([KEY], chain(Nap=delay(1), Read=compose("@toUpper(item())")))},
    "long select": {
        "Many": act("Select", select="@toUpper(parameters('key'))", **{"from": "@range(0, 5000)"})
    },
    "error": {"Bad": compose("@int(toUpper(parameters('key')))")},
    "until error": {"Loop": until("@greater(int(toUpper(parameters('key'))), 1)", {})},
    "schema": {
        "Parse": act(
            "ParseJson", content={"@{toUpper(parameters('key'))}": 1}, schema={"additionalProperties": False}
        )
    },
    "switch": {"Switch": {"type": "Switch", "expression": "@toUpper(parameters('key'))", "cases": {}}},
    "terminate": {
        "Stop": act(
            "Terminate", runStatus="Failed", runError={"code": KEY, "message": "@toUpper(parameters('key'))"}
        )
    },
    "authentication": {"Call": http(authentication={"type": "Basic", "username": "u", "password": KEY})},
    "secured answer": chain(
        Token=http() | SECURE_OUTPUTS, Read=compose("@toUpper(first(body('Token').value))")
    ),
    "secured pages": {
        "Token": http()
        | {
            "runtimeConfiguration": SECURE_OUTPUTS["runtimeConfiguration"]
            | {"paginationPolicy": {"minimumItemCount": 2}}
        }
    },
    "secured compose": {"Plain": compose(SECRET.upper()) | SECURE_OUTPUTS},
    "literal in a loop": {"Loop": foreach([SECRET], {"Nap": delay(1)})},
    "literal in a long select": {"Many": act("Select", select=SECRET, **{"from": "@range(0, 5000)"})},
    "literal error code": {"Stop": act("Terminate", runStatus="Failed", runError={"code": SECRET})},
    "tracked": {"Plain": compose(1) | {"trackedProperties": {"a": "@toUpper(parameters('key'))"}}},
    "until limit": {"Loop": until("@true", {}, limit={"timeout": "@toUpper(parameters('key'))"})},
    "key in queries": {"Call": http(queries={"code": SECRET.upper()})},
    "static error": {
        "Call": http()
        | {"runtimeConfiguration": {"staticResult": {"name": "S", "staticResultOptions": "Enabled"}}}
    },
    "child's name": {"Call": child("@{toUpper(parameters('key'))}")},
    "child's tracking id": {"Call": child("echo", headers={"x-ms-client-tracking-id": KEY})},
    "child": chain(Call=child("echo", body="@toUpper(parameters('key'))"), Read=compose("@body('Call')")),
}


@pytest.mark.parametrize("actions", DETOURS.values(), ids=DETOURS)
def test_a_secret_is_neither_shown_nor_stored_in_the_clear(world, actions):
    world.answers["Token"] = Answer(200, {}, {"value": [SECRET.upper()], "nextLink": "/2"})
    world.deploy(
        chain(Nap=delay(1), Answer=act("Response", statusCode=200, body="@triggerBody()")), REQUEST, "echo"
    )
    shouted = "@toUpper(parameters('key'))"
    static = {"S": {"status": "Failed", "code": shouted, "error": {"code": shouted, "message": shouted}}}
    world.deploy(actions, parameters=PARAMETERS, staticResults=static)
    seen = []
    for _ in range(8):
        due = world.scheduler.tick()
        seen += [
            world.sql(f"SELECT * FROM {table}")
            for table in ("runs", "actions", "chunks", "wakes", "versions")
        ]
        world.clock.now = max(world.clock.now, due or 0)
    assert "endTime" in world.runs()[0]
    assert SECRET not in (json.dumps([world.runs(), world.runs("echo")]) + repr(seen)).lower()


def test_expressions_still_read_what_is_hidden(world):
    world.run(
        chain(Hidden=compose(KEY), Nap=delay(1), Call=http(body="@outputs('Hidden')"), Plain=compose(1)),
        parameters=PARAMETERS,
    )
    world.restart()
    world.advance(1)
    assert world.calls[0].inputs["body"] == SECRET
    assert outputs(world.runs()[0], "Plain") == 1


def test_a_secret_deadline_is_not_shown(world):
    secure = {"when": {"type": "SecureString", "defaultValue": "2030-02-03T04:05:06Z"}}
    run = world.run({"Nap": act("Wait", until={"timestamp": "@parameters('when')"})}, parameters=secure)
    assert run["actions"]["Nap"]["status"] == "Running"
    assert "2030-02-03" not in json.dumps(run)


def test_a_secret_is_no_tracking_id(world):
    trigger = every(1, "Month", count=1, correlation={"clientTrackingId": f"job-{SECRET}"})
    run = world.run({}, trigger=trigger, parameters=PARAMETERS)
    assert run["clientTrackingId"] == run["id"]


def test_a_secured_trigger_is_stored_encrypted(world):
    secured = {"runtimeConfiguration": {"secureData": {"properties": ["inputs"]}}}
    world.deploy({}, every(1, "Day", "Http", inputs=http(body=SECRET)["inputs"]) | secured)
    assert SECRET not in repr(world.sql("SELECT * FROM versions"))
