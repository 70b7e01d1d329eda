"""Only time without a living scheduler is an outage."""

import time

import pytest

from tests.world import every
from tickwork.instants import SECOND
from tickwork.runtime.driving.engine import Engine


@pytest.fixture
def engine(world):
    """It has ticked at 09:00, and a daily firing is due 10 s later."""
    world.deploy({}, every(1, "Day", startTime="2030-01-07T09:00:10Z"))
    engine = Engine(world.runtime)
    engine.tick()
    return engine


def pulse_for(world, engine, seconds):
    for _ in range(seconds // 10):
        world.clock.now += 10 * SECOND
        engine.heartbeat.pulse()


def reasons(world):
    return [entry["reason"] for entry in world.history()]


def test_a_tick_that_holds_the_store_for_minutes_drops_no_firing(world, engine):
    with world.runtime.write(exclusive=False):
        pulse_for(world, engine, 300)
    engine.tick()
    assert reasons(world) == ["schedule"]


def test_nor_does_it_if_the_process_is_then_killed(world, engine):
    pulse_for(world, engine, 300)
    successor = Engine(world.runtime)
    successor.start()
    successor.tick()
    assert reasons(world) == ["schedule"]


def test_a_suspend_is_an_outage_though_pulses_follow_it(world, engine):
    world.clock.now += 300 * SECOND
    pulse_for(world, engine, 20)
    engine.tick()
    assert reasons(world) == ["missed"]


def test_only_the_suspend_after_a_long_tick_is_an_outage(world, engine):
    pulse_for(world, engine, 100)
    world.clock.now += 300 * SECOND
    engine.tick()
    assert reasons(world) == ["schedule"]
    ended = world.clock.now
    assert world.sql(f"SELECT began FROM outages WHERE ended = {ended}") == [(ended - 300 * SECOND,)]


def test_code_that_stops_every_thread_but_uses_the_processor_is_no_outage(world, engine, monkeypatch):
    used = time.process_time()
    monkeypatch.setattr(time, "process_time", lambda: used + 200)
    world.clock.now += 300 * SECOND
    engine.tick()
    assert reasons(world) == ["schedule"]
