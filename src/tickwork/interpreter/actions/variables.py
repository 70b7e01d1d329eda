"""The actions that change a variable. Each is one step, so parallel iterations never lose an update."""

from collections.abc import Callable, Iterable
from functools import partial

from tickwork.definition.vocabulary import VARIABLE_TYPES
from tickwork.expressions import call_function, compile_template
from tickwork.expressions.values import a_type, is_number, to_text, whole_number
from tickwork.interpreter import chunks
from tickwork.interpreter.actions.text import verbatim_text
from tickwork.interpreter.execution import ActionError, Behaviour, Execution
from tickwork.interpreter.sizes import payload
from tickwork.jsontext import Json, dig, folded, json_type, member

_FITS = folded(VARIABLE_TYPES)
# Observed: what an absent value becomes.
_EMPTY: dict[str, Json] = {"string": "", "integer": 0, "float": 0.0, "boolean": False, "array": []}


def initialize(work: Execution) -> None:
    """The variables are declared in order, so each may read those before it."""
    declared = []
    try:
        for variable in _declarations(work):
            declared.append(variable)
            _declare(work, variable)
    finally:
        if declared:
            work.keep_inputs({"variables": declared})
    work.succeed("NotSpecified")


def _declarations(work: Execution) -> Iterable[Json]:
    if isinstance(written := dig(work.step.raw, "inputs", "variables"), list):
        return (compile_template(variable)(work) for variable in written)
    computed = member(work.inputs(), "variables")
    return computed if isinstance(computed, list) else ()


def _declare(work: Execution, variable: Json) -> None:
    name, kind = to_text(member(variable, "name")), to_text(member(variable, "type")).lower()
    work.tainted |= bool(work.step.secured) or work.reveals(payload(variable))
    if kind not in _FITS:
        raise ActionError(f"Variable '{name}' needs one of the types {', '.join(_FITS)}.")
    value = member(variable, "value")
    _assign(work, name, kind, _EMPTY.get(kind) if value is None else value)


def _assign(work: Execution, name: str, kind: str, value: Json) -> None:
    if json_type(value) not in _FITS[kind]:
        raise ActionError(
            f"Variable '{name}' is of type {kind.title()}, and cannot take {a_type(type(value))}."
        )
    chunks.assign_variable(work.run, name, kind, value, work.tainted)


def _updating(update: Callable[[Execution, str, str, Json], None]) -> Callable[[Execution], None]:
    def start(work: Execution) -> None:
        inputs = work.inputs()
        name = to_text(member(inputs, "name"))
        update(work, name, chunks.variable_head(work.run, name).type, member(inputs, "value"))
        work.succeed("NotSpecified")

    return start


def _set(work: Execution, name: str, kind: str, value: Json) -> None:
    _assign(work, name, kind, value)
    work.keep_outputs({"body": {"name": name, "value": value}})


def _count(function: str, work: Execution, name: str, kind: str, amount: Json) -> None:
    _require(name, kind, "integer", "float")
    if amount is None and dig(work.step.raw, "inputs", "value") is None:
        amount = 1  # Only where the definition gives no amount. One that comes out as null is an error.
    step = amount if is_number(amount) else whole_number(amount)
    if step is None:
        raise ActionError(f"Variable '{name}' changes by a number, not by {a_type(type(amount))}.")
    _set(work, name, kind, call_function(function, work, work.variable(name), step))


def _append_text(work: Execution, name: str, kind: str, value: Json) -> None:
    _require(name, kind, "string")
    chunks.append_to_variable(work.run, name, verbatim_text(value), work.tainted)


def _append_item(work: Execution, name: str, kind: str, value: Json) -> None:
    _require(name, kind, "array")
    if value is None or isinstance(value, list):
        raise ActionError(f"Array variable '{name}' cannot have {a_type(type(value))} appended to it.")
    chunks.append_to_variable(work.run, name, value, work.tainted)


def _require(name: str, kind: str, *allowed: str) -> None:
    if kind not in allowed:
        wanted = " or ".join(each.title() for each in allowed)
        raise ActionError(f"Variable '{name}' is of type {kind.title()}, and this action needs {wanted}.")


BEHAVIOURS = (
    Behaviour("InitializeVariable", initialize),
    Behaviour("SetVariable", _updating(_set)),
    Behaviour("IncrementVariable", _updating(partial(_count, "add"))),
    Behaviour("DecrementVariable", _updating(partial(_count, "sub"))),
    Behaviour("AppendToStringVariable", _updating(_append_text)),
    Behaviour("AppendToArrayVariable", _updating(_append_item)),
)
