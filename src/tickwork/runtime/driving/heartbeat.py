"""Recording that this scheduler is alive, apart from its work.

Between ticks, a *beat* writes the time to the store every few seconds and looks for an outage (see `liveness`).
While a tick is busy or blocked no beat can happen, so a thread keeps the record instead, with a *pulse* each second.
A suspend or a jump of the clock leaves a gap between pulses too, and so is still an outage.
"""

import time
from contextlib import suppress

from tickwork.errors import ContentionError, StoreError
from tickwork.instants import SECOND, Instant
from tickwork.runtime.driving import liveness, shared_facts
from tickwork.runtime.driving.liveness import BEAT, LONGEST_GAP
from tickwork.runtime.runtime import Runtime
from tickwork.runtime.transaction import Transaction
from tickwork.store import facts, schema


class Heartbeat:
    def __init__(self, runtime: Runtime, real_time: bool) -> None:
        self.base_url: str | None = None
        """Where this server is reached. In a cluster, links lead there once the node that they led to is gone."""
        self.may_fire = True
        """False while other nodes have other zone or holiday data."""
        self._runtime = runtime
        self._real_time = real_time
        self._last_beat: Instant | None = None
        self._alive: tuple[Instant, float] | None = None
        """The last beat or unbroken pulse, with the processor time that this process had used by then."""

    def start(self, tx: Transaction, alone: bool) -> None:
        beat, _, pulse = tx.runtime.database.read_note().partition(" ")
        if pulse.isdecimal() and beat == facts.get(tx.connection, facts.ALIVE):
            liveness.alive_at(tx, int(pulse))
        liveness.start(tx, alone)

    def stop(self) -> None:
        with self._runtime.write() as tx:
            tx.now -= 1  # Through the instant before: a point at this very time has not been dealt with.
            if self._real_time:
                liveness.beat(tx, alive_until=self._alive_until(tx.now))
            else:
                liveness.alive_at(tx, tx.now)

    def has_lapsed(self, now: Instant, longest: int = LONGEST_GAP) -> bool:
        """Whether the last beat was that long ago, or the clock has gone back since."""
        return self._real_time and (self._last_beat is None or not 0 <= now - self._last_beat <= longest)

    def beat_if_due(self) -> None:
        runtime = self._runtime
        if not self.has_lapsed(runtime.clock(), BEAT - 1):
            return
        if runtime.database.shared and self._last_beat and self.has_lapsed(runtime.clock(), 2 * BEAT):
            # It refuses a store that was upgraded while we were cut off.
            schema.create_if_empty(runtime.database)
        with runtime.write(exclusive=False) as tx:
            liveness.beat(tx, alive_until=self._alive_until(tx.now))
            runtime.catalog.age(tx.now)
            if runtime.database.shared:
                shared_facts.follow_base_url(tx, self.base_url)
                self.may_fire = shared_facts.follow_time_data(tx)
        self._last_beat, self._alive = tx.now, (tx.now, time.process_time())
        runtime.database.write_note("")

    def pulse(self) -> None:
        """Call it about once a second, from a thread that does nothing else."""
        now = self._runtime.clock()
        if not self.has_lapsed(now, BEAT + SECOND) or self._alive_until(now) != now:
            return
        with suppress(StoreError):  # A node that is cut off from its database is not alive.
            self._store_pulse(now)
            self._alive = now, time.process_time()

    def _store_pulse(self, now: Instant) -> None:
        """For other nodes, and for the next start if this process dies before its next beat."""
        if not self._runtime.database.shared:  # The tick holds the only write lock.
            self._runtime.database.write_note(f"{self._last_beat} {now}")
            return
        with suppress(ContentionError), self._runtime.write(exclusive=False) as tx:
            if 0 < now - (facts.get_instant(tx.connection, facts.ALIVE) or now) <= LONGEST_GAP:
                liveness.alive_at(tx, now)

    def _alive_until(self, now: Instant) -> Instant | None:
        if self._alive is None:
            return None
        alive, used = self._alive
        # Code that holds Python's lock stops the pulses too, but unlike a suspend it uses the processor.
        busy = (time.process_time() - used) * SECOND
        return now if 0 <= now - alive <= max(LONGEST_GAP, 4 * busy) else alive
