from itertools import pairwise

import pytest

from tests.world import after, compose, delay, http, statuses
from tickwork.interpreter.model import Answer

FAILS = compose("@null['x']")


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ({"B": compose(1, "A")}, "Failed"),
        ({"C": compose(1, A="Failed")}, "Succeeded"),
        ({"B": compose(1, "A"), "C": compose(1, A="Failed")}, "Failed"),
        ({"B": compose(1, "A"), "D": compose(1, B="Succeeded Skipped")}, "Succeeded"),
        ({"Other": delay(5), "Last": compose(1, "Other")}, "Failed"),
    ],
)
def test_the_leaves_decide_the_status_of_a_run_in_which_an_action_fails(world, rest, status):
    run = world.run({"A": FAILS, **rest}, seconds=5)
    assert run["status"] == status
    assert run.get("error", {}).get("code") == ("ActionFailed" if status == "Failed" else None)
    assert statuses(run).get("Last", "Succeeded") == "Succeeded"


def test_an_unmet_run_after_skips(world):
    skipped = world.run({"A": FAILS, "B": compose(1, "A")})["actions"]["B"]
    assert (skipped["status"], skipped["code"]) == ("Skipped", "ActionSkipped")
    assert skipped["error"]["code"] == "ActionConditionFailed"


def test_an_expression_error_names_the_expression(world):
    failed = world.run({"A": FAILS})["actions"]["A"]
    assert (failed["code"], failed["error"]["code"]) == ("BadRequest", "InvalidTemplate")
    assert "null['x']" in failed["error"]["message"]


def test_branches_run_side_by_side_and_a_join_waits_for_all(world):
    run = world.run({"Join": compose("@utcNow()", "a", "B"), "A": delay(10), "B": delay(30)}, seconds=60)
    assert run["actions"]["Join"]["outputs"] == "2030-01-07T09:00:30.0000000Z"


def test_a_run_longer_than_one_step_goes_on_in_the_next(world):
    actions = {f"A{n}": compose(n, *[f"A{n - 1}"][:n]) for n in range(400)}
    world.deploy(actions)
    world.scheduler.tick()
    assert world.runs()[0]["status"] == "Running"
    world.restart()
    world.advance()
    assert list(statuses(world.runs()[0]).values()) == ["Succeeded"] * 400


@pytest.mark.parametrize(
    ("inputs", "end"),
    [
        ({"interval": {"count": 0, "unit": "Second"}}, "2030-01-31T09:00:00Z"),
        ({"interval": {"count": "90", "unit": "minute"}}, "2030-01-31T10:30:00Z"),
        ({"interval": {"count": 2, "unit": "Hour"}}, "2030-01-31T11:00:00Z"),
        ({"interval": {"count": 1, "unit": "Day"}}, "2030-02-01T09:00:00Z"),
        ({"interval": {"count": 1, "unit": "Week"}}, "2030-02-07T09:00:00Z"),
        ({"interval": {"count": 1, "unit": "Month"}}, "2030-02-28T09:00:00Z"),
        ({"until": {"timestamp": "2030-02-02T14:45Z"}}, "2030-02-02T14:45:00Z"),
        ({"until": {"timestamp": "2030-02-02T14:45:00"}}, "2030-02-02T14:45:00Z"),
        ({"until": {"timestamp": "@addDays(utcNow(), -1)"}}, "2030-01-31T09:00:00Z"),
    ],
)
def test_wait(make_world, inputs, end):
    run = make_world(now="2030-01-31T09:00Z").run(
        {"Nap": {"type": "Wait", "inputs": inputs}}, seconds=86_400 * 29
    )
    assert (run["status"], run["endTime"]) == ("Succeeded", end)


@pytest.mark.parametrize("count", ["@int('-1')", "@concat('soon')", "@null", "@int('99999999999999')"])
def test_a_wait_that_makes_no_sense_fails(world, count):
    assert world.run({"Nap": delay(count, "Month")})["status"] == "Failed"


def seconds_of_tries(world, answers, policy):
    times = []
    world.answers["Call"] = [lambda _, a=a: times.append(world.clock.now / 1e7) or a for a in answers]
    run = world.run({"Call": http(**({"retryPolicy": policy} if policy else {}))}, seconds=86_400)
    return [later - earlier for earlier, later in pairwise(times)], run["actions"]["Call"]


def test_by_default_a_call_is_tried_five_times_with_growing_waits(world):
    waits, call = seconds_of_tries(world, [Answer(503)], None)
    bounds = [(5, 7.5), (7.5, 15), (15, 30), (30, 45)]
    assert all(low <= wait <= high for wait, (low, high) in zip(waits, bounds, strict=True))
    assert (call["status"], call["code"], call["outputs"]["statusCode"]) == (
        "Failed",
        "ServiceUnavailable",
        503,
    )
    assert len(call["retryHistory"]) == 4


FIXED = {"type": "Fixed", "count": "2", "interval": "PT20S"}
DOWN = Answer(error={"code": "ConnectionFailed", "message": "Refused."}, transient=True)


@pytest.mark.parametrize(
    ("answers", "policy", "waits", "code"),
    [
        ([Answer(500)], {"type": "None"}, [], "InternalServerError"),
        ([Answer(404)], FIXED, [], "NotFound"),
        ([Answer(408), Answer(429), Answer(201)], FIXED, [20, 20], "Created"),
        ([DOWN], FIXED, [20, 20], "ConnectionFailed"),
        ([Answer(429, {"retry-after": "300"}), Answer(200)], FIXED, [300], "OK"),
        (
            [Answer(503, {"Retry-After": "Mon, 07 Jan 2030 09:02:00 GMT"}), Answer(204)],
            FIXED,
            [120],
            "NoContent",
        ),
        ([Answer(503, {"Retry-After": "soon"}), Answer(200)], FIXED, [20], "OK"),
        (
            [Answer(500)],
            {
                "type": "exponential",
                "count": 3,
                "interval": "PT1H",
                "minimumInterval": "PT2M",
                "maximumInterval": "PT2M",
            },
            [120] * 3,
            "InternalServerError",
        ),
    ],
)
def test_retry_policies(world, answers, policy, waits, code):
    measured, call = seconds_of_tries(world, answers, policy)
    assert (measured, call["code"]) == (waits, code)
    assert len({made.tracking_id for made in world.calls}) == 1


def test_a_timeout_ends_a_call_and_can_be_caught(world):
    world.answers["Call"] = None
    call = http() | {"limit": {"timeout": "PT30S"}}
    run = world.run({"Call": call, "Catch": compose(1) | after(Call="TimedOut")}, seconds=30)
    assert statuses(run) == {"Call": "TimedOut", "Catch": "Succeeded"}
    assert run["actions"]["Call"]["code"] == run["actions"]["Call"]["error"]["code"] == "ActionTimedOut"
    assert world.sql("SELECT * FROM wakes") == []
