"""The scheduler on PostgreSQL, as one of any number. There is no leader.

Every node steps the same engine, taking whichever due rows no other holds. The one difference is in the calls: they go
through a job queue, so that those of a node that dies are made by another.
"""

import asyncio
import logging
import threading
import time
from collections import deque

from cryptography.exceptions import InvalidTag

from tickwork.connectors import Connectors
from tickwork.errors import StoreError
from tickwork.interpreter.model import Call
from tickwork.runtime.driving import faults, jobs
from tickwork.runtime.driving.engine import Step
from tickwork.runtime.driving.jobs import Ticket
from tickwork.runtime.driving.scheduler import LONGEST_SLEEP, Scheduler
from tickwork.runtime.runtime import Runtime
from tickwork.runtime.transaction import Transaction
from tickwork.store import wakes
from tickwork.store.postgres import Postgres
from tickwork.store.presence import FROZEN_SECONDS

_TIDY_SECONDS = 5

log = logging.getLogger("tickwork")


class Node(Scheduler):
    def __init__(self, runtime: Runtime, connectors: Connectors) -> None:
        super().__init__(runtime, connectors)
        assert isinstance(runtime.database, Postgres)
        self._database = runtime.database
        self._worker = jobs.Worker(self._database, self._take_on)
        self._receipts: deque[asyncio.Future[None]] = deque()
        """One for each of the engine's answers, in their order."""
        self._watcher = threading.Thread(target=self._watch, name="tickwork-presence", daemon=True)
        self._silence = 0.0
        """Seconds for which the watcher has been waiting for the database."""
        self._stopped = threading.Event()
        self.engine.hand_over = self._enqueue

    async def _start(self, alone: bool) -> None:
        await self._worker.install(alone)
        await super()._start(alone)
        with self._database.explaining():
            self._database.presence.admit_others()
        self._watcher.start()
        threading.Thread(target=self._guard, name="tickwork-guard", daemon=True).start()
        self._working = asyncio.create_task(self._worker.work())
        self._working.add_done_callback(self._on_worker_end)

    async def _drain(self, patience: float) -> None:
        self._worker.stop()
        try:
            await super()._drain(patience)
        finally:
            await asyncio.wait([self._working])
            self._watcher.join()
            self._stopped.set()

    def _on_worker_end(self, working: asyncio.Task[None]) -> None:
        """If it fails while stopping, its jobs are handed on when their heartbeats stop."""
        if not working.cancelled() and (error := working.exception()) and not self._worker.stopped:
            log.error("This node makes no more calls. Restart it.", exc_info=error)
            self.defect = error

    def _enqueue(self, tx: Transaction, claimed: list[wakes.Waiting]) -> None:
        jobs.enqueue(tx.connection, [Ticket(each.key, each.attempt) for each in claimed])

    def _stepped(self, step: Step) -> None:
        if step.answered:
            self._loop.call_soon_threadsafe(self._acknowledge, step.answered)

    def _acknowledge(self, count: int) -> None:
        for _ in range(count):
            if not (receipt := self._receipts.popleft()).done():
                receipt.set_result(None)

    async def _take_on(self, tickets: list[Ticket]) -> bool:
        if self._stopping:
            return False
        task = self._track(self._carry_out(tickets))
        await asyncio.wait([task])
        return not task.cancelled() and task.result()

    async def _carry_out(self, tickets: list[Ticket]) -> bool:
        while True:
            try:
                calls = await asyncio.to_thread(self._read, tickets)
            except StoreError:
                await asyncio.sleep(LONGEST_SLEEP)
            else:
                await asyncio.gather(*map(self._make_and_record, calls))
                return True

    async def _make_and_record(self, call: Call) -> None:
        await self._make(call)
        self._receipts.append(receipt := self._loop.create_future())
        await receipt

    def _read(self, tickets: list[Ticket]) -> list[Call]:
        calls, unreadable = [], {}
        with self.runtime.read() as tx:
            for key, attempt, payload in wakes.payloads_in_flight(tx.connection, tickets):
                try:
                    calls.append(wakes.decode_call(tx.vault, key, attempt, payload, tx.version))
                except (ValueError, TypeError, LookupError, InvalidTag) as error:
                    unreadable[faults.Suspect.behind(key.run, key.path)] = error
        for suspect, cause in unreadable.items():
            self.engine.set_aside(suspect, cause)
        return calls

    def _watch(self) -> None:
        """On a thread of its own, since the engine's may be waiting for the very lock that this frees."""
        tidied = time.monotonic()
        while not self._stopping:
            self._silence = 0
            try:
                with self._database.explaining():
                    for notice in self._database.presence.watch(jobs.CHANNEL, LONGEST_SLEEP):
                        self._loop.call_soon_threadsafe(self._worker.hear, notice)
                if time.monotonic() - tidied > _TIDY_SECONDS:
                    tidied = time.monotonic()
                    self._tidy()
            except Exception as error:
                if not isinstance(error, StoreError):
                    log.exception("Watching the other nodes failed. Trying again.")
                time.sleep(LONGEST_SLEEP)

    def _guard(self) -> None:
        """A silent database raises no error. This counts sleeps, so our own pauses are not blamed on it."""
        while not self._stopped.wait(LONGEST_SLEEP):
            self._silence += LONGEST_SLEEP
            if self._silence > FROZEN_SECONDS:
                self._silence = 0
                self.trouble = StoreError(f"{self._database.label}: it does not answer.")
                log.error("%s Trying again.", self.trouble)
                self._database.hang_up(for_good=self._stopping)
            elif self._stopping and isinstance(self.trouble, StoreError):
                self._database.hang_up(for_good=True)

    def _tidy(self) -> None:
        with self.runtime.write(exclusive=False) as tx:
            if self._database.try_turn(tx.connection):
                jobs.prune(tx.connection)
                # In this order: a call that ends in between gets a needless job, never a second one.
                flying = [Ticket(each.key, each.attempt) for each in wakes.flying(tx.connection)]
                enqueued = jobs.enqueued(tx.connection)
                jobs.enqueue(tx.connection, [ticket for ticket in flying if ticket not in enqueued])
