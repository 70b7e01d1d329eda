"""Large and heavy requests, to a real server and in a simulation."""

import json

from tests.runtime.triggers.test_heavy_triggers import BOMB, EVEN_MINUTE, when
from tests.server import Server
from tests.world import REQUEST, compose, every
from tickwork.testing import Simulation

JSON = {"Content-Type": "application/json"}
KEY = {"key": {"type": "SecureString", "defaultValue": "open-sesame-1234"}}


def definition(trigger, value="@triggerBody().n", **more):
    return {"triggers": {"T": trigger}, "actions": {"A": compose(value)}, **more}


def test_a_server_answers_each_as_documented(tmp_path):
    rows = [{"n": n, "padding": "x" * 20_000} for n in range(30)]
    workflows = {
        "split": definition(REQUEST | {"splitOn": "@triggerBody()"}),
        "bomb": definition(REQUEST | when(f"@greater({BOMB}, 0)")),
        "manual": definition(REQUEST, "@length(triggerBody())", parameters=KEY),
    }
    (tmp_path / "settings.toml").write_text('worker_timeout = "PT1S"')
    with Server(tmp_path) as server:
        server.start(*(server.write(*each) for each in workflows.items()), "--settings", "settings.toml")

        def post(name, body):
            url = server.json("callback-url", name)["value"]
            return server.request("POST", url, json.dumps(body).encode(), JSON, token=False)

        def shown(name, count):
            server.wait_for(
                lambda: len(server.json("runs", name, "--status", "Succeeded", "--limit", "99")) == count
            )
            return [server.json("show", run["id"]) for run in server.json("runs", name, "--limit", "99")][
                ::-1
            ]

        accepted = post("split", rows)
        runs = shown("split", 30)
        assert (accepted.status, accepted.headers["x-ms-workflow-run-id"]) == (202, runs[0]["id"])
        assert [run["actions"]["A"]["outputs"] for run in runs] == [*range(30)]

        refused = post("bomb", {})
        assert (refused.status, "worker_timeout" in refused.json()["error"]["message"]) == (400, True)
        assert "worker_timeout" in server.json("history", "bomb")[0]["message"]

        route = "/subscriptions/s/resourceGroups/default/providers/Microsoft.Logic/workflows/manual/triggers/T/run"
        for body in (rows, [*rows, "open-sesame-1234"]):
            assert (
                server.request("POST", f"{route}?api-version=2019-05-01", json.dumps(body).encode()).status
                == 202
            )
        plain, secret = shown("manual", 2)
        assert plain["actions"]["A"]["outputs"] == 30
        assert "open-sesame" not in json.dumps(secret)


def test_a_simulation_lets_no_time_pass_while_a_worker_evaluates(tmp_path):
    for name, trigger in {
        "heavy": every(1, "Minute", **when(EVEN_MINUTE)),
        "light": every(7, "Second"),
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(definition(trigger, 1)))
    with Simulation(tmp_path, start="2030-01-07T09:00:00Z") as simulation:
        simulation.advance(minutes=5)
        started = [run["startTime"][11:19] for run in simulation.runs("heavy")]
    assert started == ["09:00:00", "09:02:00", "09:04:00"]
