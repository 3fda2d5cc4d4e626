"""Webhooks against real HTTP servers that hang, refuse, or ask for time."""

import json
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from metis_site import release
from metis_site.notifications import outbox, webhooks
from metis_site.ops import background
from metis_site.ops.background import wake
from metis_site.ops.sweep import sweep_once
from retrieval import broker, rulings
from tests.metis_site.servers import http_receiver, text_of
from tests.outbox import deliver_due
from tests.site import eventually


@pytest.fixture
def hooked(plant, receiver):
    webhooks.add_webhook(plant.operator, url=receiver.url)
    return plant


def escalate(plant, *lines):
    for line in lines:
        plant.ask(risk_class="critical", line=line)


def ids_posted(server):
    return [json.loads(body)["data"]["id"] for _, _, body in server.calls]


def test_an_endpoint_that_never_answers_is_backed_off_as_a_whole(
    hooked, receiver, smtp, later, monkeypatch
):
    with http_receiver() as sound:
        webhooks.add_webhook(hooked.operator, url=sound.url)
        monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 1)
        receiver.may_answer.clear()
        escalate(hooked, 1, 2, 3)
        sweep_once()
        escalate(hooked, 4)
        sweep_once()
        assert (len(receiver.calls), len(sound.calls), len(smtp.to("lead"))) == (1, 4, 2)
    states = [hook.state for hook in webhooks.list_webhooks(hooked.operator)]
    assert states == ["failing", "working"]

    receiver.may_answer.set()
    later(seconds=31)
    assert deliver_due() == 4
    assert sorted(ids_posted(receiver)[1:]) == [f"ESC-0000{n}" for n in (1, 2, 3, 4)]


def test_mail_and_the_sweep_go_on_while_a_post_is_hanging(committing_plant, receiver, smtp):
    webhooks.add_webhook(committing_plant.operator, url=receiver.url)
    receiver.may_answer.clear()
    escalate(committing_plant, 1)
    wake()
    eventually(lambda: receiver.calls and smtp.to("lead"))
    escalate(committing_plant, 2)
    wake()
    eventually(lambda: len(smtp.to("lead")) == 2)
    background.sweep()
    assert (len(receiver.calls), outbox.list_failures(committing_plant.admin)) == (1, [])
    receiver.may_answer.set()
    background.DELIVERY.wait(), background.WEBHOOKS.wait()
    assert len(receiver.calls) == 2


def test_one_message_that_is_always_refused_does_not_block_the_rest(hooked, receiver, later):
    receiver.status = 400
    escalate(hooked, 1, 2)
    deliver_due()
    later(seconds=31)
    deliver_due()
    assert ids_posted(receiver) == ["ESC-00001", "ESC-00002"]


def test_a_410_stops_the_endpoint_until_an_admin_retries(hooked, receiver, later, as_, metis):
    receiver.status = 410
    escalate(hooked, 1, 2)
    deliver_due()
    escalate(hooked, 3)
    later(days=1)
    deliver_due()
    assert len(receiver.calls) == 1
    assert "2 were refused for good" in as_(hooked.admin).get("/admin/").text
    assert "gone" in metis("webhook", "list", "--workspace", "wsp_test")
    assert outbox.discard_refused_mail(hooked.admin) == 0

    receiver.status = 200
    assert metis("outbox", "retry", "--workspace", "wsp_test", "--json") == {"retried": 2}
    escalate(hooked, 4)
    deliver_due()
    assert sorted(ids_posted(receiver)[1:]) == ["ESC-00001", "ESC-00002", "ESC-00004"]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7200", 7200), ("a date", 7200), ("9" * 400, 86_400), ("soon", 30), ("-5", 30), ("0", 30)],
    ids=lambda value: str(value)[:8],
)
def test_retry_after_holds_back_the_whole_endpoint(hooked, receiver, later, header, seconds):
    if header == "a date":
        header = http_date((timezone.now() + timedelta(hours=2)).timestamp())
    receiver.status, receiver.headers = 429, {"Retry-After": header}
    escalate(hooked, 1)
    webhooks.post_due()
    receiver.status = 200
    escalate(hooked, 2)
    later(seconds=seconds - 15)
    assert webhooks.post_due() == 0
    later(seconds=16)
    assert webhooks.post_due() == 2


def test_the_proxy_variables_are_honoured_and_metis_names_itself(hooked, receiver, monkeypatch):
    with http_receiver() as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        for line, exempt in enumerate(["", "127.0.0.1"]):
            monkeypatch.setenv("no_proxy", exempt)
            escalate(hooked, line)
            deliver_due()
    assert (ids_posted(proxy), ids_posted(receiver)) == (["ESC-00001"], ["ESC-00002"])
    path, headers, _ = proxy.calls[0]
    assert (path, headers["user-agent"]) == (receiver.url, f"Metis/{release()}")


def test_a_stop_and_its_lifting_are_posted_and_no_free_text_is_sent(hooked, receiver, smtp):
    asked = broker.retrieve_guidance(hooked.agent, context={"risk_class": "high"}, intent="zzplan")
    deliver_due()
    hooked.decide(asked, action="stop", rationale="zzwhy")
    rulings.end_decision(hooked.lead, task_id=asked.escalation_task_id, reason="zzwhy")
    deliver_due()
    _, decided, placed, lifted = (json.loads(body) for _, _, body in receiver.calls)
    assert (decided["type"], decided["data"]["action"]) == ("escalation.decided", "stop")
    assert (placed["type"], placed["data"]["until"]) == ("stop.placed", None)
    assert (lifted["type"], lifted["data"]["escalation"]) == ("stop.lifted", "ESC-00001")
    (message,) = smtp.messages
    assert not re.search("zzplan|zzwhy", f"{receiver.calls} {text_of(message)} {message}")


def test_an_escalation_that_a_ruling_answers_is_posted_as_decided(hooked, receiver):
    hooked.in_use()
    first, second = (hooked.ask(operating_mode=mode) for mode in ("idle", "startup"))
    hooked.decide(first, "does_not_apply", any_value=True)
    deliver_due()
    events = [json.loads(body) for _, _, body in receiver.calls]
    decided = {e["data"]["id"]: e["data"]["outcome"] for e in events if "decided" in e["type"]}
    assert decided["ESC-00001"] == decided["ESC-00002"] == "does_not_apply"
    assert second.escalation_task_id == "ESC-00002"
