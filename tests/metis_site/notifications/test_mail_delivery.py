"""Mail against a real SMTP server: refusals, outages, bursts, and mail about an account."""

import re
import socket
import ssl
from contextlib import contextmanager

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from audit.doors.pages import page_url
from audit.models import Participant
from audit.people import members
from audit.refusals import NotAllowed
from metis_site.config.services import mail_server
from metis_site.models import Delivery
from metis_site.notifications import outbox
from retrieval import deciding
from tests.console.browsing import submit
from tests.metis_site.servers import smtp_server, text_of
from tests.outbox import deliver_due
from tests.plant import tables_holding

NEW_PASSWORD = {"new_password1": "a fresh phrase", "new_password2": "a fresh phrase"}


def ask_for_a_password(client, name):
    return client.post("/accounts/password_reset/", {"email": f"{name}@example.org"})


def test_a_refused_address_stops_and_is_shown_until_an_admin_retries(plant, smtp, later, as_):
    smtp.replies["RCPT"] = "550 5.1.1 Not here"
    plant.ask(risk_class="high")
    for hours in (0, 1, 24):
        later(hours=hours)
        deliver_due()
    assert smtp.attempts == 1

    client = as_(plant.admin)
    assert "1 was refused for good" in client.get("/admin/").text
    assert "550 5.1.1" in client.get("/admin/metis_site/delivery/").text
    smtp.replies.clear()
    submit(client, page_url(Delivery.objects.get()), go="")
    assert (deliver_due(), len(smtp.to("lead"))) == (1, 1)
    assert "could not be sent" not in client.get("/admin/").text


@pytest.mark.parametrize("step", ["MAIL", "RCPT", "DATA"])
@pytest.mark.parametrize("reply", ["451 4.3.0 Later", "550 5.7.1 No relay", "530 Sign in first"])
def test_a_refusal_that_is_not_of_the_address_is_tried_again(plant, smtp, later, step, reply):
    smtp.replies[step] = reply
    plant.ask(risk_class="high")
    assert deliver_due() == 0
    smtp.replies.clear()
    later(seconds=31)
    deliver_due()
    assert len(smtp.to("lead")) == 1


@pytest.fixture
def over_tls(settings, tmp_path, monkeypatch):
    """Starts a server that insists on STARTTLS, and points Metis at it by an `EMAIL_URL`."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    @contextmanager
    def serving(account="", **options):
        with smtp_server(tls_context=context, require_starttls=True, **options) as server:
            monkeypatch.setenv("EMAIL_URL", f"smtp+tls://{account}127.0.0.1:{server.port}")
            for name, value in mail_server().items():
                setattr(settings, name, value)
            yield server.handler

    return serving


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_mail_outlasts_a_server_that_refuses_the_sites_password(plant, over_tls, later, as_):
    refusals = ["550 5.7.30 Basic authentication is not supported for Client Submission."]

    def check(server, session, envelope, mechanism, given):
        is_right = (given.login, given.password) == (b"metis", b"p@ss") and not refusals
        return AuthResult(success=is_right, handled=False, message=next(iter(refusals), None))

    with over_tls("metis:p%40ss@", auth_required=True, authenticator=check) as smtp:
        plant.ask(risk_class="high")
        for _ in range(3):
            assert deliver_due() == 0
            later(minutes=6)
        assert Delivery.objects.filter(kind="mail.refused").get().recipient.uri == "human:admin"
        assert "550 5.7.30" in as_(plant.admin).get("/admin/metis_site/delivery/").text
        refusals.clear()
        deliver_due()
        assert ["ESC-00001" in subject for subject in smtp.subjects("lead")] == [True]


def test_mail_goes_through_a_relay_that_knows_the_site_by_its_address(plant, over_tls):
    with over_tls() as smtp:
        plant.ask(risk_class="high")
        assert (deliver_due(), len(smtp.to("lead"))) == (1, 1)


def test_a_server_that_is_slow_to_confirm_gets_no_second_copy(plant, smtp, settings):
    settings.EMAIL_TIMEOUT, smtp.seconds_to_confirm = 1, 1.5
    plant.ask(risk_class="high")
    assert (deliver_due(), len(smtp.to("lead"))) == (1, 1)


def test_a_refusal_does_not_name_a_worker_and_can_be_discarded(plant, smtp, as_, metis, caplog):
    smtp.replies["RCPT"] = "550 5.1.1 <ZZname>: no such user"
    plant.observe()
    deliver_due()
    (failure,) = metis("outbox", "list", "--workspace", "wsp_test", "--json")
    assert (failure["to"], failure["next_attempt"]) == ("A worker", None)
    assert failure["error"] == "The mail server refused the recipient: 550 5.1.1"
    assert "ZZname" not in caplog.text
    with pytest.raises(NotAllowed):
        outbox.discard_refused_mail(plant.auditor)
    submit(as_(plant.admin), page_url(Delivery.objects.get(), "discard"), go="")
    assert "Nothing has failed" in metis("outbox", "list", "--workspace", "wsp_test")


def test_a_corrected_address_gets_what_the_old_one_refused(plant, smtp):
    smtp.replies["RCPT"] = "550 5.1.1 No such user"
    plant.ask(risk_class="high")
    deliver_due()
    smtp.replies.clear()
    members.add_member(plant.operator, uri="human:lead", roles=["worker"], email="new@example.org")
    deliver_due()
    refused, welcome = sorted(smtp.subjects("new"), key=lambda subject: "account" in subject)
    assert ("ESC-00001" in refused, "You have a Metis account" in welcome) == (True, True)


def test_a_silent_mail_server_costs_one_timeout_and_not_one_a_mail(plant, smtp, settings, later):
    plant.capture()
    sound_port, unsent = settings.EMAIL_PORT, Delivery.objects.count()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.getsockname()[1], 0.1
        deliver_due()
    assert len(set(Delivery.objects.exclude(attempts=0).values_list("recipient"))) == 1
    assert len(outbox.list_failures(plant.admin)) == unsent > 3
    settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = sound_port, 20
    later(seconds=31)
    assert deliver_due() == unsent


def test_a_burst_of_escalations_makes_one_mail_and_a_summary_but_critical_never_waits(
    plant, smtp, later
):
    for line, risk in enumerate(["high", "high", "critical", "high", "critical", "high"]):
        plant.ask(risk_class=risk, line=line)
        deliver_due()
        later(seconds=10)
    assert [subject[8:17] for subject in smtp.subjects("lead")] == [
        "ESC-00001",
        "ESC-00003",
        "ESC-00005",
    ]
    deciding.decide(plant.lead, task_id="ESC-00004", outcome="does_not_apply", rationale="No.")
    later(minutes=4, seconds=1)
    deliver_due()
    assert smtp.subjects("lead")[3:] == [
        "[Metis] ESC-00002, ESC-00006: Agents are waiting, at up to high risk"
    ]
    later(minutes=6)
    plant.ask(risk_class="high", line=9)
    assert deliver_due() == 1


def test_a_lead_who_has_decided_what_was_mailed_hears_of_the_next_at_once(plant, smtp):
    for line in (1, 2):
        asked = plant.ask(risk_class="high", line=line)
        assert deliver_due() == 1
        plant.decide(asked, action="proceed")


def test_password_mail_outlasts_an_outage_and_its_link_is_made_when_it_is_sent(
    plant, smtp, client, later
):
    smtp.replies["MAIL"] = "421 Closing"
    for _ in range(3):
        assert ask_for_a_password(client, "lead").status_code == 302
    assert smtp.attempts == 0
    deliver_due()
    assert [failure.kind for failure in outbox.list_failures(plant.admin)] == ["account.password"]

    smtp.replies.clear()
    later(days=4)  # longer than a link lasts
    deliver_due()
    (message,) = smtp.to("lead")
    link = re.search(r"http://127.0.0.1:8000(/accounts/reset/\S+)", text_of(message))[1]
    assert not tables_holding(link.split("/")[-2])
    client.post(client.get(link).url, NEW_PASSWORD)
    signing_in = {"username": "lead", "password": "a fresh phrase"}
    assert client.post("/accounts/login/", signing_in).status_code == 302


def test_someone_in_no_workspace_gets_password_mail_and_a_stranger_gets_none(plant, smtp, client):
    Participant.objects.create(uri="human:new", email="new@example.org")
    pages = {ask_for_a_password(client, name).url for name in ("new", "stranger")}
    assert (deliver_due(), len(smtp.to("new")), len(pages)) == (1, 1, 1)


def test_no_link_goes_to_an_account_that_was_closed_or_readdressed_meanwhile(plant, smtp, client):
    ask_for_a_password(client, "lead"), ask_for_a_password(client, "quality")
    Participant.objects.filter(uri="human:quality").update(is_active=False)
    members.add_member(plant.operator, uri="human:lead", roles=["worker"], email="new@example.org")
    deliver_due()
    assert [message["Subject"] for message in smtp.messages] == [
        "[Metis] Your email address was changed",
        "[Metis] You have a Metis account",
    ]


def test_the_old_address_is_told_of_a_change_and_is_then_forgotten(plant, smtp):
    for details in ({"email": "zzold@example.org"}, {"email": "zznew@example.org"}):
        members.add_member(plant.operator, uri="human:new", roles=["worker"], **details)
    members.add_member(plant.operator, uri="human:new", roles=["worker"], display_name="Renamed")
    deliver_due()
    message, welcome = smtp.messages
    assert (message["To"], welcome["To"]) == ("zzold@example.org", "zznew@example.org")
    assert "account, new, was changed" in text_of(message)
    assert "zznew" not in message.as_string()
    assert not tables_holding("zzold")
