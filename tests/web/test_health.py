import asyncio

import aiohttp

from tickwork.runtime.application import Application
from tickwork.web.app import create_app
from tickwork.web.server import address_of, listen, serve_http


def test_health_fails_while_ticks_do_and_leaves_the_details_to_the_log(tmp_path, caplog, monkeypatch):
    app = Application(str(tmp_path / "tickwork.db"), environment={})

    def forbid_writing(setting):
        with app.runtime.database._take_writer() as connection:
            connection.exec_driver_sql(f"PRAGMA query_only={setting}")

    async def body_once(session, status):
        while True:
            async with session.get("/healthz") as response:
                if response.status == status:
                    return await response.json()
            await asyncio.sleep(0.02)

    async def main():
        stop, listener = asyncio.Event(), listen("127.0.0.1", 0)
        async with asyncio.timeout(60), app:
            serving = asyncio.create_task(serve_http(create_app(app, "token"), listener, stop))
            async with aiohttp.ClientSession(address_of(listener)) as session:
                forbid_writing("ON")
                cause = (await body_once(session, 503))["cause"]
                assert cause == "The database cannot be used. The server's log says why."
                assert "read-only" in caplog.text
                forbid_writing("OFF")
                assert await body_once(session, 200) == {"status": "ok"}
                monkeypatch.setattr(app.scheduler.engine, "tick", lambda: {}["hunter2"])
                assert "hunter2" not in str(await body_once(session, 503))
            stop.set()
            await serving

    asyncio.run(main())
