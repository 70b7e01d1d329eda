import asyncio
import threading

import pytest

from tests.receiver import Reply
from tests.world import KEY, every, http
from tickwork.definition.loading import source_from_json
from tickwork.errors import StoreError
from tickwork.runtime import checking
from tickwork.runtime.application import Application
from tickwork.runtime.driving import scheduler as scheduling
from tickwork.runtime.managing import deploying
from tickwork.store import sqlite


@pytest.fixture
def app(location, receiver):
    """Open and not started, with a firing that is due, whose run calls the receiver."""
    definition = {"triggers": {"T": every(1, "Day")}, "actions": {"Call": http(uri=receiver.url)}}
    app = Application(location, environment={"TICKWORK_KEY": KEY})
    asyncio.run(app.open())
    with app.runtime.write() as tx:
        deploying.deploy(tx, checking.check(source_from_json(definition, "w"), tx.now, {}))
    yield app
    asyncio.run(app.stop())


def test_a_stop_that_is_itself_cancelled_still_ends_the_thread(app, receiver):
    receiver.script(Reply(hold=threading.Event()))

    async def main():
        async with app.scheduler.running():
            await asyncio.to_thread(receiver.wait_for, 1)
            asyncio.get_running_loop().call_soon(
                asyncio.current_task().cancel
            )  # While it waits for the call.

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert "tickwork-scheduler" not in [thread.name for thread in threading.enumerate()]


def test_a_scheduler_whose_thread_dies_does_not_pass_for_healthy(app, caplog):
    async def main():
        scheduler = app.scheduler
        scheduler._tick = lambda: 1 / 0
        async with scheduler.running():
            await asyncio.to_thread(scheduler._thread.join)
            assert isinstance(scheduler.failure, ZeroDivisionError)

    asyncio.run(main())
    assert "The scheduler has stopped" in caplog.text


def test_a_stuck_tick_fails_the_health_check_and_holds_up_neither_the_stop_nor_the_loop(app, monkeypatch):
    stuck, release = threading.Event(), threading.Event()
    scheduler = app.scheduler
    monkeypatch.setattr(scheduler.engine, "_fire_triggers", lambda *_: stuck.set() or release.wait(60))

    async def main():
        await scheduler.start()
        assert await asyncio.to_thread(stuck.wait, 60)
        monkeypatch.setattr(scheduling, "STALLED_SECONDS", 0)
        monkeypatch.setattr(scheduling, "STOP_SECONDS", 0.05)
        assert isinstance(scheduler.failure, scheduling.StalledError)
        passes, stopping = 0, asyncio.create_task(scheduler.stop())
        while not stopping.done():
            passes += await asyncio.sleep(0, 1)
        assert passes > 1

    asyncio.run(main())
    assert scheduler._thread.is_alive()
    release.set()
    scheduler._thread.join()


@pytest.mark.sqlite_only
def test_a_stuck_tick_keeps_the_lock_and_fails_other_writers_in_time(app, monkeypatch):
    stuck, release = threading.Event(), threading.Event()
    scheduler = app.scheduler
    monkeypatch.setattr(scheduler.engine, "_fire_triggers", lambda *_: stuck.set() or release.wait(60))
    monkeypatch.setattr(scheduling, "STOP_SECONDS", 0)

    async def main():
        async with scheduler.running():
            assert await asyncio.to_thread(stuck.wait, 60)

    asyncio.run(main())
    with monkeypatch.context() as patched:
        patched.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.01)
        with pytest.raises(StoreError, match="has been writing"), app.runtime.write():
            pass
    app.runtime.database.close()
    assert app.runtime.database.has_scheduler()
    release.set()
    scheduler._thread.join()
    assert not app.runtime.database.has_scheduler()
