"""An upgrade from format 0001 happens wholly, once, and only when it is safe."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from tests.cli.commanding import answer
from tests.store.formats import outcome, samples, scenario
from tests.world import KEY, outputs
from tickwork.errors import StoreError
from tickwork.runtime.driving.node import Node
from tickwork.runtime.opening import open_database, open_runtime
from tickwork.store import copying, schema, sqlite, tables

ENVIRONMENT = {"TICKWORK_KEY": KEY}
KILLED_NEAR_THE_END = """
import os, signal, sys
from tickwork.runtime.opening import open_runtime
from tickwork.store.migrations.to_0002 import access_control

def die(connection, vault):
    if connection.dialect.name == "sqlite":  # So that the changes are in the file, as a large store's would be.
        connection.exec_driver_sql("PRAGMA cache_size = 1")
        connection.exec_driver_sql("UPDATE actions SET hidden = hidden + 4")
    os.kill(os.getpid(), signal.SIGKILL)

access_control.convert = die
open_runtime(sys.argv[1])
"""


@pytest.fixture
def released(database, location):
    samples.restore("0001", database, location)
    with closing(open_database(location)) as opened:
        yield opened


def contents(database):
    with database.read() as connection:
        return {
            name: {*map(tuple, connection.execute(text(f"SELECT * FROM {name}")))}
            for name in inspect(connection).get_table_names()
        }


def upgrade(location):
    open_runtime(location, environment=ENVIRONMENT).close()


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_wrong_or_missing_key_changes_nothing(released, location):
    before = contents(released)
    with pytest.raises(StoreError, match="another key"):
        open_runtime(location, environment={"TICKWORK_KEY": "x" * 32})
    with pytest.raises(StoreError, match="set TICKWORK_KEY"):
        open_runtime(location, environment={})
    assert contents(released) == before
    assert not os.path.exists(f"{location}.key")  # noqa: PTH110


def test_nothing_is_upgraded_under_a_running_server(released, location):
    before = contents(released)
    with released.scheduler_lock(), pytest.raises(StoreError, match="Stop that server"):
        upgrade(location)
    assert contents(released) == before


def test_a_killed_upgrade_leaves_the_store_as_it_was(released, location):
    before = contents(released)
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_NEAR_THE_END, location], env=os.environ | ENVIRONMENT
    )
    assert killed.returncode == -signal.SIGKILL
    assert contents(released) == before

    wait_until(lambda: not released.has_scheduler())  # PostgreSQL takes a moment to notice.
    upgrade(location)
    with released.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        unlike = [each for each in compare_metadata(context, tables.metadata) if "pgqueuer" not in str(each)]
    assert unlike == []


def test_of_two_that_start_together_one_migrates_and_the_other_waits(released, location, monkeypatch, caplog):
    migrate, migrations = schema.migrate, []

    def other_is_waiting():
        if released.shared:
            return released.query("SELECT 1 FROM pg_locks WHERE NOT granted")
        return "waiting for another" in caplog.text

    def migrate_slowly(*arguments):
        migrations.append(arguments)
        wait_until(other_is_waiting)
        migrate(*arguments)

    monkeypatch.setattr(schema, "migrate", migrate_slowly)
    monkeypatch.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.05)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(upgrade, location)
        wait_until(lambda: migrations or first.done())
        upgrade(location)
        first.result()
    assert len(migrations) == 1


@pytest.mark.sqlite_only
def test_a_damaged_row_costs_only_its_own_run(released, make_world, caplog):
    own = "workflow_id = (SELECT id FROM workflows WHERE name = 'plain-delay')"
    with released.write() as connection:
        connection.execute(text(f"UPDATE runs SET state = '{{\"agenda\": [' WHERE {own}"))
    world = make_world(now=scenario.RESTART)
    assert "cannot be read" in caplog.text
    scenario.Service(world, recovered=True)
    world.advance(3600)
    assert [world.runs(f"{kind}-delay")[0]["status"] for kind in ("plain", "secret")] == [
        "Aborted",
        "Succeeded",
    ]


def test_large_values_leave_their_rows_and_are_stored_once(released, make_world):
    value = {
        "status": 200,
        "body": [scenario.ODD * 50_000, 1.5],
        "many": dict.fromkeys(map(str, range(9000))),
    }
    with released.write() as connection:
        change = "UPDATE actions SET inputs = :text, outputs = :text WHERE name = 'Value' AND hidden = 0"
        connection.execute(text(change), {"text": json.dumps(value)})
    world = make_world(now=scenario.RESTART)
    assert outputs(world.runs("plain-succeeded")[0], "Value") == value
    assert world.sql("SELECT pieces FROM large_values WHERE pieces > 1") == [(2,)]
    assert world.sql("SELECT name FROM actions WHERE length(inputs) > 40000 OR length(outputs) > 40000") == []


@pytest.mark.sqlite_only
def test_firings_that_were_dropped_become_gaps(released, make_world):
    world = make_world(now=scenario.RESTART)
    ((edges,),) = world.sql(
        "SELECT span_edges FROM triggers WHERE workflow_id = (SELECT id FROM workflows WHERE name = 'plain-missed')"
    )
    shown = [time.strftime("%m-%d %H:%M:%S", time.gmtime(int(edge))) for edge in edges.split()]
    assert shown == ["12-31 09:00:00", "01-03 08:59:59", "01-04 09:00:01"]


@pytest.mark.sqlite_only
def test_a_backup_does_not_upgrade(released, location, tmp_path):
    before = contents(released)
    answer("backup", str(tmp_path / "backup.db"), "--db", location)
    with closing(open_database(str(tmp_path / "backup.db"))) as backup:
        assert contents(backup) == contents(released) == before


@pytest.mark.sqlite_only
def test_a_copy_upgrades_first_and_carries_on(released, location, postgres, make_world, monkeypatch):
    monkeypatch.setenv("TICKWORK_KEY", KEY)
    url = postgres.new_url()
    assert answer("copy", url, "--db", location)["rows"]["large_pieces"] == 2
    world = make_world(url, now=scenario.RESTART)
    assert outcome.faults(scenario.carry_on(world), scenario.shown(world, "0001")) == {}


@pytest.mark.sqlite_only
def test_a_copy_holds_one_large_piece_at_a_time(world, postgres):
    with world.runtime.database.write() as connection:
        for position in range(16):
            piece = {"digest": "d", "position": position, "data": os.urandom(2**20)}
            connection.execute(tables.large_pieces.insert(), piece)
    copied = {}
    with closing(open_database(postgres.new_url())) as target:
        schema.create_if_empty(target)
        tracemalloc.start()
        try:
            copying.copy(world.runtime.database, target, copied.__setitem__)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert copied["large_pieces"] == 16 and peak < 12 * 2**20


@pytest.mark.sqlite_only
def test_a_node_makes_the_calls_that_a_killed_node_had_jobs_for(postgres, make_world):
    samples.restore("0001", "postgres", url := postgres.new_url())
    assert postgres.sql("SELECT DISTINCT status::text FROM pgqueuer", url) == [("picked",)]
    in_flight = postgres.sql("SELECT run_id, path, name, turn FROM wakes WHERE queue = -2", url)
    world = make_world(url, now=scenario.RESTART)
    service, made = scenario.Service(world, recovered=True), []

    class Connectors:
        async def perform(self, call):
            made.append((call.run, call.path, call.name, call.attempt))
            return service.answer(call)

        async def close(self):
            pass

        prepare = close

    async def serve():
        async with Node(world.runtime, Connectors()).running():
            await asyncio.to_thread(wait_until, lambda: {*made} >= {*in_flight})

    asyncio.run(serve())
    assert [made.count(call) for call in in_flight] == [1] * 32
