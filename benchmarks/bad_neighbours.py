"""Workflows that do their worst. Every address in them is on a loopback server of the benchmark's own."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tests.receiver import Reply
from tests.world import REQUEST, act, chain, compose, every, foreach, http

MEGABYTE = 10**6
STEPS = "def spin():\n    while True:\n        pass\n"
SETTINGS = '[python]\nSpin = "steps.py:spin"\n'


@dataclass(frozen=True)
class Neighbour:
    what: str
    actions: dict[str, Any]
    """`@{triggerBody().files}` is a server that answers with `reply`; `@{parameters('silent')}` never answers."""
    workflows: int = 1
    runs: int = 1
    """How many of each workflow are started by a request."""
    trigger: dict[str, Any] = field(default_factory=lambda: REQUEST)
    body: Callable[[], dict[str, Any]] = dict
    reply: Callable[[], Callable[[Any], Reply]] = lambda: lambda _: Reply()
    unreadable: dict[str, Any] | None = None
    """Another workflow, whose stored definition is damaged before the server starts."""
    seconds: int = 15
    """For how long it is watched."""


def _large_json() -> Callable[[Any], Reply]:
    item = json.dumps({"id": 123456, "name": "n" * 50, "tags": ["a", "b"]})
    data = f"[{','.join([item] * (96 * MEGABYTE // (len(item) + 1)))}]".encode()
    return lambda _: Reply(body=data, headers={"Content-Type": "application/json"})


def _files(count: int, size: float, kind: str) -> Callable[[], Callable[[Any], Reply]]:
    def make() -> Callable[[Any], Reply]:
        files = [os.urandom(int(size)) for _ in range(count)]
        return lambda request: (
            Reply(body=files.pop(), headers={"Content-Type": kind}) if request.method == "GET" else Reply()
        )

    return make


_GET = http(uri="@{triggerBody().files}")
_XPATH = compose("@xpath(xml(triggerBody().text), 'count(//a/following::a/following::a)')")
_HANGING = {"Each": foreach("@range(0, 1000)", {"A": http(uri="@{parameters('silent')}")}, width=50)}
_COSTLY = act(
    "Select", **{"from": "@range(0, 20000)"}, select="@length(union(range(item(), 1000), range(0, 1000)))"
)
_BUSY = {
    "Outer": foreach("@range(0, 1000)", {"Inner": foreach("@range(0, 1000)", {"A": compose("@item()")})})
}


def _elements() -> dict[str, Any]:
    return {"text": f"<r>{'<a/>' * 5000}</r>"}


NEIGHBOURS = {
    "none": Neighbour("no neighbour", {}, runs=0),
    "xpath": Neighbour("an XPath that never ends", {"A": _XPATH}, body=_elements),
    "long-step": Neighbour(
        "a step that is busy for over a minute",
        {
            "A": act(
                "Select",
                **{"from": "@range(0, 100000)"},
                select="@length(union(range(item(), 50000), range(0, 1)))",
            )
        },
        seconds=70,
    ),
    "hanging-8": Neighbour("8 workflows that loop over a silent host", _HANGING, workflows=8, runs=2),
    "hanging-100": Neighbour(
        "100 workflows that fire together and loop over a silent host",
        _HANGING,
        workflows=100,
        runs=0,
        trigger=every(10, "Second", startTime="2020-01-01T00:00:00Z"),
    ),
    "json": Neighbour(
        "a 96 MB JSON answer",
        chain(Get=_GET, Count=compose("@length(body('Get'))")),
        reply=_large_json,
        seconds=30,
    ),
    "downloads": Neighbour(
        "20 downloads of 50 MB",
        {"Get": _GET},
        runs=20,
        reply=_files(20, 50 * MEGABYTE, "application/octet-stream"),
        seconds=45,
    ),
    "select": Neighbour("a Select with a costly expression", {"A": _COSTLY}),
    "split-on": Neighbour(
        "splitOn of 100,000",
        {"A": compose("@triggerBody()")},
        trigger=REQUEST | {"splitOn": "@triggerBody().items"},
        body=lambda: {"items": [*range(100_000)]},
        seconds=30,
    ),
    "python": Neighbour("a Python step that spins", {"A": act("InvokeFunction", functionName="Spin")}),
    "unreadable": Neighbour(
        "an unreadable workflow and a long Foreach",
        _BUSY,
        unreadable={"triggers": {"T": every(10, "Second")}},
    ),
    "images": Neighbour(
        "three images of 2.3 MB that pass through four actions",
        chain(
            Get=_GET,
            Keep=compose("@body('Get')"),
            Wrap=compose({"image": "@outputs('Keep')"}),
            Send=http(method="POST", uri="@{triggerBody().files}", body="@outputs('Keep')"),
        ),
        runs=3,
        reply=_files(3, 2.3 * MEGABYTE, "image/png"),
        seconds=5,
    ),
}
