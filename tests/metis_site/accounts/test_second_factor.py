"""A second factor on a password account: adding it, signing in, signing, and losing it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from audit.chain import sentences
from audit.chain.verification import verify_chain
from audit.doors.pages import page_url
from audit.people import factor_enrolment, invitations, members, policy, second_factors
from audit.people.actors import Actor
from audit.refusals import Conflict, NotAllowed, NotFound, Refusal
from metis_site.entry import tablets
from metis_site.notifications import mail
from metis_site.workers.download import held_about
from retrieval.models import RiskFloor
from review import erasure
from review.models import Vote
from tests.authenticator_app import App
from tests.console.browsing import FormValues, submit
from tests.plant import PASSWORD, PUMP, tables_holding

PAGE, LOGIN, CODE = "/accounts/second-factor/", "/accounts/login/", "/accounts/login/code/"
CHOSEN = {"new_password1": "a quiet bearing", "new_password2": "a quiet bearing"}


def enrol(client, **typed):
    app = App.reading(client.get(PAGE).text)
    return app, client.post(PAGE, {"password": PASSWORD, "code": app.code()} | typed, follow=True)


@pytest.fixture
def later():
    """The clock stands still in between, or a new half minute would change which code is used."""
    with time_machine.travel(timezone.now(), tick=False) as traveller:
        yield lambda **span: traveller.shift(timedelta(**span))


@pytest.fixture
def app(plant, as_, later):
    """The app of the reviewer `quality`, showing a code that has not been used."""
    app, _ = enrol(as_(plant.quality))
    later(seconds=30)
    return app


def give_password(client=None, name="quality", password=PASSWORD, at=LOGIN):
    client = client or Client()
    client.post(at, {"username": name, "password": password})
    return client


def signed_in(app):
    (client := give_password()).post(CODE, {"code": app.code()})
    assert is_signed_in(client)
    return client


def is_signed_in(client):
    return client.get("/my/").status_code == 200


def told(plant, action):
    return [sentences.sentence(e, sentences.Names([e])) for e in plant.entries(f"member.{action}")]


def test_an_open_session_is_not_enough_to_add_or_remove_one(plant, as_, later, mailoutbox):
    client, elsewhere, me = as_(plant.quality), as_(plant.quality), plant.quality.participant
    glimpsed = App.reading(client.get(PAGE).text)
    for typed in ({"password": ""}, {"password": "a guess"}, {"code": glimpsed.code()}):
        enrol(client, **typed)
        assert not second_factors.has_factor(me)
    app, page = enrol(client)
    assert "is set up" in page.text
    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)
    assert app.key not in client.get(PAGE).text.replace(" ", "")
    with pytest.raises(Conflict):
        factor_enrolment.add(me, glimpsed.key, glimpsed.code())

    later(seconds=30)
    for password, code in (("a guess", app.code()), (PASSWORD, app.wrong_code())):
        client.post(PAGE, {"remove": "", "password": password, "code": code})
        assert second_factors.has_factor(me)
        assert "axes_accessattempt" not in tables_holding(f"code={code}")
    client.post(PAGE, {"remove": "", "password": PASSWORD, "code": app.code()})
    assert is_signed_in(give_password())
    assert re.fullmatch(
        r"The second factor \d+ was added by quality\.", *told(plant, "factor_added")
    )
    assert len(told(plant, "factor_removed")) == 1
    mail.send_due()
    assert [re.search("factor is (.*)", m.body)[1] for m in mailoutbox] == ["set up.", "removed."]
    assert verify_chain(plant.auditor).verified


def test_a_password_that_an_admin_may_know_needs_the_operators_code(plant, later):
    members.add_member(plant.admin, uri="human:ana", roles=["worker"])
    (client := Client()).post(
        urlsplit(invitations.invite(plant.admin, uri="human:ana").url).path, CHOSEN
    )
    ana = Actor.named(plant.workspace, "human:ana").participant

    def works(code):
        enrol(client, password=CHOSEN["new_password1"], enrolment_code=code)
        return second_factors.has_factor(ana)

    replaced, cancelled = (factor_enrolment.invite(uri=ana.uri).code for _ in range(2))
    assert not any(map(works, ["", replaced, factor_enrolment.invite(uri="human:worker").code]))
    factor_enrolment.reset(uri=ana.uri)
    give_password(client, "ana", CHOSEN["new_password1"])
    assert not works(cancelled)
    expired = factor_enrolment.invite(uri=ana.uri).code
    later(days=3, seconds=1)
    give_password(client, "ana", CHOSEN["new_password1"])
    assert not works(expired)
    assert works(factor_enrolment.invite(uri=ana.uri).code.lower())
    assert "membership" not in plant.entries("member.factor_added")[0].facts


def test_signing_in_takes_the_code_and_goes_where_it_was_going(plant, app):
    client, wanted = Client(), "/admin/review/review/"
    login, _ = client.get(wanted, follow=True).redirect_chain[-1]
    asked = client.post(login, {"username": "quality", "password": PASSWORD})
    assert not is_signed_in(client)
    assert client.get(PAGE).status_code == client.get("/admin/").status_code == 302
    for wrong in (app.wrong_code(), app.code(-90), app.code(90), "١٢٣٤٥٦", "\x00", "9" * 99):
        assert client.post(asked.url, {"code": wrong}).status_code == 200
    before = client.session.session_key
    assert client.post(asked.url, {"code": " ".join(app.code())}).url == wanted
    assert (is_signed_in(client), client.session.session_key == before) == (True, False)


def test_no_way_in_gets_round_it(plant, app, as_, mailoutbox):
    assert not is_signed_in(give_password(at="/admin/login/"))
    assert not is_signed_in(as_(plant.quality))  # as any later caller of Django's `login` would

    waiting = give_password()
    (client := Client()).post("/accounts/password_reset/", {"email": "quality@example.org"})
    mail.send_due()
    link = re.search(r"/accounts/reset/\S+", mailoutbox[-1].body)[0]
    client.post(client.get(link).url, CHOSEN)
    assert not is_signed_in(give_password(client, password=CHOSEN["new_password1"]))
    waiting.post(CODE, {"code": app.code()})
    assert not is_signed_in(waiting)  # it gave the password that has since been replaced

    invitation = invitations.invite(plant.operator, uri="human:quality")
    page = (client := Client()).post(urlsplit(invitation.url).path, CHOSEN, follow=True)
    assert (page.request["PATH_INFO"], is_signed_in(client)) == (CODE, False)
    client.post(CODE, {"code": app.code()})
    assert is_signed_in(client)


def test_none_of_allauths_pages_is_routed():
    views = [view for view in get_resolver().reverse_dict if callable(view)]
    assert views
    assert [view for view in views if view.__module__.startswith("allauth")] == []


def test_a_tablet_asks_for_it_after_a_password(plant, as_, later):
    app, _ = enrol(as_(plant.worker))
    later(seconds=30)
    (tablet := Client()).post(
        "/tablet/enrol/", {"code": tablets.add_tablet(plant.admin, name="3").code}
    )
    asked = tablet.post(f"{LOGIN}?password", {"username": "worker", "password": PASSWORD})
    assert not is_signed_in(tablet)
    tablet.post(asked.url, {"code": app.code()})
    assert is_signed_in(tablet)
    assert tablet.get(PAGE).status_code == 403


def test_the_wait_for_a_code_ends(app, later):
    cancelled, forgotten = give_password(), give_password()
    cancelled.post("/accounts/logout/")
    assert cancelled.post(CODE, {"code": app.code()}).url.startswith(f"{LOGIN}?")
    later(minutes=6)
    assert forgotten.post(CODE, {"code": app.code()}).url.startswith(f"{LOGIN}?")


def test_an_approval_takes_the_password_and_a_code_that_works_once(plant, app, later):
    client, url = signed_in(app), page_url(plant.fragment(plant.capture()).reviews.last())
    vote = {"verdict": "on_terms", "summary": "Not to be lost.", "password": PASSWORD}
    for typed, cause in (
        ({}, "is needed to sign"),
        ({"code": app.code()}, "has been used"),
        ({"code": app.code(-30)}, "has been used"),
        ({"code": app.wrong_code()}, "is not right"),
        ({"code": app.code(30), "password": "a guess"}, "is not right"),
    ):
        page = submit(client, url, **vote | typed)
        assert cause in page.text
        again = FormValues(page.text).values
        assert (again["summary"], again["code"]) == ([vote["summary"]], [""])
    assert not Vote.objects.exists()
    submit(client, url, **vote, code=app.code(30))
    ((proof,), (voted,)) = map(plant.entries, ["member.factor_used_to_sign", "review.voted"])
    assert (proof.sender, proof.seq < voted.seq, voted.facts["signed"]) == (
        voted.sender,
        True,
        True,
    )
    added = plant.entries("member.factor_added")[0].facts
    assert proof.facts == {"factor": added["factor"], "means": "totp", "with_password": True}


def test_other_signatures_take_it_too_and_an_objection_does_not(plant, app, later):
    policy.set_policy(plant.admin, signed_votes_only=True)
    client, _ = signed_in(app), plant.floor(PUMP)
    url = page_url(RiskFloor.objects.get())
    assert 'name="code"' in client.get(url).text
    assert "is needed to sign" in submit(client, url, password=PASSWORD).text
    submit(client, url, password=PASSWORD, code=app.code(30))
    assert RiskFloor.objects.get().removal_approved_by == ["human:quality"]
    review = page_url(plant.fragment(plant.capture()).reviews.last())
    submit(client, review, verdict="held", summary="Wait.")
    assert Vote.objects.get().outcome == "held"


def test_wrong_codes_lock_it_for_a_time_and_then_until_a_reset(plant, app, later):
    def guess_five():
        for _ in range(5):  # the right password, given anew, buys no more tries
            give_password().post(CODE, {"code": app.wrong_code()})
        return give_password().post(CODE, {"code": app.code()}).text

    assert "Wait 15 minutes" in guess_five()
    later(minutes=16)
    open_session = signed_in(app)
    for _ in range(3):
        assert "Wait 15 minutes" in guess_five()
        later(minutes=16)
    guess_five()
    later(hours=1)
    assert "operator for a reset." in give_password().post(CODE, {"code": app.code()}).text
    assert [factor.state for factor in factor_enrolment.list_factors()] == ["locked"]
    assert [len(told(plant, f"factor_{how}")) for how in ("paused", "locked")] == [4, 1]

    assert is_signed_in(open_session)
    call_command("factor", "reset", "human:quality")
    assert (is_signed_in(open_session), is_signed_in(give_password())) == (False, True)
    assert told(plant, "factor_reset") == [
        "The site's operator reset the second factor of quality."
    ]
    for uri in ("human:quality", "human:nobody", "agent:line"):
        with pytest.raises(NotFound):
            factor_enrolment.reset(uri=uri)


@pytest.mark.both_databases
def test_codes_sent_at_once_are_judged_in_turn(committing_plant, as_, later):
    me = committing_plant.quality.participant
    app, _ = enrol(as_(committing_plant.quality))
    later(seconds=30)

    def answer(code):
        try:
            return second_factors.prove(me, code) and "right"
        except Refusal as refusal:
            return str(refusal)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answer, [app.code()] * 8)).count("right") == 1
        list(pool.map(answer, [app.wrong_code()] * 16))
    assert Authenticator.objects.get().data["failures"] == 5


def test_the_database_alone_gives_nobody_a_factor(plant, app, as_):
    assert tables_holding(app.key) == set()
    theirs, _ = enrol(as_(plant.admin))
    moved = Authenticator.objects.get(user=plant.admin.participant).data
    for data in (moved | {"step": 0}, {"secret": theirs.key}, {"sealed": "é", "step": 0}):
        Authenticator.objects.filter(user=plant.quality.participant).update(data=data)
        with pytest.raises(NotAllowed, match="no longer works"):
            second_factors.prove(plant.quality.participant, theirs.code())
        assert not is_signed_in(give_password())


def test_it_outlives_a_change_of_the_secret_key_once_resealed(app, settings, capsys):
    def states():
        call_command("factor", "list", "--json")
        return [factor["state"] for factor in json.loads(capsys.readouterr().out)]

    old, settings.SECRET_KEY = settings.SECRET_KEY, "a new key"
    assert states() == ["unreadable"]
    assert "no longer works" in give_password().post(CODE, {"code": app.code()}).text
    settings.SECRET_KEY_FALLBACKS = [old]
    assert states() == ["under the old key"]
    assert [factor_enrolment.reseal(), factor_enrolment.reseal()] == [1, 0]
    settings.SECRET_KEY_FALLBACKS = []
    assert states() == ["working"]
    signed_in(app)


def test_an_admin_cannot_strip_it_by_erasing_or_removing_the_person(plant, app):
    erasure.erase_person(plant.admin, uri="human:quality")
    members.remove_member(plant.admin, uri="human:quality")
    assert not is_signed_in(give_password())
    (held,) = held_about(plant.quality.participant)["second_factors"]
    assert set(held) == {"type", "created_at"}


def test_the_qr_code_names_the_site_and_the_person(plant, settings):
    settings.METIS_BASE_URL = "https://metis.example.org"
    assert second_factors.totp_address(plant.quality.participant, "KEY") == (
        "otpauth://totp/Metis%20metis.example.org:quality?secret=KEY&issuer=Metis%20metis.example.org"
    )
