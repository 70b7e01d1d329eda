"""Secrets on their way through triggers, logins and numbers; and history that stays useful beside a key."""

import tracemalloc

import pytest

from tests.connectors.connected import Connected, definition
from tests.receiver import Reply
from tests.test_secret_marks import CORE, SECURED, all_it_received
from tests.world import REQUEST, chain, compose, every, http
from tickwork.errors import TickworkError
from tickwork.interpreter.secrecy import MASK, reveals
from tickwork.jsontext import dumps
from tickwork.runtime import lookups
from tickwork.runtime.managing import editing
from tickwork.runtime.triggers import polling, requests
from tickwork.runtime.triggers.starting import lock_trigger

PIN = 48151623
SECURED_INPUTS = {"runtimeConfiguration": {"secureData": {"properties": ["inputs"]}}}
PARAMETERS = {
    "key": {"type": "SecureString", "defaultValue": f"x{CORE}-1"},
    "other": {"type": "SecureString", "defaultValue": "another-key"},
    "card": {"type": "SecureObject", "defaultValue": {"pin": PIN, "port": 5432, "owner": "card-owner"}},
}


@pytest.fixture
def site(tmp_path, receiver):
    receiver.default = lambda request: (
        Reply(200, {"value": CORE}) if request.path == "/vault" else Reply(200, [all_it_received(request)])
    )
    with Connected(tmp_path, API_SECRET=CORE) as site:
        yield site


def install(site, actions, trigger=REQUEST):
    site.install(definition(actions, trigger) | {"parameters": PARAMETERS})


def use(site, receiver, action):
    install(site, chain(Vault=http(uri=f"{receiver.url}/vault") | SECURED, Use=action))
    return site.go()["Use"]


def poll(receiver, **inputs):
    return every(1, "Month", "Http", inputs={"method": "POST", "uri": receiver.url, **inputs})


def polled(site, trigger, read="@triggerBody()"):
    install(site, {"Read": compose(read)}, trigger)
    site.advance()
    (run,) = site.runs()
    return run


@pytest.mark.parametrize(
    "inputs",
    [
        {"queries": {"k": "@appsetting('API_SECRET')"}},
        {"queries": {"k": "@skip(parameters('key'), 1)"}},
        {"body": "@parameters('card').port"},
    ],
)
def test_a_poll_hides_an_answer_that_is_made_from_a_secret(site, receiver, inputs):
    run = polled(site, poll(receiver, **inputs))
    assert run["trigger"]["outputs"] == run["actions"]["Read"]["outputs"] == MASK


def test_a_trial_poll_hides_it_too(site, receiver):
    install(site, {}, poll(receiver, headers={"Authorization": f"Bearer {CORE}"}))
    with site.runtime.write() as tx:
        locked = lock_trigger(tx, lookups.workflow(tx, "w"))
        answer = site.loop.run_until_complete(site.connectors.perform(polling.trial(locked)))
        polling.first_run(locked, answer._replace(secret=False))
    assert site.runs()[0]["trigger"]["outputs"] == MASK


def test_a_tracking_id_is_not_cut_from_outputs_that_hold_a_secret(site, receiver):
    trigger = poll(receiver, queries={"k": "@parameters('key')"})
    trigger["correlation"] = {"clientTrackingId": "@substring(triggerBody()[0], 5, 8)"}
    assert CORE not in dumps(polled(site, trigger))


def test_a_condition_that_reads_a_secret_leaves_the_tracking_id(site, receiver):
    receiver.default = Reply(200, {"order": "A-17"})
    trigger = poll(receiver) | {
        "conditions": [{"expression": "@not(empty(parameters('key')))"}],
        "correlation": {"clientTrackingId": "@triggerBody().order"},
    }
    assert polled(site, trigger)["clientTrackingId"] == "A-17"


def test_a_request_that_holds_a_secret_setting_is_hidden(site):
    install(site, {"Read": compose("@equals(triggerBody().state, appsetting('API_SECRET'))")})
    requests.send(site.runtime, "w", {}, {"state": CORE})
    assert site.runs()[0]["trigger"]["outputs"] == MASK


@pytest.mark.parametrize(
    "inputs",
    [
        {"headers": {"Authorization": "Basic @{base64(concat('u:', body('Vault').value))}"}},
        {"authentication": {"type": "Basic", "username": "@body('Vault').value", "password": "X"}},
        {"authentication": {"type": "Basic", "username": "u", "password": "@parameters('card').pin"}},
        {"queries": {"k": "@appsetting('API_SECRET')"}},
    ],
)
def test_a_login_or_a_setting_that_is_repeated_is_hidden(site, receiver, inputs):
    assert use(site, receiver, http(uri=receiver.url, **inputs))["outputs"] == MASK


@pytest.mark.parametrize("form", ["Zoho-oauthtoken KEY", 'Token token="KEY"', "SharedKey account:KEY"])
def test_a_key_is_found_behind_any_scheme(site, receiver, form):
    receiver.default = Reply(200, {"value": CORE})
    headers = {"Authorization": form.replace("KEY", "@{body('Vault').value}")}
    assert use(site, receiver, http(uri=receiver.url, headers=headers))["outputs"] == MASK


@pytest.mark.parametrize(
    ("query", "repeated"),
    [
        ("a=@{parameters('card').owner}&b=@{parameters('card').pin}", PIN),
        ("a=@{parameters('other')}&b=@{skip(parameters('key'), 1)}", CORE),
    ],
)
def test_an_unchanged_key_does_not_cover_for_the_secret_beside_it(site, receiver, query, repeated):
    receiver.default = Reply(200, {"b": repeated})
    assert use(site, receiver, http(uri=f"{receiver.url}/?{query}"))["outputs"] == MASK


@pytest.mark.parametrize(("path", "body"), [(f"/{CORE}", None), ("/", f"user=u&password={CORE}")])
def test_secured_inputs_cover_the_path_and_the_fields_of_a_form(site, receiver, path, body):
    receiver.default = Reply(200, f"{CORE} is unknown")
    action = http(method="POST", uri=receiver.url + path, body=body) | SECURED_INPUTS
    assert use(site, receiver, action)["outputs"] == MASK


def test_secured_inputs_with_headers_that_are_no_object_fail_only_the_action(site, receiver):
    action = http(uri=receiver.url, headers="@string(1)") | SECURED_INPUTS
    assert use(site, receiver, action)["error"]["code"] == "BadRequest"


def test_a_long_secret_is_found_in_little_memory():
    secret = CORE * 100_000
    text = f"<{secret}>"
    tracemalloc.start()
    found = reveals(text, [secret]), reveals("thanks", [secret])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == (True, False)
    assert peak < len(secret)


@pytest.mark.parametrize("key", ["parameters('key')", "appsetting('API_SECRET')", "body('Vault').value"])
def test_a_key_in_a_credential_header_hides_only_that_header(site, receiver, key):
    receiver.script(Reply(200, {"value": CORE}), Reply(200, {"port": 5432}))
    record = use(site, receiver, http(uri=receiver.url, headers={"X-Api-Key": f"@{key}"}))
    assert record["inputs"] == {"method": "GET", "uri": receiver.url, "headers": {"X-Api-Key": MASK}}
    assert record["outputs"]["body"] == {"port": 5432}


def test_an_answer_that_a_secret_setting_only_unlocks_is_shown(site, receiver):
    receiver.default = Reply(200, "orders")
    record = use(site, receiver, http(uri=receiver.url, queries={"k": "@appsetting('API_SECRET')"}))
    assert (record["inputs"], record["outputs"]["body"]) == (MASK, "orders")


def test_a_poll_with_a_key_in_a_credential_header_does_not_hide_its_record(site, receiver):
    receiver.default = Reply(200, "orders")
    run = polled(site, poll(receiver, headers={"X-Api-Key": "@parameters('key')"}), "@trigger()")
    record = run["actions"]["Read"]["outputs"]
    assert (record["inputs"]["headers"], record["outputs"]["body"]) == ({"X-Api-Key": MASK}, "orders")


def test_a_tag_cannot_be_set_to_the_mask(site):
    install(site, {})
    with pytest.raises(TickworkError, match="Give the real value"):
        site.do(lambda tx: editing.retag(tx, lookups.workflow(tx, "w"), {"owner": MASK}))
