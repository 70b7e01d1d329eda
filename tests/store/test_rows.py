"""Rows go by column name, so a change to a table cannot shift a value."""

import subprocess
import sys
from typing import NamedTuple

import pytest
from sqlalchemy import select

from tests.world import REQUEST, act, chain, child, compose, delay, every, foreach, http, outputs, variable
from tickwork.store import activity, browsing, facts, measured, retentions, rows, sign_outs, tables, workflows


@pytest.mark.sqlite_only
def test_every_table_is_written_and_read(world):
    """The test below runs this one again, on changed tables."""
    large = "x" * 40_000
    world.deploy(
        chain(Nap=delay(5), Reply=act("Response", statusCode=200, body="@triggerBody()")), REQUEST, name="kid"
    )
    actions = chain(
        Declare=variable("seen", "array"),
        Each=foreach(
            [1, 2], chain(Fetch=http(), Note=act("AppendToArrayVariable", name="seen", value="@item()"))
        ),
        Ask=child("kid", body=large),
        Read=compose("@variables('seen')"),
    )
    world.deploy(actions, every(1, "Hour"))
    world.advance(1)
    world.restart(down_for=600)
    world.advance(3100)

    assert world.times() == ["09:00:00", "10:00:00"]
    for run in world.runs():
        assert (run["status"], outputs(run, "Read"), outputs(run, "Ask")["body"]) == (
            "Succeeded",
            [1, 2],
            large,
        )
    assert [(entry["status"], entry["trigger"]) for entry in world.history()] == [("Succeeded", "T")] * 2
    with world.runtime.write() as tx:
        connection = tx.connection
        kid, parent = browsing.page_of_workflows(connection, "", 5)
        assert (kid.name, parent) == ("kid", workflows.find(connection, "w"))
        assert workflows.version(connection, parent.version_id).workflow_id == parent.id
        assert [result.status for result in activity.results(connection, parent.id, "", 5)] == [
            "Succeeded"
        ] * 2
        assert measured.last(connection, tx.vault, run["id"], "Read").record.outputs == "[1,2]"
        facts.add_outage(connection, facts.Outage(ended=tx.now, began=1))
        assert facts.outages_since(connection, tx.now) == [facts.Outage(ended=tx.now, began=1)]
        retentions.set_length(connection, kid.id, 7)
        sign_outs.add(connection, "cookie", 9)
        assert (retentions.length_of(connection, kid.id), sign_outs.has(connection, "cookie")) == (7, True)


def test_new_and_reordered_columns_change_nothing(request, tmp_path):
    again = f"{__file__}::test_every_table_is_written_and_read"
    options = [
        "-p",
        "tests.store.changed_tables",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path / 'inner'}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, again],
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    (store, *_) = (tmp_path / "inner").glob("*/tickwork.db")
    assert b"added_later" in store.read_bytes()


def test_a_field_without_a_column_is_an_error(world):
    class Misspelled(NamedTuple):
        name: str
        valeu: str

    with world.runtime.read() as tx, pytest.raises(KeyError, match="valeu"):
        rows.fetch(tx.connection, Misspelled, select(tables.facts))
