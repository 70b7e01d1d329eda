"""The engine under the real clock: it steps on a thread of its own, and asyncio makes its calls."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import ExitStack, asynccontextmanager
from typing import Any, TypeVar

from tickwork.connectors import Connectors
from tickwork.errors import StoreError
from tickwork.instants import SECOND, Instant
from tickwork.interpreter.model import Call
from tickwork.runtime.driving.engine import Engine, Step
from tickwork.runtime.driving.retention import Retention
from tickwork.runtime.driving.turns import wait_until_idle
from tickwork.runtime.driving.warming import Warming
from tickwork.runtime.runtime import Runtime
from tickwork.store import copying

LONGEST_SLEEP = 0.5
"""Seconds. It bounds how late we notice a jump of the clock, or a command from another process."""
DRAIN_SECONDS = 5.0
_TIME_TO_SPARE = SECOND // 10
_SECONDS_PER_CALL = 0.0005
"""The most that the next step waits for the loop to send a call."""

log = logging.getLogger("tickwork")
_T = TypeVar("_T")


def scheduler_for(runtime: Runtime, connectors: Connectors) -> "Scheduler":
    if not runtime.database.shared:
        return Scheduler(runtime, connectors)
    from tickwork.runtime.driving.node import Node

    return Node(runtime, connectors)


class Scheduler:
    def __init__(self, runtime: Runtime, connectors: Connectors) -> None:
        self.runtime = runtime
        self.connectors = connectors
        self.engine = Engine(runtime)
        self.trouble: Exception | None = None
        """Why the last step failed, while steps are failing."""
        self.defect: BaseException | None = None
        """What has gone wrong for good, so that only a restart helps."""
        self._retention = Retention(runtime)
        self._warming = Warming(runtime)
        self._nudge = threading.Event()
        self._stopping = False
        self._calls: set[asyncio.Task[Any]] = set()
        self._thread = threading.Thread(target=self._work, name="tickwork-scheduler", daemon=True)

    @asynccontextmanager
    async def running(
        self, *, paused: bool = False, patience: float = DRAIN_SECONDS
    ) -> AsyncIterator["Scheduler"]:
        """If `paused`, it holds the store but begins nothing until `resume`.

        On leaving, calls in flight get `patience` seconds to end. The rest are made again at the next start.
        """
        self.engine.draining = paused
        self._loop = asyncio.get_running_loop()
        with ExitStack() as stack:
            alone = stack.enter_context(self.runtime.database.scheduler_lock())
            copying.refuse_if_moved(self.runtime.database)
            await self._start(alone)
            stack.callback(self.runtime.events.subscribe(self._on_commit))
            self._thread.start()
            try:
                yield self
            finally:
                await self._drain(patience)

    def resume(self) -> None:
        self.engine.draining = False
        self._nudge.set()

    async def _start(self, alone: bool) -> None:
        await asyncio.to_thread(self.engine.start, alone)

    async def _drain(self, patience: float) -> None:
        self.engine.draining = True
        try:
            if self._calls:
                await asyncio.wait(self._calls, timeout=patience)
        finally:
            self._stopping = True
            self._nudge.set()
            # Not awaited, so that no cancellation can release the store while the thread still writes to it.
            self._thread.join()
            for task in self._calls:
                task.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)
            await self.connectors.close()

    def _on_commit(self, _: object) -> None:
        if threading.current_thread() is not self._thread:
            self._nudge.set()

    def _work(self) -> None:
        try:
            self._step_until_stopped()
        except BaseException as error:
            log.exception("The scheduler has stopped. Restart the server.")
            self.defect = error

    def _step_until_stopped(self) -> None:
        rested = time.monotonic()
        while not (self._stopping and (self.trouble or not self.engine.answers)):
            self._nudge.clear()
            pause = self._step()
            if self.trouble:
                time.sleep(pause)
            elif pause > 0 and not self._nudge.is_set() and not self._stopping:
                self._nudge.wait(pause)
                rested = time.monotonic()
            elif time.monotonic() - rested > 0.1:
                time.sleep(0.002)  # Locks are not fair: leave a gap for this process's other writers.
                rested = time.monotonic()
        try:
            self.engine.stop()
        except StoreError as error:
            log.error("%s", error)

    def _step(self) -> float:
        """Take a step, and say how many seconds may pass before the next."""
        try:
            step = self.engine.step()
        except Exception as error:
            if repr(self.trouble) != repr(error):
                log.error("%s Trying again.", error, exc_info=not isinstance(error, StoreError))
            self.trouble = error
            return LONGEST_SLEEP
        if self.trouble:
            log.info("The scheduler is working again.")
            self.trouble = None
        self._stepped(step)
        if not self.engine.draining and self._retention.sweep():
            return 0
        if step.next_due is None:
            return LONGEST_SLEEP
        if step.next_due - self.runtime.clock() > _TIME_TO_SPARE and self._warm(step.next_due):
            return 0
        return min((step.next_due - self.runtime.clock()) / SECOND, LONGEST_SLEEP)

    def _warm(self, next_due: Instant) -> bool:
        prepared, more = self._warming.calls_out, self._warming.go_on(next_due)
        if self._warming.calls_out and not prepared:
            self._loop.call_soon_threadsafe(lambda: self._track(self.connectors.prepare()))
        return more

    def _stepped(self, step: Step) -> None:
        if step.calls:
            self._loop.call_soon_threadsafe(self._launch, step.calls)
            wait_until_idle(self._loop, len(step.calls) * _SECONDS_PER_CALL)

    def _launch(self, calls: list[Call]) -> None:
        if self._stopping:  # Nobody is left to record the answers.
            return
        for call in calls:
            self._track(self._make(call))

    def _track(self, work: Coroutine[None, None, _T]) -> asyncio.Task[_T]:
        task = self._loop.create_task(work)
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        return task

    async def _make(self, call: Call) -> None:
        self.engine.answers.append((call, await self.connectors.perform(call)))
        self._nudge.set()
