"""Enforces a workflow's `accessControl`. The rules of its current version apply to old versions and runs too."""

from tickwork.definition.access_control import CLOSED, OPEN, AccessControl, Rule
from tickwork.errors import SignatureError, TickworkError
from tickwork.runtime import lookups
from tickwork.runtime.transaction import Transaction
from tickwork.store import workflows
from tickwork.store.workflows import WorkflowRow

_UNKNOWN = OPEN._replace(triggers=CLOSED, contents=CLOSED, actions=CLOSED)
"""For a workflow that is gone or no longer loads. Management stays open, so that it can be fixed or deleted."""


def control_of(tx: Transaction, row: WorkflowRow | None) -> AccessControl:
    workflow = lookups.current(tx, row)
    return _UNKNOWN if workflow is None else workflow.access


def control_by_uid(tx: Transaction, uid: str) -> AccessControl:
    """A deleted workflow's rules apply until its runs are removed."""
    return control_of(tx, workflows.find_by_uid(tx.connection, uid, or_deleted=True))


def require_address(
    rule: Rule, address: str, section: str, error: type[TickworkError] = SignatureError
) -> None:
    if not rule.admits(address):
        raise error(
            f"The client IP address '{address[:100]}' is not in the ranges that the workflow's"
            f" 'accessControl.{section}' allows."
        )
