"""Threads for blocking calls that may never return, such as those of an SDK or a driver.

A thread cannot be stopped. If its caller gives up, it runs on and counts against the limit until it ends.
The threads are daemons, so they do not keep the process from exiting.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    def __init__(self, most: int) -> None:
        self._places = asyncio.Semaphore(most)

    async def start(self, function: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        """Wait until a thread is free, start the function on it, and give the future of its result."""
        loop = asyncio.get_running_loop()

        def release(_: object) -> None:
            with suppress(RuntimeError):  # The loop has already ended.
                loop.call_soon_threadsafe(self._places.release)

        await self._places.acquire()
        result = on_a_daemon(function, *arguments)
        result.add_done_callback(release)
        return asyncio.wrap_future(result)


def on_a_daemon(function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*arguments, **keywords))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), name="tickwork-call", daemon=True).start()
    return future
