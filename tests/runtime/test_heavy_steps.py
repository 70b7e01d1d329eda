"""Steps that are too heavy for the server, with real worker processes."""

import time
from base64 import b64encode
from itertools import count
from random import Random

import pytest

from tests.world import (
    FAILING,
    REQUEST,
    act,
    chain,
    child,
    compose,
    delay,
    foreach,
    http,
    outputs,
    scope,
    statuses,
    until,
    variable,
)
from tickwork import allowance, large
from tickwork.instants import SECOND
from tickwork.interpreter import secrecy
from tickwork.interpreter.model import Answer
from tickwork.runtime import offloading
from tickwork.runtime.managing import operating
from tickwork.runtime.settings import Settings

XPATH = "@xpath(xml('<a><b/><b/></a>'), 'count(//b)')"
BOMB = "@xpath(xml(outputs('Elements')), 'count(//a/following::a/following::a)')"
ELEMENTS = compose(f"<r>{'<a/>' * 5000}</r>")


def image(seed):
    return {"$content-type": "image/png", "$content": b64encode(Random(seed).randbytes(600_000)).decode()}


class HeldWorkers:
    """Keeps the calls to workers in flight until the test lets them go."""

    def __init__(self, world, monkeypatch):
        self.world, self.calls, self.perform = world, [], offloading.perform_blocking
        monkeypatch.setattr(offloading, "perform_blocking", lambda _, call: self.calls.append(call))

    def answer(self, call):
        return call, self.perform(self.world.runtime, call)

    def deliver(self, answer):
        self.world.scheduler.engine.answers.append(answer)
        self.world.advance()

    def finish(self):
        while self.calls:
            self.deliver(self.answer(self.calls.pop(0)))


@pytest.fixture
def held(world, monkeypatch):
    return HeldWorkers(world, monkeypatch)


def test_an_xpath_past_the_time_limit_fails_its_own_action_alone(make_world):
    world = make_world(settings=Settings(worker_timeout=SECOND // 2))
    run = world.run(
        chain(Elements=ELEMENTS, Before=compose(XPATH), Bomb=compose(BOMB))
        | {"Handler": compose(XPATH, Bomb="Failed")}
    )
    assert run["status"] == "Succeeded"
    assert (outputs(run, "Before"), outputs(run, "Handler")) == (2, 2)
    error = run["actions"]["Bomb"]["error"]
    assert error["code"] == "WorkLimitExceeded" and "limit of 0.5 seconds" in error["message"]


@pytest.mark.sqlite_only
def test_the_limit_is_named_in_tracked_properties_outputs_and_secret_actions(make_world):
    world = make_world(settings=Settings(worker_timeout=SECOND // 3))
    secured = {"runtimeConfiguration": {"secureData": {"properties": ["inputs"]}}}
    secret = compose(BOMB.replace("Elements", "Hidden"), "Hidden")
    run = world.run(
        chain(Elements=ELEMENTS, Tracked=compose(1) | {"trackedProperties": {"n": BOMB}})
        | {"Hidden": ELEMENTS | secured, "Secret": secret, "Last": compose(1, "Tracked", Secret="Failed")},
        outputs={"n": {"type": "Int", "value": BOMB}},
    )
    assert statuses(run)["Tracked"] == run["status"] == "Succeeded"
    assert "worker_timeout" in run["actions"]["Secret"]["error"]["message"]
    assert "worker_timeout" in run["outputs"]["n"]["error"]["message"]


@pytest.mark.sqlite_only
def test_work_past_the_memory_limit_fails_its_own_action(make_world):
    world = make_world(settings=Settings(worker_memory=120))
    hungry = act("Select", select="@range(item(), 100000)", **{"from": "@range(1000, 140)"})
    run = world.run({"Hungry": hungry, "Handler": compose(XPATH, Hungry="Failed")})
    assert "limit of 120 MiB" in run["actions"]["Hungry"]["error"]["message"]
    assert run["status"] == "Succeeded"


def test_the_steps_before_a_heavy_one_are_committed_and_the_rest_go_on_meanwhile(world, held):
    run = world.run(chain(First=compose(1), Heavy=compose(XPATH)))
    assert (run["status"], statuses(run)) == ("Running", {"First": "Succeeded"})
    assert world.run({"Light": compose(1)}, name="other")["status"] == "Succeeded"
    held.finish()
    assert outputs(world.runs()[0], "Heavy") == 2


@pytest.mark.parametrize("restart", [False, True])
def test_events_wait_for_the_worker_and_none_is_lost_or_repeated(world, held, restart):
    world.answers["Get"] = Answer(200, {}, {"n": 1})
    world.deploy({"R": act("Response", statusCode=200, body="hello")}, REQUEST, name="kid")
    world.run({"Get": http(), "Nap": delay(5), "Kid": child("kid"), "Heavy": compose(XPATH)}, seconds=10)
    assert {*statuses(world.runs()[0]).values()} == {"Running"}
    if restart:
        held.calls.clear()
        world.restart()
        world.advance()
    held.finish()
    (run,) = world.runs()
    assert run["status"] == "Succeeded"
    assert (outputs(run, "Get")["body"], outputs(run, "Kid")["body"]) == ({"n": 1}, "hello")
    assert [call.name for call in world.calls] == ["Get"] and len(world.runs("kid")) == 1
    assert world.sql("SELECT * FROM wakes") == []


def test_a_cancellation_does_not_wait_and_the_late_result_changes_nothing(world, held):
    run = world.run({"Nap": delay(5), "Heavy": compose(XPATH)}, seconds=10)
    late = held.answer(held.calls.pop())
    world.do(operating.cancel, run["id"])
    world.advance()
    (cancelled,) = world.runs()
    assert (cancelled["status"], statuses(cancelled)["Heavy"]) == ("Cancelled", "Skipped")
    held.deliver(late)
    assert world.runs() == [cancelled]
    assert world.sql("SELECT * FROM wakes") == []


def test_a_timeout_of_a_scope_does_not_wait_and_the_heavy_step_beside_it_is_taken_once(world, held):
    world.answers["Slow"] = None
    add = act("IncrementVariable", "N", name="n", value=f"@int({XPATH[1:]})")
    slow = scope({"Slow": http()}, limit={"timeout": "PT5S"})
    world.run({"Scope": slow, "N": variable("n", "integer", 0), "Count": add})
    late = held.answer(held.calls.pop())
    world.advance(5)
    assert statuses(world.runs()[0])["Scope"] == "TimedOut"
    held.deliver(late)
    held.finish()
    assert outputs(world.runs()[0], "Count")["body"]["value"] == 2


def test_two_timeouts_that_are_heavy_themselves_both_end(world):
    world.answers |= {"A": None, "B": None}
    slow = {"limit": {"timeout": "PT5S"}, "trackedProperties": {"n": XPATH}}
    run = world.run({"One": scope({"A": http()}, **slow), "Two": scope({"B": http()}, **slow)}, seconds=5)
    assert (statuses(run)["One"], statuses(run)["Two"]) == ("TimedOut", "TimedOut")


def test_a_value_that_passes_through_is_stored_once_and_needs_no_worker(world, held):
    world.answers["Get"] = lambda _: Answer(200, {}, large.split(image(1), world.runtime.large_values))
    steps = chain(
        Get=http(),
        Same=compose("@body('Get')"),
        Nap=delay(1),
        Wrapped=compose({"files": ["@outputs('Same')"], "type": "@body('Get')['$content-type']"}),
        Code=compose("@add(outputs('Get').statusCode, 1)"),
        Post=http(method="POST", body="@outputs('Wrapped').files[0]"),
    )
    run = world.run(steps, seconds=1)
    assert (run["status"], held.calls) == ("Succeeded", [])
    assert outputs(run, "Wrapped") == {"files": [image(1)], "type": "image/png"}
    assert outputs(run, "Code") == 201
    assert world.sql("SELECT count(*) FROM large_pieces") == [(1,)]


def test_a_value_that_passes_through_loops_and_variables_is_stored_once(world):
    world.answers["Get"] = Answer(200, {}, [image(n) for n in range(3)])
    keep = chain(
        Keep=act("AppendToArrayVariable", name="all", value="@item()"), Nap=delay(1), Same=compose("@item()")
    )
    steps = chain(
        All=variable("all", "array"),
        Get=http(),
        Each=foreach("@body('Get')", keep),
        Text=compose("@base64(first(variables('all')))"),
        After=compose("@outputs('Same')"),
    )
    run = world.run(steps, seconds=1)
    assert outputs(run, "After") == [image(n) for n in range(3)]
    assert outputs(run, "Text") == image(0)["$content"]
    assert world.sql("SELECT count(*) FROM large_pieces") == [(3,)]


@pytest.mark.sqlite_only
def test_whatever_looks_into_a_large_value_sees_it_whole(world):
    rows = [{"id": n, "name": f"row {n}"} for n in range(15_000)]
    world.answers["Get"] = Answer(200, {}, {"value": rows, "text": "x" * 300_000})
    looks = {
        "@length(body('Get').value)": 15_000,
        "@body('Get')?['value']?[7]?['id']": 7,
        "@outputs('Get')?['body/value'][1].id": 1,
        "@empty(body('Get').text)": False,
        "@equals(body('Get'), actions('Get').outputs.body)": True,
        "@length('@{1}')": 4,
        "@length(string(body('Get').text))": 300_000,
        "@{body('Get').text}": "x" * 300_000,
    }
    steps = {"Get": http()}
    for place, look in enumerate(looks):  # Each after a wait, so that each begins in the server.
        steps |= {f"Nap{place}": delay(1), f"Look{place}": compose(look)}
    run = world.run(chain(**steps), seconds=len(looks))
    assert [outputs(run, f"Look{place}") for place in range(len(looks))] == [*looks.values()]


@pytest.mark.sqlite_only
def test_a_secret_inside_a_large_answer_hides_it(world):
    answers = {"Leak": f"{'x' * 300_000}hunter2hunter2", "Clean": "x" * 300_000}
    for name, text in answers.items():
        world.answers[name] = Answer(200, {}, large.split(text, world.runtime.large_values))
    steps = chain(
        Leak=http(), Clean=http(), Nap=delay(1), A=compose("@body('Leak')"), B=compose("@body('Clean')")
    )
    run = world.run(
        steps, seconds=1, parameters={"p": {"type": "SecureString", "defaultValue": "hunter2hunter2"}}
    )
    assert "hunter2" not in str(run)
    assert outputs(run, "B") == answers["Clean"]


@pytest.mark.sqlite_only
def test_an_error_that_poses_as_a_large_part_is_only_text(world, held):
    stop = act("Terminate", runStatus="Failed", runError={"message": "\x01a:1\x02"})
    run = world.run(
        {"Stop": stop}, parameters={"p": {"type": "SecureString", "defaultValue": "hunter2hunter2"}}
    )
    assert run["error"]["message"] == "\x01a:1\x02"


@pytest.mark.sqlite_only
def test_a_costly_step_goes_to_a_worker_and_a_cheap_one_on_a_stalling_machine_does_not(
    world, held, monkeypatch
):
    monkeypatch.setattr(allowance, "BUSY_SECONDS", 0.5)
    world.runtime.timer = count().__next__  # A second passes whenever it is read.
    assert world.run({"Cheap": compose("@add(1, mul(2, 3))")}, name="cheap")["status"] == "Succeeded"
    costly = act("Select", select="@length(sort(range(item(), 9000)))", **{"from": "@range(0, 9000)"})
    assert world.run({"Costly": costly})["status"] == "Running"
    assert len(held.calls) == 1


def busy_workflow():
    add = act("IncrementVariable", name="n", value="@add(item(), rand(0, 100))")
    note = act(
        "AppendToArrayVariable", name="seen", value="@concat(guid(), item(), length(variables('seen')))"
    )
    inner = chain(Add=add, Note=note, Get=http(body="@variables('seen')"), Try=scope({"Bad": FAILING}))
    inner["Caught"] = compose("@result('Try')[0].status", Try="Failed") | {
        "trackedProperties": {"i": "@add(item(), 1)"}
    }
    again = until(
        "@greater(iterationIndexes('Again'), 1)", {"Twice": act("IncrementVariable", name="n", value=2)}
    )
    return chain(
        N=variable("n", "integer", 0),
        Seen=variable("seen", "array"),
        Each=foreach("@range(0, 4)", inner, width=1),
        Again=again,
        Pick=act("Select", select="@toUpper(item())", **{"from": "@variables('seen')"}),
        End=compose(["@variables('n')", "@body('Pick')", "@outputs('Caught')"]),
    )


@pytest.mark.sqlite_only
def test_a_step_gives_the_same_result_wherever_it_is_interrupted(world, monkeypatch):
    monkeypatch.setattr(allowance, "BUSY_SECONDS", -1)

    def result(seed):
        chance, clock = Random(seed), [0.0]

        def timer():
            clock[0] += chance.random() < 0.04
            return clock[0]

        world.runtime.timer = None if seed is None else timer
        before = len(world.calls)
        world.trigger()
        world.sql("UPDATE runs SET seed = 'the same'")
        world.advance(600)
        return outputs(world.runs()[-1], "End"), [call.inputs for call in world.calls[before:]]

    world.deploy(busy_workflow(), REQUEST)
    expected = result(None)
    assert len(expected[1]) == 4
    for seed in range(25):
        assert result(seed) == expected
    assert sum("worker_attempt" in (state or "") for (state,) in world.sql("SELECT state FROM runs")) > 20


@pytest.mark.parametrize(("answer_after", "status"), [(1, "Succeeded"), (6, "TimedOut")])
def test_a_call_times_out_only_if_its_answer_came_late_however_long_a_worker_takes(
    world, held, answer_after, status
):
    world.answers["Post"] = None
    post = http(method="POST") | {"limit": {"timeout": "PT5S"}}
    world.run({"Post": post, "Heavy": compose(XPATH)}, seconds=answer_after)
    held.deliver((world.calls[0], Answer(200, {}, "done")))
    world.advance(10)
    held.finish()
    assert statuses(world.runs()[0]) == {"Post": status, "Heavy": "Succeeded"}


def test_a_call_does_not_time_out_while_a_worker_reads_its_answer(world, held):
    world.answers["Get"] = Answer(200, {}, large.split({"value": [image(1)]}, world.runtime.large_values))
    paged = {"runtimeConfiguration": {"paginationPolicy": {"minimumItemCount": 5}}}
    world.run({"Get": http() | paged | {"limit": {"timeout": "PT5S"}}}, seconds=10)
    held.finish()
    assert statuses(world.runs()[0]) == {"Get": "Succeeded"}
    assert world.sql("SELECT * FROM wakes") == []


@pytest.mark.sqlite_only
def test_a_worker_does_not_go_through_a_large_value_each_time_it_is_named(make_world):
    world = make_world(settings=Settings(worker_timeout=3 * SECOND))
    world.answers["Get"] = Answer(200, {}, large.split([*range(100_000)], world.runtime.large_values))
    sizes = act("Select", select="@length(body('Get'))", **{"from": "@range(0, 5000)"})
    assert world.run(chain(Get=http(), Sizes=sizes))["status"] == "Succeeded"


@pytest.mark.sqlite_only
def test_a_worker_leaves_the_server_no_long_items_of_a_loop_to_write(world):
    items = [f"{n}{'x' * 26_000}" for n in range(20)]
    world.answers["Get"] = Answer(200, {}, large.split(items, world.runtime.large_values))
    world.run(chain(Get=http(), Each=foreach("@body('Get')", {"Nap": delay(1)})))
    assert 0 < world.sql("SELECT sum(length(value)) FROM chunks")[0][0] < large.APART


@pytest.mark.sqlite_only
def test_a_step_past_the_limit_leaves_the_outputs_of_its_run_alone(make_world):
    world = make_world(settings=Settings(worker_timeout=SECOND // 3))
    costly = act("Select", select="@length(sort(range(item(), 9000)))", **{"from": "@range(0, 9000)"})
    world.runtime.timer = time.monotonic
    run = world.run(
        chain(First=compose(1), Costly=costly), outputs={"n": {"type": "Int", "value": "@outputs('First')"}}
    )
    assert run["actions"]["Costly"]["error"]["code"] == "WorkLimitExceeded"
    assert run["outputs"]["n"] == {"type": "Int", "value": 1}


def test_a_long_search_for_secrets_is_left_to_a_worker(monkeypatch):
    monkeypatch.setattr(allowance, "BUSY_SECONDS", -1)
    with allowance.Allowance(count().__next__):
        assert not secrecy.reveals("a short message", ["hunter2hunter2"])
        with pytest.raises(allowance.TooHeavy):
            secrecy.reveals("x" * 200_000, ["hunter2hunter2"])


@pytest.mark.parametrize(("items", "in_worker"), [(3, False), (3000, True)])
def test_a_long_schema_checks_a_long_value_in_a_worker(world, held, items, in_worker):
    allowed = [{"n": number} for number in range(3000)]
    schema = {"type": "array", "items": {"enum": allowed}}
    world.run({"Parse": act("ParseJson", content=allowed[:items], schema=schema)})
    assert bool(held.calls) is in_worker
    held.finish()
    assert outputs(world.runs()[0], "Parse") == {"body": allowed[:items]}


@pytest.mark.parametrize(
    ("answer_after", "heavy_inside", "status"),
    [(1, False, "Succeeded"), (6, False, "TimedOut"), (1, True, "TimedOut")],
)
def test_a_scope_times_out_only_if_its_own_work_is_late(world, held, answer_after, heavy_inside, status):
    world.answers["Post"] = None
    heavy = {"Heavy": compose(XPATH)}
    inside, beside = (heavy, {}) if heavy_inside else ({}, heavy)
    timed = scope({"Post": http(method="POST")} | inside, limit={"timeout": "PT5S"})
    world.run({"Scope": timed} | beside, seconds=answer_after)
    held.deliver((world.calls[0], Answer(200, {}, "done")))
    world.advance(10)
    held.finish()
    assert statuses(world.runs()[0])["Scope"] == status
