"""Links that open the inputs or the outputs of one action, or a trigger's outputs, for a few hours."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from tickwork import limits
from tickwork.errors import NotFoundError
from tickwork.instants import SECOND, whole_seconds
from tickwork.interpreter.model import HIDDEN_INPUTS, HIDDEN_OUTPUTS
from tickwork.jsontext import without_charsets
from tickwork.runtime import access, signatures
from tickwork.runtime.transaction import Transaction
from tickwork.store import measured, workflows

SIDES = {"inputs": HIDDEN_INPUTS, "outputs": HIDDEN_OUTPUTS}
"""Each with the flag that hides it."""


class Content(NamedTuple):
    uid: str
    run: str
    side: str
    action: str
    """Empty for the trigger."""
    repetition: str

    @property
    def permit(self) -> str:
        run, side, action, repetition = (quote(part, safe="", errors="replace") for part in self[1:])
        return f"/runs/{run}/actions/{action}/repetitions/{repetition}/contents/{side}/read"


def link(tx: Transaction, content: Content, base_url: str) -> str:
    expiry = whole_seconds(tx.now) + limits.CONTENT_LINK_SECONDS * SECOND
    query = {
        key: value for key, value in (("action", content.action), ("repetition", content.repetition)) if value
    }
    query |= signatures.signed(tx.vault, content.uid, signatures.RUN_KEY, content.permit, expiry)
    return signatures.address(
        base_url, f"/workflows/{content.uid}/runs/{content.run}/contents/{content.side}", query
    )


def read(tx: Transaction, content: Content, query: Mapping[str, str], caller_address: str = "") -> str | None:
    """Its JSON text, if `query` opens it. Secure data is never linked, so no signature opens that."""
    signatures.require(tx.vault, content.uid, [signatures.RUN_KEY], content.permit, query, tx.now)
    key = (content.run, content.repetition, content.action)
    step = (
        measured.at(tx.connection, tx.vault, *key)
        if workflows.find_by_uid(tx.connection, content.uid)
        else None
    )
    # An action that was linked while it ran may have met a secret since.
    if step is None or content.side not in SIDES or step.record.hidden & SIDES[content.side]:
        raise NotFoundError("What this link led to is no longer kept.", "WorkflowRunNotFound")
    access.require_address(access.control_by_uid(tx, content.uid).contents, caller_address, "contents")
    text = dict(zip(SIDES, tx.rows.payloads(*key), strict=True))[content.side]
    return text and without_charsets(text)
