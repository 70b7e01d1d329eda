"""How much evaluation may be done in the server itself, where it makes everything else wait.

Code that is about to do work in one piece calls `permit`. Under an `Allowance`, work that is too large or comes too
late raises `TooHeavy`, and whoever set the allowance has a worker process do it again. Without one, all is permitted.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn, Self

SECONDS = 0.025
CHARS = 256 * 1024
"""The most text that is parsed, built or written in one piece."""


class TooHeavy(Exception):
    """This work belongs in a worker process. It is no error of the workflow's, so no action fails by it."""


class Allowance:
    """Without a `timer` only sizes count, so that the same work is always treated the same.

    `refusal` makes the exception to raise.
    """

    __slots__ = ("_reset", "deadline", "refusal", "timer")

    def __init__(
        self, timer: Callable[[], float] | None, refusal: Callable[[], Exception] = TooHeavy
    ) -> None:
        self.timer = timer or float
        self.refusal = refusal
        self.deadline = math.inf

    def __enter__(self) -> Self:
        self._reset = _current.set(self)
        self.deadline = self.timer() + SECONDS
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._reset)


_current: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def permit(chars: float = 0) -> None:
    """Call it before handling that much text in one piece, and now and then in any long job."""
    allowance = _current.get()
    if allowance is not None and (chars > CHARS or allowance.timer() > allowance.deadline):
        raise allowance.refusal()


def leave_to_worker() -> None:
    """Call it before work that cannot be interrupted."""
    permit(math.inf)


def refuse_large() -> NoReturn:
    """The work has to look into a value that is stored apart."""
    leave_to_worker()
    raise TooHeavy


set_time_limit: ContextVar[Callable[[float | None, str], None]] = ContextVar("limit", default=lambda *_: None)
"""A worker puts here the means to tell the server of a limit."""


@contextmanager
def limited(seconds: float, work: str) -> Iterator[None]:
    """In a worker, this `work` gets no more processor time than that. Past it, the worker is killed."""
    set_time_limit.get()(seconds, work)
    try:
        yield
    finally:
        set_time_limit.get()(None, work)
