"""Scope, If, Switch and Terminate."""

from tickwork.expressions.values import a_type, to_text
from tickwork.interpreter import outcomes, secrecy
from tickwork.interpreter.execution import ActionError, Behaviour, Execution
from tickwork.interpreter.model import Record, Status, fault
from tickwork.jsontext import dig, json_type, member

_VERDICTS = {status.lower(): status for status in (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED)}


def scope(work: Execution) -> None:
    work.enter(work.step.blocks["actions"], work.path)


def condition(work: Execution) -> None:
    holds = work.step.condition()(work)
    work.keep_inputs({"expressionResult": holds})
    _branch(work, "actions" if holds else "else")


def switch(work: Execution) -> None:
    value = work.step.template("expression")(work)
    if json_type(value) not in (str, int):
        raise ActionError(
            f"A Switch needs a string or an integer, not {a_type(type(value))}.", "ExpressionEvaluationFailed"
        )
    work.keep_inputs({"expressionResult": value})
    cases = {
        key: work.step.template("cases", key.removeprefix("cases."), "case")(work)
        for key in work.step.blocks
        if key != "default"
    }
    comparable = {key: case for key, case in cases.items() if json_type(case) is json_type(value)}
    if cases and not comparable:
        _fail_branches(
            work, f"The value of '{work.name}' is {a_type(type(value))}, but none of its cases is."
        )
    else:
        _branch(work, next((key for key, case in comparable.items() if case == value), "default"))


def _fail_branches(work: Execution, cause: str) -> None:
    """Observed: when the cases cannot be compared with the value, the actions of every branch fail."""
    run, path, now = work.run, work.path, work.at
    message = f"{cause} Convert the value with string() or int()."
    error = fault("ActionConditionFailed", message)
    for block in work.step.blocks.values():
        for action in block.actions:
            run.add(Record(path, action.name, Status.FAILED, now, now, "InternalServerError", error=error))
            outcomes.skip_inside(run, action, path, now)
    work.end(Status.FAILED, "ActionFailed", fault("ActionFailed", message))


def _branch(work: Execution, taken: str) -> None:
    error = fault("ActionBranchingConditionNotSatisfied", f"'{work.name}' took another branch.")
    for key, block in work.step.blocks.items():
        if key != taken:
            outcomes.skip_block(work.run, block, work.path, work.at, error)
    work.state.branch = taken
    work.enter(work.step.blocks[taken], work.path)


def close(work: Execution, path: str) -> None:
    taken = work.step.blocks[work.state.branch or "actions"]
    work.end_container(outcomes.has_failed(taken, work.run.frame(path)))


def terminate(work: Execution) -> None:
    inputs = work.inputs()
    status = _VERDICTS.get(to_text(member(inputs, "runStatus")).lower())
    if status is None:
        raise ActionError("'runStatus' must be Succeeded, Failed or Cancelled.")
    error = None
    if status == Status.FAILED:
        given = member(inputs, "runError")
        code, message = (to_text(member(given, key)) for key in ("code", "message"))
        if work.tainted:
            code, message = (
                code if code == dig(work.step.raw, "inputs", "runError", "code") else "",
                secrecy.MASK,
            )
        error = fault(code[:255] or "Terminated", message or f"Action '{work.name}' ended the run.")
    work.verdict = (status, error and work.presentable(error))
    work.succeed("NotSpecified")


BEHAVIOURS = (
    Behaviour("Scope", scope, close=close),
    Behaviour("If", condition, close=close),
    Behaviour("Switch", switch, close=close),
    Behaviour("Terminate", terminate),
)
