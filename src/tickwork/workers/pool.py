"""The worker processes of one server. They start when there is work, and end when there has been none for a while.

No workflow may have more than half of them, so one that keeps them busy leaves room for the rest.
"""

import os
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from tickwork.errors import StoreError
from tickwork.limits import MEBIBYTE
from tickwork.workers.messages import Limits

if TYPE_CHECKING:
    from tickwork.workers.worker import Worker

DEFAULT_SIZE = max(4, min(os.cpu_count() or 1, 8))
_IDLE_SECONDS = 30.0
_BLOATED_BYTES, _BLOATED_IDLE_SECONDS = 200 * MEBIBYTE, 1.0
"""Python seldom gives memory back, so a worker that has grown is kept only for work that follows at once."""

_T = TypeVar("_T")


@dataclass(slots=True, eq=False)
class _Job:
    owner: Hashable
    run: Callable[["Worker"], Any]
    future: Future[Any] = field(default_factory=Future)
    worker: "Worker | None" = None
    abandoned: bool = False


class Workers:
    """Each worker has a thread, which takes jobs for it and answers its requests."""

    def __init__(self, size: int = DEFAULT_SIZE, limits: Limits | None = None) -> None:
        self._size = size
        self._share = max(1, size // 2)
        self._limits = limits or Limits()
        self._changed = threading.Condition()
        self._waiting: list[_Job] = []
        self._running: set[_Job] = set()
        self._threads: set[threading.Thread] = set()
        self._closed = False

    async def run(
        self, owner: Hashable, function: Callable[..., _T], *arguments: Any, store: object = None
    ) -> _T:
        """Call the function in a worker, for the workflow `owner`. To cancel this is to kill that worker.

        Raises `LimitError` at a limit, and `StoreError` for trouble that may pass. See `Worker.run` for `store`.
        """
        import asyncio

        job = self._submit(owner, function, arguments, store)
        try:
            result: _T = await asyncio.wrap_future(job.future)
            return result
        finally:
            self._abandon(job)

    def run_blocking(
        self, owner: Hashable, function: Callable[..., _T], *arguments: Any, store: object = None
    ) -> _T:
        job = self._submit(owner, function, arguments, store)
        try:
            result: _T = job.future.result()
            return result
        finally:
            self._abandon(job)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for job in [*self._waiting, *self._running]:
                self._abandon(job)
            self._changed.notify_all()
            threads = [*self._threads]
        for thread in threads:
            thread.join()

    def _submit(
        self, owner: Hashable, function: Callable[..., Any], arguments: tuple[Any, ...], store: object
    ) -> _Job:
        job = _Job(owner, lambda worker: worker.run(function, *arguments, store=store))
        with self._changed:
            if self._closed:
                raise StoreError("The server is stopping.")
            self._waiting.append(job)
            wanted = Counter(each.owner for each in [*self._running, *self._waiting])
            if len(self._threads) < min(self._size, sum(min(jobs, self._share) for jobs in wanted.values())):
                self._threads.add(
                    thread := threading.Thread(target=self._serve, name="tickwork-worker", daemon=True)
                )
                thread.start()
            self._changed.notify()
        return job

    def _abandon(self, job: _Job) -> None:
        with self._changed:
            job.abandoned = True
            if job in self._waiting:
                self._waiting.remove(job)
                job.future.cancel()
            elif job in self._running and job.worker is not None:
                job.worker.kill()

    def _serve(self) -> None:
        worker: Worker | None = None
        try:
            while job := self._next_job(worker):
                worker = self._carry_out(job, worker)
        finally:
            if worker is not None:
                worker.close()

    def _next_job(self, worker: "Worker | None") -> _Job | None:
        """None tells the thread to end."""
        bloated = worker is not None and worker.memory() > _BLOATED_BYTES
        with self._changed:
            self._changed.wait_for(
                lambda: self._closed or self._fairest(), _BLOATED_IDLE_SECONDS if bloated else _IDLE_SECONDS
            )
            if job := self._fairest():
                self._waiting.remove(job)
                self._running.add(job)
            elif not self._closed:
                self._threads.discard(threading.current_thread())
            return job

    def _fairest(self) -> _Job | None:
        """The oldest job of the owners who have the fewest workers."""
        busy = Counter(job.owner for job in self._running)
        # The last is for an owner who has none.
        share = self._share if len(self._running) < self._size - 1 else 1
        allowed = (job for job in self._waiting if busy[job.owner] < share)
        return min(allowed, key=lambda job: busy[job.owner], default=None)

    def _carry_out(self, job: _Job, worker: "Worker | None") -> "Worker | None":
        from tickwork.workers.worker import Worker

        result, error = None, None
        try:
            if worker is not None and not _may_go_on(worker, job):
                worker.close()
                worker = None
            worker = worker or Worker(self._limits)
            with self._changed:
                job.worker, worker.owner = worker, job.owner
                if job.abandoned:
                    worker.kill()
            result = job.run(worker)
        except Exception as raised:
            error = StoreError("The work was given up.") if job.abandoned else raised
        with self._changed:
            self._running.remove(job)
            self._changed.notify()
        with suppress(InvalidStateError):  # It has been cancelled.
            job.future.set_result(result) if error is None else job.future.set_exception(error)
        return worker


def _may_go_on(worker: "Worker", job: _Job) -> bool:
    """What one workflow has left in memory must not count against the limit of another."""
    return worker.is_usable() and (worker.owner == job.owner or worker.memory() <= _BLOATED_BYTES)
