"""The processes that run the functions of one file or module.

A process makes one call at a time, so a kill, a crash or a line of output belongs to exactly one call. Afterwards it
waits for the next call of the same function. On Linux the processes are forks of a template that has imported the
module, so they share its memory.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable

from tickwork.connectors.python.process import CAN_FORK, Process

IDLE_SECONDS = 600.0
"""How long a function's last process waits for another call."""
SPARE_SECONDS = 10.0
"""How long its other processes wait, after a burst of calls."""
_CLOSING_SECONDS = 2.0

Preload = Callable[[Process], Awaitable[bool]]
"""Imports the module in a process, and tells whether that process may then be forked."""


class Pool:
    def __init__(self) -> None:
        self._idle: defaultdict[Hashable, dict[Process, asyncio.TimerHandle]] = defaultdict(dict)
        self._processes: set[Process] = set()
        """All that have not ended yet, but for the template."""
        self._endings: set[asyncio.Future[int | None]] = set()
        self._template: Process | None = None
        self._starting = asyncio.Lock()
        self._preloads = True
        self._retired = False

    async def take(self, key: Hashable, preload: Preload) -> Process:
        """The process of that key that was used last, or else a new one."""
        while idle := self._idle[key]:
            process, timer = idle.popitem()
            timer.cancel()
            if process.is_alive():
                return process
            self.discard(process)
        async with self._starting:
            if self._template is not None and not self._template.is_alive():
                self._close_template()
            if CAN_FORK and self._template is None:
                process = Process()
                try:
                    if self._preloads and not await preload(process):
                        # It serves this call itself. The next template will import nothing.
                        self._preloads = False
                        self._processes.add(process)
                        return process
                except BaseException:
                    self._close(process)
                    raise
                self._template = process
            self._processes.add(process := Process(self._template))
            return process

    def keep(self, key: Hashable, process: Process) -> None:
        """Let the process wait for another call."""
        if self._retired:
            self.discard(process)
        else:
            loop = asyncio.get_running_loop()
            self._idle[key][process] = loop.call_later(SPARE_SECONDS, self._expire_if_spare, key, process)

    def discard(self, process: Process) -> None:
        """Kill the process."""
        self._close(process).add_done_callback(lambda _: self._forget(process))

    def retire(self) -> None:
        """End the idle processes now, and the others when their calls have ended."""
        self._retired = True
        for key, idle in self._idle.items():
            for process in [*idle]:
                self._expire(key, process)

    async def close(self) -> None:
        self.retire()
        for process in self._processes:
            self.discard(process)
        # The last one to end closes the template.
        while self._endings and (await asyncio.wait(self._endings, timeout=_CLOSING_SECONDS))[0]:
            pass

    def _close(self, process: Process) -> asyncio.Future[int | None]:
        self._endings.add(ending := process.close())
        ending.add_done_callback(self._endings.discard)
        return ending

    def _expire_if_spare(self, key: Hashable, process: Process) -> None:
        if len(idle := self._idle[key]) > 1:
            self._expire(key, process)
        else:
            loop = asyncio.get_running_loop()
            idle[process] = loop.call_later(IDLE_SECONDS - SPARE_SECONDS, self._expire, key, process)

    def _expire(self, key: Hashable, process: Process) -> None:
        self._idle[key].pop(process).cancel()
        self.discard(process)

    def _forget(self, process: Process) -> None:
        self._processes.discard(process)
        if not self._processes:
            self._close_template()

    def _close_template(self) -> None:
        if self._template is not None:
            self._close(self._template)
        self._template = None
