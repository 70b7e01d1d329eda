import re
import socket
from pathlib import Path

import pytest

from tests.cli.commanding import answer, tickwork
from tests.cluster.nodes import Cluster
from tests.server import Server
from tests.servers.postgres import PASSWORD
from tests.world import KEY, chain, compose, delay, every, http, outputs, variable, windows
from tickwork.interpreter.model import Answer
from tickwork.runtime import opening


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TICKWORK_KEY", KEY)


def refusal(url):
    result = tickwork("list", "--db", url, status=1)
    assert PASSWORD not in result.output
    (line,) = result.stderr.splitlines()
    return line


def test_a_database_that_cannot_be_used_is_told_in_one_line_without_the_password(postgres, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert "refused" in refusal(postgres.url.replace(str(postgres.port), str(unheard.getsockname()[1])))
    assert "Check the user and the password" in refusal(postgres.url.replace(PASSWORD, f"{PASSWORD}x"))
    assert "Create it" in refusal(f"{postgres.url}_absent")
    for malformed in (f"a@{PASSWORD}", f"a/{PASSWORD}", f"%z{PASSWORD}"):
        assert "not a valid URL" in refusal(postgres.url.replace(PASSWORD, malformed))
    assert "postgresql://" in refusal(postgres.url.replace("postgresql", "mysql"))
    tickwork("list", "--db", url := postgres.new_url())
    postgres.sql("UPDATE tickwork_version SET version_num = '9999'", url)
    assert "newer Tickwork" in refusal(url)
    monkeypatch.delenv("TICKWORK_KEY")
    assert "set TICKWORK_KEY" in refusal(postgres.new_url())
    monkeypatch.setattr(opening, "find_spec", lambda _: None)
    assert "pip install" in refusal(url)


@pytest.mark.parametrize("command", ["deploy", "list", "runs"])
def test_a_url_in_the_wrong_place_is_not_echoed(command):
    told = tickwork(command, f"postgresql://user:{PASSWORD}@127.0.0.1/db", status=2).output
    assert "after --db" in told
    assert PASSWORD not in told


def test_a_copy_carries_on_where_the_original_stopped(make_world, location, postgres):
    old, url = make_world(), postgres.new_url()
    steps = chain(
        Init=variable("v", "String", "@parameters('p')"),
        Nap=delay(1, "Day"),
        Call=http(body="@variables('v')"),
    )
    old.deploy(steps, parameters={"p": {"type": "SecureString", "defaultValue": "hush-hush"}})
    old.deploy({"N": compose("@triggerOutputs().sequenceNumber")}, windows(6, "Hour"), "windows")
    old.deploy({}, every(1, "Day", "Http", inputs=http()["inputs"]), "polls")
    old.answers["t"] = Answer(202, cursor="page 7")
    old.advance(7 * 3600)
    assert answer("copy", url, "--db", location)["rows"]["runs"] == 3
    assert "already holds workflows" in tickwork("copy", url, "--db", location, status=1).stderr

    new = make_world(url, now="2030-01-07T16:00:00Z")
    assert (new.runs(), new.history("windows")) == (old.runs(), old.history("windows"))
    new.deploy({}, name="fresh")
    new.advance(17 * 3600)
    assert [outputs(run, "N") for run in new.runs("windows")] == [0, 1, 2, 3, 4]
    assert {(call.inputs.get("body"), call.purpose and call.purpose.cursor) for call in new.calls} == {
        ("hush-hush", None),
        (None, "page 7"),
    }
    assert new.runs()[0]["status"] == "Succeeded"


def test_a_store_that_has_been_copied_is_not_served_as_well(tmp_path, postgres):
    with Server(tmp_path) as server:
        server.json("deploy", server.write("w", {"triggers": {"T": every(1, "Day")}, "actions": {}}))
        server.json("copy", postgres.new_url())
        refused = server.cli("serve", "--port", "0")
        assert (refused.returncode, server.json("runs")) == (1, [])
        Path(re.search(r"remove (.*)\.", refused.stderr)[1]).unlink()
        server.start().wait_for(lambda: server.json("runs"))


def test_a_database_that_cannot_hold_every_name_is_refused(postgres):
    postgres.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    assert "encoding is LATIN1" in refusal(postgres.url.removesuffix("postgres") + "latin")


@pytest.mark.parametrize("variable", ["TICKWORK_TOKEN", "TICKWORK_KEY"])
def test_serving_needs_a_long_token_and_a_long_key(postgres, tmp_path, variable):
    with Cluster(tmp_path, postgres, 1) as cluster:
        (node,) = cluster.nodes
        node.environment[variable] = "x" * 31
        refused = node.cli("serve", "--port", "0")
    assert (refused.returncode, f"{variable} must be at least 32" in refused.stderr) == (1, True)
