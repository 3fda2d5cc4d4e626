"""Which language a worker reads, and what must stay the same in all of them."""

import pytest
from django.test import Client
from django.utils.translation.trans_real import DjangoTranslation

from audit.chain.verification import verify_chain
from audit.doors.language import in_language
from audit.models import Participant
from fragments.models import Question
from metis_site.entry import badges
from metis_site.notifications import mail
from metis_site.workers.download import held_about
from tests.console.browsing import opened, submit
from tests.discovery import scene
from tests.languages import tour
from tests.metis_site.entry.test_tablets import BADGE, PIN, enrolled, tap
from tests.plant import ACCOUNT, PUMP


def asking_for(language, client):
    client.defaults["HTTP_ACCEPT_LANGUAGE"] = language
    return client


def choose(client, language):
    return client.post("/accounts/language/", {"language": language, "next": "/my/"})


def language_of(client, path="/my/"):
    return client.get(path, follow=True).headers["Content-Language"]


def test_no_page_of_a_workers_asks_for_a_string_that_is_not_translated(plant, as_, monkeypatch):
    """It catches a file that is missing from sources.txt."""
    missing, translate = set(), DjangoTranslation.gettext

    def spy(self, message):
        if self.language() == "pl" and message not in self._catalog:
            missing.add(message)
        return translate(self, message)

    visits = [(as_(plant.worker), tour.signed_in(plant)), (Client(), tour.signed_out(plant))]
    monkeypatch.setattr(DjangoTranslation, "gettext", spy)
    for client, paths in visits:
        for path in paths:
            page = asking_for("pl", client).get(path, follow=True)
            assert (path, page.status_code, 'lang="pl" dir' in page.text) == (path, 200, True)
    assert missing <= {"sign-in name"}  # Django reads this label, and the form then replaces it


def test_a_choice_beats_the_browser_and_the_console_stays_english(plant, as_):
    client = asking_for("ja, de-AT;q=0.8", as_(plant.quality))
    assert language_of(client) == "de"
    choose(client, "fr")
    assert (language_of(client), language_of(as_(plant.quality))) == ("fr", "fr")
    assert "Sign out" in client.get("/admin/").text
    assert choose(client, "xx").status_code == 422
    choose(client, "")
    assert language_of(client) == "de"


def test_a_tablet_does_not_keep_the_last_persons_language(plant, settings):
    badges.set_badge(plant.worker, number=BADGE, pin=PIN)
    badges.set_badge(plant.colleague, number="B2", pin=PIN)
    tablet = asking_for("de", enrolled(plant))
    cookie = choose(tablet, "pl").cookies[settings.LANGUAGE_COOKIE_NAME]
    assert cookie["max-age"] == settings.METIS_TABLET_IDLE_SECONDS
    assert "nie pasują" in tap(tablet, pin="000000").text
    tap(tablet)
    assert language_of(tablet) == "pl"
    tablet.post("/accounts/logout/")
    assert language_of(tablet, "/tablet/") == "de"
    tap(tablet, "B2")
    assert language_of(tablet) == "de"
    choose(tablet, "es")
    tablet.post("/accounts/logout/")
    assert language_of(tablet, "/tablet/") == "de"
    tap(tablet)
    assert language_of(tablet) == "pl"
    assert not Participant.objects.exclude(browser_language="").exists()


def test_consent_records_the_wording_that_was_on_the_page(plant, as_):
    client = asking_for("es", as_(plant.worker))
    form = opened(client, "/my/offer/")
    choose(client, "de")  # in another tab
    submit(client, "/my/offer/", form, account=ACCOUNT, consent="on", colleagues="unnamed")
    fragment = plant.fragment("TF-00001")
    for consent in (fragment.consent, fragment.colleague_consents.get()):
        assert (consent.language, "revisores" in consent.wording) == ("es", True)
    assert "Acepto que este texto" in str(held_about(plant.worker.participant))
    assert fragment.current.account == ACCOUNT
    assert fragment.current.title == "Sensory cue"
    assert verify_chain(plant.operator).verified


def test_what_agents_get_is_the_same_in_any_language(plant):
    with in_language("de"):
        ref = plant.in_use(context=PUMP)
        in_german = plant.ask().guidance
    assert in_german == plant.ask().guidance != []
    assert plant.fragment(ref).current.title.startswith("Sensory cue: ")
    assert verify_chain(plant.operator).verified


def test_a_drafted_question_is_translated_and_a_typed_one_is_not(plant, as_):
    scene.choose_lathes(plant.worker)
    scene.ask(plant, text=None, context=None, pattern_id=scene.pattern(plant))
    scene.ask(plant, text="Share it")  # which the catalogues happen to hold
    page = asking_for("de", as_(plant.worker)).get("/my/").text
    assert "„torque“ über 50 Nm ist" in page
    assert ">Share it<" in page
    assert Question.objects.earliest("pk").text.startswith("When ")


def test_a_decimal_is_written_as_the_reader_writes_it(plant, as_):
    plant.capture(context=tour.HOT)
    page = asking_for("de", as_(plant.worker)).get("/my/").text
    assert "Nur wenn „temperature“ mindestens 60,5 und unter 80 °C ist." in page


@pytest.mark.parametrize(
    ("path", "typed", "said"),
    [
        ("/my/badge/", {"number": "A1", "pin": "123456", "pin_again": "123456"}, "de adivinar"),
        ("/my/questions/", {"other_line": "x" * 999}, "no puede guardar"),
        ("/join/", {"code": "AAAA"}, "no es correcto"),
    ],
)
def test_a_refusal_is_in_the_workers_language(plant, as_, path, typed, said):
    client = asking_for("es", as_(plant.worker))
    assert said in submit(client, path, password="only for tests", **typed).text


def test_mail_is_in_its_recipients_language(plant, as_, mailoutbox, settings):
    settings.METIS_DIGEST_SECONDS = 0
    language_of(asking_for("es", as_(plant.worker)))
    plant.in_use()
    mail.send_due()
    sent = {mail.to[0].partition("@")[0]: mail.body for mail in mailoutbox}
    assert "Tiene una pregunta pendiente" in sent["worker"]
    assert "Aprobado como consejo." in sent["worker"]
    assert "A review is waiting" in sent["safety"]
