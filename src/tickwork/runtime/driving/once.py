"""One real run to its end, in a store that is thrown away."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import closing

from tickwork.definition.workflow import Workflow
from tickwork.interpreter.model import Answer, Call
from tickwork.jsontext import Json, JsonObject
from tickwork.runtime import lookups
from tickwork.runtime.driving.scheduler import Scheduler
from tickwork.runtime.managing import deploying, operating
from tickwork.runtime.opening import scratch_runtime
from tickwork.runtime.runtime import Runtime
from tickwork.runtime.settings import Settings, make_connectors
from tickwork.runtime.showing import views
from tickwork.runtime.transaction import Transaction
from tickwork.runtime.triggers import polling
from tickwork.runtime.triggers.starting import LockedTrigger, lock_trigger


def run_once(
    workflows: Iterable[Workflow],
    name: str,
    trigger_name: str | None,
    body: Json,
    settings: Settings,
    on_start: Callable[[], None],
) -> JsonObject:
    """The view of the run. The other workflows never fire; they are there to be called. Ctrl-C cancels it."""
    with closing(scratch_runtime(settings)) as runtime:
        with runtime.write() as tx:
            for workflow in workflows:
                deploying.install(tx, _startable(workflow), enabled=True, scheduled=False)
        run_id = _start(runtime, name, trigger_name, body)
        asyncio.run(_see_through(runtime, run_id, on_start))
        with runtime.read() as tx:
            return views.run(tx, lookups.run(tx, run_id))


def _start(runtime: Runtime, name: str, trigger_name: str | None, body: Json) -> str:
    def locked(tx: Transaction) -> LockedTrigger:
        return lock_trigger(tx, lookups.workflow(tx, name), trigger_name)

    with runtime.write() as tx:
        if body is not None or not locked(tx).trigger.polls:
            return operating.run_now(tx, name, trigger_name, body).id
        call = polling.trial(locked(tx))
    answer = asyncio.run(_perform(runtime, call))
    with runtime.write() as tx:
        return polling.first_run(locked(tx), answer).id


async def _perform(runtime: Runtime, call: Call) -> Answer:
    connectors = make_connectors(runtime.settings, runtime.host.environment)
    try:
        return await connectors.perform(call)
    finally:
        await connectors.close()


def _startable(workflow: Workflow) -> Workflow:
    """Every run belongs to a trigger, so a definition that is only actions is lent one."""
    if workflow.triggers:
        return workflow
    definition = workflow.definition | {"triggers": {"manual": {"type": "Request", "kind": "Http"}}}
    return Workflow(workflow.document | {"definition": definition})


async def _see_through(runtime: Runtime, run_id: str, on_start: Callable[[], None]) -> None:
    loop, committed = asyncio.get_running_loop(), asyncio.Event()

    def on_commit(_: Transaction) -> None:
        loop.call_soon_threadsafe(committed.set)

    async def end() -> None:
        # The row is asked, since a run that is set aside ends without passing through `Transaction.ended`.
        while not await asyncio.to_thread(_has_ended, runtime, run_id):
            await committed.wait()
            committed.clear()

    runtime.listeners.append(on_commit)
    scheduler = Scheduler(runtime, make_connectors(runtime.settings, runtime.host.environment))
    # Once the run has ended, no answer is worth waiting for.
    async with scheduler.running(patience=0):
        try:
            on_start()
            await end()
        except asyncio.CancelledError:  # How asyncio.run passes on the first Ctrl-C.
            await asyncio.to_thread(_cancel, runtime, run_id)
            await end()


def _has_ended(runtime: Runtime, run_id: str) -> bool:
    with runtime.read() as tx:
        return lookups.run(tx, run_id).ended is not None


def _cancel(runtime: Runtime, run_id: str) -> None:
    with runtime.write() as tx:
        if lookups.run(tx, run_id).ended is None:
            operating.cancel(tx, run_id)
