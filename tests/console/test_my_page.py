import pytest

from audit.chain.verification import verify_chain
from audit.people import members, policy
from fragments import answering
from fragments.models import Fragment, Whisper
from review import voting
from tests.console.browsing import submit
from tests.plant import ACCOUNT, tables_holding


@pytest.fixture
def url(plant):
    plant.observe()
    return f"/my/whispers/{Whisper.objects.get().pk}/"


def test_looking_or_not_ticking_consent_leaves_the_whisper_open(plant, as_, url):
    assert "Nothing is kept without it" in submit(as_(plant.worker), url).text
    assert (len(plant.waiting()), Fragment.objects.count()) == (1, 0)


@pytest.mark.parametrize(
    ("words", "response"), [(ACCOUNT, "confirm"), ("My own words.", "correct")]
)
def test_agreeing_keeps_the_words_in_the_box(plant, as_, url, words, response):
    submit(as_(plant.worker), url, corrected_text=words, consent="on", attribution="group")
    fragment = Fragment.objects.get()
    assert (fragment.current.account, fragment.consent.attribution) == (words, "group")
    assert Whisper.objects.get().response == response


def test_saying_no_erases_the_words(plant, as_, url):
    submit(as_(plant.worker), url, dismiss="")
    assert tables_holding(ACCOUNT) == set()


def test_offering_needs_consent_and_spends_no_budget(plant, as_):
    policy.set_policy(plant.admin, whisper_budget=1)
    plant.observe()
    client = as_(plant.worker)
    submit(client, "/my/offer/", account="I tap it twice.", line="3")
    assert not Fragment.objects.exists()
    for _ in range(2):  # a double tap
        page = submit(client, "/my/offer/", account="I tap it twice.", line="3", consent="on")
    assert "Awaiting review" in page.text
    assert Fragment.objects.get().current.conditions == {"line": "3"}
    assert "human:worker" not in plant.chain_text()


def test_a_worker_sees_use_and_can_contest_and_withdraw_even_after_leaving(plant, as_):
    fragment, client = plant.fragment(plant.in_use()), as_(plant.worker)
    plant.ask(), plant.ask()
    assert "Used 2 times" in client.get("/my/").text
    assert ACCOUNT not in as_(plant.colleague).get("/my/in-use/").text
    submit(client, f"/my/fragments/{fragment.pk}/contest/", action="challenge", rationale="Hm.")
    assert plant.ask().guidance[0].contested
    members.remove_member(plant.admin, uri="human:worker")
    submit(client, f"/my/fragments/{fragment.pk}/withdraw/")
    assert plant.served() == []


def test_a_worker_sees_what_was_relayed_in_their_name(plant, as_):
    answering.answer_whisper(
        plant.relay, whisper_id=plant.observe().whisper_id, answered_by="human:worker",
        response="confirm", consent="granted",
    )  # fmt: skip
    plant.contest(plant.relay, "TF-00001", raised_by="human:worker")
    assert as_(plant.worker).get("/my/").text.count("service:relay") == 2
    assert "service:relay" not in as_(plant.colleague).get("/my/").text


def test_offering_again_with_another_attribution_changes_it_or_says_why_not(plant, as_):
    def offer(**typed):
        return submit(as_(plant.worker), "/my/offer/", account="I tap it.", consent="on", **typed)

    offer(line="3", attribution="named")
    offer(line="3", attribution="group", product_family="-")
    assert [f.consent.attribution for f in Fragment.objects.all()] == ["group"]
    assert "choose the same" in offer(line="4", attribution="named").text
    assert "withdraw that first" in offer(line="3", work_as_imagined="Do not tap.").text
    offer(line="4", attribution="group")
    assert [f.consent.attribution for f in Fragment.objects.all()] == ["group"] * 2
    assert verify_chain(plant.auditor).errors == []


def test_a_worker_who_is_asked_again_reads_the_question_and_what_no_means(plant, as_):
    voting.cast(
        plant.quality, fragment_id=plant.capture(), outcome="re_elicit", summary="Which motor?"
    )
    client, url = as_(plant.worker), f"/my/whispers/{Whisper.objects.latest('pk').pk}/"
    assert "then erased" not in client.get("/my/").text
    assert all(said in client.get(url).text for said in ("Which motor?", "takes your consent back"))
    assert "You said no when asked again" in submit(client, url, dismiss="").text


def test_only_its_contributor_reads_the_words_when_contesting(plant, as_):
    url = f"/my/fragments/{plant.fragment(plant.in_use()).pk}/contest/"
    assert "no-store" in as_(plant.worker).get(url)["Cache-Control"]
    assert [ACCOUNT in as_(who).get(url).text for who in (plant.worker, plant.colleague)] == [
        True,
        False,
    ]
