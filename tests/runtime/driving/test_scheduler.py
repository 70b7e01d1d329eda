import asyncio
import threading
from contextlib import closing

import pytest

from tests.receiver import Reply
from tests.world import KEY, every, http
from tickwork.connectors import Connectors
from tickwork.definition.loading import source_from_json
from tickwork.errors import StoreError
from tickwork.runtime import checking
from tickwork.runtime.driving import scheduler as scheduling
from tickwork.runtime.driving.node import Node
from tickwork.runtime.driving.scheduler import Scheduler
from tickwork.runtime.events import TriggerFired
from tickwork.runtime.managing import deploying
from tickwork.runtime.opening import open_runtime
from tickwork.runtime.showing import views
from tickwork.store import sqlite
from tickwork.store.browsing import RunFilter


def scheduler_for(runtime, connectors):
    return (Node if runtime.database.shared else Scheduler)(runtime, connectors)


@pytest.fixture
def runtime(location, receiver):
    """A store with a firing that is due, whose run calls the receiver."""
    definition = {"triggers": {"T": every(1, "Day")}, "actions": {"Call": http(uri=receiver.url)}}
    with closing(open_runtime(location, create=True, environment={"TICKWORK_KEY": KEY})) as runtime:
        with runtime.write() as tx:
            deploying.deploy(tx, checking.check(source_from_json(definition, "w"), tx.now, {}))
        yield runtime


def test_a_paused_scheduler_holds_the_store_and_fires_only_when_resumed(runtime, receiver):
    entries, ticked = [], threading.Event()

    def on_commit(events):
        entries.extend(event for event in events if isinstance(event, TriggerFired))
        if threading.current_thread().name == "tickwork-scheduler":
            ticked.set()

    async def main():
        async with scheduler_for(runtime, Connectors()).running(paused=True) as scheduler:
            assert await asyncio.to_thread(ticked.wait, 60)
            assert runtime.database.has_scheduler() and entries == []
            scheduler.resume()
            await asyncio.to_thread(receiver.wait_for, 1)

    runtime.events.subscribe(on_commit)
    asyncio.run(main())
    assert len(entries) == 1


def test_a_stop_that_is_itself_cancelled_still_ends_the_thread(runtime, receiver):
    receiver.script(Reply(hold=threading.Event()))

    async def main():
        async with scheduler_for(runtime, Connectors()).running():
            await asyncio.to_thread(receiver.wait_for, 1)
            asyncio.get_running_loop().call_soon(
                asyncio.current_task().cancel
            )  # While it waits for the call.

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert "tickwork-scheduler" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize(("drain_seconds", "status"), [(0, "Running"), (60, "Succeeded")])
def test_a_stop_waits_for_a_call_only_as_long_as_it_is_told(runtime, receiver, drain_seconds, status):
    answered = threading.Event()
    receiver.script(Reply(hold=answered))

    async def main():
        async with scheduler_for(runtime, Connectors()).running(drain_seconds=drain_seconds):
            await asyncio.to_thread(receiver.wait_for, 1)
            asyncio.get_running_loop().call_later(0.2, answered.set)

    asyncio.run(main())
    with runtime.read() as tx:
        assert [run["status"] for run in views.runs(tx, RunFilter(), None)] == [status]


def test_a_scheduler_whose_thread_dies_does_not_pass_for_healthy(runtime, caplog):
    async def main():
        scheduler = scheduler_for(runtime, Connectors())
        scheduler._tick = lambda: 1 / 0
        async with scheduler.running():
            await asyncio.to_thread(scheduler._thread.join)
            assert isinstance(scheduler.failure, ZeroDivisionError)

    asyncio.run(main())
    assert "The scheduler has stopped" in caplog.text


def test_a_stuck_tick_fails_the_health_check_and_holds_up_neither_the_stop_nor_the_loop(runtime, monkeypatch):
    stuck, release = threading.Event(), threading.Event()
    scheduler = scheduler_for(runtime, Connectors())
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
def test_a_stuck_tick_keeps_the_lock_and_fails_other_writers_in_time(runtime, monkeypatch):
    stuck, release = threading.Event(), threading.Event()
    scheduler = Scheduler(runtime, Connectors())
    monkeypatch.setattr(scheduler.engine, "_fire_triggers", lambda *_: stuck.set() or release.wait(60))
    monkeypatch.setattr(scheduling, "STOP_SECONDS", 0)

    async def main():
        async with scheduler.running():
            assert await asyncio.to_thread(stuck.wait, 60)

    asyncio.run(main())
    with monkeypatch.context() as patched:
        patched.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.01)
        with pytest.raises(StoreError, match="has been writing"), runtime.write():
            pass
    runtime.database.close()
    assert runtime.database.has_scheduler()
    release.set()
    scheduler._thread.join()
    assert not runtime.database.has_scheduler()
