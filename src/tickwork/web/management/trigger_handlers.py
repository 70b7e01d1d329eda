"""The handlers for triggers and their histories."""

from starlette.responses import Response

from tickwork.interpreter.run import Run
from tickwork.jsontext import JsonObject, dig, dumps
from tickwork.runtime import lookups, replies
from tickwork.runtime.managing import operating, redaction
from tickwork.runtime.rows import TriggerRow, WorkflowRow
from tickwork.runtime.showing import queries
from tickwork.runtime.transaction import Transaction
from tickwork.web.intake import in_read, in_write, read_value
from tickwork.web.management import workflow_shapes as shapes
from tickwork.web.management.asking import Ask, answer, reads, writes
from tickwork.web.management.paging import Page
from tickwork.web.management.run_shapes import Shapes


def _named(tx: Transaction, ask: Ask) -> tuple[WorkflowRow, TriggerRow]:
    owner = ask.workflow(tx)
    return owner, lookups.trigger(tx, owner, ask.names["trigger"])


@reads
def list_all(tx: Transaction, ask: Ask) -> JsonObject:
    owner, page = ask.workflow(tx), Page(tx, ask)
    rows = queries.list_triggers(tx, owner, page.after)
    return page.of(
        rows, lambda row: row.name, lambda rows: (shapes.trigger(tx, ask, owner, row) for row in rows)
    )


@reads
def get(tx: Transaction, ask: Ask) -> JsonObject:
    return shapes.trigger(tx, ask, *_named(tx, ask))


@reads
def schema(tx: Transaction, ask: Ask) -> JsonObject:
    version, trigger = tx.trigger_of(_named(tx, ask)[1])
    written = redaction.scrubbed(dig(trigger.raw, "inputs", "schema"), version.workflow)
    return {"title": trigger.name, "content": dumps(written or {})}


async def run(ask: Ask) -> Response:
    """It reads the body itself, since that may be a large value."""
    body, secret = await read_value(ask.request, *await in_read(ask.request, _id_and_secrets, ask))
    return await in_write(
        ask.request,
        lambda tx: _accepted(operating.fire(tx, ask.workflow(tx), ask.names["trigger"], body, secret)),
    )


def _id_and_secrets(tx: Transaction, ask: Ask) -> tuple[int, list[str]]:
    owner = ask.workflow(tx)
    return owner.id, tx.version(owner.version_id).workflow.secrets


@writes
def reset(tx: Transaction, ask: Ask) -> Response:
    operating.reset(tx, ask.workflow(tx), ask.names["trigger"])
    return answer()


@reads
def list_histories(tx: Transaction, ask: Ask) -> JsonObject:
    owner, trigger = _named(tx, ask)
    page = Page(tx, ask, "Status", "StartTime", "ClientTrackingId")
    entries = queries.list_history(tx, trigger, page.runs_of(owner.id), page.most)
    return page.of(entries, lambda entry: entry.id, Shapes(tx, ask, owner).histories)


@reads
def get_history(tx: Transaction, ask: Ask) -> JsonObject:
    owner, trigger = _named(tx, ask)
    return next(Shapes(tx, ask, owner).histories([lookups.entry(tx, trigger, ask.names["history"])]))


@writes
def resubmit(tx: Transaction, ask: Ask) -> Response:
    return _accepted(
        operating.resubmit_entry(tx, lookups.entry(tx, _named(tx, ask)[1], ask.names["history"]))
    )


def _accepted(started: Run | None) -> Response:
    if started:
        replies.leave_unattended(started)
    return answer(status=202, headers={"x-ms-workflow-run-id": started.id} if started else None)
