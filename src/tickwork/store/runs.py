"""Runs: reading them lazily, and writing only what changed, one statement to a table."""

from collections.abc import Callable, Collection, Iterable
from hashlib import sha256

import msgspec
from sqlalchemy import Connection, func, select

from tickwork import limits
from tickwork.instants import Instant
from tickwork.interpreter.model import HIDDEN_INPUTS, HIDDEN_OUTPUTS, Phase, Record, Status, Version
from tickwork.interpreter.run import Run
from tickwork.interpreter.state import ActionState, Caller, RunState
from tickwork.jsontext import Json, JsonObject, dumps, loads, member
from tickwork.store import wakes
from tickwork.store.codec import Codec
from tickwork.store.database import StaleError
from tickwork.store.statements import Row, Statement, among, arg, args, insert_row
from tickwork.store.tables import actions, chunks, runs
from tickwork.store.vault import Vault

_RUN_STATE, _ACTION_STATE = Codec(RunState), Codec(ActionState)
_NO_RUN_STATE, _NO_ACTION_STATE = RunState(), ActionState()

_r, _a, _c = runs.c, actions.c, chunks.c
RECORD_HEAD = [_a[name] for name in actions.c.keys()[1:11]]
_IS_RECORD = (_a.run_id == arg(1), _a.path == arg(2), _a.name == arg(3))

_TAKE = Statement(lambda: select(runs).where(among(_r.id, 1)).order_by(_r.id).with_for_update())
_TAKE_IF_FREE = Statement(lambda: select(runs).where(among(_r.id, 1)).with_for_update(skip_locked=True))
_PEEK = Statement(lambda: select(runs).where(_r.id == arg(1)))
_EXISTS = Statement(lambda: select(_r.id).where(_r.id == arg(1)))
_UNFINISHED = Statement(
    lambda: select(_r.id).where(
        _r.workflow_id == arg(1),
        _r.status != Status.SUCCEEDED,
        _r.status.in_([Status.WAITING, Status.RUNNING]),
    )
)
_ADD = insert_row(runs)
_SAVE = Statement(
    lambda: (
        runs.update()
        .where(_r.id == arg(1), _r.revision == arg(6) - 1)
        .values(args("status", "phase", "begun", "ended", "revision", "error", "state", "outputs", after=1))
    )
)
_ABORT = Statement(
    lambda: (
        runs.update()
        .where(_r.id == arg(1), _r.ended.is_(None))
        .values(status=Status.ABORTED, phase=None, ended=arg(2), error=arg(3), revision=_r.revision + 1)
        .returning(_r.trigger_id, _r.state)
    )
)
_PHASE = Statement(
    lambda: select(func.count()).select_from(
        select(_r.id)
        .where(_r.trigger_id == arg(1), _r.phase.between(arg(2), arg(3)))
        .limit(arg(4))
        .subquery()
    )
)
_IN_PHASE = Statement(
    lambda: (
        select(_r.id).where(_r.trigger_id == arg(1), _r.phase == arg(2)).order_by(_r.id.desc()).limit(arg(3))
    )
)
_ADD_RECORD = insert_row(actions)
_SAVE_RECORD = Statement(
    lambda: (
        actions.update()
        .where(*_IS_RECORD)
        .values(args(*actions.c.keys()[3:11], after=3))
        .values(inputs=func.coalesce(arg(12), _a.inputs), outputs=func.coalesce(arg(13), _a.outputs))
    )
)
_FRAME = Statement(lambda: select(*RECORD_HEAD).where(_a.run_id == arg(1), _a.path == arg(2)))
_TOP_FRAMES = Statement(lambda: select(*RECORD_HEAD, _a.run_id).where(among(_a.run_id, 1), _a.path == ""))
_PAYLOADS = Statement(lambda: select(_a.inputs, _a.outputs).where(*_IS_RECORD))
_REPETITIONS = Statement(
    lambda: select(*RECORD_HEAD, _a.inputs, _a.outputs).where(
        _a.run_id == arg(1), _a.name == arg(2), _a.path.between(arg(3), arg(4)), ~_a.iteration
    )
)
_ADD_CHUNK = insert_row(chunks)
_CHUNKS = Statement(
    lambda: (
        select(_c.value)
        .where(_c.run_id == arg(1), _c.name == arg(2), _c.position.between(arg(3), arg(4)))
        .order_by(_c.position)
    )
)
_DROP_CHUNKS = Statement(lambda: chunks.delete().where(_c.run_id == arg(1), _c.name == arg(2)))
_DROP_ALL_CHUNKS = Statement(lambda: chunks.delete().where(_c.run_id == arg(1)))


def parsed(text: str | None) -> Json:
    return None if text is None else loads(text)


def _storable(text: str) -> str:
    """A variable's name or an action's code may be any text, but PostgreSQL refuses a NUL, and a long key."""
    if text.isprintable() and len(text) <= limits.NAME_CHARS:
        return text
    escaped = ascii(text)[1:-1]
    return f"{escaped[:100]} ({sha256(escaped.encode()).hexdigest()[:16]})"


def record_of(row: Row) -> Record:
    """From the columns of `RECORD_HEAD`."""
    path, name, status, start, end, code, iteration, hidden, error, state = row[:10]
    head = (path, name, status, start, end, code, bool(iteration), hidden)
    return Record(
        *head, parsed(error), _ACTION_STATE.read(state) if state else None, stored=True, whole=False
    )


class StoredRows:
    """A run's rows, read in the transaction that is advancing it."""

    __slots__ = ("connection", "vault")

    def __init__(self, connection: Connection, vault: Vault) -> None:
        self.connection = connection
        self.vault = vault

    def frame(self, run: str, path: str) -> list[Record]:
        return [record_of(row) for row in _FRAME.all(self.connection, run, path)]

    def payloads(self, run: str, path: str, name: str) -> tuple[str | None, str | None]:
        return self._opened(
            run, path, name, *(_PAYLOADS.first(self.connection, run, path, name) or (None, None))
        )

    def repetitions(self, run: str, name: str, under: str) -> list[Record]:
        records = []
        for row in _REPETITIONS.all(self.connection, run, name, under, f"{under}~"):
            record = record_of(row)
            record.inputs, record.outputs = self._opened(run, record.path, name, row[10], row[11])
            record.whole = True
            records.append(record)
        return records

    def chunks(self, run: str, name: str, first: int, last: int) -> list[str]:
        name = _storable(name)
        rows = _CHUNKS.all(self.connection, run, name, first, last)
        return [self.vault.open(text, f"{run}/{name}") for (text,) in rows]

    def _opened(
        self, run: str, path: str, name: str, inputs: str | None, outputs: str | None
    ) -> tuple[str | None, str | None]:
        row = f"{run}/{path}/{name}"
        return inputs and self.vault.open(inputs, row), outputs and self.vault.open(outputs, row)


def take(
    connection: Connection, ids: Collection[str], version_of: Callable[[int], Version], *, wait: bool = True
) -> list[Run]:
    """Those that exist, locked in one order everywhere. Unless `wait`, less any that another scheduler has."""
    rows = (_TAKE if wait else _TAKE_IF_FREE).all(connection, dumps([*ids]))
    return [_run_of(row, version_of(row[2])) for row in rows]


def peek(connection: Connection, run_id: str, version_of: Callable[[int], Version]) -> Run | None:
    """The run, to be read and not changed."""
    row = _PEEK.first(connection, run_id)
    return None if row is None else _run_of(row, version_of(row[2]))


def _run_of(row: Row, version: Version) -> Run:
    run_id, _, _, trigger_id, trigger_name, reason, scheduled, start, seed, tracking_id = row[:10]
    status, phase, begun, end, revision, error, state, outputs = row[10:]
    return Run(
        *(run_id, version, trigger_id, trigger_name, reason, scheduled, start, seed),
        *(tracking_id or run_id, status, None if phase is None else Phase(phase), begun, end),
        *(parsed(error), outputs, _RUN_STATE.read(state) if state else RunState(), revision),
    )


def read_top_frames(connection: Connection, unread: Collection[Run]) -> None:
    """What each of them would ask for first, in one query."""
    frames = {run.id: run.frames.setdefault("", {}) for run in unread}
    for row in _TOP_FRAMES.all(connection, dumps([*frames])) if frames else ():
        frames[row[10]][row[1]] = record_of(row)


def exists(connection: Connection, run_id: str) -> bool:
    return _EXISTS.first(connection, run_id) is not None


def unfinished_of(connection: Connection, workflow_id: int) -> list[str]:
    return [run_id for (run_id,) in _UNFINISHED.all(connection, workflow_id)]


def count_in_phases(connection: Connection, trigger_id: int, first: Phase, last: Phase, most: int) -> int:
    return int(_PHASE.value(connection, trigger_id, int(first), int(last), most))


def oldest_in_phase(connection: Connection, trigger_id: int, phase: Phase, most: int) -> list[str]:
    return [run_id for (run_id,) in _IN_PHASE.all(connection, trigger_id, int(phase), most)]


def abort(
    connection: Connection, run_id: str, now: Instant, error: JsonObject
) -> tuple[int, RunState] | None:
    """End a run without reading it. Gives its trigger's id and its state, unless it had already ended."""
    wakes.delete_all(connection, run_id)
    _DROP_ALL_CHUNKS.run(connection, run_id)
    row = _ABORT.first(connection, run_id, now, dumps(error))
    return None if row is None else (row[0], RunState(caller=_caller_in(row[1])))


def _caller_in(state: str | None) -> Caller | None:
    """The state may be the very thing that could not be read, so the rest of it is passed over."""
    try:
        return msgspec.convert(member(parsed(state), "caller"), Caller)
    except ValueError:
        return None


def save(connection: Connection, vault: Vault, changed: Iterable[Run]) -> None:
    batch = _Batch(vault)
    for run in changed:
        batch.add(run)
        run.mark_stored()
    _ADD.many(connection, batch.new_runs)
    if _SAVE.many(connection, batch.old_runs) != len(batch.old_runs):
        raise StaleError
    _ADD_RECORD.many(connection, batch.new_records)
    _SAVE_RECORD.many(connection, batch.old_records)
    _DROP_ALL_CHUNKS.many(connection, batch.ended)
    _DROP_CHUNKS.many(connection, batch.dropped)
    _ADD_CHUNK.many(connection, batch.chunks)
    wakes.delete(connection, batch.forgotten)
    wakes.put(connection, batch.wakes)


class _Batch:
    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.new_runs: list[Row] = []
        self.old_runs: list[Row] = []
        self.new_records: list[Row] = []
        self.old_records: list[Row] = []
        self.ended: list[Row] = []
        self.dropped: list[Row] = []
        self.chunks: list[Row] = []
        self.forgotten: list[Row] = []
        self.wakes: list[Row] = []

    def add(self, run: Run) -> None:
        self._add_head(run)
        for record in run.changes.records:
            self._add_record(run.id, record)
        if run.end is None:
            self._add_chunks(run)
        elif run.revision:
            self.ended.append((run.id,))
        for (path, name, cause), wake in run.changes.wakes.items():
            if wake is not None:
                self.wakes.append(wakes.encode(self.vault, wake, run.version.workflow_id))
            elif run.revision:
                self.forgotten.append((run.id, path, name, cause.value))

    def _add_head(self, run: Run) -> None:
        phase = None if run.phase is None else int(run.phase)
        error = run.error and dumps(run.error)
        state = None if run.state == _NO_RUN_STATE else _RUN_STATE.write(run.state)
        progress = (run.status, phase, run.begun, run.end, run.revision + 1, error, state, run.outputs)
        if run.revision:
            self.old_runs.append((run.id, *progress))
            return
        tracking_id = None if run.client_tracking_id == run.id else run.client_tracking_id
        origin = (run.version.workflow_id, run.version.id, run.trigger_id, run.trigger_name, run.reason)
        self.new_runs.append((run.id, *origin, run.scheduled, run.start, run.seed, tracking_id, *progress))

    def _add_record(self, run_id: str, r: Record) -> None:
        inputs, outputs = r.inputs, r.outputs
        if r.hidden:
            row = f"{run_id}/{r.path}/{r.name}"
            if inputs and r.hidden & HIDDEN_INPUTS:
                inputs = self.vault.seal(inputs, row)
            if outputs and r.hidden & HIDDEN_OUTPUTS:
                outputs = self.vault.seal(outputs, row)
        error = r.error and dumps(r.error)
        state = None if r.state is None or r.state == _NO_ACTION_STATE else _ACTION_STATE.write(r.state)
        (self.old_records if r.stored else self.new_records).append(
            (
                run_id,
                r.path,
                r.name,
                r.status,
                r.start,
                r.end,
                r.code and _storable(r.code),
                r.iteration,
                r.hidden,
                error,
                state,
                inputs,
                outputs,
            )
        )

    def _add_chunks(self, run: Run) -> None:
        if run.revision:
            self.dropped += [(run.id, _storable(name)) for name in run.changes.dropped]
        for variable, pieces in run.changes.chunks.items():
            name = _storable(variable)
            for _, position, text, secret in pieces.values():
                stored = self.vault.seal(text, f"{run.id}/{name}") if secret else text
                self.chunks.append((run.id, name, position, stored))
