"""Query, Select and Table: an expression for each item of an array.

A long array is worked through a slice to a step, so that it takes turns with other runs. Meanwhile its inputs
and results wait as chunks, since a record is written whole at every step that it lasts.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tickwork import limits
from tickwork.errors import TickworkError
from tickwork.expressions import ExpressionError, compile_template
from tickwork.expressions.values import a_type, to_text
from tickwork.interpreter import chunks, sizes
from tickwork.interpreter.actions import tables
from tickwork.interpreter.execution import ActionError, Behaviour, Execution
from tickwork.interpreter.model import HIDDEN_INPUTS
from tickwork.jsontext import Json, JsonObject, dig, loads, member

SLICE = 200


class PerItem(NamedTuple):
    key: str
    """The input that is evaluated for each item."""
    result: Callable[[Json], Json]
    """From that input's value, what is kept for the item."""
    body: Callable[[Execution, JsonObject, list[Json]], Json]
    """From the other inputs and what was kept, the action's body."""
    code: str = "NotSpecified"
    """Of the action when it succeeds (observed)."""


def _start(kind: PerItem, work: Execution) -> None:
    inputs = work.inputs(without=(kind.key,))
    items = member(inputs, "from")
    if not isinstance(items, list):
        raise ActionError(f"'from' must be an array, not {a_type(type(items))}.")
    count, text = _slice(kind, work, items, 0)
    if count == len(items):
        _finish(kind, work, inputs, loads(text))
        return
    written, work.record.inputs = work.record.inputs, None
    assert written is not None
    chunks.add_part(work.run, work.record, written)
    _keep_slice(work, count, text)
    work.resume_soon()


def _resume(kind: PerItem, work: Execution) -> None:
    run, record = work.run, work.record
    inputs = chunks.first_part(run, record)
    items, work.salt = member(inputs, "from"), work.state["done"]
    try:
        _keep_slice(work, *_slice(kind, work, items, work.state["done"], work.state["chars"]))
    except TickworkError:
        work.keep_inputs(inputs)
        raise
    if work.state["done"] < len(items):
        work.resume_soon()
        return
    work.keep_inputs(inputs)
    results = [result for part in chunks.parts(run, record, 1) for result in part]
    _finish(kind, work, inputs, results)


def _finish(kind: PerItem, work: Execution, inputs: JsonObject, results: list[Json]) -> None:
    work.keep_outputs({"body": kind.body(work, inputs, results)})
    work.succeed(kind.code)


def _slice(kind: PerItem, work: Execution, items: list[Json], first: int, chars: int = 0) -> tuple[int, str]:
    """How many items one step gets through, and their results as JSON text, which is measured as it grows."""
    template, texts = work.step.template("inputs", kind.key), []
    for item in items[first : first + SLICE]:
        work.element = (item,)
        texts.append(sizes.payload(kind.result(template(work))))
        chars += len(texts[-1])
        if chars > limits.VALUE_CHARS:
            raise ActionError(f"The result is over the limit of {limits.VALUE_CHARS:,} characters.")
        if work.effort > sizes.STEP_BUDGET:
            break
    work.element = None
    return len(texts), f"[{','.join(texts)}]"


def _keep_slice(work: Execution, count: int, text: str) -> None:
    state = work.state
    state.update(done=state.get("done", 0) + count, chars=state.get("chars", 0) + len(text))
    work.tainted |= work.reveals(text)
    work.record.hidden |= HIDDEN_INPUTS * work.tainted
    chunks.add_part(work.run, work.record, text)


def _verdict(kept: Json) -> bool:
    if not isinstance(kept, bool):
        raise ExpressionError(f"'where' must give true or false, not {a_type(type(kept))}.")
    return kept


def _filtered(_: Execution, inputs: JsonObject, verdicts: list[Json]) -> Json:
    return [item for item, kept in zip(member(inputs, "from"), verdicts, strict=True) if kept]


def _cells(columns: Json) -> Json:
    return [member(column, "value") for column in columns] if isinstance(columns, list) else None


def _table(work: Execution, inputs: JsonObject, rows: list[Json]) -> Json:
    written = dig(work.step.raw, "inputs", "columns")
    if isinstance(written, list):
        written = [{"header": member(column, "header")} for column in written]
    if columns := compile_template(written)(work):
        if not isinstance(columns, list):
            raise ActionError(f"'columns' must be an array, not {a_type(type(columns))}.")
        table = tables.Table([to_text(member(column, "header")) for column in columns], rows)
    else:
        table = tables.of_objects(member(inputs, "from"))
    match to_text(member(inputs, "format")).lower():
        case "html":
            return tables.as_html(table)
        case "csv":
            return tables.as_csv(table, raw=work.run.host.raw_csv)
    raise ActionError("'format' must be CSV or HTML.")


def _behaviour(title: str, kind: PerItem) -> Behaviour:
    return Behaviour(title, partial(_start, kind), resume=partial(_resume, kind), weight=25)


BEHAVIOURS = (
    _behaviour("Query", PerItem("where", _verdict, _filtered)),
    _behaviour("Select", PerItem("select", lambda value: value, lambda _, __, values: values)),
    _behaviour("Table", PerItem("columns", _cells, _table, "OK")),
)
