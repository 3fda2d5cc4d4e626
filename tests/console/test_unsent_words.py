import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from audit.people import members
from fragments.discovery import interviews
from fragments.models import Fragment, Interview, InterviewDraft, Whisper
from review import contests
from review.models import Contest
from tests.console.browsing import FormValues, opened, submit
from tests.plant import PASSWORD, tables_holding

TYPED = "Bleed the casing first."


def an_offer(plant):
    return "/my/offer/", {"account": TYPED, "consent": "on"}


def a_question(plant):
    plant.observe()
    return f"/my/whispers/{Whisper.objects.get().pk}/", {"corrected_text": TYPED, "consent": "on"}


def an_objection(plant):
    theirs = plant.fragment(plant.in_use(worker="human:colleague"))
    return f"/my/fragments/{theirs.pk}/contest/", {"action": "challenge", "rationale": TYPED}


def an_interview(plant):
    interviews.start(plant.worker)
    return f"/my/interviews/{Interview.objects.get().pk}/?question=incident", {"words": TYPED}


def a_draft(plant):
    told = interviews.bring_in(plant.quality, worker="human:worker", transcript="I bleed it.")
    interviews.mark_passage(plant.quality, interview_id=told.interview_id, turn=1)
    return f"/my/drafts/{InterviewDraft.objects.get().pk}/", {"account": TYPED, "consent": "on"}


def sign_in(browser, name):
    return submit(browser, "/accounts/login/", username=name, password=PASSWORD)


@pytest.fixture
def browser(plant, as_):
    """It checks CSRF tokens, as a real one has them checked."""
    as_(plant.worker), as_(plant.colleague)  # which gives each a password
    browser = Client(enforce_csrf_checks=True)
    sign_in(browser, "worker")
    return browser


def send_too_late(browser, url, typed):
    form = opened(browser, url)
    Session.objects.all().delete()
    return submit(browser, url, form, **typed)


def send_now(browser, url, page):
    values = FormValues(page.text).values
    return browser.post(url, values, follow=True)


@pytest.mark.parametrize("scene", [an_offer, a_question, an_objection, an_interview, a_draft])
def test_words_typed_after_the_session_ended_are_sent_after_signing_in(plant, browser, scene):
    url, typed = scene(plant)
    asked_to_sign_in = send_too_late(browser, url, typed).text
    assert ("Sign in again" in asked_to_sign_in, TYPED in asked_to_sign_in) == (True, False)
    assert "Bleed" not in str([one.get_decoded() for one in Session.objects.all()])
    assert tables_holding(TYPED) == set()
    page = sign_in(browser, "worker")
    assert (TYPED in page.text, f'action="{url}"' in page.text) == (True, True)
    send_now(browser, url, page)
    assert tables_holding(TYPED)
    assert browser.get("/my/").status_code == 200


def test_the_next_person_at_the_browser_never_gets_them(plant, browser):
    url, typed = an_offer(plant)
    form = opened(browser, url)
    send_too_late(browser, url, typed)
    pages = [sign_in(browser, "colleague"), browser.get("/my/unsent/", follow=True)]
    pages.append(submit(browser, url, form, **typed))  # Back, and send it again
    assert [TYPED in page.text for page in pages] == [False] * 3
    assert ("metis_unsent" in browser.session, Fragment.objects.exists()) == (False, False)


def test_they_wait_an_hour_at_most(plant, browser, later):
    send_too_late(browser, *an_offer(plant))
    later(minutes=61)
    assert TYPED not in sign_in(browser, "worker").text


def test_they_can_be_thrown_away(plant, browser):
    send_too_late(browser, *an_offer(plant))
    page = send_now(browser, "/my/unsent/", sign_in(browser, "worker"))
    assert (TYPED in page.text, "metis_unsent" in browser.session) == (False, False)


def test_signing_in_from_another_tab_loses_nothing(plant, browser):
    url, typed = an_objection(plant)
    form = opened(browser, url)
    Session.objects.all().delete()
    sign_in(browser, "worker")
    page = submit(browser, url, form, **typed)
    assert not Contest.objects.exists()
    send_now(browser, url, page)
    assert Contest.objects.get().rationale == TYPED


def lapse(plant, later):
    later(days=15)


def leave(plant, later):
    members.remove_member(plant.admin, uri="human:worker")


def withdraw(plant, later):
    contests.withdraw(plant.colleague, fragment_id="TF-00001")


def dismiss(plant, later):
    interviews.dismiss_draft(plant.worker, draft_id=InterviewDraft.objects.get().ref)


@pytest.mark.parametrize(
    ("scene", "meanwhile"),
    [
        (a_question, lapse),
        (a_question, leave),
        (an_offer, leave),
        (an_objection, withdraw),
        (an_interview, lapse),
        (a_draft, dismiss),
    ],
)
def test_words_sent_to_something_closed_are_handed_back(plant, as_, later, scene, meanwhile):
    url, typed = scene(plant)
    form = opened(as_(plant.worker), url)
    meanwhile(plant, later)
    page = submit(as_(plant.worker), url, form, **typed)
    assert (TYPED in page.text, "no-store" in page["Cache-Control"]) == (True, True)
    assert tables_holding(TYPED) == set()


def test_words_for_a_closed_question_can_be_shared_anew_but_need_consent(plant, as_, later):
    url, typed = a_question(plant)
    form = opened(as_(plant.worker), url)
    lapse(plant, later)
    client = as_(plant.worker)
    back = FormValues(submit(client, url, form, **typed).text).values
    offer = FormValues(client.post("/my/offer/", back | {"find": ""}).text).values
    assert (offer["account"], "consent" in offer) == ([TYPED], False)


@pytest.mark.parametrize("scene", [a_question, a_draft])
def test_a_second_tap_is_not_told_that_its_words_were_lost(plant, as_, scene):
    (url, typed), client = scene(plant), as_(plant.worker)
    form = opened(client, url)
    pages = [submit(client, url, form, **typed) for _ in range(2)]
    assert [page.status_code for page in pages] == [200, 200]
    assert "nothing more was changed" in pages[1].text
