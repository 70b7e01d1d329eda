"""Makes the samples of a stored format, on SQLite and on PostgreSQL.

    python -m tests.store.formats.make          the present format, by the present code
    python -m tests.store.formats.make 0001     that format, by the commit that released it (needs git)

The clock, chance and nonces are fixed, so the same code and libraries make the same rows. Once a format is
released, its samples stay as they are.
"""

import logging
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from random import Random
from unittest.mock import patch

from tests.servers import postgres
from tests.store.formats import internals, outcome, samples, scenario
from tests.world import World
from tickwork.store.schema import REVISION

RELEASES = {"0001": "5ea5a00e052314d183891dcdb207e598c26b0b64"}


def _make(database, location, dump):
    with patch("random._urandom", Random(1).randbytes), patch("os.urandom", Random(2).randbytes):
        world = World(location, scenario.SETTINGS, now=scenario.FIRST_USE)
        scenario.work_until_killed(world)
    with closing(world):
        store, shown = dump(world), scenario.shown(world)
    with closing(World(location, now=scenario.RESTART)) as world:
        if faults := outcome.faults(scenario.carry_on(world), scenario.shown(world)):
            sys.exit(f"This code does not carry on from its own sample: {faults!a}")
    samples.save(samples.FOLDER / REVISION, database, store, shown)


def _dump_sqlite(world):
    copy = Path(f"{world.location}.copy")
    with closing(sqlite3.connect(world.location)) as store:
        store.execute("VACUUM INTO ?", (str(copy),))
    return copy.read_bytes()


def _dump_postgres(world):
    command = ["pg_dump", "--schema=s0", "--no-owner", "--rows-per-insert=1000", world.location]
    with internals.jobs_in_flight(world):
        return _portable(subprocess.check_output(command, text=True)).encode()


def _portable(dump):
    """For any schema, and with PgQueuer's own times and ids fixed. Its last heartbeat was long ago."""
    dump = re.sub(r"(?m)^(--|\\|SET |CREATE SCHEMA|SELECT pg_catalog.set_config).*\n", "", dump)
    dump = re.sub(r"\bs0\.", "", dump)
    dump = re.sub(r"'\d{4}-\d\d-\d\d \d\d:[\d:.]+[+-][\d:]+'", "'2020-01-01 00:00:00+00'", dump)
    return re.sub(r"'[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}'", "'00000000-0000-4000-8000-000000000000'", dump)


def _make_by_release(revision):
    """Runs this module among the files of that commit."""
    root = samples.FOLDER.parents[2]
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASES[revision]], cwd=root)
        subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)
        there = Path(release, samples.FOLDER.relative_to(root))
        for module in samples.FOLDER.glob("*.py"):
            shutil.copy(module, there)
        shutil.copy(there / f"internals_{revision}.py", there / "internals.py")
        environment = os.environ | {"PYTHONPATH": f"{release}/src", "PYTHONHASHSEED": "0"}
        subprocess.run([sys.executable, "-m", __spec__.name], cwd=release, env=environment, check=True)
        shutil.copytree(there / revision, samples.FOLDER / revision, dirs_exist_ok=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        _make_by_release(sys.argv[1])
    else:
        logging.disable()  # The scenario sets things aside on purpose.
        with tempfile.TemporaryDirectory() as folder, postgres.Postgres() as server:
            _make("sqlite", f"{folder}/store.db", _dump_sqlite)
            _make("postgres", server.new_url(), _dump_postgres)
