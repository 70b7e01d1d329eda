from email.message import EmailMessage
from types import SimpleNamespace

import pytest

from tests.connectors.connected import Connected, definition, managed, open_api
from tests.server import Server
from tests.servers.dovecot import TOKEN, TOKEN_USER
from tests.world import compose, outputs
from tickwork import limits
from tickwork.expressions.content import from_base64


def letter(subject, attachment=None, **headers):
    message = EmailMessage()
    for name, value in (
        {"From": "Zoë <zoe@example.com>", "To": "a@example.com", "Subject": subject} | headers
    ).items():
        message[name] = value
    message.set_content("<p>Hé &amp; ho</p>", subtype="html")
    if attachment:
        message.add_attachment(attachment, "application", "pdf", filename="é.pdf")
    return message


@pytest.fixture
def account(dovecot):
    return dovecot.new_account()


@pytest.fixture
def watch(connect, dovecot, account):
    """Polls once, and gives a function that lets a minute pass and gives the mail that has fired so far."""

    def start(path="/v3/Mail/OnNewEmail", more="", **queries):
        world = connect(account, dovecot.ca, more)
        trigger = managed("office365", "get", path, **queries)
        trigger |= {
            "recurrence": {"frequency": "Minute", "interval": 1},
            "splitOn": "@triggerBody()?['value']",
        }
        world.install(definition({"Keep": {"type": "Compose", "inputs": "@triggerBody()"}}, trigger))
        world.advance(1)

        def fired(outage=0):
            if outage:
                world.restart(outage)
            world.advance(60)
            return [run["actions"]["Keep"]["outputs"] for run in world.runs()]

        fired.history = world.history
        return fired

    return start


def subjects(mails):
    return sorted(mail["subject"] for mail in mails)


def test_mail_of_an_outage_fires_once_and_old_mail_never(watch, dovecot, account):
    dovecot.deliver(account, letter("old"))
    fired, names = watch(), [f"{n:02}" for n in range(30)]
    dovecot.deliver(account, *map(letter, names))
    assert subjects(fired(outage=3600)) == subjects(fired()) == names
    with dovecot.client(account) as imap:
        imap.select()
        assert imap.search(None, "SEEN")[1] == [b""]


def test_the_outputs(watch, dovecot, account):
    account["imap_address"] = f"127.0.0.1:{dovecot.port}"  # By STARTTLS.
    dovecot.deliver(account, folder="INBOX.Re&AOc-us")
    fired = watch(folderPath="Inbox/Reçus", includeAttachments=True)
    dovecot.deliver(
        account, letter("Reçu", b"\0\xff"), folder="INBOX.Re&AOc-us", received='" 2-Jan-2020 10:00:00 -0100"'
    )
    [mail] = fired()
    wanted = {
        "from": "zoe@example.com",
        "subject": "Reçu",
        "bodyPreview": "Hé & ho",
        "isHtml": True,
        "isRead": False,
    }
    assert wanted.items() <= mail.items() and mail["receivedDateTime"] == "2020-01-02T11:00:00+00:00"
    assert [(each["name"], each["contentBytes"]) for each in mail["attachments"]] == [("é.pdf", "AP8=")]


@pytest.mark.parametrize(
    "queries",
    [
        {"subjectFilter": "YE"},
        {"from": "x@example.com;BOSS@example.com"},
        {"toOrCc": "c@example.com"},
        {"importance": "High"},
        {"fetchOnlyWithAttachment": "True"},
    ],
)
def test_filters(watch, dovecot, account, queries):
    fired = watch(**queries)
    wanted = letter("yes", b"x", From="boss@example.com", Cc="c@example.com", Importance="High")
    dovecot.deliver(account, letter("no", From='"boss@example.com" <other@example.com>'), wanted)
    assert subjects(fired()) == ["yes"]


def test_a_token_and_the_oldest_shape(watch, dovecot, account):
    account.update(username=TOKEN_USER, password="")
    fired = watch("/Mail/OnNewEmail", f"identity = {{ token = '{TOKEN}' }}")
    dovecot.deliver(account, letter("a"))
    assert [(mail["Subject"], mail["To"], mail["Importance"]) for mail in fired()] == [
        ("a", "a@example.com", 1)
    ]


def test_odd_mail_holds_up_none(watch, dovecot, account, monkeypatch):
    monkeypatch.setattr(limits, "MAIL_BYTES", 150_000)
    fired = watch(includeAttachments=True)
    deep = b"".join(b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n" % (n, n) for n in range(1200))
    odd = b'Subject: \xc3\xa9\nFrom: "\nTo: a@, <\nContent-Type: text/plain; charset=none; name*\n\n\xff'
    dovecot.deliver(account, odd, b"Subject: deep\n" + deep, letter("large", bytes(200_000)), letter("next"))
    mails = {mail["subject"]: mail for mail in fired()}
    assert sorted(mails) == ["deep", "next", "é"]
    assert mails["é"]["body"] == "\udcff"
    [whole] = mails["deep"]["attachments"]
    assert from_base64(whole["contentBytes"]).replace(b"\r", b"") == b"Subject: deep\n" + deep
    assert "over the limit of 150,000 bytes" in str(fired.history())


def test_plain_text_is_left_out_only_where_html_says_the_same(watch, dovecot, account):
    fired, message = watch("/v2/Mail/OnNewEmail"), letter("a")
    message.add_alternative("the same")
    message.add_attachment("a <footer>", disposition="inline")
    dovecot.deliver(account, message)
    [mail] = fired()
    assert mail["Body"].split() == ["<p>Hé", "&amp;", "ho</p>", "<pre>a", "&lt;footer&gt;", "</pre>"]
    assert mail["To"] == mail["toRecipients"] == "a@example.com"


def test_a_renumbered_folder_fires_only_later_mail(watch, dovecot, account, monkeypatch):
    monkeypatch.setattr("tickwork.connectors.providers.mail.imap.time", SimpleNamespace(time=lambda: 0))
    dovecot.deliver(account, folder="Orders")
    fired, first = watch(folderPath="Orders"), '"01-Jan-2020 10:00:00 +0000"'
    dovecot.deliver(account, letter("a"), letter("b"), folder="Orders", received=first)
    assert subjects(fired()) == ["a", "b"]
    with dovecot.client(account) as imap:
        imap.delete("Orders")
    dovecot.deliver(account, letter("b"), folder="Orders", received=first)
    dovecot.deliver(account, letter("c"), folder="Orders", received='"01-Jan-2020 10:00:01 +0000"')
    assert subjects(fired()) == ["a", "b", "c"]
    assert "renumbered" in str(fired.history())


def notified(**queries):
    """As the designer writes it."""
    fetch = {"method": "get", "pathTemplate": {"template": "/v3/Mail/OnNewEmail"}, "queries": queries}
    subscribe = {"method": "post", "body": {"NotificationUrl": "@{listCallbackUrl()}"}}
    inputs = {"host": managed("office365", "", "")["inputs"]["host"], "fetch": fetch, "subscribe": subscribe}
    return {"type": "ApiConnectionNotification", "inputs": inputs, "splitOn": "@triggerBody()?['value']"}


SUBJECT = {"Subject": compose("@triggerOutputs()?['body/subject']")}
IN_A_FLOW = open_api("office365", "OnNewEmailV3", subjectFilter="yes") | {
    "type": "OpenApiConnectionNotification",
    "splitOn": "@triggerOutputs()?['body/value']",
}


@pytest.mark.parametrize("trigger", [notified(subjectFilter="yes"), IN_A_FLOW])
def test_a_notification_trigger_polls(connect, dovecot, account, trigger):
    world = connect(account, dovecot.ca)
    assert world.checked(definition(SUBJECT, trigger)).findings == ()
    world.install(definition(SUBJECT, trigger))
    world.advance()
    dovecot.deliver(account, letter("no"), letter("yes"))
    world.advance(30)
    assert [outputs(run, "Subject") for run in world.runs()] == ["yes"]


def settings_of(dovecot, account):
    keys = "".join(f"{key} = '{value}'\n" for key, value in account.items())
    return f"ca_file = '{dovecot.ca}'\n[connections.office365]\n{keys}"


def test_mail_that_comes_between_the_deploy_and_the_first_poll_is_new(tmp_path, dovecot, account):
    with Connected(tmp_path, settings_of(dovecot, account), "2020-01-01T10:00:00Z") as world:
        world.install(definition(SUBJECT, notified()))
        dovecot.deliver(account, letter("before"), received='"01-Jan-2020 09:59:59 +0000"')
        dovecot.deliver(account, letter("after"), received='"01-Jan-2020 10:00:00 +0000"')
        world.restart(down_for=3600)
        world.advance(60)
        assert [outputs(run, "Subject") for run in world.runs()] == ["after"]


def test_run_takes_the_first_mail_that_fits(tmp_path, dovecot, account, monkeypatch):
    monkeypatch.setattr("tickwork.connectors.providers.mail.imap.BATCH", 1)
    dovecot.deliver(account, letter("no"), letter("yes"), letter("yes again"))
    (tmp_path / "s.toml").write_text(settings_of(dovecot, account))
    server = Server(tmp_path)
    run = server.json("run", server.write("w", definition(SUBJECT, IN_A_FLOW)), "--settings", "s.toml")
    assert outputs(run, "Subject") == "yes"


def test_a_nested_folder_with_a_foreign_name_and_nothing_in_the_log(watch, dovecot, account, caplog):
    with dovecot.client(account) as imap:
        separator = imap.list('""', '""')[1][0].split(b'"')[1].decode()
        folder = f"INBOX{separator}&AMQ-mter&-Co"
        imap.create(folder)
        caplog.set_level("DEBUG")
        fired = watch(folderPath="Inbox/Ämter&Co")
        imap.append(folder, r"(\Seen)", None, bytes(letter("hush")))
    assert [(mail["subject"], mail["isRead"]) for mail in fired()] == [("hush", True)]
    assert not [record for record in caplog.records if record.name == "imapclient.imaplib"]
