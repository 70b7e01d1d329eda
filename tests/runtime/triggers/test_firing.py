from itertools import pairwise

import pytest

from tests.world import compose, delay, every, http, windows
from tickwork.instants import DAY, MINUTE, SECOND, parse_instant
from tickwork.interpreter.model import Answer
from tickwork.runtime.driving import liveness
from tickwork.runtime.driving.engine import Engine
from tickwork.runtime.managing import deploying
from tickwork.runtime.showing import views
from tickwork.store import facts, trigger_rows
from tickwork.store.database import StaleError

ONE_AT_A_TIME = {"operationOptions": "SingleInstance"}


def reasons(world, name="w"):
    return [entry["reason"] for entry in world.history(name)]


def spans(world):
    outputs = [run["trigger"]["outputs"] for run in world.runs()]
    return [(each["windowStartTime"], each["windowEndTime"]) for each in outputs]


def assert_contiguous(world):
    assert all(earlier[1] == later[0] for earlier, later in pairwise(spans(world)))
    numbers = [run["trigger"]["outputs"]["sequenceNumber"] for run in world.runs()]
    assert numbers == list(range(len(numbers)))


def test_a_recurrence_fires_when_saved_and_then_on_its_grid(world):
    world.deploy({"At": compose("@trigger().scheduledTime")}, every(10, "Minute"))
    world.advance(25 * 60)
    assert world.times() == ["09:00:00", "09:10:00", "09:20:00"]
    assert reasons(world) == ["first save", "schedule", "schedule"]
    assert world.runs()[1]["actions"]["At"]["outputs"] == "2030-01-07T09:10:00Z"


def test_the_first_run_can_be_left_out(world):
    assert world.deploy(None, every(10, "Minute"), first_run=False).at_once == 0
    world.advance(600)
    assert world.times() == ["09:10:00"]


@pytest.mark.parametrize(
    ("down_for", "fired", "missed"),
    [(35 * 60, ["09:00:00"], 3), (31 * 60, ["09:00:00", "09:30:00"], 2), (31 * 60 + 1, ["09:00:00"], 3)],
)
def test_an_outage_drops_points_but_for_the_newest_within_the_grace(world, down_for, fired, missed):
    world.deploy(None, every(10, "Minute"))
    world.advance()
    world.restart(down_for)
    world.advance()
    assert world.times() == fired
    (entry,) = [entry for entry in world.history() if entry["reason"] == "missed"]
    assert (entry["count"], entry["first"], entry["fired"]) == (missed, "2030-01-07T09:10:00Z", False)


def test_the_first_firing_survives_an_outage(world):
    world.deploy(None, every(10, "Minute"))
    world.restart(35 * 60)
    world.advance()
    assert reasons(world) == ["first save", "missed"]


def test_a_busy_scheduler_fires_late_and_drops_nothing(world):
    world.deploy(None, every(1, "Second"))
    engine = Engine(world.runtime)
    engine.tick()
    world.clock.now += 50 * SECOND
    while engine.tick().next_due <= world.clock.now:
        pass
    assert len(world.runs()) == 51


def test_a_suspend_is_an_outage(world):
    world.deploy(None, every(1, "Second"))
    engine = Engine(world.runtime)
    engine.tick()
    world.clock.now += DAY
    engine.tick()
    assert reasons(world) == ["first save", "missed", "schedule"]
    assert world.history()[1]["count"] == 86_399


def test_nothing_fires_twice_when_the_clock_goes_back(world):
    world.deploy(None, every(1, "Minute"))
    world.advance(180)
    world.restart(-180)
    world.advance(240)
    assert sorted(world.times()) == ["09:00:00", "09:01:00", "09:02:00", "09:03:00", "09:04:00"]


def test_a_clock_that_was_wrongly_far_ahead_does_not_silence_a_schedule(world):
    world.deploy(None, every(1, "Hour"))
    world.advance()
    ahead = 3650 * 86_400 + 1800
    world.restart(ahead)
    world.advance()
    world.restart(-ahead)
    world.advance(3600)
    assert world.times() == ["09:00:00", "10:00:00"]


def test_new_zone_data_has_due_times_worked_out_again(world):
    world.deploy(None, every(1, "Day"), first_run=False)
    world.sql("UPDATE triggers SET due = due + 36000000000, next_at = next_at + 36000000000")
    world.do(lambda tx: facts.put(tx.connection, facts.ZONE_DATA, "1999a"))
    world.do(liveness.start, alone=True)
    world.advance(86_400)
    assert world.times() == ["09:00:00"]


def test_points_are_dropped_while_disabled_with_no_grace(world):
    world.deploy(None, every(1, "Minute"))
    world.advance()
    world.do(deploying.set_enabled, "w", False)
    world.advance(121)
    assert world.do(deploying.set_enabled, "W", True).at_once == 0
    world.advance(59)
    assert world.times() == ["09:00:00", "09:03:00"]
    assert "2 firings" in world.history()[1]["message"]
    assert "disabled" in world.history()[1]["message"]


def test_an_identical_redeploy_changes_nothing_and_a_changed_action_keeps_the_phase(world):
    world.deploy({"A": compose(1)}, every(10, "Minute"))
    world.advance(90)
    assert world.deploy({"A": compose(1)}, every(10, "Minute")).change == "unchanged"
    assert world.sql("SELECT count(*) FROM versions") == [(1,)]
    assert world.deploy({"A": compose(2)}, every("10", "minute")).change == "updated"
    world.advance(510)
    assert world.times() == ["09:00:00", "09:10:00"]
    assert [run["actions"]["A"]["outputs"] for run in world.runs()] == [1, 2]


def test_a_changed_recurrence_is_anchored_afresh_without_an_extra_firing(world):
    world.deploy(None, every(10, "Minute", count=1))
    world.advance(90)
    assert world.deploy(None, every(5, "Minute", count=2)).at_once == 0
    world.advance(3600)
    assert world.times() == ["09:00:00", "09:06:30", "09:11:30"]
    with world.runtime.read() as tx:
        assert next(views.workflows(tx))["triggers"][0]["state"] == "Completed"


@pytest.mark.parametrize(
    ("trigger", "times"),
    [
        (every(1, "Hour"), ["09:00:00", "10:00:00"]),
        (windows(1, "Hour", startTime="2030-01-07T08:00:00Z"), ["08:00:00", "09:00:00", "10:00:00"]),
    ],
)
def test_a_renamed_trigger_keeps_its_place(world, trigger, times):
    world.deploy(None, trigger)
    world.advance(90)
    assert world.deploy(triggers={"Hourly": trigger}).at_once == 0
    world.restart()
    world.advance(3600)
    assert world.times() == times
    assert [run["trigger"]["name"] for run in world.runs()][-2:] == ["T", "Hourly"]


def test_a_run_under_way_counts_against_the_limit_of_its_renamed_trigger(world):
    trigger, actions = windows(1, "Minute", count=2, **ONE_AT_A_TIME), {"Wait": delay(100)}
    world.deploy(actions, trigger)
    world.advance(30)
    world.deploy(actions, triggers={"Renamed": trigger})
    world.advance(300)
    assert [run["endTime"][11:19] for run in world.runs()] == ["09:01:40", "09:03:20"]


@pytest.mark.parametrize(
    ("triggers", "at_once"),
    [
        ({"Other": every(2, "Hour")}, 1),
        ({"Other": windows(1, "Hour")}, 1),
        ({"Other": every(1, "Hour"), "T": every(1, "Hour")}, 1),
        ({"A": every(1, "Hour"), "B": every(1, "Hour"), "C": every(1, "Hour")}, 2),
    ],
)
def test_any_other_new_name_is_a_new_trigger(world, triggers, at_once):
    world.deploy(None, every(1, "Hour"))
    world.advance(90)
    assert world.deploy(triggers=triggers).at_once == at_once
    assert sorted(world.sql("SELECT name FROM triggers")) == sorted((name,) for name in triggers)


def test_a_redeploy_keeps_a_disabled_state(world):
    world.deploy(None, every(1, "Minute"))
    world.do(deploying.set_enabled, "w", False)
    assert not world.deploy({"A": compose(1)}, every(2, "Minute")).workflow.enabled


def test_a_workflow_deployed_disabled_is_saved_when_first_enabled(world):
    world.do(deploying.install, world.check(None, every(1, "Hour")).workflow, enabled=False)
    world.advance(100)
    assert world.do(deploying.set_enabled, "w", True).at_once == 1
    world.advance(3600)
    assert world.times() == ["09:01:40", "10:01:40"]


def test_a_manual_run_leaves_the_grid_and_the_count_alone(world):
    world.deploy(None, every(1, "Minute", count=2))
    world.advance(10)
    world.trigger()
    world.advance(600)
    assert reasons(world) == ["first save", "manual", "schedule"]


def test_a_false_condition_is_recorded_and_does_not_use_up_the_count(world):
    condition = {"expression": "@equals(dayOfWeek(utcNow()), 3)"}
    world.deploy(None, every(1, "Day", count=1, conditions=[condition]))
    world.advance(20 * 86_400)
    assert reasons(world) == ["condition false", "condition false", "schedule"]


def test_a_condition_that_cannot_be_evaluated_fails_that_point_only(world):
    world.deploy(None, every(1, "Minute", conditions=[{"expression": "@triggerBody()['x']"}]))
    world.advance(60)
    assert [(entry["status"], entry["code"]) for entry in world.history()] == [
        ("Failed", "InvalidTemplate")
    ] * 2


def test_at_its_limit_a_recurrence_skips(world):
    world.deploy({"Nap": delay(90)}, every(1, "Minute", **ONE_AT_A_TIME))
    world.advance(240)
    assert reasons(world) == ["first save", "skipped", "schedule", "skipped", "schedule"]


def test_a_run_that_ends_on_a_point_makes_room_for_it(world):
    world.deploy({"Nap": delay(60)}, every(1, "Minute", **ONE_AT_A_TIME))
    world.advance(120)
    assert len(world.runs()) == 3


def test_manual_runs_queue_behind_the_limit(world):
    world.deploy({"Nap": delay(10)}, every(1, "Day", **ONE_AT_A_TIME))
    world.advance()
    world.trigger(), world.trigger()
    world.advance(5)
    assert [run["status"] for run in world.runs()] == ["Running", "Waiting", "Waiting"]
    world.advance(60)
    assert [run["endTime"][17:19] for run in world.runs()] == ["10", "20", "30"]


def test_windows_catch_up_after_a_past_start_an_outage_and_a_pause(world):
    assert world.deploy(None, windows(1, "Minute", startTime="2030-01-07T08:57:00Z")).at_once == 4
    world.advance(60)
    world.restart(300)
    world.do(deploying.set_enabled, "w", False)
    world.advance(300)
    world.do(deploying.set_enabled, "w", True)
    world.advance()
    assert len(world.runs()) == 15
    assert reasons(world)[2:6] == ["catch-up", "schedule", "schedule", "catch-up"]
    assert_contiguous(world)


def test_a_delay_moves_the_firing_and_not_the_window(world):
    world.deploy(None, windows(1, "Hour", inputs={"delay": "PT10M"}))
    world.advance(600)
    (run,) = world.runs()
    assert (run["scheduledTime"], run["startTime"]) == ("2030-01-07T09:00:00Z", "2030-01-07T09:10:00Z")


def test_at_the_limit_windows_wait(world):
    world.deploy({"Nap": delay(150)}, windows(1, "Minute", **ONE_AT_A_TIME))
    world.advance(300)
    assert [run["startTime"][11:19] for run in world.runs()] == ["09:00:00", "09:02:30", "09:05:00"]
    assert world.times() == ["09:00:00", "09:01:00", "09:02:00"]


def test_after_a_change_the_next_window_starts_where_the_last_ended(world):
    world.deploy(None, windows(1, "Minute"))
    world.advance(90)
    world.deploy(None, windows(5, "Minute"))
    world.advance(600)
    assert len(world.runs()) == 4
    assert_contiguous(world)


def test_a_manual_run_of_a_sliding_window_has_a_window_to_read(world):
    world.deploy(None, windows(1, "Day", startTime="2031-01-01T00:00:00", timeZone="Central Standard Time"))
    world.trigger()
    assert spans(world) == [("2030-01-06T09:00:00Z", "2030-01-07T09:00:00Z")]


def test_catch_up_keeps_a_hundred_runs_busy_at_most(world):
    world.answers["Call"] = None
    world.deploy({"Call": http()}, windows(1, "Second", startTime="2029-01-01T00:00:00Z"))
    world.advance()
    assert len(world.runs()) == 100
    world.scheduler.engine.answers.extend((call, Answer(200)) for call in world.calls[:7])
    world.advance()
    assert len(world.runs()) == 107


def test_a_backlog_of_millions_takes_turns_with_others(world):
    world.deploy(None, windows(1, "Second", startTime="2029-01-01T00:00:00Z"), name="backlog")
    world.deploy(None, every(1, "Second"))
    for _ in range(3):
        world.scheduler.tick()
        world.clock.now += SECOND
    assert world.times() == ["09:00:00", "09:00:01", "09:00:02"]
    assert 100 < len(world.runs("backlog")) <= 600


def test_a_stale_position_cannot_be_written(world):
    world.deploy(None, every(1, "Minute"))
    (stale,) = world.do(lambda tx: trigger_rows.take_due(tx.connection, tx.vault, tx.now + MINUTE, 1))
    world.advance()
    with pytest.raises(StaleError):
        world.do(lambda tx: tx.keep_trigger(stale))
    assert world.sql("SELECT mark FROM triggers") == [(parse_instant("2030-01-07T09:00:00Z"),)]


def test_calls_in_flight_and_retries_do_not_wait_for_a_clock_that_went_back(world):
    world.answers = {
        "Flying": [None, Answer(200, {}, {})],
        "Retried": [Answer(503, {}, {}), Answer(200, {}, {})],
    }
    retry = {"type": "fixed", "count": 1, "interval": "PT1M"}
    world.run({"Flying": http(), "Retried": http(retryPolicy=retry)})
    world.restart(-365 * 86_400)
    world.advance(59)
    assert sorted(call.name for call in world.calls) == ["Flying", "Flying", "Retried"]
    world.advance(2)
    assert [run["status"] for run in world.runs()] == ["Succeeded"]
