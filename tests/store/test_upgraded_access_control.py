"""From format 0001, on both databases. It kept each file, but not the `accessControl` in it."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import MetaData, create_engine

from tests.world import KEY, REQUEST, outputs
from tickwork.runtime import access, lookups
from tickwork.runtime.opening import open_database
from tickwork.store import schema
from tickwork.store.vault import Vault

SAMPLE = Path(__file__).with_name("formats") / "0001.db"


def closed_to(address_range, name="kid"):
    rule = {"allowedCallerIpAddresses": [{"addressRange": address_range}]}
    properties = {
        "definition": {"triggers": {"T": REQUEST}, "actions": {}},
        "accessControl": {"triggers": rule},
    }
    return {"type": "Microsoft.Logic/workflows", "name": name, "properties": properties}


def template(*resources, **parameters):
    return {"parameters": parameters, "resources": [*resources]}


OPEN = {"type": "Microsoft.Logic/workflows", "name": "kid", "properties": {"definition": {"actions": {}}}}
FILES = {
    "a resource": (closed_to("10.0.0.0/8"), [True, False]),
    "one of two": (template(closed_to("11.0.0.0/8", "other"), closed_to("10.0.0.0/8")), [True, False]),
    "beside a closed one": (template(closed_to("10.0.0.0/8", "other"), OPEN), [True, True]),
    "named by a parameter": (
        template(closed_to("10.0.0.0/8", "[parameters('n')]"), n={"type": "string"}),
        [True, False],
    ),
    "a range that was supplied": (
        template(closed_to("[parameters('r')]"), r={"type": "string"}),
        [False, False],
    ),
    "no telling which": (
        template(closed_to("10.0.0.0/8", "a"), closed_to("11.0.0.0/8", "b")),
        [False, False],
    ),
}


@pytest.fixture
def store_as_released(location, monkeypatch):
    """The sample's rows, with a file for the workflow `kid`."""

    def store(file):
        tables, engine = MetaData(), create_engine(f"sqlite:///file:{SAMPLE}?immutable=1&uri=true")
        with engine.connect() as sample, closing(open_database(location, create=True)) as database:
            tables.reflect(sample, only=lambda name, _: name != schema.VERSION_TABLE)
            with database.write() as connection, monkeypatch.context() as patch:
                patch.setattr(schema, "REVISION", "0001")
                schema.migrate(connection, Vault(KEY))
                for table in tables.sorted_tables:
                    for row in sample.execute(table.select()).mappings():
                        connection.execute(table.insert().values(row))
                version = connection.exec_driver_sql(
                    "SELECT version_id FROM workflows WHERE name = 'kid'"
                ).scalar()
                text = Vault(KEY).seal(json.dumps(file), f"original/{version}")
                connection.execute(tables.tables["originals"].insert().values(version_id=version, text=text))
        engine.dispose()

    return store


@pytest.mark.parametrize("case", FILES)
def test_a_stored_files_policy_holds_after_the_upgrade_and_runs_go_on(make_world, store_as_released, case):
    file, admitted = FILES[case]
    store_as_released(file)
    world = make_world(now="2030-01-07T09:01:00Z")
    world.restart()
    rule = world.do(lambda tx: access.control_of(tx, lookups.workflow(tx, "kid")).triggers)
    assert [rule.admits(address) for address in ("10.0.0.1", "11.0.0.1")] == admitted
    world.advance(3 * 86400)
    assert outputs(world.runs("parent")[0], "Ask")["body"] == {"n": 1}
