import pytest

from tests.world import compose, delay, every, outputs
from tickwork.interpreter.model import Answer
from tickwork.runtime.managing import deploying

ITEM = {"Item": compose("@triggerBody()")}
NOTHING = Answer(202)


def poll(interval=60, uri="https://service.test/feed", retry=None, **more):
    inputs = {"method": "GET", "uri": uri} | ({"retryPolicy": retry} if retry else {})
    return every(interval, "Second", "Http", inputs=inputs, **more)


@pytest.fixture
def feed(world):
    """Gives the seconds at which the service was asked, and the link that each poll followed."""
    began = world.clock.now

    def play(answers, seconds, trigger=None, actions=ITEM):
        asked, left = [], list(answers)

        def answer(call):
            asked.append(((world.clock.now - began) // 10**7, call.follow))
            return left.pop(0) if left else NOTHING

        world.answers["t"] = answer
        world.deploy(actions, trigger or poll())
        world.advance(seconds)
        return asked

    return play


def items(world):
    return [outputs(run, "Item") for run in world.runs()]


def test_only_a_200_fires(world, feed):
    feed([Answer(200, {}, "a"), NOTHING, Answer(204), Answer(404), Answer(200, {}, "b")], 240)
    assert items(world) == ["a", "b"]
    assert [(each["status"], each["reason"]) for each in world.history()] == [
        ("Succeeded", "poll"),
        ("Skipped", "no data"),
        ("Skipped", "no data"),
        ("Failed", "failed"),
        ("Succeeded", "poll"),
    ]
    assert world.times() == ["09:00:00", "09:04:00"]


@pytest.mark.parametrize(
    ("status", "wait", "times"),
    [(200, 0, [0, 0, 60, 120]), (200, 5, [0, 5, 60, 120]), (202, 5, [0, 60, 120]), (202, 90, [0, 90, 120])],
)
def test_retry_after(feed, status, wait, times):
    assert [at for at, _ in feed([Answer(status, {"Retry-After": str(wait)})], 120)] == times


def test_failures_follow_the_retry_policy_and_hold_back_the_next_poll(world, feed):
    trigger = poll(retry={"type": "fixed", "count": 2, "interval": "PT40S"})
    assert [at for at, _ in feed([Answer(503)] * 3, 120, trigger)] == [0, 40, 80, 80, 120]
    assert world.history()[0]["code"] == "ServiceUnavailable"


def test_a_renamed_trigger_keeps_its_cursor(world, feed):
    feed([Answer(202, {"Location": "/feed?state=1"})], 30)
    world.deploy(ITEM, triggers={"Feed": poll()})
    world.advance(30)
    assert [(call.name, call.follow) for call in world.calls] == [("t", None), ("feed", "/feed?state=1")]


def test_a_retry_outlives_the_renaming_of_its_trigger(world, feed):
    trigger = poll(retry={"type": "fixed", "count": 1, "interval": "PT20S"})
    feed([Answer(503), Answer(200, {}, "a")], 10, trigger)
    world.answers["feed"] = world.answers["t"]
    world.deploy(ITEM, triggers={"Feed": trigger})
    world.restart()
    world.advance(20)
    assert items(world) == ["a"]


def test_a_location_is_the_next_poll_and_outlives_restarts_and_disabling(world, feed):
    asked = feed(
        [Answer(202, {"Location": "/feed?state=1"}), Answer(404), Answer(200, {"Location": "?state=2"})], 60
    )
    world.do(deploying.set_enabled, "w", False)
    world.restart(down_for=3600)
    world.do(deploying.set_enabled, "w", True)
    world.advance(120)
    assert [link for _, link in asked] == [None, "/feed?state=1", "/feed?state=1", "/feed?state=2", None]


def test_the_cursor_is_forgotten_only_when_the_source_changes(world, feed):
    feed([Answer(200, cursor={"seen": 1})], 0)
    world.deploy({"Other": compose(1)}, poll(retry={"type": "none"}))
    world.advance(60)
    world.deploy(ITEM, poll(uri="https://service.test/other"))
    world.advance(60)
    assert [call.purpose.cursor for call in world.calls] == [None, {"seen": 1}, None]


def test_a_crash_between_poll_and_commit_fetches_the_same_items_again(world):
    world.answers["t"] = lambda call: NOTHING if call.purpose.cursor else Answer(200, {}, [1, 2], cursor=2)
    world.deploy(ITEM, poll(splitOn="@triggerBody()"))
    world.scheduler.tick()
    world.restart()
    world.advance(60)
    assert [call.purpose.cursor for call in world.calls] == [None, None, 2]
    assert world.calls[0].tracking_id == world.calls[1].tracking_id
    assert items(world) == [1, 2]


def test_an_answer_that_cannot_be_split_leaves_the_cursor_alone(world, feed):
    feed([Answer(200, {}, "text", cursor=1)], 60, poll(splitOn="@triggerBody()"))
    assert world.history()[0]["status"] == "Failed"
    assert world.calls[1].purpose.cursor is None


def test_conditions_filter_items_and_may_take_over_from_the_status(world, feed):
    feed(
        [Answer(200, {}, 1), Answer(404, {}, 2)],
        60,
        poll(conditions=[{"expression": "@equals(triggers().code, 'NotFound')"}]),
    )
    assert items(world) == [2]


def test_the_inputs_read_the_previous_poll(world, feed):
    feed([Answer(200, {}, {"last": 7})], 60, poll(uri="https://service.test/?after=@{triggerBody()?.last}"))
    assert [call.inputs["uri"][-8:] for call in world.calls] == ["/?after=", "?after=7"]


def test_items_wait_at_the_limit_and_a_full_queue_holds_the_poll(world, feed):
    limit = {"concurrency": {"runs": 1, "maximumWaitingRuns": 1}}
    trigger = poll(10, splitOn="@triggerBody()", runtimeConfiguration=limit)
    asked = feed([Answer(200, {}, [1, 2, 3])], 55, trigger, ITEM | {"Nap": delay(25)})
    assert [at for at, _ in asked] == [0, 50]
    assert items(world) == [1, 2, 3]


class Queue:
    """Hands out its messages until they are acknowledged."""

    def __init__(self, world, *messages):
        self.world, self.messages, self.refusals, self.asked = world, list(messages), [], []
        world.answers["t"] = self

    def __call__(self, call):
        receipts = getattr(call.purpose, "receipts", None)
        self.asked.append(receipts or "poll")
        if receipts is None:
            taken = self.messages[:2]
            return Answer(200, {"Retry-After": "0"}, taken, receipts=taken) if taken else NOTHING
        assert {run["trigger"]["outputs"]["body"] for run in self.world.runs()} >= set(receipts)
        if self.refusals:
            return self.refusals.pop(0)
        self.messages = [message for message in self.messages if message not in receipts]
        return NOTHING


def from_queue(**more):
    return poll(splitOn="@triggerBody()", **more)


def test_a_full_run_queue_stops_polls_and_not_the_acknowledgement(world):
    queue = Queue(world, "a", "b", "c")
    limit = {"concurrency": {"runs": 1, "maximumWaitingRuns": 1}}
    world.deploy({"Wait": delay(1, "Hour")}, from_queue(runtimeConfiguration=limit))
    world.advance(600)
    assert (queue.asked, queue.messages) == (["poll", ["a", "b"]], ["c"])


def test_an_acknowledgement_outlives_disabling_and_a_restart(world):
    queue = Queue(world, "a")
    queue.refusals = [Answer(503)]
    world.deploy(ITEM, from_queue())
    world.advance()
    world.do(deploying.set_enabled, "w", False)
    world.restart()
    world.advance(600)
    assert (queue.asked, queue.messages) == (["poll", ["a"], ["a"]], [])


def test_no_poll_is_made_while_the_acknowledgement_may_yet_pass(world):
    queue = Queue(world, "a")
    queue.refusals = [Answer(503)] * 2
    world.deploy(ITEM, from_queue(retry={"type": "none"}))
    world.advance(120)
    assert queue.asked == ["poll", ["a"], ["a"], ["a"], "poll"]
    assert items(world) == ["a"]
    assert [each["status"] for each in world.history()].count("Failed") == 2


def test_an_acknowledgement_that_is_refused_for_good_lets_polls_go_on(world):
    queue = Queue(world, "a")
    queue.refusals = [Answer(404)]
    world.deploy(ITEM, from_queue())
    world.advance()
    assert (items(world), queue.messages) == (["a", "a"], [])
