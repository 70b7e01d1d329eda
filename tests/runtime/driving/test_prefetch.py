from tests.world import compose, every, http
from tickwork.instants import SECOND
from tickwork.runtime.driving.prefetch import Prefetch


def test_only_what_is_about_to_fire_is_read_ahead(world):
    for name, start in (("broken", "09:00:25"), ("soon", "09:00:20"), ("later", "09:05:00")):
        actions = {"A": http() if name == "later" else compose(name)}
        world.deploy(actions, every(1, "Day", startTime=f"2030-01-07T{start}Z"), name)
    world.restart()
    prefetch = Prefetch(world.runtime)
    while prefetch.load_some(world.clock.now + 20 * SECOND):
        pass
    assert (world.runtime.catalog.unknown([1, 2, 3]), prefetch.found_http) == ([3], False)

    world.sql("UPDATE versions SET document = '{' WHERE id = 1")
    world.restart()
    assert not Prefetch(world.runtime).load_some(world.clock.now)
    world.advance(30)
    assert [run["status"] for run in world.runs("soon")] == ["Succeeded"]
