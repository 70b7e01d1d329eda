import asyncio
import base64
import json
import ssl
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import parse_qsl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.connectors.calls import call, perform
from tests.receiver import Receiver, Reply
from tickwork.connectors import ConnectorOptions, Connectors, cache
from tickwork.connectors.options import FixedToken, TokenCommand

IDENTITY = {"type": "ManagedServiceIdentity"}


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """One self-signed certificate serves as authority, server and client."""
    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string("CN=test")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, datetime.now(UTC) - day, datetime.now(UTC) + day
        )
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    path, pem = tmp_path_factory.mktemp("pki") / "all.pem", serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))
    locked = serialization.BestAvailableEncryption(b"hush")
    pfx = pkcs12.serialize_key_and_certificates(None, key, certificate, None, locked)
    return path, {"pfx": base64.b64encode(pfx).decode(), "password": "hush"}, key.public_key()


@pytest.fixture
def authority():
    with Receiver() as server:
        server.default = lambda _: Reply(
            200, {"access_token": f"t{len(server.requests)}", "expires_in": "3600"}
        )
        yield server


def oauth(authority, **more):
    names = {"tenant": "contoso", "clientId": "app", "audience": "api://orders", "secret": "hush&+"}
    return {"type": "ActiveDirectoryOAuth", "authority": authority.url, **names, **more}


def sent(receiver):
    return [request.headers["Authorization"] for request in receiver.requests]


@pytest.mark.parametrize(
    ("authentication", "header"),
    [
        ({"Type": "basic", "Username": "a", "Password": "é"}, "Basic YTrDqQ=="),
        ({"type": "Raw", "value": "Token abc"}, "Token abc"),
        ({"type": "Raw", "scheme": "Key", "parameter": "abc"}, "Key abc"),
        (IDENTITY, "Bearer system"),
        (IDENTITY | {"identity": "/subscriptions/s/userAssignedIdentities/Ops"}, "Bearer ops"),
    ],
)
def test_credentials_follow_a_link_only_within_their_origin(receiver, authentication, header):
    options = ConnectorOptions(identity=FixedToken("system"), identities={"ops": FixedToken("ops")})
    with Receiver() as other:
        links = (None, "/status", other.url)
        perform(
            *(call(receiver.url, follow=to, authentication=authentication) for to in links), options=options
        )
    assert (sent(receiver), sent(other)) == ([header, header], [None])


@pytest.mark.parametrize(
    ("authentication", "words"),
    [
        ({"type": "Raw", "value": "hush\r\nX: y"}, "line break"),
        ({"type": "Bearer hush"}, "no such type"),
        ({"type": "ClientCertificate", "pfx": "hush"}, "only over TLS"),
        (IDENTITY | {"identity": "other"}, "under [identities]"),
    ],
)
def test_faulty_authentication_sends_nothing(receiver, authentication, words):
    options = ConnectorOptions(identity=FixedToken("hush"))
    answer = perform(call(receiver.url, authentication=authentication), options=options)
    assert words in answer.error["message"]
    assert "hush" not in answer.error["message"] and not answer.transient and not receiver.requests


def test_one_token_serves_concurrent_calls_until_it_nearly_expires(receiver, authority, monkeypatch):
    async def scenario():
        connectors, one = Connectors(), call(receiver.url, authentication=oauth(authority))
        for now, count in ((0, 20), (3299, 1), (3300, 1)):
            monkeypatch.setattr(cache, "time", lambda now=now: now)
            await asyncio.gather(*(connectors.perform(one) for _ in range(count)))
        await connectors.perform(call(receiver.url, authentication=oauth(authority, secret="another")))
        await connectors.close()

    asyncio.run(scenario())
    assert sent(receiver) == ["Bearer t1"] * 21 + ["Bearer t2", "Bearer t3"]
    assert authority.requests[0].path == "/contoso/oauth2/token"
    assert dict(parse_qsl(authority.requests[0].body.decode())) == {
        "grant_type": "client_credentials",
        "client_id": "app",
        "resource": "api://orders",
        "client_secret": "hush&+",
    }


@pytest.mark.parametrize(("status", "transient"), [(401, False), (503, True)])
def test_a_refusal_is_told_by_its_codes_and_not_kept(receiver, authority, status, transient):
    refusal = Reply(status, {"error": "invalid_client", "error_description": "AADSTS7000215: hush&+"})
    authority.script(refusal, refusal)
    one = call(receiver.url, authentication=oauth(authority))
    answer = perform(one)
    assert (
        "invalid_client, AADSTS7000215" in answer.error["message"] and "hush" not in answer.error["message"]
    )
    assert answer.transient == transient
    assert perform(one, one).status == 200


def test_a_certificate_signs_the_request_for_a_token(receiver, authority, pki):
    perform(call(receiver.url, authentication=oauth(authority, secret=None, **pki[1])))
    signed, _, signature = dict(parse_qsl(authority.requests[0].body.decode()))[
        "client_assertion"
    ].rpartition(".")
    pki[2].verify(
        base64.urlsafe_b64decode(f"{signature}=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
    )
    claims = json.loads(base64.urlsafe_b64decode(signed.partition(".")[2] + "=="))
    assert (claims["aud"], claims["sub"]) == (f"{authority.url}/contoso/oauth2/token", "app")
    assert sent(receiver) == ["Bearer t1"]


@pytest.mark.parametrize("printed", ["sys.argv[1]", "json.dumps({'accessToken': sys.argv[1]})"])
def test_a_command_gives_the_token(receiver, tmp_path, printed):
    words = (sys.executable, "-c", f"import json, sys; print({printed})", "{audience}")
    calls = [
        call(receiver.url, authentication=IDENTITY | {"audience": each}) for each in ("api://a", "--help")
    ]
    answer = perform(*calls, options=ConnectorOptions(identity=TokenCommand(words, tmp_path)))
    assert sent(receiver) == ["Bearer api://a"]
    assert "plain URI" in answer.error["message"]


def test_mutual_tls(pki):
    path, pfx, _ = pki
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=path)
    context.load_cert_chain(path)
    context.verify_mode = ssl.CERT_REQUIRED
    server = Receiver()
    server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
    url, options = f"https://127.0.0.1:{server.port}", ConnectorOptions(ca_file=path)
    authentication = {"type": "ClientCertificate", **pfx}
    certified = call(url, authentication=authentication)
    with server:
        assert perform(certified, options=options).status == 200
        assert "not trusted" in perform(certified).error["message"]
        # The connection that the first call left open is not lent to the second.
        assert perform(certified, call(url), options=options).error["code"] == "ConnectionFailed"
        wrong = call(url, authentication=authentication | {"password": "other"})
        assert "'password' is wrong" in perform(wrong, options=options).error["message"]


def test_nothing_of_a_token_request_reaches_the_log(receiver, authority, caplog, monkeypatch):
    monkeypatch.setenv("MSAL_FORCE_REGION", "not a region")
    caplog.set_level("DEBUG")
    authority.script(Reply(200, b"<p>hush&+</p>"))
    one = call(receiver.url, authentication=oauth(authority, tenant="common"))
    assert "holds no token" in perform(one).error["message"]
    assert perform(one).status == 200
    assert [request.path for request in authority.requests] == ["/common/oauth2/token"] * 2
    assert "hush" not in caplog.text
