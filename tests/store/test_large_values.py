from tickwork import large
from tickwork.instants import HOUR
from tickwork.store import large_values

BIG = "a secret worth keeping " * 500_000
NESTED = [BIG, *range(10_000)]


def sweep(world, hours):
    world.clock.now += hours * HOUR
    while large_values.sweep(world.runtime.database, world.clock.now):
        pass


def pieces(world):
    return world.sql("SELECT count(*) FROM large_pieces")[0][0]


def hold(world, part):
    with world.runtime.database.write() as connection:
        large_values.hold(connection, "a run", [part.digest])


def test_parts_are_encrypted_and_last_as_long_as_their_holder(world):
    store = world.runtime.large_values
    hold(world, part := large.split(NESTED, store))
    assert not any(b"secret" in bytes(data) for (data,) in world.sql("SELECT data FROM large_pieces"))
    for _ in range(3):
        sweep(world, 2)
    assert large.whole(part, store) == NESTED

    with world.runtime.database.write() as connection:
        large_values.release(connection, ["a run"])
    sweep(world, 0)
    assert large.whole(part, store) == NESTED
    sweep(world, 2)
    sweep(world, 2)
    assert pieces(world) == 0
    assert world.sql("SELECT * FROM large_values") == world.sql("SELECT * FROM large_holders") == []


def test_a_part_that_gains_a_holder_after_it_was_noticed_stays(world):
    part = large.split(BIG, world.runtime.large_values)
    sweep(world, 0)
    hold(world, part)
    sweep(world, 2)
    assert large.whole(part, world.runtime.large_values) == BIG


def test_a_part_that_is_stored_again_while_it_is_being_removed_is_whole(world):
    part = large.split(BIG, world.runtime.large_values)
    sweep(world, 0)
    before = pieces(world)
    large_values.sweep(world.runtime.database, world.clock.now + 2 * HOUR)
    assert 0 < pieces(world) < before
    assert large.split(BIG, world.runtime.large_values) == part
    sweep(world, 2)
    assert large.whole(part, world.runtime.large_values) == BIG
