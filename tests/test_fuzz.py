"""Sound input, bent a little at random, gives a result or an error that we wrote. Expressions have their own."""

import json
import re
from contextlib import closing, suppress
from copy import deepcopy
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random

import pytest
from sqlalchemy import column, literal

from tests.shared import CORPUS
from tickwork.connectors.providers.sql import address, odata
from tickwork.definition.loading import load_sources, source_from_json
from tickwork.definition.trigger_types import schedule_of
from tickwork.errors import TickworkError
from tickwork.instants import DAY, MINUTE, parse_instant
from tickwork.runtime import checking
from tickwork.runtime.settings import read_settings
from tickwork.runtime.simulation import Simulation, obstacles
from tickwork.schedule import notes, words
from tickwork.web.management.filters import parse_filter

ROOT = Path(__file__).parents[1]
NOW = parse_instant("2030-01-07T09:00Z")
ODD = [
    *(None, True, 0, -1, 1, 1.5, 2**31, 2**63, 10**30, 1e308, "", " ", "0", "²", "\0", "\ud800", "9" * 5000),
    *([], [None], [[]], [{}], ["a", 1], {}, {"": None}, {"a": []}),
    *("@", "@null", "@1", "@json('[{}]')", "@json('{}')", "@item()", "@triggerBody()", "@{utcNow()}"),
    *("0001-01-01T00:00:00", "9999-12-31T23:59:59Z", "P9999Y", "PT0S", "-PT1S", "P99999999999D"),
]
MOMENTS = ["0001-01-01T00:00:00", "1601-01-01T00:00:00", "2028-02-29T02:30:00", "9999-12-31T23:59:59"]


def places(value):
    """Each container in it, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def retyped(random, text, pieces=()):
    tokens = re.findall(r"\w+|.", text, re.DOTALL)
    for _ in range(random.randint(1, 2)):
        place = random.randint(0, len(tokens))
        new = random.choice([*"'\"()[]{},.=;@ -\0²", "", "9" * 30, *pieces, *tokens[:20]])
        tokens[place : place + random.randint(0, 1)] = [new]
    return "".join(tokens)


def bent(random, value, odd=ODD):
    value = deepcopy(value)
    for _ in range(random.randint(1, 3)):
        if not (found := list(places(value))):
            break
        (holder, key), (other, its_key) = random.choices(found, k=2)
        match random.randrange(6):
            case 0:
                del holder[key]
            case 1:
                holder[key] = deepcopy(other[its_key])
            case 2 if isinstance(holder[key], str):
                holder[key] = retyped(random, holder[key])
            case _:
                holder[key] = deepcopy(random.choice(odd))
    return value


@cache
def definitions():
    folders = [ROOT / "examples", *([CORPUS] if CORPUS.is_dir() else [])]
    return [each.definition for each in load_sources(folders) if 2 < len(str(each.definition)) < 15_000]


def definition(random, _):
    original = random.choice(definitions())
    checked = checking.check(source_from_json(bent(random, original), "w"), NOW, {})
    if obstacles(checked, NOW):
        raise TickworkError("It cannot be simulated.")
    timed = [trigger.schedule for trigger in checked.workflow.triggers.values() if trigger.schedule]
    start = min((firing.due for each in timed for firing in islice(each.firings(NOW), 1)), default=NOW)
    with closing(Simulation([checked], start)) as simulation:
        with suppress(TickworkError):
            simulation.request("w", random.choice(ODD))
        simulation.run_until(start + MINUTE // 6)
        json.dumps([*simulation.runs(), simulation.history("w")])


def recurrence(random, _):
    frequency = random.choice(["Second", "Minute", "Hour", "Day", "Week", "Month", "Year"])
    times = {"hours": [2, 23], "minutes": [30]}
    days = random.choice(
        [{"monthDays": [31, -1]}, {"monthlyOccurrences": [{"day": "Friday", "occurrence": 5}]}]
    )
    schedule = {"Day": times, "Week": times | {"weekDays": ["Sunday"]}, "Month": times | days}.get(frequency)

    def some(**fields):
        return {key: value for key, value in fields.items() if value and random.random() < 0.4}

    zone = random.choice(["Samoa Standard Time", "Lord Howe Standard Time", "Pacific Standard Time"])
    start, end = random.choices(MOMENTS, k=2)
    rule = some(startTime=start, endTime=end, timeZone=zone, count=3, schedule=schedule)
    calendar = some(
        weekend=["Friday", "Saturday"],
        holidays=random.choice(["US", "DE-BY"]),
        blackout=[
            "2030-01-08",
            random.choice([{"from": "2030-01-09", "through": "2031-02-01"}, "9999-12-31", "0001-01-01"]),
        ],
        onClosedDay=random.choice(["RollForward", "RollBack"]),
        businessDays=frequency == "Month" and [1, -1],
    )
    trigger = {
        "type": random.choice(["Recurrence", "Recurrence", "SlidingWindow"]),
        "recurrence": {"frequency": frequency, "interval": random.choice([1, 1, 7, 16, 500]), **rule},
        **some(metadata={"tickwork": {"calendar": calendar}}, inputs={"delay": "PT1H"}),
    }
    now = random.choice([NOW, NOW, parse_instant("0001-01-02"), parse_instant("9999-12-30")])
    parsed = schedule_of(bent(random, trigger) if random.random() < 0.5 else trigger, "T", now)
    words.describe(parsed, now)
    for firing in islice(parsed.firings(now), 3):
        [str(note) for note in notes.notes_on(parsed, firing, now)]
    parsed.drop(parsed.begin(now), now + DAY)


def api_filter(random, _):
    sound = "(Status eq 'Failed') and StartTime ge 2030-01-01T00:00:00.5+01:00 and ClientTrackingId eq 'a''b'"
    parse_filter(retyped(random, sound, MOMENTS), ("Status", "StartTime", "ClientTrackingId"))


def sql_filter(random, _):
    sound = random.choice(
        [
            "not (a eq null or b gt -1.5) and c in (1, 'x', true)",
            "contains(tolower(a), 'x%') eq true or substringof('y', b)",
            "a ge datetime'2030-01-01T00:00:00' and b le 2030-01-01",
        ]
    )
    pieces = ["null", "true", "false", "not ", " gt ", "1e999999999999999999999", "9" * 1000]
    str(odata.condition(retyped(random, sound, pieces), column, literal))


def connection_string(random, _):
    sound = "Server=tcp:db.test\\a,1433;Initial Catalog=x;User ID=u;Password='p;''q';Encrypt=True;"
    pairs = address.pairs_in(retyped(random, sound, ["Authentication=", "Integrated Security=", "9" * 5000]))
    address.sql_server_url(pairs, random.random() < 0.2).render_as_string()


SETTINGS = [
    'retention = "P30D"',
    "calls_in_flight = 5",
    "raw_csv = true",
    'public_url = "https://flows.test:8443/a"',
    'identity = { tenant = "t", client_id = "c", secret = { env = "SECRET" } }',
    'identities.a = { token_command = ["a", "b"] }',
    'functions.f = { url = "https://f.test/", key = { file = "settings.toml" } }',
    'connections.sql = { connection_string = "a", inner = { on = 2030-01-01 }, runtime_url = "https://r.test" }',
    'python.p = { function = "json.tool:main", timeout = "PT1S", threads = 2 }',
]


def settings(random, folder):
    odd = ["nan", "inf", "[]", "{}", "[{}]", "1979-05-27", "07:32:00", "\\u0000", "~/", "0x" + "f" * 5000]
    line = random.choice(SETTINGS)
    if random.random() < 0.5:
        value = random.choice(list(re.finditer(r'"[^"]*"|\d+|true', line)))
        line = line[: value.start()] + random.choice(odd) + line[value.end() :]
    else:
        line = retyped(random, line, [*odd, "a" * 5000])
    (path := folder / "settings.toml").write_text(line, encoding="utf-8")
    read_settings(path, {"SECRET": "s"})


TRIES = {
    definition: 60,
    recurrence: 300,
    api_filter: 1000,
    sql_filter: 1000,
    connection_string: 1000,
    settings: 500,
}


@pytest.mark.parametrize("attempt", TRIES)
def test_only_our_own_errors_escape(attempt, tmp_path, caplog):
    accepted = 0
    for seed in range(TRIES[attempt]):
        with suppress(TickworkError):
            attempt(Random(seed), tmp_path)
            accepted += 1
    assert not caplog.records  # The engine logs what it sets aside.
    assert 0 < accepted < TRIES[attempt]
