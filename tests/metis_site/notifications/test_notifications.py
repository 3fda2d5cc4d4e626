import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from standardwebhooks import Webhook

from audit.doors.pages import page_url
from audit.people import members
from audit.refusals import InvalidInput, NotAllowed
from fragments import answering, memory, terms
from metis_site.models import Delivery
from metis_site.notifications import webhooks
from metis_site.ops.sweep import sweep_once
from retrieval import deciding, stops
from retrieval.models import Escalation
from review import reviews
from tests.console.browsing import submit
from tests.outbox import deliver_due


@pytest.fixture
def mail(mailoutbox, later, settings):
    """Sweeps, and returns the new mail by the recipient's name."""
    settings.METIS_CLOCK_LEAP_HOURS = 365 * 24  # these tests skip months between sweeps

    def collect(**span):
        later(**span)
        assert sweep_once().errors == []
        found = {}
        for message in mailoutbox:
            found.setdefault(message.to[0].partition("@")[0], []).append(message)
        mailoutbox.clear()
        found.pop("auditor", None)  # who gets each day's checkpoint; see test_tampering
        return found

    return collect


def test_an_escalation_is_mailed_once_with_its_situation_reason_and_link(
    plant, near_misses_hold, mail, as_
):
    ref = plant.in_use()
    terms.save_terms(plant.quality, terms=[{"term": "idle"}])
    mail()
    for lot in range(3):
        plant.ask(operating_mode="idle", material_lot=lot, line="<b>3\r\nBcc: x@example.org")
    (message,) = mail()["lead"]
    html, link = message.alternatives[0].content, page_url(Escalation.objects.get())
    assert message.subject == "[Metis] ESC-00001: An agent is waiting for a decision (low risk)"
    for part in ("operating mode is idle", f"{ref}: It was approved for other conditions", link):
        assert part in message.body
        assert part in html
    assert ("<b>" in html, "\nBcc" in message.body) == (False, False)
    assert as_(plant.lead).get(link).status_code == 200
    assert mail() == {}


def test_mail_names_people_and_values_as_the_pages_do(plant, mail):
    members.add_member(
        plant.operator, uri=plant.quality.uri, roles=["reviewer"], display_name="Quality"
    )
    stops.place_stop(plant.quality, context={"equipment_family": "gear_pump"}, reason="Hot.")
    memory.save_memory(plant.quality, store="procedural", source="SOP-1", content="95 Nm.")
    plant.ask(equipment_family="centrifugal_pump", risk_class="high")
    said = " ".join(one.body for letters in mail().values() for one in letters)
    for part in ("is gear pump", "is centrifugal pump", "Saved by Quality: SOP-1"):
        assert part in said


def test_each_event_reaches_its_people_and_no_mail_has_a_workers_words(plant, mail, as_):
    told, bodies = [], []

    def heard(**span):
        found = mail(minutes=6, **span)
        for name, (message,) in found.items():
            bodies.append(message.message().as_string())
            path = message.body.split("http://127.0.0.1:8000")[1].split()[0]
            assert as_(getattr(plant, name)).get(path).status_code == 200
        told.append({name: messages[0].subject.split(": ")[-1] for name, messages in found.items()})

    def reviewers(subject):
        return dict.fromkeys(["quality", "process", "safety"], subject)

    asked = plant.observe("zzwords", title="zzwords title", context={"line": "zzwords"})
    heard()
    ref = answering.answer_whisper(
        plant.relay, whisper_id=asked.whisper_id, answered_by="human:worker", response="correct",
        corrected_text="More zzwords.", consent="granted",
    ).fragment_id  # fmt: skip
    heard()
    plant.promote(ref)
    heard()
    plant.contest(plant.colleague, ref, proposed_correction="zzwords")
    heard()
    heard(days=167)
    heard(days=14)
    assert told == [
        {"worker": "A question is waiting for you"},
        {"worker": "Something was passed on in your name", **reviewers("A review is waiting")},
        dict.fromkeys(["quality", "process", "worker"], "A review was decided"),
        reviewers("A fragment was contested"),
        reviewers("A review date is near"),
        reviewers("A review date has passed"),
    ]
    assert not [body for body in bodies if "zzwords" in body or "impeller" in body]


def test_a_burst_becomes_a_digest_but_a_critical_escalation_never_waits(plant, mail):
    plant.add("human:lead", "reviewer")
    plant.capture()
    assert len(mail()["lead"]) == 1
    for _ in range(3):
        plant.capture()
        assert "lead" not in mail(seconds=10)
    for line in (1, 2):
        plant.ask(risk_class="critical", line=line)
        assert [f"ESC-0000{line}" in message.subject for message in mail()["lead"]] == [True]
    (digest,) = mail(minutes=5)["lead"]
    assert digest.subject == "[Metis] TF-00002, TF-00003, TF-00004: 3 updates"


@pytest.mark.parametrize(("risk", "minutes"), [("high", 60), ("critical", 15)])
def test_an_undecided_escalation_is_chased_then_raised_and_never_decides_itself(
    plant, mail, risk, minutes
):
    plant.ask(risk_class=risk)
    assert set(mail()) == {"lead"}
    assert mail(minutes=minutes - 1) == {}
    assert "still waiting" in mail(minutes=1)["lead"][0].subject
    assert mail(minutes=minutes - 1) == {}
    assert set(mail(minutes=1)) == {"lead", "admin"}
    assert mail(days=30) == {}
    assert len(plant.entries("escalation.chased")) == len(plant.entries("escalation.raised")) == 1
    assert plant.ask(risk_class=risk).escalation_task_id == "ESC-00001"


def test_a_decided_escalation_is_not_chased(plant, mail):
    plant.ask(risk_class="high")
    mail()
    deciding.decide(plant.lead, task_id="ESC-00001", outcome="does_not_apply", rationale="No.")
    assert mail(hours=3) == {}


def test_with_no_lead_the_admins_hear_at_once(plant, mail):
    members.remove_member(plant.admin, uri="human:lead")
    plant.ask(risk_class="high")
    assert set(mail()) == {"admin"}


def test_renewal_opens_and_expiry_is_recorded_once_each_time(plant, mail):
    ref = plant.in_use()
    for cycle in (1, 2):
        mail(days=165, hours=23)
        assert reviews.list_reviews(plant.quality) == []
        mail(hours=2), mail(days=1)
        assert [review.cause for review in reviews.list_reviews(plant.quality)] == ["renewal"]
        assert plant.served() == [ref]
        mail(days=13), mail(days=1)
        assert (plant.fragment(ref).state, plant.reasons()) == (
            "expired",
            {ref: "expired_review_date"},
        )
        assert (
            len(plant.entries("fragment.renewal_due"))
            == len(plant.entries("fragment.expired"))
            == cycle
        )
        plant.promote(ref)


def test_a_change_that_rolls_back_tells_nobody(plant, mail):
    with transaction.atomic():
        plant.ask(risk_class="high")
        transaction.set_rollback(True)
    assert mail() == {}


@pytest.mark.both_databases
def test_sweeps_side_by_side_do_everything_once(committing_plant, mailoutbox, later, settings):
    settings.METIS_CLOCK_LEAP_HOURS = 365 * 24
    plant = committing_plant
    plant.in_use(), plant.observe(), plant.ask(risk_class="high")
    later(days=200)

    def run(_):
        try:
            return sweep_once()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        sweeps = list(pool.map(run, range(4)))
    later(minutes=6)
    sweeps.append(sweep_once())
    for action in ("fragment.expired", "whisper.lapsed", "escalation.chased", "escalation.raised"):
        assert len(plant.entries(action)) == 1
    assert [s.errors for s in sweeps] == [[]] * 5
    assert sum(message.body.count("http://") for message in mailoutbox) == Delivery.objects.count()


def test_a_webhook_is_signed_to_the_standard(plant, receiver):
    secret = webhooks.add_webhook(plant.operator, url=receiver.url).secret
    plant.ask(risk_class="high")
    deliver_due()
    ((path, headers, body),) = receiver.calls
    event = Webhook(secret).verify(body, headers)
    assert (path, event["type"], event["data"]["id"]) == (
        "/hook?token=zzsecret",
        "escalation.opened",
        "ESC-00001",
    )
    plant.capture("zzwords")
    deliver_due()
    assert [json.loads(call[2])["type"] for call in receiver.calls[1:]] == [
        "whisper.waiting",
        "review.waiting",
    ]
    assert not any(word in str(receiver.calls) for word in ("zzwords", "human:worker"))
    assert "zzsecret" not in plant.chain_text()


def test_a_redirect_is_a_failure_that_backs_off_and_can_be_retried(plant, receiver, later, as_):
    webhooks.add_webhook(plant.operator, url=receiver.url)
    receiver.status = 307
    plant.ask(risk_class="high")
    tried = []
    for seconds in (0, 29, 2, 58, 3):
        later(seconds=seconds)
        deliver_due()
        tried.append(len(receiver.calls))
    assert tried == [1, 1, 2, 2, 3]

    client = as_(plant.admin)
    assert "1 message could not be sent" in client.get("/admin/").text
    listing = client.get("/admin/metis_site/delivery/").text
    assert ("answered 307" in listing, "zzsecret" in listing) == (True, False)
    receiver.status = 200
    submit(client, page_url(Delivery.objects.get(sent_at=None)), go="")
    assert deliver_due() == 1
    assert len({(path, headers["webhook-id"]) for path, headers, _ in receiver.calls}) == 1


def test_only_the_operator_sets_webhooks_and_only_to_http(plant, receiver):
    with pytest.raises(NotAllowed):
        webhooks.add_webhook(plant.admin, url=receiver.url)
    for url in (
        "file:///x",
        "http://",
        "http://127.0.0.1:port/",
        "http://a:b@127.0.0.1/",
        "http://127.0.0.1/a b",
    ):
        with pytest.raises(InvalidInput, match="url"):
            webhooks.add_webhook(plant.operator, url=url)
    hook = webhooks.add_webhook(plant.operator, url=receiver.url)
    plant.ask(risk_class="high")
    webhooks.remove_webhook(plant.operator, webhook_id=hook.id)
    deliver_due()
    assert (receiver.calls, webhooks.list_webhooks(plant.operator)) == ([], [])
