"""Carrying out a connector's operation: on its connection's own threads, or by forwarding it to Azure."""

import asyncio
import logging
import math
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tickwork.connectors.http import Http
from tickwork.connectors.options import ConnectionSettings, ConnectorOptions, Credential
from tickwork.connectors.policy import Policy
from tickwork.connectors.providers import resolving
from tickwork.connectors.providers.catalog import (
    Entry,
    Match,
    arguments_in,
    declared_for,
    recognise,
    with_fetch,
)
from tickwork.connectors.providers.connection import secrets_in
from tickwork.connectors.providers.encodings import decoded
from tickwork.connectors.providers.naming import target_of
from tickwork.connectors.providers.request import NextPage, Request, Values, plain
from tickwork.connectors.providers.table import Connector, Managed, Poll, ServiceError
from tickwork.connectors.providers.vetting import refuse_in_a_run
from tickwork.connectors.threads import Threads, on_a_daemon
from tickwork.connectors.tokens import TokenError
from tickwork.definition.codes import Code
from tickwork.definition.operations import Operation, members
from tickwork.definition.types import CallKind
from tickwork.definition.workflow import WorkflowContext
from tickwork.errors import TickworkError
from tickwork.expressions.values import to_text
from tickwork.instants import SECOND
from tickwork.interpreter import bodies
from tickwork.interpreter.model import Answer, Call, fault
from tickwork.interpreter.trigger_calls import Acknowledge, Fetch, Purpose, Trial
from tickwork.jsontext import dumps, folded

_AUDIENCE = "https://management.azure.com/"
_CLOSING_SECONDS = 2

log = logging.getLogger("tickwork")


class Providers:
    def __init__(self, options: ConnectorOptions, environment: Mapping[str, str], http: Http) -> None:
        self._options = options
        self._environment = environment
        self._http = http
        self._policy = Policy(options, environment)
        self._clients: dict[tuple[int, str, str], _Client] = {}

    async def perform(self, call: Call) -> Answer:
        workflow, options, kind = call.version.workflow, self._options, call.kind
        context = WorkflowContext(workflow, self._environment)
        operation = (workflow.actions if call.run else workflow.triggers)[call.name.lower()]
        target = target_of(kind, call.inputs, operation.raw.get("inputs"), workflow)
        target = resolving.with_stated_api(target, options)
        match = recognise(kind, target.service, call.inputs, trigger=not call.run)
        if match and (found := resolving.connection_for(kind, target, options, context)):
            resolving.check_needs(match.entry, found)
            return await self._client(match, found).perform(match, call, operation, context)
        if forwarding := resolving.forwarding_for(kind, target, options, context):
            return await self._forward(call, forwarding)
        if match:
            raise resolving.missing(target, match.entry)
        raise TickworkError(resolving.lacking(kind, target, call.inputs), Code.UnsupportedOperation.name)

    async def close(self) -> None:
        clients, self._clients = self._clients.values(), {}
        await asyncio.gather(*(client.close() for client in clients))

    def _client(self, match: Match, found: ConnectionSettings) -> "_Client":
        """Two projects may give one name to different connections, so the values are part of the key."""
        key = id(match.entry.connector), found.name, dumps(found.values)
        if key not in self._clients:
            loop = asyncio.get_running_loop()

            def token(credential: Credential, audience: str) -> str:
                return asyncio.run_coroutine_threadsafe(
                    self._http.tokens.get(credential, audience), loop
                ).result()

            local = resolving.read_connection(match.entry, found, self._policy, token)
            self._clients[key] = _Client(match.entry.connector, found, local)
        return self._clients[key]

    async def _forward(self, call: Call, forwarding: resolving.Forwarding) -> Answer:
        """As Azure's Standard runtime does: the action's request, below the connection's runtime URL."""
        inputs, authentication = folded(call.inputs), forwarding.authentication
        if forwarding.identity:
            token = await self._http.tokens.get(forwarding.identity, _AUDIENCE)
            authentication = {"type": "Raw", "value": f"Bearer {token}"}
        path = to_text(inputs.get("path")).strip()
        if ".." in path.partition("?")[0].lower().replace("%2e", ".").replace("\\", "/").split("/"):
            raise TickworkError("'path' may not hold '..', which would lead out of the connection.")
        inputs |= {
            "uri": f"{forwarding.url.strip().rstrip('/')}/{path.removeprefix('/')}",
            "method": inputs.get("method") or "GET",
            "authentication": authentication,
        }
        keys = list(secrets_in(forwarding.authentication))
        return await self._http.perform(call._replace(inputs=inputs, secret=True), keys)


class _Client:
    """One connector's use of one connection."""

    def __init__(self, connector: Connector, found: ConnectionSettings, local: resolving.Local) -> None:
        self._connector, self._found, self._local = connector, found, local
        self._threads = Threads(local.threads)
        self._opening = threading.Lock()
        self._opened: list[Any] = []

    async def perform(
        self, match: Match, call: Call, operation: Operation, context: WorkflowContext
    ) -> Answer:
        deadline = time.monotonic() + self._local.timeout
        try:
            async with asyncio.timeout(self._local.timeout):
                return await (
                    await self._threads.start(self._answer, match, call, operation, context, deadline)
                )
        except TimeoutError:
            message = f"Connection '{self._found.name}' gave no answer within {self._local.timeout:g} s."
            return self._failure(ServiceError(message, 504))

    async def close(self) -> None:
        for client in self._opened:
            with suppress(Exception):  # The process is ending, and a service that is down must not hold it.
                await asyncio.wait_for(
                    asyncio.wrap_future(on_a_daemon(self._connector.close, client)), _CLOSING_SECONDS
                )

    def _answer(
        self, match: Match, call: Call, operation: Operation, context: WorkflowContext, deadline: float
    ) -> Answer:
        try:
            written = with_fetch(operation.type, members(operation.raw.get("inputs")))
            refuse_in_a_run(call.kind, call.inputs, match, self._local.settings, written, context)
            request = _request(match, call, operation, context)
            request.deadline, request.app_setting = deadline, context.app_setting
            with self._opening:
                if not self._opened:
                    self._opened.append(self._connector.open(self._local.settings))
            if time.monotonic() >= request.deadline:
                raise ServiceError("The time ran out before the operation began.", 504)
            answer = _operate(self._opened[0], match.entry, request, call.purpose)
            # What is not JSON is to fail here, and not in a commit that others share.
            dumps(answer._replace(body=None) if bodies.is_large(answer.body) else answer)
            return answer
        except Exception as error:
            return self._failure(self._explained(error, call))

    def _explained(self, error: Exception, call: Call) -> ServiceError:
        if isinstance(error, ServiceError):
            return error
        if isinstance(error, TickworkError):
            return ServiceError(error.message, transient=isinstance(error, TokenError) and error.transient)
        if explained := self._connector.explain(error):
            return explained
        if isinstance(error, OSError):
            return ServiceError(f"Connection '{self._found.name}' failed: {error}", transient=True)
        # Not the error's own words, which may quote the workflow's secure data.
        trace = "".join(traceback.format_tb(error.__traceback__))
        log.error(
            "'%s' met %s in the %s connector:\n%s", call.name, type(error), self._connector.title, trace
        )
        return ServiceError(f"The {self._connector.title} connector failed: {type(error).__name__}: {error}")

    def _failure(self, error: ServiceError) -> Answer:
        message = resolving.without_secrets(error.message, self._found)
        return Answer(error.status, error=fault(error.code, message), transient=error.transient)


def _request(match: Match, call: Call, operation: Operation, context: WorkflowContext) -> Request:
    """With each declared parameter in its format: Base64 is marked, and content that is left out is empty."""
    kind, spelling, values, body = call.kind, match.entry.spelling, match.values, match.body
    if declared := declared_for(kind, spelling):
        given = arguments_in(kind, call.inputs, spelling)
        if ":byte" in str(spelling.parameters):
            written = arguments_in(kind, operation.raw.get("inputs"), spelling)
            given = decoded(declared, given, written, operation, context.subject)
        empty = {each.name: "" for each in declared.values() if each.format == "binary"}
        values = empty | values | members(given)
        if isinstance(spelling, Managed):
            name = "body" if kind == CallKind.MANAGED_BY_PATH else spelling.body
            body = Values(values).get(name) if plain(name) in declared else body
    if call.follow and call.run:
        return NextPage(values, body, call.tracking_id, call.follow)
    cursor = call.purpose.cursor if isinstance(call.purpose, Fetch) else None
    return Request(values, body, cursor, call.tracking_id)


def _operate(client: object, entry: Entry, request: Request, purpose: Purpose | None) -> Answer:
    operation, adapter = entry.operation, entry.spelling.adapter
    if not operation.trigger:
        body = adapter(client, request)
        if isinstance(request, NextPage) and not request.heeded:
            raise ServiceError(
                f"'{operation.title}' gave a next link, but cannot follow it: it would give its first page again."
            )
        return Answer(200, body=body)
    if isinstance(purpose, Acknowledge):
        if operation.acknowledge:
            operation.acknowledge(client, purpose.receipts)
        return Answer(202)
    if isinstance(purpose, Trial):
        request.trial, request.since = True, -math.inf
    elif isinstance(purpose, Fetch) and purpose.since:
        request.since = purpose.since / SECOND
    poll: Poll = adapter(client, request)
    while request.trial and poll.body is None and poll.more and time.monotonic() < request.deadline:
        request.cursor = poll.cursor
        poll = adapter(client, request)
    return Answer(
        202 if poll.body is None and not poll.failure else 200,
        {"Retry-After": "0"} if poll.more else {},
        poll.body,
        fault(ServiceError.code, poll.failure) if poll.failure else None,
        cursor=poll.cursor,
        receipts=poll.receipts or None,
    )
