from tests.world import FAILING, REQUEST, delay, every, http, windows
from tickwork.connectors import Connectors
from tickwork.instants import SECOND
from tickwork.runtime.driving.metrics import Metrics
from tickwork.runtime.driving.scheduler import Scheduler

LATENESS = "firing_lateness_seconds"


def watch(world):
    metrics = Metrics(Scheduler(world.runtime, Connectors()))
    world.runtime.events.subscribe(metrics.on_events)
    return lambda: {
        " ".join([sample.name.removeprefix("tickwork_"), *sample.labels.values()]): sample.value
        for family in metrics.collect()
        for sample in family.samples
    }


def test_what_is_overdue_shows_as_backlog_and_then_as_lateness(world):
    figures = watch(world)
    world.deploy({"D": delay(50)}, every(1, "Minute"))
    world.advance()
    world.clock.now += 63 * SECOND
    waiting = {"backlog triggers": 1, "overdue_seconds triggers": 3, "runs_unfinished asleep": 1}
    assert figures().items() >= (waiting | {"backlog timers": 1, "overdue_seconds timers": 13}).items()
    world.advance()
    late = {f"{LATENESS}_sum": 3, f"{LATENESS}_bucket 2.5": 0, f"{LATENESS}_bucket 5.0": 1}
    assert figures().items() >= (late | {"backlog triggers": 0, "runs_ended_total Succeeded": 1}).items()


def test_a_windows_delay_and_its_past_are_not_lateness(world):
    figures = watch(world)
    trigger = windows(1, "Minute", startTime="2030-01-07T08:00:00Z")
    trigger["inputs"] = {"delay": "PT20S"}
    world.deploy({}, trigger)
    world.advance(150)
    assert (figures()[f"{LATENESS}_count"], figures()[f"{LATENESS}_sum"]) == (3, 0)


def test_each_missed_firing_counts(world):
    world.deploy({}, every(1, "Hour"))
    world.advance()
    world.restart(down_for=5.5 * 3600)
    figures = watch(world)
    world.advance()
    assert (figures()["missed_firings_total"], figures()["trigger_events_total missed"]) == (5, 1)


def test_what_is_set_aside_counts(world):
    figures = watch(world)
    world.deploy(None, every(1, "Minute"), name="unreadable")
    world.sql("UPDATE versions SET document = '{'")
    broken = world.run({"Nap": delay(5)})
    world.sql(f"DELETE FROM actions WHERE run_id = '{broken['id']}'")
    world.advance(5)
    assert (figures()["runs_ended_total Aborted"], figures()["trigger_events_total failed"]) == (1, 1)


def test_the_series_are_the_same_however_many_workflows_there_are(world):
    figures = watch(world)
    series = set(figures())
    for number in range(5):
        world.deploy({"F": FAILING}, name=f"w{number}")
    world.answers["H"] = None
    world.deploy({"H": http()}, REQUEST)
    world.trigger()
    world.advance()
    assert set(figures()) == series
    assert (figures()["runs_ended_total Failed"], figures()["calls_in_flight"]) == (5, 1)
