import pytest

from tickwork.definition.loading.wrappers import source_from_json
from tickwork.errors import TickworkError
from tickwork.findings import Kind
from tickwork.runtime.checking import check
from tickwork.runtime.settings import read_settings


def read(folder, text, encoding="utf-8", **environment):
    (folder / "s.toml").write_bytes(text.encode(encoding))
    return read_settings(folder / "s.toml", environment)


def findings(action, settings=None, **parameters):
    definition = {"parameters": parameters, "triggers": {"T": {"type": "Request"}}, "actions": {"A": action}}
    return [
        each for each in check(source_from_json(definition, "w"), 0, {}, settings).findings if each.blocks
    ]


def http(authentication):
    return {
        "type": "Http",
        "inputs": {"method": "GET", "uri": "http://127.0.0.1", "authentication": authentication},
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_as_people_save_them(tmp_path, encoding):
    text = 'RawCsv = "True"\r\n[Functions.Shop]\r\nurl = "http://127.0.0.1"\r\nkey = { env = "K" }\r\n'
    settings = read(tmp_path, text, encoding, K="hush")
    assert (settings.raw_csv, settings.functions["shop"].key) == (True, "hush")
    assert "hush" not in repr(settings)


def test_every_mistake_is_told_at_once(tmp_path):
    with pytest.raises(TickworkError) as raised:
        read(
            tmp_path,
            'raw_cvs = true\nidentity.token = { env = "T" }\napis.a = "hush"\npython.f = "no_such:f"',
        )
    lines = raised.value.message.splitlines()
    for line, words in zip(lines, ["'raw_csv'?", "T has no value", "http://", "no module"], strict=True):
        assert words in line and "hush" not in line


@pytest.mark.parametrize(
    ("action", "code", "heading"),
    [
        (http({"type": "ManagedServiceIdentity"}), "MissingIdentity", ""),
        (http({"type": "ManagedServiceIdentity", "identity": "/x/a.b"}), "MissingIdentity", "[identities]"),
        ({"type": "InvokeFunction", "inputs": {"functionName": "F"}}, "UnregisteredFunction", "[python]"),
        (
            {"type": "Function", "inputs": {"function": {"id": "/sites/a/functions/f"}}},
            "MissingServiceUrl",
            "[functions]",
        ),
        (
            {
                "type": "ApiManagement",
                "inputs": {"api": {"id": "/service/g/apis/a"}, "pathTemplate": {"template": "/"}},
            },
            "MissingServiceUrl",
            "[apis]",
        ),
    ],
)
def test_the_line_that_a_finding_offers_mends_it(tmp_path, action, code, heading):
    (finding,) = findings(action)
    assert (finding.kind, finding.code) == (Kind.UNSET, code) and heading in finding.message
    (tmp_path / "FILE.py").write_text("def FUNCTION(): ...")
    line = finding.message.partition(" file: ")[2]
    assert findings(action, read(tmp_path, f"{heading}\n{line}", KEY="k", CLIENT_SECRET="s")) == []


@pytest.mark.parametrize("kind", ["Http", "Function", "ApiManagement", "HttpWebhook"])
def test_an_unknown_authentication_is_invalid(kind):
    request = http({"type": "Basik"})["inputs"]
    inputs = {"subscribe": request} if kind == "HttpWebhook" else request
    (found,) = [each for each in findings({"type": kind, "inputs": inputs}) if "authentication" in each.path]
    assert (found.kind, found.code) == (Kind.INVALID, "InvalidValue") and "'Basic'?" in found.message


def test_a_computed_authentication_waits_for_the_run():
    assert findings(http("@triggerBody()")) == []


@pytest.mark.parametrize(
    ("written", "value"),
    [("@parameters('login')", {"type": "Basik"}), ({"type": "@parameters('login')"}, "Basik")],
)
def test_an_unknown_authentication_in_a_parameter_is_named_before_any_run(written, value):
    login = {"type": "Object" if isinstance(value, dict) else "String", "defaultValue": value}
    (found,) = findings(http(written), login=login)
    assert (found.code, found.path) == ("UnknownAuthentication", "actions.A.inputs.authentication")
    assert "'Basic'?" in found.message
