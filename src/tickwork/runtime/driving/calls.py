"""The calls that this process is making: one asyncio task each, which is cancelled when nobody awaits its answer."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable, Mapping

from tickwork.interpreter.model import Answer, Call
from tickwork.store import queues
from tickwork.store.queues import Ticket


class CallsUnderWay:
    """`expect`, `tickets` and `cancel` may be called from any thread, and the rest only on the loop."""

    def __init__(
        self,
        perform: Callable[[Call], Awaitable[Answer]],
        record: Callable[[Call, Answer], Awaitable[None]],
    ) -> None:
        self.closing = False
        self._perform = perform
        self._record = record
        self._lock = threading.Lock()
        self._unanswered: dict[Ticket, asyncio.Task[None] | None] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def expect(self, tickets: Iterable[Ticket]) -> list[Ticket]:
        """From now on these can be cancelled. Gives those that were not already under way."""
        with self._lock:
            new = [ticket for ticket in tickets if ticket not in self._unanswered]
            self._unanswered.update(dict.fromkeys(new))
        return new

    def tickets(self) -> list[Ticket]:
        return [*self._unanswered]

    def start(self, calls: Mapping[Ticket, Call]) -> list[asyncio.Task[None]]:
        """Those that are expected, and have not been cancelled since."""
        tasks = []
        with self._lock:
            for ticket, call in calls.items():
                if self._unanswered.get(ticket, False) is None and not self.closing:
                    self._unanswered[ticket] = task = asyncio.create_task(self._make(ticket, call))
                    task.add_done_callback(self._tasks.discard)
                    tasks.append(task)
        self._tasks.update(tasks)
        return tasks

    def cancel(self, tickets: Iterable[Ticket]) -> None:
        with self._lock:
            for ticket in tickets:
                if task := self._unanswered.pop(ticket, None):
                    task.get_loop().call_soon_threadsafe(task.cancel)

    async def drain(self, seconds: float) -> None:
        """Give them that long to end. What a worker process computes is only computed again, so it gets no time."""
        self.cancel(ticket for ticket in self.tickets() if queues.is_for_worker(ticket.key))
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def close(self, seconds: float) -> None:
        """Cancel them all, and wait that long for them to clean up."""
        self.closing = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def _make(self, ticket: Ticket, call: Call) -> None:
        answer = await self._perform(call)
        self._unanswered.pop(ticket, None)
        await self._record(call, answer)
