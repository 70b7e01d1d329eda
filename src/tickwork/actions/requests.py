"""Http, Function and ApiManagement: one HTTP request, to an address or to an Azure resource."""

from tickwork.definition import calls
from tickwork.definition.types import ActionType, CallKind, Member
from tickwork.interpreter.behaviour import CALL

TYPES = (
    ActionType(
        title="Http",
        members=calls.HTTP,
        outputs=calls.ANSWER,
        calls=CallKind.HTTP,
        requests=("inputs",),
        check=calls.check_http,
        behaviour=CALL,
    ),
    ActionType(
        title="Function",
        members=(
            Member("inputs.function", dict),
            Member("inputs.functionApp", dict),
            Member("inputs.uri", str),
            *calls.REQUEST,
            Member("inputs", dict, required=True),
        ),
        outputs=calls.ANSWER,
        calls=CallKind.FUNCTION,
        requests=("inputs",),
        behaviour=CALL,
    ),
    ActionType(
        title="ApiManagement",
        members=calls.API_MANAGEMENT,
        outputs=calls.ANSWER,
        calls=CallKind.API_MANAGEMENT,
        requests=("inputs",),
        behaviour=CALL,
    ),
)
