import pytest

from tests.world import delay
from tickwork.interpreter.model import Status
from tickwork.store import runs
from tickwork.store.database import StaleError


def read(world, run_id):
    return world.do(lambda tx: runs.peek(tx.connection, run_id, tx.version))


def save(world, *changed):
    world.do(lambda tx: runs.save(tx.connection, tx.vault, changed))


def test_a_run_that_was_stored_since_it_was_read_is_not_overwritten(world):
    run_id = world.run({"Nap": delay(10)})["id"]
    stale = read(world, run_id)
    world.advance(10)

    with pytest.raises(StaleError):
        save(world, stale)
    assert read(world, run_id).status == Status.SUCCEEDED


def test_one_stale_run_undoes_the_saving_of_all(world):
    first, second = (world.run({"Nap": delay(10)}, name=name)["id"] for name in ("a", "b"))
    fresh, stale = read(world, first), read(world, second)
    save(world, read(world, second))
    fresh.status = stale.status = Status.FAILED

    with pytest.raises(StaleError):
        save(world, fresh, stale)
    assert [read(world, each).status for each in (first, second)] == [Status.RUNNING] * 2


def test_an_aborted_run_is_not_revived_by_someone_who_had_read_it(world):
    run_id = world.run({"Nap": delay(10)})["id"]
    stale = read(world, run_id)
    world.do(lambda tx: runs.abort(tx.connection, run_id, tx.now, {}))

    with pytest.raises(StaleError):
        save(world, stale)
    assert read(world, run_id).status == Status.ABORTED
