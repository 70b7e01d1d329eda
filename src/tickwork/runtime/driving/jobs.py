"""PgQueuer: it delivers each call to some node, watches that node's heartbeat, and hands on a dead node's calls.

A job holds only keys and turns of rows in `wakes`, and is enqueued in the transaction that claims them. The rows are
the truth: one that is gone or has moved on is passed over, and one whose job is lost gets a new job.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any, NamedTuple, Self, cast

from pgqueuer import Job, Queries, QueueManager
from pgqueuer.adapters.persistence import qb
from pgqueuer.domain.errors import RetryRequested
from pgqueuer.domain.settings import DBSettings
from pgqueuer.domain.types import Channel
from pgqueuer.queries import SyncQueries
from sqlalchemy import Connection

from tickwork.errors import StoreError
from tickwork.jsontext import dumps
from tickwork.store.postgres import Postgres, rows_of
from tickwork.store.wakes import Key

HEARTBEAT_TIMEOUT = timedelta(seconds=5)
"""After this long without a heartbeat, a node's calls are made again by another."""

_NAMES = DBSettings.model_construct()  # Its constructor would take names from variables such as CHANNEL.
_BUILDER = qb.QueryQueueBuilder(_NAMES)
_ENTRYPOINT = "tickwork.call"
_CALLS_PER_JOB = 25
"""A job costs several times what a call does. One that is delivered again repeats only its unfinished calls."""

CHANNEL = str(_NAMES.channel)


class Ticket(NamedTuple):
    key: Key
    attempt: int


class _InTransaction:
    """PgQueuer's own synchronous driver refuses a connection that is in a transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def fetch(self, query: str, *args: object) -> list[dict[str, object]]:
        return rows_of(self._connection, query, *args)


def enqueue(connection: Connection, tickets: Sequence[Ticket]) -> None:
    jobs: list[bytes | None] = [
        dumps(tickets[first : first + _CALLS_PER_JOB]).encode()
        for first in range(0, len(tickets), _CALLS_PER_JOB)
    ]
    if jobs:
        SyncQueries(_InTransaction(connection), _BUILDER).enqueue(
            [_ENTRYPOINT] * len(jobs), jobs, [0] * len(jobs)
        )


def enqueued(connection: Connection) -> set[Ticket]:
    rows = rows_of(connection, f"SELECT payload FROM {_NAMES.queue_table} WHERE entrypoint = $1", _ENTRYPOINT)
    return {ticket for row in rows for ticket in _tickets_in(cast(bytes, row["payload"]))}


def _tickets_in(payload: bytes) -> list[Ticket]:
    return [Ticket(Key(*key), attempt) for key, attempt in json.loads(payload)]


def prune(connection: Connection) -> None:
    """PgQueuer deletes a finished job itself, but keeps a log of it. The run's own history says more."""
    rows_of(connection, f"DELETE FROM {_NAMES.queue_table_log} WHERE created < now() - interval '10 seconds'")


class _Driver:
    """PgQueuer's worker ends when its connection does. Through this it only waits, and its heartbeats go on."""

    def __init__(self, database: Postgres) -> None:
        self._database = database
        self._threads = ThreadPoolExecutor(3, "tickwork-jobs")
        self.patient = False
        self.on_notice: Callable[[str], None] = lambda _: None

    async def fetch(self, query: str, *args: object) -> list[dict[str, object]]:
        while True:
            try:
                return await asyncio.wrap_future(self._threads.submit(self._database.query, query, *args))
            except StoreError:
                if not self.patient:
                    raise
                await asyncio.sleep(0.25)

    async def execute(self, query: str, *args: object) -> str:
        await self.fetch(query, *args)
        return ""

    async def notify(self, channel: str, payload: str) -> None:
        """It sends only the probe of its own listener, whose connection `Presence` keeps alive."""
        self.on_notice(payload)

    async def add_listener(self, channel: str, callback: Callable[[str], None]) -> None:
        self.on_notice = callback

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False)


class Worker:
    """`carry_out` says whether the calls' answers are committed. If not, the job goes back to the queue."""

    def __init__(self, database: Postgres, carry_out: Callable[[list[Ticket]], Awaitable[bool]]) -> None:
        # The scheduler tells of the database's trouble.
        logging.getLogger("pgqueuer").setLevel(logging.CRITICAL)
        self._driver = _Driver(database)
        self._queries = Queries(cast(Any, self._driver), qb.QueryBuilderEnvironment(_NAMES), _BUILDER)
        self._manager = QueueManager(self._queries, Channel(CHANNEL))

        @self._manager.entrypoint(_ENTRYPOINT)
        async def _(job: Job) -> None:
            if not await carry_out(_tickets_in(job.payload or b"[]")):
                raise RetryRequested

    async def install(self, alone: bool) -> None:
        if not await self._queries.schema_is_installed():
            await self._queries.install()
        elif alone:
            await self._queries.upgrade()

    async def work(self) -> None:
        """Until `stop`, and then until the jobs that it holds have ended."""
        self._driver.patient = not self.stopped
        await self._manager.run(
            dequeue_timeout=timedelta(seconds=1),
            batch_size=2,  # So that a burst spreads over the nodes. The engine has already bounded the calls.
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            log_aggregation_interval=timedelta(0),
        )

    @property
    def stopped(self) -> bool:
        return self._manager.shutdown.is_set()

    def hear(self, notice: str) -> None:
        self._driver.on_notice(notice)

    def stop(self) -> None:
        self._driver.patient = False
        self._manager.shutdown.set()
