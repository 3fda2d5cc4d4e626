"""Notices through the real Apprise, to a server on loopback."""

import json
import re

import pytest
import requests
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from audit.people import members
from audit.refusals import InvalidInput, NotFound
from metis_site.config.services import notice_services
from metis_site.entry import badges, tablets
from metis_site.models import Delivery
from metis_site.notifications import mail, outbox, pushing
from metis_site.notifications.subscriptions import subscribe
from review import erasure
from tests.plant import ACCOUNT, tables_holding
from tests.site import ROOT

PHONE = "+447700900123"


@pytest.fixture
def gateway(receiver, settings, monkeypatch):
    host, receiver.status = receiver.origin.removeprefix("http://"), 200
    for name, value in {
        "SMS": f"json://{host}/zzsecret?:to={{phone}}",
        "SMS_LABEL": "Text message",
        "NTFY": f"ntfy://{host}/{{topic}}?mode=private",
        "CHAT": f"json://{host}/{{username}}",
        "TEAM": f"json://{host}/team",
    }.items():
        monkeypatch.setenv(f"METIS_NOTIFY_{name}", value)
    settings.METIS_NOTIFY = notice_services()
    return receiver


def by_text(actor):
    subscribe(actor.participant, service="sms", recipient=PHONE)


def clear_address(plant, uri, role):
    members.add_member(plant.operator, uri=uri, roles=[role], email="")
    mail.send_due()  # tells the old address


def bodies(gateway):
    return [json.loads(body) for _, _, body in gateway.calls]


def test_a_worker_with_no_address_gets_a_link_and_none_of_their_words(plant, as_, gateway):
    clear_address(plant, "human:worker", "worker")
    client = as_(plant.worker)
    client.post("/my/notices/", {"service": "sms", "recipient": "+44 (0)7700 900-123"})
    page = client.post("/my/notices/", {"service": "ntfy"}, follow=True)
    plant.observe()
    assert (mail.send_due(), pushing.push_due(), pushing.push_due()) == (0, 2, 0)
    ntfy, sms = bodies(gateway)
    assert (sms["to"], ntfy["topic"] in page.text) == (PHONE, True)
    heading, url = sms["message"].splitlines()
    assert (heading, ntfy["message"]) == ("A question is waiting for you", sms["message"])
    assert ACCOUNT in client.get(url).text
    assert ("Text message" in page.text, "zzsecret" in page.text) == (True, False)


def test_a_lead_with_no_address_is_told_without_the_situation(plant, gateway):
    clear_address(plant, "human:lead", "escalation")
    by_text(plant.lead)
    plant.ask(risk_class="critical", line="zzline")
    assert [row.recipient.uri for row in Delivery.waiting()] == ["human:lead"]
    pushing.push_due()
    (sent,) = bodies(gateway)
    assert sent["message"].startswith("ESC-00001: An agent is waiting for a decision\nhttp")
    assert "zzline" not in str(sent)


@pytest.mark.parametrize("service", ["sms", "chat"])
def test_a_recipient_can_add_no_url_option_or_second_target(plant, gateway, service):
    for typed in (gateway.origin, f"{PHONE},{PHONE}", f"{PHONE}/a", "a?to=b", "..", "#all", "a b@"):
        with pytest.raises(InvalidInput):
            subscribe(plant.worker.participant, service=service, recipient=typed)
    with pytest.raises(NotFound):
        subscribe(plant.worker.participant, service=gateway.origin)
    assert subscribe(plant.worker.participant, service="ntfy", recipient="x").recipient != "x"


def test_a_shared_channel_hears_once_and_nothing_that_is_a_workers(plant, gateway):
    with pytest.raises(NotFound):
        subscribe(plant.worker.participant, service="team")
    for reviewer in (plant.quality, plant.process, plant.safety):
        subscribe(reviewer.participant, service="team")
    plant.capture(worker="human:quality")
    pushing.push_due()
    (sent,) = bodies(gateway)
    assert sent["message"].startswith("TF-00001: A review is waiting")


def test_a_burst_becomes_one_short_digest_whatever_mail_has_gone(plant, gateway, later):
    by_text(plant.quality)
    plant.capture()
    mail.send_due()
    assert pushing.push_due() == 1
    for number in range(5):
        plant.capture(f"Case {number}.", worker="human:colleague")
    assert pushing.push_due() == 0
    later(minutes=6)
    assert (pushing.push_due(), len(gateway.calls)) == (5, 2)
    assert bodies(gateway)[1]["message"].endswith("There are 2 more notices.")


@pytest.mark.parametrize("status", [500, 307])
def test_a_failure_backs_off_and_tells_the_admin_no_secret(plant, gateway, later, status):
    by_text(plant.worker)
    plant.observe()
    gateway.status, calls = status, []
    for seconds in (29, 2, 58, 3):
        pushing.push_due()
        calls.append(len(gateway.calls))
        later(seconds=seconds)
    assert calls == [1, 1, 2, 2]
    (failure,) = outbox.list_failures(plant.admin)
    assert (failure.to, "METIS_NOTIFY_SMS" in failure.error) == ("A worker", True)
    assert not any(secret in failure.error for secret in ("zzsecret", PHONE[1:]))
    gateway.status = 200
    assert pushing.push_due() == 1


def test_a_notice_that_fails_for_a_day_is_kept_for_an_admin(plant, gateway, later):
    by_text(plant.worker)
    plant.observe()
    gateway.status = 400
    for _ in range(13):
        pushing.push_due()
        later(hours=3)
    assert (len(gateway.calls), outbox.list_failures(plant.admin)[0].next_attempt) == (11, None)


def test_a_service_that_is_down_is_not_tried_once_for_each_person(plant, gateway, later):
    for number in range(5):
        by_text(plant.add(f"human:w{number}", "worker"))
        plant.observe(worker=f"human:w{number}")
    gateway.status = 503
    assert (pushing.push_due(), len(gateway.calls)) == (0, 3)
    gateway.status = 200
    later(seconds=31)
    assert pushing.push_due() == 5


@pytest.mark.parametrize("end", ["removed", "erased", "asked"])
def test_a_number_is_in_the_download_and_one_table_until_it_is_erased(plant, as_, gateway, end):
    by_text(plant.worker)
    plant.observe()
    client = as_(plant.worker)
    assert client.get("/my/download/").json()["notices"] == [{"service": "sms", "recipient": PHONE}]
    assert tables_holding(PHONE) == {"metis_site_subscription"}
    if end == "removed":
        members.remove_member(plant.admin, uri="human:worker")
    elif end == "erased":
        erasure.erase_person(plant.worker, uri="human:worker")
    else:
        client.post("/my/notices/", {"service": "sms", "stop": ""})
    assert (tables_holding(PHONE), pushing.push_due(), gateway.calls) == (set(), 0, [])


def test_a_lead_who_erases_their_words_still_hears_of_escalations(plant, gateway):
    by_text(plant.lead)
    erasure.erase_person(plant.lead, uri="human:lead")
    plant.ask(risk_class="high")
    assert pushing.push_due() == 1


@pytest.mark.parametrize(
    "url",
    ["json://{username}/zz", "json://zz/{host}", "json://zz/{phone}/{topic}", "zz", "a://zz b"],
)
def test_an_unsound_setting_is_refused_without_repeating_it(monkeypatch, url):
    monkeypatch.setenv("METIS_NOTIFY_SMS", url)
    with pytest.raises(ImproperlyConfigured, match="METIS_NOTIFY_SMS") as refusal:
        notice_services()
    assert "zz" not in str(refusal.value)


def test_the_check_names_a_url_that_apprise_cannot_read(gateway, settings):
    settings.METIS_NOTIFY["chat"]["url"] = "nosuchservice://127.0.0.1/{username}"
    assert [error.msg for error in pushing.check_services()] == [
        "Apprise cannot read METIS_NOTIFY_CHAT."
    ]
    assert gateway.calls == []


def test_a_notice_is_in_its_recipients_language_unless_the_channel_is_shared(plant, as_, gateway):
    for actor in (plant.worker, plant.quality):
        as_(actor).post("/accounts/language/", {"language": "pl"})
    by_text(plant.worker)
    subscribe(plant.quality.participant, service="team")
    plant.capture()
    pushing.push_due()
    headings = [sent["message"].splitlines()[0] for sent in bodies(gateway)]
    assert headings == ["Czeka na Ciebie pytanie", "TF-00001: A review is waiting"]


def test_a_tablet_cannot_stop_or_redirect_a_leads_notices(plant, gateway):
    lead = plant.add("human:lead", "worker")
    by_text(lead)
    badges.set_badge(lead, number="ZZ1", pin="73920461")
    tablet = Client()
    tablet.post("/tablet/enrol/", {"code": tablets.add_tablet(plant.admin, name="Line 3").code})
    tablet.post("/tablet/", {"number": "ZZ1", "pin": "73920461"})
    assert tablet.get("/my/").status_code == 200
    for sent in ({"stop": "", "service": "sms"}, {"service": "sms", "recipient": "+447700900999"}):
        answer = tablet.post("/my/notices/", sent)
        assert [row.recipient for row in lead.participant.subscription_set.all()] == [PHONE]
        assert "Use another device" in answer.text


TWILIO = f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/{{phone}}"
SLACK = "slack://xoxb-1234-1234-4ddbc191d40ee098cbaae6f3523ada2d/@{username}"


@pytest.mark.parametrize(
    ("url", "taken", "dropped"),
    [
        (TWILIO, PHONE, "+35412345"),
        ("vonage://a:b@15551230000/{phone}", PHONE, "+35412345"),
        (SLACK, "U024BE7LH", "ann.lee"),
    ],
)
def test_a_recipient_that_apprise_would_drop_is_refused(
    plant, settings, monkeypatch, url, taken, dropped
):
    monkeypatch.setenv("METIS_NOTIFY_X", url)
    settings.METIS_NOTIFY = notice_services()
    assert subscribe(plant.worker.participant, service="x", recipient=taken).recipient == taken
    with pytest.raises(InvalidInput, match="cannot send to this"):
        subscribe(plant.worker.participant, service="x", recipient=dropped)


def test_a_person_sends_themselves_a_few_tests_a_day(plant, as_, gateway):
    client, test = as_(plant.worker), {"service": "sms", "test": ""}
    assert client.post("/my/notices/", test).status_code == 404
    by_text(plant.worker)
    for _ in range(6):
        last = client.post("/my/notices/", test, follow=True)
        pushing.push_due()
    assert [sent["to"] for sent in bodies(gateway)] == [PHONE] * 5
    assert "enough tests" in last.text


def test_the_address_that_teams_gives_is_sent_a_markdown_link(plant, settings, monkeypatch):
    page = (ROOT / "docs/operating/notifications.md").read_text()
    (url,) = re.findall(r"METIS_NOTIFY_TEAMS='(.*)'", page)
    monkeypatch.setenv("METIS_NOTIFY_TEAMS", url)
    settings.METIS_NOTIFY, sent = notice_services(), []

    def accept(_, request, **options):  # Apprise reaches Teams only by its own host name
        sent.append((request, options["timeout"]))
        (response := requests.Response()).status_code = 202
        return response

    monkeypatch.setattr(requests.Session, "send", accept)
    subscribe(plant.lead.participant, service="teams")
    plant.ask(risk_class="high")
    assert pushing.push_due() == 1
    ((request, (_, seconds_for_a_reply)),) = sent
    assert (request.url.partition("?")[0], seconds_for_a_reply) == (url.partition("?")[0], 120)
    text = json.loads(request.body)["attachments"][0]["content"]["body"][-1]["text"]
    assert re.fullmatch(r"\[ESC-00001: An agent is waiting[\w ]*\]\(http\S+/admin/\S+\)", text)
