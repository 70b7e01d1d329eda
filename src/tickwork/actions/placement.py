"""A check that Response and Terminate share."""

from tickwork.definition.codes import Code
from tickwork.definition.fields import Findings
from tickwork.definition.operations import Action


def not_in_a_loop(action: Action) -> Findings:
    if action.loops:
        message = (
            f"A {action.type.title} action may not be in a loop. Move it out of '{action.loops[0].name}'."
        )
        yield Code.MisplacedAction.at(action.path, message)
