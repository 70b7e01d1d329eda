"""A schedule that calls out every second, beside each bad neighbour in turn, on a real server on each database.

`--only NAME` picks neighbours and databases: `python -m benchmarks neighbours --only xpath --only sqlite`.
"""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil

from benchmarks.bad_neighbours import NEIGHBOURS, SETTINGS, STEPS, Neighbour
from benchmarks.cluster import database
from benchmarks.harness import Plan, connected, folder, note, report
from tests.receiver import Received, Receiver, Reply
from tests.server import Server
from tests.servers.postgres import Postgres, programs
from tests.world import KEY, REQUEST, every, http

DATABASES = ("sqlite", "postgres")
MOST_LATE, MOST_MEGABYTES = 0.25, 500
_STORE_BYTES = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
    "postgres": "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables",
}


@dataclass
class Worst:
    health_seconds: float = 0
    unhealthy: int = 0
    server_megabytes: float = 0
    tree_megabytes: float = 0


def seconds_for(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@contextmanager
def watching(served: Server) -> Iterator[Worst]:
    """Asks /healthz and reads the memory, ten times a second."""
    worst, done, process = Worst(), threading.Event(), psutil.Process(served.process.pid)

    def ask() -> None:
        try:
            worst.unhealthy += served.get("/healthz")[0] != 200
        except OSError:
            worst.unhealthy += 1

    def time_health() -> None:
        while not done.wait(0.1):
            worst.health_seconds = max(worst.health_seconds, seconds_for(ask))

    def read_memory() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):  # A worker has just ended.
                sizes = [
                    each.memory_info().rss / 2**20 for each in (process, *process.children(recursive=True))
                ]
                worst.server_megabytes = max(worst.server_megabytes, sizes[0])
                worst.tree_megabytes = max(worst.tree_megabytes, sum(sizes))

    threads = [threading.Thread(target=each) for each in (time_health, read_memory)]
    for thread in threads:
        thread.start()
    try:
        yield worst
    finally:
        done.set()
        for thread in threads:
            thread.join()


def deploy(served: Server, neighbour: Neighbour, url: str, silent: str, store: Path | str) -> list[str]:
    """Gives the names of the neighbour's workflows."""
    (served.folder / "steps.py").write_text(STEPS)
    (served.folder / "settings.toml").write_text(SETTINGS)
    calling = {"A": http(uri=url + "/@{trigger().scheduledTime}")}
    served.write("flows/schedule", {"triggers": {"T": every(1, "Second")}, "actions": calling})
    served.write("flows/idle", {"triggers": {"T": REQUEST}})
    names = [f"neighbour{number}" for number in range(neighbour.workflows)]
    parameters = {"silent": {"type": "String", "defaultValue": silent}}
    for name in names:
        served.write(
            f"flows/{name}",
            {"triggers": {"T": neighbour.trigger}, "actions": neighbour.actions, "parameters": parameters},
        )
    if neighbour.unreadable:
        served.write("flows/unreadable", neighbour.unreadable)
    served.json("deploy", "flows", "--no-first-run")
    with connected(store) as sql:
        sql(
            "UPDATE versions SET document = '{' WHERE id = (SELECT version_id FROM workflows WHERE name = 'unreadable')"
        )
    return names


def measure(name: str, kind: str, postgres_url: str, quick: bool) -> None:
    neighbour, arrivals = NEIGHBOURS[name], {}

    def arrive(request: Received) -> Reply:
        arrivals.setdefault(datetime.fromisoformat(request.path[1:]).timestamp(), time.time())
        return Reply()

    with (
        folder() as home,
        Receiver() as receiver,
        Receiver() as files,
        socket.create_server(("127.0.0.1", 0), backlog=1024) as silent,
        Server(
            home,
            TICKWORK_KEY=KEY,
            TICKWORK_TOKEN=KEY,
            TICKWORK_SETTINGS="settings.toml",
            **{"TICKWORK_DB": postgres_url} if postgres_url else {},
        ) as served,
    ):
        receiver.default, files.default, store = arrive, neighbour.reply(), postgres_url or served.db
        body = neighbour.body() | {"files": files.url}
        names = deploy(served, neighbour, receiver.url, f"http://127.0.0.1:{silent.getsockname()[1]}/", store)
        served.start().wait_for(lambda: max(arrivals, default=0) > time.time() - 0.5 and len(arrivals) > 1)
        urls = [served.json("callback-url", each)["value"] for each in names if neighbour.runs]
        with connected(store) as sql, watching(served) as worst:
            ((empty,),), first = sql(_STORE_BYTES[kind]), math.ceil(time.time())
            for url in urls * neighbour.runs:
                assert served.request("POST", url, body, token=False).status == 202
            time.sleep(2)
            command = seconds_for(lambda: served.cli("trigger", "idle").check_returncode())
            time.sleep(max(0, first + neighbour.seconds // (5 if quick else 1) + 0.5 - time.time()))
            end = time.time()
            ((full,),) = sql(_STORE_BYTES[kind])
            runs = sql(
                "SELECT status, count(*) FROM runs JOIN workflows ON workflows.id = workflow_id "
                "WHERE name LIKE 'neighbour%' GROUP BY status ORDER BY status"
            )
        late = max(arrivals.get(second, end) - second for second in range(first, int(end) + 1))
        stopping = seconds_for(served.stop)
    met = late <= MOST_LATE and not worst.unhealthy and served.process.returncode == 0
    report(
        f"Beside {neighbour.what}, on {kind}", f"{late * 1000:,.0f} ms late at worst", "250 ms at most", met
    )
    note(
        "  answers",
        f"/healthz {worst.health_seconds * 1000:,.0f} ms at worst ({worst.unhealthy} failed), "
        f"a command {command:.1f} s, SIGTERM {stopping:.1f} s (exit status {served.process.returncode})",
    )
    memory = f"{worst.server_megabytes:,.0f} MB, {worst.tree_megabytes:,.0f} MB with its workers"
    report(
        "  peak memory",
        memory,
        f"{MOST_MEGABYTES} MB for the server",
        worst.server_megabytes <= MOST_MEGABYTES,
    )
    note("  store", f"{full / 10**6:,.1f} MB, from {empty / 10**6:,.1f} MB")
    note("  the neighbour's runs", ", ".join(f"{count:,} {status}" for status, count in runs) or "none")


def run(plan: Plan) -> None:
    unknown = set(plan.only) - {*NEIGHBOURS, *DATABASES}
    assert not unknown, f"--only takes {', '.join([*NEIGHBOURS, *DATABASES])}."
    names = [name for name in NEIGHBOURS if name in plan.only] or NEIGHBOURS
    for kind in [kind for kind in DATABASES if kind in plan.only] or DATABASES:
        assert kind == "sqlite" or programs(), "This needs PostgreSQL's programs: initdb is not on the PATH."
        with ExitStack() as stack:
            postgres = stack.enter_context(Postgres(durable=True)) if kind == "postgres" else None
            for name in names:
                url = stack.enter_context(database(postgres))[1] if postgres else ""
                measure(name, kind, url, plan.quick)
