"""Python steps as their users meet them: through `run`, `check` and `serve`."""

import asyncio
import json
import sys

import psutil
import pytest

from tests.cli.commanding import answer
from tests.connectors.test_python import is_gone, until
from tests.server import Server
from tests.world import REQUEST, act


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as made:
        yield made


def project(server, source, **parameters):
    """The arguments for a workflow `w`, whose action `A` calls `work` in this source."""
    (server.folder / "steps.py").write_text(source)
    (server.folder / "s.toml").write_text('python.Work = "steps.py:work"')
    actions = {"A": act("InvokeFunction", functionName="Work", parameters=parameters)}
    path = server.write("w", {"triggers": {"T": REQUEST}, "actions": actions})
    return str(path), "--settings", str(server.folder / "s.toml")


def start_run(server):
    return server.request("POST", server.json("callback-url", "w")["value"]).headers["x-ms-workflow-run-id"]


def ended(server, run_id):
    return server.wait_for(lambda: (run := server.json("show", run_id)).get("endTime") and run)["actions"][
        "A"
    ]


@pytest.mark.parametrize("result", [None, {"total": 3}])
def test_the_outputs_are_the_result_and_nothing_else(server, result):
    run = answer("run", *project(server, "def work(value): return value", value=result))
    assert run["actions"]["A"]["outputs"] == {"body": result} and "log" not in run["actions"]["A"]


def test_run_prints_one_json_value(server):
    done = server.cli("run", *project(server, "def work(): print('hello'); 1 / 0"), "--json")
    log = json.loads(done.stdout)["actions"]["A"]["log"]
    assert log.startswith("hello\nTraceback") and log.endswith("ZeroDivisionError: division by zero")
    assert done.returncode == 1 and "Traceback" not in done.stderr


def test_check_refuses_a_function_or_file_that_does_not_exist(server):
    arguments = project(server, "open('imported', 'w')\ndef works(): ...")
    done = server.cli("check", *arguments)
    assert done.returncode == 1 and "has no function 'work'. Did you mean 'works'?" in done.stdout
    assert not (server.folder / "imported").exists()
    (server.folder / "steps.py").rename(server.folder / "step.py")
    assert "Did you mean 'step.py'?" in server.cli("check", *arguments).stderr


def test_output_is_in_the_log_the_run_the_api_and_the_console(server):
    server.start(*project(server, "def work(): print('<b>hello')"), "--log-format", "json")
    run_id = start_run(server)
    assert ended(server, run_id)["log"] == "<b>hello"
    server.wait_for_output('"event":"run"')
    [line] = [line for line in map(json.loads, server.output.splitlines()) if line["event"] == "output"]
    assert line.items() >= {"workflow": "w", "run": run_id, "action": "A", "message": "<b>hello"}.items()
    assert "<b>hello" in server.cli("show", run_id).stdout
    workflow = "/subscriptions/s/resourceGroups/default/providers/Microsoft.Logic/workflows/w"
    action = server.request("GET", f"{workflow}/runs/{run_id}/actions/A?api-version=2019-05-01").json()
    assert action["properties"]["log"] == "<b>hello"
    assert b"&lt;b&gt;hello" in server.request("GET", f"/run/{run_id}?action=A").body


def test_a_large_result_is_passed_on_whole(server):
    path, *settings = project(server, "def work(text=''): return len(text) or 'é' * 2_000_000")
    first = act("InvokeFunction", functionName="Work")
    second = act("InvokeFunction", functionName="Work", parameters={"text": "@body('First')"})
    actions = {"First": first, "A": second | {"runAfter": {"First": ["Succeeded"]}}}
    server.write("w", {"triggers": {"T": REQUEST}, "actions": actions})
    assert answer("run", path, *settings)["actions"]["A"]["outputs"] == {"body": 2_000_000}


SPINNING = """
import subprocess, sys
def work():
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    print("spinning")
    sum(range(10**12))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a step that holds Python's lock ends late")
@pytest.mark.parametrize("ending", ["kill", "cancel"])
def test_no_process_outlives_its_run_or_its_server(server, ending):
    server.start(*project(server, SPINNING))
    run_id = start_run(server)
    server.wait_for_output("spinning")
    processes = psutil.Process(server.process.pid).children(recursive=True)
    server.kill() if ending == "kill" else server.json("cancel", run_id)
    assert len(processes) >= 3
    asyncio.run(until(lambda: all(map(is_gone, processes))))


WATCHED = """
import os, time, beside
def work():
    print("began")
    while not os.path.exists("go"): time.sleep(0.02)
    return beside.VERSION
"""


def test_watch_reloads_code_and_lets_calls_finish(server):
    (server.folder / "beside.py").write_text("VERSION = 1")
    server.start(*project(server, "def other(): ..."), "--watch")
    assert "has no function 'work'" in server.output
    (server.folder / "steps.py").write_text(WATCHED)
    server.wait_for_output("'w' was created")
    old = start_run(server)
    server.wait_for_output("began")
    (server.folder / "beside.py").write_text("VERSION = 2")
    server.wait_for(lambda: server.output.count("reloaded") == 2)
    new = start_run(server)
    (server.folder / "go").touch()
    assert [ended(server, run)["outputs"]["body"] for run in (old, new)] == [1, 2]
