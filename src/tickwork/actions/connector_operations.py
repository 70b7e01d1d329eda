"""The three ways to write an operation of a connector. `connectors/providers/` has the operations."""

from tickwork.definition import calls
from tickwork.definition.types import ActionType, CallKind
from tickwork.interpreter.behaviour import CALL

TYPES = (
    ActionType(
        title="ServiceProvider",
        members=calls.BUILT_IN,
        outputs=calls.ANSWER,
        calls=CallKind.BUILT_IN,
        behaviour=CALL,
    ),
    ActionType(
        title="ApiConnection",
        members=calls.MANAGED_BY_PATH,
        outputs=calls.ANSWER,
        calls=CallKind.MANAGED_BY_PATH,
        managed=True,
        behaviour=CALL,
    ),
    ActionType(
        title="OpenApiConnection",
        members=calls.MANAGED_BY_ID,
        outputs=calls.ANSWER,
        calls=CallKind.MANAGED_BY_ID,
        managed=True,
        behaviour=CALL,
    ),
)
