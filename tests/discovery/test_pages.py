"""The console's and the worker's pages for patterns, topics and questions."""

import re
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from audit.doors.pages import page_url
from fragments import terms
from fragments.discovery import crew
from fragments.models import Question
from tests.console.browsing import opened, submit
from tests.discovery.scene import (
    JOBS,
    LATHE,
    WORDS,
    WORN,
    answer,
    ask,
    choose_lathes,
    pattern,
    waiting,
)


def link(page, words):
    return unescape(re.search(f'href="([^"]+)">{words}<', page.text)[1])


def test_a_topic_leads_to_a_filled_in_question_or_is_dismissed(plant, as_):
    ref, client, url = pattern(plant), as_(plant.quality), reverse("admin:where_to_ask")
    page = submit(client, link(client.get(url), "Ask the crew"))
    question = Question.objects.get()
    assert (question.conditions, question.pattern.ref) == (LATHE | WORN, ref)
    assert "71% of 212 rows" in page.text
    assert "QN-00001</a>: Open" in client.get(url).text

    sent = {"workspace": "wsp_test", "dismiss": ref}
    assert "is required" in client.post(url, sent | {"reason": " "}, follow=True).text
    assert ref not in client.post(url, sent | {"reason": "Known."}, follow=True).text
    assert "Known." in client.get(f"{url}?dismissed=1").text
    assert "71% of 212 rows" in client.post(url, {"restore": ref}, follow=True).text


def test_a_log_that_is_refused_shows_the_cause_beside_its_field(plant, as_):
    sent = {"file": SimpleUploadedFile("log.csv", b"Load,Eased\n1,no\n"), "action": "Easd=yes"}
    page = as_(plant.quality).post(reverse("admin:discover"), {"workspace": "wsp_test", **sent})
    assert "did you mean Eased" in page.context["form"].errors["action"][0]


@pytest.mark.slow
def test_the_page_shows_a_columns_words_once_it_is_included_or_they_are_terms(plant, as_):
    def found(**typed):
        sent = {
            "file": SimpleUploadedFile("log.csv", JOBS.read_bytes()),
            "action": "Eased off=yes",
        }
        url = reverse("admin:discover")
        return as_(plant.quality).post(url, {"workspace": "wsp_test", **sent, **typed}).text

    page = found()
    assert "could name people: “Material”" in page
    assert "stainless" not in page
    assert "material stainless" in found(include="Material")
    terms.save_terms(plant.quality, terms=[{"field": "material", "term": "stainless"}])
    assert "material stainless" in found()


def test_a_worker_ticks_or_types_what_to_be_asked_about_and_can_stop(plant, as_):
    ref, client, url = ask(plant), as_(plant.worker), reverse("my:places")
    assert "What tells you" in submit(client, url, equipment_family="lathe", other_line="3").text
    assert opened(client, url)["line"] == ["3"]
    assert (
        "Nobody is told"
        in client.post(link(client.get("/my/"), "Reply"), {"pass": ""}, follow=True).text
    )
    assert ref not in waiting(plant.worker)
    submit(client, url, equipment_family=[], line=[])
    assert not any(dict(crew.show_places(plant.worker)).values())


def test_an_answer_needs_the_tick_and_is_not_lost_if_the_question_closes_meanwhile(plant, as_):
    choose_lathes(plant.worker, plant.colleague)
    ref, client = ask(plant, enough=1), as_(plant.worker)
    url = link(client.get("/my/"), "Reply")
    form = opened(client, url)
    assert "Nothing is kept without it" in submit(client, url, form, account=WORDS).text
    answer(plant.colleague, ref, "I go by the finish.")
    late = submit(client, url, form, account=WORDS, consent="on").text
    assert "this was not saved" in late
    assert WORDS in late


def test_reviewers_read_the_answers_together_and_the_capture_role_only_counts_them(plant, as_):
    choose_lathes(plant.worker, plant.colleague)
    ref = ask(plant, pattern_id=pattern(plant))
    fragment = plant.fragment(answer(plant.worker, ref))
    answer(plant.colleague, ref, "I go by the finish.")
    url, reviewer = page_url(Question.objects.get()), as_(plant.quality)
    page = reviewer.get(url).text
    assert all(words in page for words in (WORDS, "I go by the finish.", "71% of 212 rows"))
    assert "71% of 212 rows" in reviewer.get(page_url(fragment.reviews.get())).text
    page = as_(plant.add("human:observer", "capture")).get(url).text
    assert "2 of 3" in page
    assert WORDS not in page
