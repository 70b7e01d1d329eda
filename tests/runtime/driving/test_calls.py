"""Under the real clock, a call that nobody awaits any more is hung up on."""

import asyncio
from contextlib import asynccontextmanager, closing

from tests.world import KEY, REQUEST, act, http
from tickwork.definition.loading import source_from_json
from tickwork.runtime import checking
from tickwork.runtime.application import Application
from tickwork.runtime.managing import deploying, operating
from tickwork.runtime.opening import open_runtime

ENVIRONMENT = {"TICKWORK_KEY": KEY}


@asynccontextmanager
async def silent_host():
    """Gives its URL, and a queue that has both ends of each connection once a request has come on it."""
    connections = asyncio.Queue()

    async def accept(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        connections.put_nowait((reader, writer))

    async with asyncio.timeout(60), await asyncio.start_server(accept, "127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", connections


async def hung_up(connection):
    reader, writer = connection
    with closing(writer):
        return await reader.read() == b""


def start_run(runtime, actions):
    with runtime.write() as tx:
        source = source_from_json({"triggers": {"T": REQUEST}, "actions": actions}, "w")
        deploying.deploy(tx, checking.check(source, tx.now, {}))
    with runtime.write() as tx:
        return operating.run_now(tx, "w").id


def test_a_cancel_from_another_process_hangs_up(location):
    async def main():
        async with silent_host() as (url, connections), Application(location, environment=ENVIRONMENT):
            with closing(open_runtime(location, environment=ENVIRONMENT)) as other:
                run_id = start_run(other, {"Call": http(uri=url)})
                connection = await connections.get()
                with other.write() as tx:
                    operating.cancel(tx, run_id)
            assert await hung_up(connection)

    asyncio.run(main())


def test_a_timeout_that_another_node_applies_hangs_up(postgres):
    location = postgres.new_url()

    async def main():
        async with silent_host() as (url, connections), Application(location, environment=ENVIRONMENT) as app:
            start_run(app.runtime, {"Call": http(uri=url) | {"limit": {"timeout": "PT1H"}}})
            connection = await connections.get()
            app.scheduler.engine.paused = True
            async with Application(location, environment=ENVIRONMENT) as other:
                with other.runtime.database.write() as store:
                    store.exec_driver_sql("UPDATE wakes SET due = 1 WHERE cause = 'timeout'")
                assert await hung_up(connection)

    asyncio.run(main())


def test_a_terminate_hangs_up_and_a_call_that_hangs_holds_up_no_other_in_its_job(location):
    async def main():
        async with (
            silent_host() as (url, connections),
            Application(location, environment=ENVIRONMENT) as app,
        ):
            ends = {f"End{name}": act("Terminate", name, runStatus="Succeeded") for name in "AB"}
            start_run(app.runtime, {"A": http(uri=url), "B": http(uri=url)} | ends)
            (_, writer), hanging = await connections.get(), await connections.get()
            with closing(writer):
                writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
                assert await hung_up(hanging)

    asyncio.run(main())


def test_a_job_that_its_own_node_gets_again_outlives_that_node(postgres):
    """As after a database restart, during which its heartbeat lapsed."""
    location = postgres.new_url()

    async def main():
        async with silent_host() as (url, connections):
            async with Application(location, environment=ENVIRONMENT, drain_seconds=0) as app:
                query = app.runtime.database.query
                start_run(app.runtime, {"Call": http(uri=url)})
                first = await connections.get()
                query("UPDATE pgqueuer SET status = 'queued'")
                while query("SELECT 1 FROM pgqueuer WHERE status = 'queued'"):
                    await asyncio.sleep(0.01)
                start_run(app.runtime, {"Call": http(uri=url)})  # A later job, whose end is recorded later.
                with closing((await connections.get())[1]) as writer:
                    writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
                while query("SELECT 1 FROM pgqueuer WHERE id > 1"):
                    await asyncio.sleep(0.01)
                assert query("SELECT status FROM pgqueuer") == [{"status": "picked"}]
                other = Application(location, environment=ENVIRONMENT, drain_seconds=0)
                await other.start()
            try:
                assert await hung_up(first)
                (await connections.get())[1].close()
            finally:
                await other.stop()

    asyncio.run(main())
