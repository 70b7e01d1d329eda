"""Removing history that is older than the retention, in small commits between the scheduler's steps.

A pass walks runs, then workflows (for their triggers' history, and the runs of those with a retention of their
own), then versions. It leaves triggers' rows alone, and those hold the marks that keep firings from repeating.
Its place is kept in memory only: a pass that is cut short loses nothing, and the next begins afresh.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import Connection

from tickwork.errors import StoreError
from tickwork.instants import EARLIEST, HOUR, Duration, Instant
from tickwork.runtime.driving.liveness import trusted_time
from tickwork.runtime.names import stamp
from tickwork.runtime.runtime import Runtime
from tickwork.store import expiry, retentions, sign_outs, sweeping, triggers
from tickwork.store.vault import Vault

BATCH = 400
_AFTER_EVERY_NAME = "A"

log = logging.getLogger("tickwork")


class Retention:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._began: Instant | None = None
        self._pass: _Pass | None = None

    def sweep(self) -> bool:
        """One batch, if a pass is due or under way. Gives whether there is more to do at once."""
        now, retention = self._runtime.clock(), self._runtime.settings.retention
        if self._pass is None:
            if self._began is not None and 0 <= now - self._began < min(HOUR, retention):
                return False
            self._began, self._pass = now, _Pass(now, retention, self._runtime.vault)
        more = False
        try:
            with self._runtime.database.write() as connection:
                if not self._runtime.database.try_turn(connection):
                    return False  # The pass goes on after the next step.
                more = self._pass.go_on(connection)
        except Exception as error:
            log.error("Old history was not removed: %s", error, exc_info=not isinstance(error, StoreError))
            more = False
        if not more:
            self._pass = None
        return more


class _Pass:
    """Each `yield` ends a transaction."""

    _connection: Connection

    def __init__(self, now: Instant, retention: Duration, vault: Vault) -> None:
        self._vault = vault
        self._batches = self._everything(now, retention)

    def go_on(self, connection: Connection) -> bool:
        self._connection = connection
        return any(True for _ in self._batches)

    def _everything(self, now: Instant, retention: Duration) -> Iterator[None]:
        self._now = self._earliest = now
        before = self._cutoff(retention)
        self._stamp = stamp(before)
        yield from self._runs(None, before)
        yield from self._workflows()
        yield from self._versions()
        expiry.remove_outages(self._connection, self._earliest, now)
        sign_outs.remove_expired(self._connection, trusted_time(self._connection, now, retention))

    def _cutoff(self, retention: Duration) -> Instant:
        """What is older can go. Outages decide it, so they are kept as far back as the earliest cutoff."""
        before = max(EARLIEST, trusted_time(self._connection, self._now, retention) - retention)
        self._earliest = min(self._earliest, before)
        return before

    def _runs(self, workflow_id: int | None, before: Instant) -> Iterator[None]:
        last = stamp(before)
        while page := expiry.runs_after(self._connection, workflow_id, last, before, BATCH):
            last = page[-1][0]
            if expired := [name for name, can_go in page if can_go]:
                retentions.note_swept(self._connection, workflow_id, before)
                while not sweeping.remove_runs(self._connection, expired):
                    yield
            yield

    def _workflows(self) -> Iterator[None]:
        last, done = 0, 0
        while page := expiry.workflows_after(self._connection, last, self._stamp, BATCH):
            last = page[-1][0]
            for workflow_id, length, has_old in page:
                if length:
                    before = self._cutoff(length)
                    yield from self._runs(workflow_id, before)
                    after, done = stamp(before), done + 1
                elif has_old:
                    after = self._stamp
                else:
                    continue
                while names := expiry.remove_entries(self._connection, workflow_id, after, BATCH):
                    after, done = names[-1], done + len(names)
                    if done >= BATCH:
                        done = 0
                        yield
            yield

    def _versions(self) -> Iterator[None]:
        last = 0
        while page := expiry.versions_after(self._connection, last, self._stamp, BATCH):
            last, replaced = page[-1][0], defaultdict(set)
            for version_id, workflow_id, is_old in page:
                if is_old:
                    replaced[workflow_id].add(version_id)
            for workflow_id, ids in replaced.items():
                yield from self._unless_run(workflow_id, ids)
            yield

    def _unless_run(self, workflow_id: int, ids: set[int]) -> Iterator[None]:
        """Oldest run first, so that one begun meanwhile is seen by the transaction that removes versions."""
        last = _AFTER_EVERY_NAME
        while ids:
            page = expiry.versions_run(self._connection, workflow_id, last, BATCH)
            ids -= {version_id for _, version_id in page}
            if len(page) < BATCH:
                ids -= triggers.versions_in_use(self._connection, self._vault, workflow_id)
                expiry.remove_versions(self._connection, workflow_id, ids)
                ids = set()
            else:
                last = page[-1][0]
            yield
