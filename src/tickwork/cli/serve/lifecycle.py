"""The server: the application, with HTTP, a log and signals around it.

Whatever can refuse the start (files, port, token, lock) comes before anything is deployed.
"""

import asyncio
import os
import socket
import ssl
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tickwork.cli.output import print_findings, print_message
from tickwork.cli.serve import greeting, process
from tickwork.cli.serve.log import ServerLog, standard_output
from tickwork.definition.checks import Checked
from tickwork.definition.source import Source
from tickwork.errors import TickworkError
from tickwork.instants import system_clock
from tickwork.runtime.application import Application, Startup
from tickwork.runtime.checking import check_together, is_deployable
from tickwork.runtime.opening import require_lock_free, server_token
from tickwork.runtime.settings import Settings
from tickwork.web.app import create_app
from tickwork.web.server import address_of, is_public, link_to, listen, serve_http

_ORPHANS_WAIT = 0.05
"""Seconds: enough for a small store's missing files to be named before the rest of the greeting."""


class Endpoint(NamedTuple):
    host: str
    port: int
    tls: ssl.SSLContext | None


def deployable(sources: Sequence[Source], settings: Settings) -> list[Checked]:
    """The workflows that pass their checks. Errors and warnings are printed."""
    passed = []
    for checked in check_together(sources, system_clock(), os.environ, settings):
        print_findings(checked.source.file, (each for each in checked.findings if each.severity != "info"))
        if is_deployable(checked):
            passed.append(checked)
        else:
            print_message(f"'{checked.source.name}' was not deployed.")
    return passed


def serve(db: str, settings: Settings, startup: Startup, endpoint: Endpoint, json_logs: bool) -> None:
    process.allow_more_open_files()
    with _listen(endpoint, db) as listener, ServerLog(standard_output(), as_json=json_logs).running() as log:
        startup = replace(startup, base_url=settings.public_url or link_to(listener, endpoint.tls))
        app = Application(db, settings)
        app.events.subscribe(log.on_events)
        asyncio.run(_serve(app, startup, listener, endpoint.tls, log))
        log.say("Stopped.")


async def _serve(
    app: Application, startup: Startup, listener: socket.socket, tls: ssl.SSLContext | None, log: ServerLog
) -> None:
    stop = process.stop_on_signals()
    try:
        await app.open()
        token = await asyncio.to_thread(server_token, app.runtime, os.environ)
        starting, stopping = (
            asyncio.create_task(app.start(startup, paused=True)),
            asyncio.create_task(stop.wait()),
        )
        await asyncio.wait([starting, stopping], return_when=asyncio.FIRST_COMPLETED)
        if stop.is_set():
            starting.cancel()
            log.say(greeting.STOPPING)
            return
        greeting.say_what_was_deployed(log, report := await starting)
        # Unless start-up had to look for orphans, a large store starts firing while they are looked for.
        naming = asyncio.create_task(
            greeting.name_orphans(log, app, report.orphans if startup.prune else None)
        )
        await asyncio.wait([naming], timeout=_ORPHANS_WAIT)
        greeting.say_where(log, app, address_of(listener, tls), startup.base_url or "", token)
        if is_public(listener) and tls is None:
            greeting.warn_of_no_tls()
        await greeting.say_what_is_next(log, app)
        log.show_workflow_changes()
        web = create_app(app, token)  # Before anything fires, so that its metrics miss nothing.
        process.tune_interpreter()
        app.resume()
        await serve_http(web, listener, stop, tls)
        log.say(greeting.STOPPING)
    finally:
        await app.stop()


def _listen(endpoint: Endpoint, db: str) -> socket.socket:
    try:
        return listen(endpoint.host, endpoint.port)
    except TickworkError:
        # If a server of this same database holds the port, choosing another port is the wrong advice.
        require_lock_free(db)
        raise
