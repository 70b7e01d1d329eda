"""A real server on a machine that lets it down: it says why, loses nothing, and recovers by itself."""

import sqlite3
import sys
from contextlib import closing
from itertools import pairwise

import pytest

from tests.server import Server
from tests.world import REQUEST, compose, every
from tickwork.instants import DAY, SECOND, parse_instant

YEAR = 365 * DAY
RIGGING = """
import pathlib, time
from tickwork.store import sqlite

sqlite.LOCK_WAIT_SECONDS = 0.5
clock, offset = time.time_ns, pathlib.Path("offset")
time.time_ns = lambda: clock() + int(offset.read_text()) * 100
"""


def move_clock(folder, offset):
    (folder / "next").write_text(str(offset))
    (folder / "next").replace(folder / "offset")


@pytest.fixture
def server(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(RIGGING)
    move_clock(tmp_path, 0)
    with Server(tmp_path, PYTHONPATH=str(tmp_path)) as server:
        triggers = {"tick": every(1, "Second"), "order": REQUEST}
        parts = {
            name: {"triggers": {"T": each}, "actions": {"A": compose(1)}} for name, each in triggers.items()
        }
        server.start(*(server.write(name, definition) for name, definition in parts.items()))
        server.wait_for(lambda: ticks(server))
        yield server


def ticks(server):
    return sorted(parse_instant(run["scheduledTime"]) for run in server.json("runs", "tick", "--limit", "0"))


def order(server):
    return server.request("POST", server.json("callback-url", "order")["value"], {}, token=False).status


def recovers(server):
    server.wait_for_output("working again")
    assert order(server) == 202 and server.get("/healthz")[0] == 200
    assert len(server.wait_for(lambda: server.json("runs", "order", "--status", "Succeeded"))) == 1
    assert {later - earlier for earlier, later in pairwise(ticks(server))} == {SECOND}
    assert "Traceback" not in server.output


@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process's files.")
def test_a_full_disk(server):
    import resource

    usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, usual[1]))  # Room for the log alone.
    server.wait_for_output("free space. Nothing that was committed is lost")
    assert order(server) == server.get("/healthz")[0] == 503
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
    recovers(server)


def test_a_database_that_another_program_has_locked(server):
    with closing(sqlite3.connect(server.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        server.wait_for_output("Another program holds a write lock")
        assert server.get("/healthz")[0] == 503
    recovers(server)


def test_a_clock_set_back_a_year_and_then_forward_ten(server):
    move_clock(server.folder, -YEAR)
    server.wait_for_output("(?s)The clock has gone back.*tick: Trigger 'T' waits: it has already fired")
    assert "Waiting" in server.cli("list").stdout
    before = ticks(server)
    assert order(server) == 202
    server.wait_for(lambda: server.json("runs", "order", "--status", "Succeeded"))
    assert ticks(server) == before

    move_clock(server.folder, 10 * YEAR)
    server.wait_for_output("a jump of the clock")
    server.wait_for(lambda: len(ticks(server)) > len(before) + 1)
    after = ticks(server)
    assert after[: len(before)] == before and after[len(before)] > before[0] + 10 * YEAR - DAY
    assert len(server.json("runs", "order")) == 1
