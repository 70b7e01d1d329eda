"""Workflow files, and the commands as a user types them."""

import json
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner

from tickwork.cli import main
from tickwork.runtime.driving.engine import Engine
from tickwork.runtime.opening import open_runtime

DB = ".tickwork/tickwork.db"
ECHO = {"Echo": {"type": "Compose", "inputs": "@triggerOutputs()?['body']"}}
SLEEP = {"Sleep": {"type": "Wait", "inputs": {"interval": {"count": 1, "unit": "Day"}}}}
FAIL = {"Fail": {"type": "Compose", "inputs": "@addDays('never', 1)"}}


def write(name, actions=ECHO, kind="Recurrence", **recurrence):
    trigger = {"type": kind, "recurrence": {"frequency": "Hour", "interval": 1} | recurrence}
    Path(f"{name}.json").write_text(json.dumps({"triggers": {"Tick": trigger}, "actions": actions}))
    return f"{name}.json"


def tickwork(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, env={"TICKWORK_DB": None}, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def answer(*arguments, status=0):
    return json.loads(tickwork(*arguments, "--json", status=status).stdout)


def work():
    """Do what is due, as a server would."""
    with closing(open_runtime(DB)) as runtime:
        engine = Engine(runtime)
        engine.start()
        while (due := engine.tick().next_due) is not None and due <= runtime.clock():
            pass
        engine.stop()
