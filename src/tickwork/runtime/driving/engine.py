"""One step of the scheduler: everything that is due, in one commit.

A step applies the answers that have come in, wakes runs, fires triggers and claims calls, a bounded amount
of each. Its calls are handed out only after it has committed. It does not sleep or touch the network, so the
same engine serves the real clock and a virtual one.

If a step fails for any reason but the database's health, the following steps take one thing each, until
the one at fault is found and set aside.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from tickwork.errors import ContentionError, StoreError
from tickwork.instants import SECOND, Instant, earliest
from tickwork.interpreter.model import Answer, Call, Cause, Wake
from tickwork.runtime.driving import dispatch, faults, liveness, succession
from tickwork.runtime.runtime import Runtime
from tickwork.runtime.transaction import Transaction
from tickwork.runtime.triggers import children, firing, polling, subscribing
from tickwork.store import facts, sweeping, triggers, wakes
from tickwork.store.database import StaleError

BATCH = 200
_LOCKED_PAUSE = SECOND // 50
"""Before looking again at rows that are due but that another node holds."""

log = logging.getLogger("tickwork")
_T = TypeVar("_T")


class Step(NamedTuple):
    calls: list[Call]
    next_due: Instant | None
    """When there is next something to do, unless an answer or a command comes first."""
    answered: int = 0
    """How many of the engine's answers it has dealt with for good."""


class Engine:
    def __init__(self, runtime: Runtime, *, real_time: bool = True) -> None:
        self.runtime = runtime
        self.answers: deque[tuple[Call, Answer]] = deque()
        """Any thread may append. An answer leaves only once it is committed."""
        self.draining = False
        """While set, answers are recorded and nothing new is begun."""
        self.hand_over: Callable[[Transaction, list[wakes.Waiting]], None] | None = None
        """Takes a step's calls before it commits, and answers for their being made whoever dies."""
        self.base_url: str | None = None
        """Where this server is reached. In a cluster, links lead there once the node that they led to is gone."""
        self._may_fire = True
        self._real_time = real_time
        self._beaten: Instant | None = None
        self._untidy = False
        self._careful_steps = 0
        self._suspect: faults.Suspect | None = None
        self._answered = 0
        self._calls: list[Call] = []
        self._room_for_calls = True

    def start(self, alone: bool = True) -> None:
        with self.runtime.write() as tx:
            if self.hand_over is None:
                wakes.recall(tx.connection)
            liveness.start(tx, alone)

    def stop(self) -> None:
        with self.runtime.write() as tx:
            # Through the instant before: a point at this very time has not been dealt with.
            tx.now -= 1
            if self._real_time:
                liveness.beat(tx)
            else:
                liveness.alive_at(tx, tx.now)

    def step(self) -> Step:
        careful = self._careful_steps > 0
        self._suspect, self._answered, self._calls = None, 0, []
        try:
            step = self._commit(careful)
        except (StaleError, ContentionError):
            return Step([], self.runtime.clock())
        except StoreError:
            raise
        except Exception as error:
            self._recover(careful, error)
            step = Step([], self.runtime.clock())
        for _ in range(self._answered):
            self.answers.popleft()
        return step._replace(answered=self._answered)

    def _recover(self, careful: bool, error: Exception) -> None:
        if not careful:
            self._careful_steps, self._answered = 4 * BATCH, 0
        elif self._suspect is None:
            raise error
        else:
            self.set_aside(self._suspect, error)

    def set_aside(self, suspect: faults.Suspect, error: Exception) -> None:
        log.error("Setting aside %s, which cannot be handled.", suspect, exc_info=error)
        with self.runtime.write() as tx:
            faults.set_aside(tx, suspect, error)

    def _commit(self, careful: bool) -> Step:
        parts: list[Callable[[Transaction, int], bool]] = [self._apply_answers]
        if not self.draining:
            parts += [self._wake_runs, self._fire_triggers, self._claim_calls]
        with self.runtime.write(exclusive=False) as tx:
            beating = self._real_time and (
                self._beaten is None or not 0 <= tx.now - self._beaten < liveness.BEAT
            )
            if beating:
                liveness.beat(tx)
                self.runtime.catalog.age(tx.now)
                if self.runtime.database.shared:
                    succession.follow_base_url(tx, self.base_url)
                    self._may_fire = succession.follow_time_data(tx)
            if careful:
                found = any(part(tx, 1) for part in parts)
                self._careful_steps = self._careful_steps - 1 if found else 0
            else:
                for part in parts:
                    part(tx, BATCH)
            tx.flush()
            if beating or self._untidy:
                ours = self.runtime.database.try_turn(tx.connection)
                self._untidy = ours and sweeping.sweep_deleted(tx.connection)
            next_due = self._next_due(tx)
        if beating:
            self._beaten = tx.now
        return Step(self._calls, next_due)

    def _next_due(self, tx: Transaction) -> Instant | None:
        if len(self.answers) > self._answered or self._untidy:
            return tx.now
        if self.draining:
            return None
        due = earliest(
            triggers.next_due(tx.connection) if self._may_fire else None,
            wakes.next_due(tx.connection, wakes.TIMERS),
            wakes.next_due(tx.connection, wakes.CALLS) if self._room_for_calls else None,
        )
        if due is not None and self._real_time and tx.runtime.database.shared and not (tx.runs or tx.entries):
            return due if due > tx.now else tx.now + _LOCKED_PAUSE
        return due

    def _for_a_while(self, items: Iterable[_T]) -> Iterator[_T]:
        """Under a real clock each part of a step stops after 40 ms; what is left stays due."""
        enough = time.perf_counter() + 0.04
        for item in items:
            yield item
            if self._real_time and time.perf_counter() > enough:
                return

    def _apply_answers(self, tx: Transaction, most: int) -> bool:
        answers = list(islice(self.answers.copy(), most))
        if answers:
            self._suspect, self._answered = faults.Suspect.behind(answers[0][0].run, answers[0][0].path), 1
            tx.take_runs(call.run for call, _ in answers if call.run)
        for count, (call, answer) in enumerate(self._for_a_while(answers), 1):
            self._suspect, self._answered = faults.Suspect.behind(call.run, call.path), count
            if not call.run:
                (subscribing if call.kind == subscribing.KIND else polling).answered(tx, call, answer)
            elif run := tx.runs.get(call.run):
                tx.advance(run, Wake(call.run, call.path, call.name, Cause.ANSWER, tx.now, call, answer))
        return self._answered > 0

    def _wake_runs(self, tx: Transaction, most: int) -> bool:
        due = wakes.take_due(tx.connection, wakes.TIMERS, tx.now, most)
        if due:
            self._suspect = faults.Suspect(run=due[0].key.run)
            tx.take_runs((waiting.key.run for waiting in due), wait=False)
        for waiting in self._for_a_while(due):
            run_id, path, name, cause = waiting.key
            self._suspect = faults.Suspect(run=run_id)
            run = tx.runs.get(run_id)
            if run is None:
                faults.forget_if_orphaned(tx, run_id)
            elif (path, name, cause) not in run.changes.wakes:  # Else this step has already superseded it.
                event = wakes.read_event(tx.connection, tx.vault, waiting, tx.version)
                if event.cause is Cause.CALL:
                    children.call(tx, run, event)
                else:
                    run.forget(path, name, event.cause)
                    tx.advance(run, event)
        return bool(due)

    def _fire_triggers(self, tx: Transaction, most: int) -> bool:
        tx.flush()
        rows = triggers.take_due(tx.connection, tx.vault, tx.now, most) if self._may_fire else []
        if not rows:
            return False
        self._suspect = faults.Suspect(trigger=rows[0].id)
        self.runtime.catalog.load(tx.connection, [row.version_id for row in rows])
        outages = facts.outages_since(tx.connection, min(row.next_at or tx.now for row in rows))
        for row in self._for_a_while(rows):
            firing.process_due(tx, row, max(1, most // len(rows)), outages)
        return True

    def _claim_calls(self, tx: Transaction, most: int) -> bool:
        tx.flush()
        claimed, self._room_for_calls = dispatch.claim(tx, most)
        if self.hand_over is not None:
            self.hand_over(tx, claimed)
            return bool(claimed)
        for waiting in claimed:
            self._suspect = faults.Suspect.behind(waiting.key.run, waiting.key.path)
            self._calls.append(
                wakes.read_call(tx.connection, tx.vault, waiting.key, waiting.attempt, tx.version)
            )
        return bool(claimed)
