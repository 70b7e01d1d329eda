"""The handlers for workflows and their versions."""

import logging

from starlette.responses import Response

from tickwork.errors import NotFoundError, TickworkError
from tickwork.instants import parse_instant
from tickwork.jsontext import JsonObject, member
from tickwork.runtime import lookups
from tickwork.runtime.managing import deploying, editing
from tickwork.runtime.rows import WorkflowRow
from tickwork.runtime.showing import queries
from tickwork.runtime.transaction import Transaction
from tickwork.runtime.triggers import callbacks
from tickwork.web.access import may_manage, require_manager
from tickwork.web.intake import in_read, in_write
from tickwork.web.management import workflow_shapes as shapes
from tickwork.web.management.asking import Ask, answer, reads, writes
from tickwork.web.management.paging import Page

_ENABLED = {None: None, "Enabled": True, "Disabled": False}

log = logging.getLogger("tickwork")


@reads
def list_all(tx: Transaction, ask: Ask) -> JsonObject:
    page, rows = Page(tx, ask, "State"), []
    if (state := page.wanted.state) in _ENABLED:
        group = ask.names.get("group")
        rows = queries.list_workflows(tx, page.after, page.most, group=group, enabled=_ENABLED[state])
    return page.of(rows, lambda row: row.name.lower(), lambda rows: (_listed(tx, ask, row) for row in rows))


def _listed(tx: Transaction, ask: Ask, row: WorkflowRow) -> JsonObject:
    """One that the caller may not manage is only named."""
    return shapes.workflow(tx, ask, row) if may_manage(tx, ask.request, row) else shapes.reference(ask, row)


@reads
def get(tx: Transaction, ask: Ask) -> JsonObject:
    return shapes.workflow(tx, ask, ask.workflow(tx))


def _draft(tx: Transaction, ask: Ask) -> editing.Draft:
    require_manager(tx, ask.request, lookups.workflow_or_none(tx, ask.names["workflow"]))
    return editing.draft(tx, ask.names["group"], ask.names["workflow"], ask.body)


async def put(ask: Ask) -> Response:
    draft = await in_read(ask.request, _draft, ask)
    result = await in_write(ask.request, editing.save, draft)
    for finding in draft.ignored:
        log.warning("%s: %s", result.workflow.name, finding.message)
    shown = await in_read(ask.request, shapes.workflow, ask, result.workflow)
    return answer(shown, 201 if result.change == "created" else 200)


@reads
def validate(tx: Transaction, ask: Ask) -> None:
    _draft(tx, ask)


async def patch(ask: Ask) -> Response:
    body = _options(ask)
    if member(body, "properties"):
        message = "PATCH changes tags alone. Use PUT for the definition, and enable or disable for the state."
        raise TickworkError(message, "PatchWorkflowPropertiesNotSupported")
    if (tags := member(body, "tags")) is not None:
        await in_write(ask.request, lambda tx: editing.retag(tx, ask.workflow(tx), tags))
    return await get(ask)


@writes
def delete(tx: Transaction, ask: Ask) -> Response:
    try:
        row = ask.workflow(tx)
    except NotFoundError:
        return answer(status=204)
    deploying.delete(tx, row.name)
    return answer()


@writes
def enable(tx: Transaction, ask: Ask) -> Response:
    deploying.set_enabled(tx, ask.workflow(tx).name, True)
    return answer()


@writes
def disable(tx: Transaction, ask: Ask) -> Response:
    deploying.set_enabled(tx, ask.workflow(tx).name, False)
    return answer()


@reads
def callback_url(tx: Transaction, ask: Ask) -> JsonObject:
    """Of the workflow, of one trigger, or of one trigger in one version."""
    body = _options(ask)
    not_after = member(body, "notAfter")
    return callbacks.callback_url(
        tx,
        ask.workflow(tx),
        ask.names.get("trigger"),
        ask.base_url,
        key_type=member(body, "keyType"),
        not_after=None if not_after is None else parse_instant(str(not_after)),
        version=ask.names.get("version"),
    )


@writes
def regenerate_key(tx: Transaction, ask: Ask) -> Response:
    callbacks.regenerate_key(tx, ask.workflow(tx), member(_options(ask), "keyType"))
    return answer()


def _options(ask: Ask) -> JsonObject:
    if not isinstance(ask.body, dict | None):
        raise TickworkError("The body must be a JSON object.", "InvalidRequestContent")
    return ask.body or {}


@reads
def list_versions(tx: Transaction, ask: Ask) -> JsonObject:
    owner, page = ask.workflow(tx), Page(tx, ask)
    rows = queries.list_versions(tx, owner, page.after, page.most)
    return page.of(
        rows, lambda row: row.name, lambda rows: (shapes.version(tx, ask, owner, row) for row in rows)
    )


@reads
def get_version(tx: Transaction, ask: Ask) -> JsonObject:
    owner = ask.workflow(tx)
    return shapes.version(tx, ask, owner, lookups.version(tx, owner, ask.names["version"]))
