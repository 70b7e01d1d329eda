"""Nodes that differ in their zone data or their address, as they do during an upgrade."""

import pytest

from tests.world import every
from tickwork.instants import HOUR, SECOND
from tickwork.runtime.driving import shared_facts
from tickwork.runtime.driving.engine import Engine
from tickwork.runtime.triggers import callbacks


@pytest.fixture
def database():
    return "postgres"


def beat(world, *ticks, times=1):
    for _ in range(times):
        world.clock.now += 5 * SECOND
        for tick in ticks:
            tick()


def test_a_node_that_joins_with_other_zone_data_says_so(world, caplog):
    world.sql("UPDATE facts SET value = '1999a' WHERE name = 'zone data'")
    Engine(world.runtime).start(alone=False)
    assert "the others have 1999a" in caplog.text


@pytest.mark.parametrize("version", ["zone_data_version", "holiday_data_version"])
def test_due_times_follow_new_data_once_the_last_node_with_the_old_has_gone(world, monkeypatch, version):
    old, new = Engine(world.runtime), Engine(world.runtime)

    def new_tick():
        with monkeypatch.context() as patched:
            patched.setattr(shared_facts, version, lambda: "new")
            new.tick()

    world.deploy({}, every(1, "Day", startTime="2030-01-08T09:00:00Z"), "tomorrow")
    right = world.sql("SELECT next_at FROM triggers")
    world.sql(f"UPDATE triggers SET next_at = next_at - {HOUR}")  # As the old data had it.
    beat(world, old.tick, new_tick, times=5)
    assert world.sql("SELECT next_at FROM triggers") != right

    world.deploy({}, every(1, "Day"))
    beat(world, new_tick, times=2)
    assert world.runs() == []
    beat(world, new_tick)
    assert len(world.runs()) == 1
    assert world.sql("SELECT next_at FROM triggers ORDER BY id LIMIT 1") == right


def test_webhooks_are_given_another_nodes_address_once_theirs_is_gone(world):
    first, last = Engine(world.runtime), Engine(world.runtime)
    first.heartbeat.base_url, last.heartbeat.base_url = "http://first.test", "http://last.test"
    subscribe = {"method": "POST", "uri": "https://service.test/", "body": "@listCallbackUrl()"}
    world.do(callbacks.serve_at, last.heartbeat.base_url)
    world.deploy({}, {"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": {}}})

    def hosts_told():
        return [call.inputs["body"].split("/")[2] for call in world.calls]

    beat(world, world.advance, last.tick, first.tick, times=5)
    assert hosts_told() == ["last.test"]
    first.paused = True  # It only beats, so that the world makes every call.
    beat(world, first.tick, world.advance, times=3)
    assert hosts_told() == ["last.test", "first.test"]
