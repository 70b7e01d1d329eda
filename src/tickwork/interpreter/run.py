"""A run as the interpreter sees it: a lazy view of its rows, and what has changed since they were read.

Records are read a frame (one repetition path) at a time, and their payloads one by one, so a step
costs what it touches and not what the run has piled up. A run that was never stored reads nothing.
"""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Protocol

from tickwork.instants import Instant
from tickwork.interpreter.model import Cause, Chunk, Host, Phase, Record, Status, Version, Wake
from tickwork.interpreter.state import RunState
from tickwork.jsontext import Json, JsonObject, loads


class Rows(Protocol):
    """The store, as far as a run reads it."""

    def frame(self, run: str, path: str) -> list[Record]: ...
    def payloads(self, run: str, path: str, name: str) -> tuple[str | None, str | None]: ...
    def repetitions(self, run: str, name: str, under: str) -> list[Record]: ...
    def chunks(self, run: str, name: str, first: int, last: int) -> list[str]: ...


@dataclass(slots=True)
class Changes:
    """What is not yet in the store."""

    records: dict[Record, None] = field(default_factory=dict)
    wakes: dict[tuple[str, str, Cause], Wake | None] = field(default_factory=dict)
    """None deletes."""
    chunks: dict[str, dict[int, Chunk]] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    """Names whose stored chunks go, before the new ones are written."""


@dataclass(slots=True, eq=False)
class Run:
    id: str
    version: Version
    trigger_id: int
    trigger_name: str
    reason: str
    scheduled: Instant | None
    start: Instant
    seed: str
    client_tracking_id: str
    status: str = Status.WAITING
    phase: Phase | None = Phase.BUSY
    begun: Instant | None = None
    end: Instant | None = None
    error: JsonObject | None = None
    outputs: str | None = None
    state: RunState = field(default_factory=RunState)
    revision: int = 0
    """How often it has been stored."""

    host: Host = field(default=Host())
    rows: Rows | None = None
    changes: Changes = field(default_factory=Changes)
    frames: dict[str, dict[str, Record]] = field(default_factory=dict)
    memo: dict[object, Any] = field(default_factory=dict)
    """Parsed values. Anything in it can be read again from the rows."""

    def frame(self, path: str) -> dict[str, Record]:
        frame = self.frames.get(path)
        if frame is None:
            stored = self.rows.frame(self.id, path) if self.rows else ()
            frame = self.frames[path] = {record.name: record for record in stored}
        return frame

    def add(self, record: Record) -> Record:
        self.frame(record.path)[record.name] = record
        self.changes.records[record] = None
        return record

    def trigger_record(self) -> Record | None:
        """The trigger's outputs, if it had any, are kept like those of an action without a name."""
        return self.frame("").get("")

    def complete(self, record: Record) -> Record:
        """The record with its inputs and outputs read."""
        if not record.whole and self.rows:
            inputs, outputs = self.rows.payloads(self.id, record.path, record.name)
            record.inputs, record.outputs = record.inputs or inputs, record.outputs or outputs
            record.whole = True
        return record

    def outputs_of(self, record: Record) -> Json:
        if record.parsed is None:
            record.parsed = (loads(self.complete(record).outputs or "null"),)
        return record.parsed[0]

    def repetitions(self, name: str, under: str) -> dict[str, Record]:
        """Every record of an action below a path, by path, in one read."""
        found = {r.path: r for r in self.rows.repetitions(self.id, name, under)} if self.rows else {}
        found.update((r.path, r) for r in self.changes.records if r.name == name and not r.iteration)
        return found

    def put_chunk(self, chunk: Chunk) -> None:
        self.changes.chunks.setdefault(chunk.name, {})[chunk.position] = chunk

    def drop_chunks(self, name: str) -> None:
        self.changes.chunks.pop(name, None)
        self.changes.dropped.add(name)

    def chunks(self, name: str, first: int, last: int) -> list[Json]:
        fresh = self.changes.chunks.get(name, {})
        texts = []
        if self.rows and first not in fresh and name not in self.changes.dropped:
            texts = self.rows.chunks(self.id, name, first, last)
        texts += [fresh[n].text for n in range(first + len(texts), last + 1) if n in fresh]
        return [loads(text) for text in texts]

    def wake(self, wake: Wake) -> None:
        self.changes.wakes[wake.path, wake.name, wake.cause] = wake

    def forget(self, path: str, name: str, cause: Cause) -> None:
        self.changes.wakes[path, name, cause] = None

    def tracking_id(self, name: str, path: str) -> str:
        """The same for every try and after every restart, so that a receiver can drop a repeat."""
        return tracking_id_of(self.seed, name, path)

    def mark_stored(self) -> None:
        """Start a new set of changes, and let go of iterations that have ended."""
        for record in self.changes.records:
            record.stored = True
            if record.iteration and record.end is not None:
                self.frames.pop(record.path, None)
        self.changes = Changes()
        self.revision += 1


def tracking_id_of(seed: str, name: str, path: str) -> str:
    h = blake2b(f"{seed}/{name}/{path}".encode(errors="replace"), digest_size=16).hexdigest()
    return f"{h[:8]}-{h[8:12]}-4{h[13:16]}-a{h[17:20]}-{h[20:]}"
