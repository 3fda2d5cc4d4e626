"""Nothing that anyone else can read depends on who was asked, or on who did not answer."""

import re

from django.core import mail
from django.db import transaction
from django.urls import reverse

from audit.chain import ledger
from audit.doors.pages import page_url
from audit.doors.verbs import as_json
from audit.people import policy
from fragments import capture
from fragments.discovery import crew, questions
from fragments.models import Question
from metis_site.loading import loader
from metis_site.models import Delivery
from metis_site.ops import sweep
from tests.discovery.scene import ask, choose_lathes, waiting

OBSERVED = b"observation_id,worker,work_as_done,line\nOBS-1,human:worker,Tapped it.,3\n"


def test_others_see_the_same_whether_everyone_or_only_one_was_asked(plant, as_, later, monkeypatch):
    monkeypatch.setattr(ledger, "catch_up", lambda _: None)  # each telling rolls back
    policy.set_policy(plant.admin, whisper_budget=1)
    readers = [as_(actor) for actor in (plant.quality, plant.auditor)]

    def seen_by_others(family):
        with transaction.atomic():
            crew.choose_places(plant.worker, equipment_family=[family])
            choose_lathes(plant.colleague)
            ref = ask(plant)
            were_asked = bool(waiting(plant.worker))
            if were_asked:
                crew.pass_question(plant.colleague, question_id=ref)
            urls = [
                page_url(Question.objects.get()),
                reverse("admin:fragments_question_changelist"),
            ]
            seen = {
                "pages": [
                    re.sub(r'value="\w{64}"|/\d+/|\d+(:\d+)? [ap]\.m\.|noon|midnight', "", page)
                    for page in (client.get(url).text for client in readers for url in urls)
                ],
                "verb": questions.show_question(plant.auditor, question_id=ref).model_dump(
                    exclude={"asked_at", "lapses_at"}
                ),
                "relay": as_json(capture.list_pending_whispers(plant.relay)),
                "preview": loader.plan(plant.sensor, "observations", "o.csv", OBSERVED, {}).summary,
                "chain": [
                    (entry.action, sorted(entry.facts), len(entry.facts.get("changes", ())))
                    for entry in plant.entries()
                ],
                "mail log": Delivery.objects.count(),
            }
            transaction.set_rollback(True)
        return were_asked, seen

    (everyone, seen), (only_one, seen_otherwise) = map(seen_by_others, ("lathe", "press"))
    assert (everyone, only_one) == (True, False)
    assert seen == seen_otherwise


def test_the_chain_and_the_mail_name_no_worker_from_asking_to_lapsing(plant, later):
    before = len(plant.entries())
    choose_lathes(plant.worker, plant.colleague)
    crew.pass_question(plant.colleague, question_id=ask(plant, days=1))
    sweep.sweep_once()
    later(hours=25)
    sweep.sweep_once()
    written = "".join(entry.text for entry in plant.entries()[before:])
    written += str([message.to for message in mail.outbox])
    assert "question.lapsed" in written
    assert not re.search("worker|colleague|lathe", written)
