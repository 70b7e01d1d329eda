"""The parts of a trigger's record that follow from its definition, and so are not stored with each run."""

from collections.abc import Mapping
from contextlib import suppress

from tickwork.definition.operations import Trigger, members
from tickwork.definition.workflow import Workflow, WorkflowContext
from tickwork.expressions import ExpressionError
from tickwork.interpreter import secrecy
from tickwork.interpreter.model import Record
from tickwork.interpreter.secret_answers import Exposure, exposure
from tickwork.jsontext import JsonObject


def trigger_inputs(
    workflow: Workflow, trigger: Trigger, environment: Mapping[str, str]
) -> tuple[JsonObject, bool]:
    """The inputs with their credentials masked, and whether they are secret all the same.

    One that reads the clock or the previous poll would not come out as it was sent, so it is left out.
    """
    inputs, tainted = {}, False
    for key in members(trigger.raw.get("inputs")):
        context = WorkflowContext(workflow, environment)
        with suppress(ExpressionError):
            inputs[key] = trigger.template("inputs", key)(context)
            if context.tainted and key.lower() == "authentication":
                inputs[key] = {"type": secrecy.MASK}
            tainted |= context.tainted
    exposed = tainted and exposure(trigger, context, "inputs") > Exposure.CREDENTIAL
    return secrecy.masked(inputs), exposed or "inputs" in trigger.secured


def trigger_code(trigger: Trigger, record: Record | None) -> str | None:
    """Observed: a Request trigger has none."""
    if trigger.type.takes_requests:
        return None
    return "OK" if record is None else record.code
