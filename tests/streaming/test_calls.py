"""Http calls with large values, under a virtual clock."""

from contextlib import closing

import pytest

from tests.connectors.connected import Connected, definition
from tests.receiver import HANG_UP, Reply
from tests.world import START, compose, http
from tickwork import allowance, large
from tickwork.connectors import Connectors
from tickwork.streaming.converter import BodyConverter
from tickwork.testing import Simulation
from tickwork.workers.messages import Limits
from tickwork.workers.pool import Workers

TEXT = "é" * 200_000


@pytest.fixture
def connected(tmp_path):
    with Connected(tmp_path) as world:
        world.connectors = Connectors(converter=world.runtime.bodies)
        yield world


def test_a_retry_sends_the_whole_body_again(connected, receiver):
    receiver.script(Reply(200, TEXT), HANG_UP, Reply(503))
    put = http(uri=receiver.url, method="PUT", body="@body('Get')")
    assert connected.perform(3600, Get=http(uri=receiver.url), Put=put)["Put"]["status"] == "Succeeded"
    assert [each.body.decode() for each in receiver.requests[1:]] == [TEXT] * 3


def test_other_inputs_are_filled_in_up_to_a_limit(connected, receiver):
    cookie = "c" * large.APART
    connected.body(http(uri=receiver.url, method="PUT", body=TEXT, cookie=cookie))
    assert receiver.requests[0].headers["Cookie"] == cookie
    record = connected.perform(A=http(uri=receiver.url, cookie="c" * allowance.CHARS))["A"]
    assert "'cookie' is over the limit of 262,144 characters" in record["error"]["message"]


def test_a_large_answer_that_is_not_json_keeps_its_bytes(connected, receiver):
    receiver.script(Reply(200, b"{" * 300_000, {"Content-Type": "application/json"}))
    record = connected.perform(A=http(uri=receiver.url))["A"]
    assert record["status"] == "Failed" and record["outputs"]["body"]["$content"] == "e3t7" * 100_000


def test_an_answer_past_a_workers_limit_fails_only_its_action(connected, receiver):
    receiver.script(Reply(200, [TEXT] * 3))
    with closing(Workers(limits=Limits(memory=1))) as small:
        connected.connectors = Connectors(converter=BodyConverter(connected.runtime.large_values, small))
        connected.install(definition({"A": http(uri=receiver.url), "B": compose(1, A="Failed")}))
        actions = connected.go()
    assert "worker_memory" in actions["A"]["error"]["message"] and actions["B"]["status"] == "Succeeded"


def test_a_mock_sees_whole_values():
    with Simulation(definition({"A": http(method="PUT", body="@triggerBody()")}), start=START) as simulation:
        simulation.mock("A", lambda call: {"body": len(call.inputs["body"])})
        simulation.request(body=TEXT)
        assert simulation.runs()[0]["actions"]["A"]["outputs"]["body"] == len(TEXT)
