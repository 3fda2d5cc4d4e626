import html
import logging
import re
from urllib.parse import unquote

import pytest
import segno
from axes.models import AccessAttempt
from django.db import connection
from django.test.utils import CaptureQueriesContext

from audit.chain.verification import verify_chain
from audit.people import members
from audit.refusals import Conflict, NotFound
from fragments import assets, evidence, memory, terms
from fragments.discovery import interviews
from fragments.lifecycle import colleagues
from fragments.models import Asset, ColleagueConsent, InterviewDraft, Whisper
from metis_site.workers.admin import address_of
from retrieval.machine_pages import read_machine, search_machines
from review import contests, erasure, retirement, reviews
from tests.console.browsing import FormValues, opened, submit
from tests.database_work import writing_nothing
from tests.plant import ACCOUNT, PUMP, Plant, sql

NEW_WORDS = "Slow the pump when its note drops."
HERE = {"equipment_id": "P-101"}
REGISTER = [
    {**HERE, "equipment_family": "centrifugal_pump", "line": "3"},
    {"equipment_id": "P-1010", "equipment_family": "centrifugal_pump", "line": "4"},
    {"equipment_id": "Ü/7 #2", "equipment_family": "Überhitzer"},
]


def with_a_register():
    plant = Plant()
    terms.save_terms(plant.quality, terms=[{"term": "centrifugal_pump", "parents": ["pump"]}])
    assets.save_assets(plant.quality, assets=REGISTER)
    return plant


@pytest.fixture(scope="module")
def scene(snapshot):
    return snapshot(with_a_register)


@pytest.fixture
def plant(db, scene):
    return scene.restore()


@pytest.fixture
def url(plant):
    return f"/my/machines/{Asset.objects.get(**HERE).pk}/"


def let(plant, ref, words=ACCOUNT, **more):
    colleagues.let_colleagues_read(plant.worker, fragment_id=ref, words=[words], **more)
    return ref


def readable(plant):
    return [one.words for one in read_machine(plant.colleague, **HERE).readable]


def choice_url(plant, ref):
    return f"/my/fragments/{plant.fragment(ref).pk}/colleagues/"


def reword(plant, ref):
    reviews.open_review(plant.quality, fragment_id=ref, reason="Clearer words.")
    plant.vote(plant.quality, ref, account=NEW_WORDS)
    plant.vote(plant.process, ref)
    return f"/my/whispers/{Whisper.objects.latest('pk').pk}/"


def test_words_and_name_each_need_their_own_consent_which_can_be_taken_back(plant, as_, url):
    members.set_member(plant.operator, uri="human:worker", roles=["worker"], display_name="Wanda")
    ref = plant.answer(plant.observe(), attribution="named").fragment_id
    plant.promote(ref, use_constraints=["Wear gloves."])
    worker, colleague = as_(plant.worker), as_(plant.colleague)

    def seen():
        page = colleague.get(url).text
        assert "Only when operating mode is high load." in page
        return [text for text in (ACCOUNT, "Wear gloves.", "Wanda") if text in page]

    assert seen() == []
    submit(worker, choice_url(plant, ref), colleagues="unnamed")
    assert seen() == [ACCOUNT, "Wear gloves."]
    submit(worker, choice_url(plant, ref), colleagues="named")
    assert seen() == [ACCOUNT, "Wear gloves.", "Wanda"]
    (held,) = worker.get("/my/download/").json()["fragments"][0]["colleagues_may_read"]
    assert held["by_name"]
    members.remove_member(plant.admin, uri="human:worker")
    submit(worker, choice_url(plant, ref), colleagues="no")
    assert (seen(), plant.served()) == ([], [ref])
    assert verify_chain(plant.auditor).errors == []
    assert "human:worker" not in plant.chain_text()


@pytest.mark.parametrize("chosen", [{}, {"colleagues": "unnamed"}])
def test_sharing_opens_words_to_colleagues_only_if_the_worker_chooses_that(plant, as_, chosen):
    typed = {"account": ACCOUNT, "consent": "on", **chosen}
    submit(as_(plant.worker), "/my/offer/?machine=P-101", **typed)
    assert readable(plant) == []
    plant.promote("TF-00001")
    assert readable(plant) == [ACCOUNT] * bool(chosen)


def test_nobody_else_can_give_or_take_the_consent(plant):
    ref = plant.in_use()
    for actor in (plant.colleague, plant.quality, plant.admin, plant.relay, plant.operator):
        with pytest.raises(NotFound):
            colleagues.let_colleagues_read(actor, fragment_id=ref, words=[ACCOUNT])
        with pytest.raises(NotFound):
            colleagues.stop_colleagues_reading(actor, fragment_id=ref)


@pytest.mark.parametrize("chosen", [{}, {"colleagues": "unnamed"}])
def test_the_consent_does_not_carry_over_to_a_rewording(plant, as_, chosen):
    question = reword(plant, let(plant, plant.in_use()))
    assert readable(plant) == [ACCOUNT]
    home = submit(as_(plant.worker), question, consent="on", **chosen).text
    assert plant.ask().guidance[0].guidance == NEW_WORDS
    assert readable(plant) == [NEW_WORDS] * bool(chosen)
    assert ("until you agree again" in home) == (not chosen)


def test_the_consent_outlasts_a_change_of_terms_alone(plant):
    ref = let(plant, plant.in_use())
    reviews.open_review(plant.quality, fragment_id=ref, reason="Gloves.")
    plant.promote(ref, use_constraints=["Wear gloves."])
    assert readable(plant) == [ACCOUNT]


def test_a_yes_from_an_old_tab_does_not_cover_words_that_came_since(plant, as_):
    ref, client = plant.in_use(), as_(plant.worker)
    old_tab = opened(client, choice_url(plant, ref))
    submit(client, reword(plant, ref), consent="on")
    page = submit(client, choice_url(plant, ref), old_tab, colleagues="unnamed").text
    assert ("The words have changed" in page, NEW_WORDS in page) == (True, True)
    with pytest.raises(Conflict):
        let(plant, ref)
    assert readable(plant) == []


ENDINGS = {
    "withdrawn": lambda plant, ref: contests.withdraw(plant.worker, fragment_id=ref),
    "erased": lambda plant, ref: erasure.erase_person(plant.worker, uri="human:worker"),
    "held": lambda plant, ref: plant.vote(plant.safety, ref, "held"),
    "retired": lambda plant, ref: retirement.retire(plant.safety, fragment_id=ref, reason="drift"),
    "altered": lambda plant, ref: sql("UPDATE fragments_revision SET use_constraints = '[]'"),
    "forged name": lambda plant, ref: sql("UPDATE fragments_colleagueconsent SET by_name = true"),
}


@pytest.mark.parametrize("how", ENDINGS)
def test_words_go_from_the_page_at_once(plant, how):
    ref = let(plant, plant.in_use(use_constraints=["Wear gloves."]))
    assert readable(plant) == [ACCOUNT]
    ENDINGS[how](plant, ref)
    assert readable(plant) == []
    assert ColleagueConsent.objects.exists() == (how not in ("withdrawn", "erased"))


def test_words_go_on_their_review_date_without_a_sweep(plant, later):
    let(plant, plant.in_use())
    later(days=800)
    assert readable(plant) == []


def hot(above):
    return {"environmental_conditions": {"temperature": {"above": above}}}


def never(**when):
    return {"exclusion_conditions": [when]}


# name: (a fragment's conditions, a risk floor's, whether the page has the fragment)
GATED = {
    "a broader kind": ({"equipment_family": "pump"}, None, True),
    "one product here": ({**HERE, "product_family": "resin"}, None, True),
    "a site that the register lacks": ({**HERE, "site": "north"}, None, True),
    "another machine": ({"equipment_id": "P-1010"}, None, False),
    "another line": ({**PUMP, "line": "4"}, None, False),
    "no machine": ({"operating_mode": "high_load"}, None, False),
    "this machine is excluded": (PUMP | never(line="3"), None, False),
    "it may be excluded": (PUMP | never(area="wet end"), None, False),
    "a moment is excluded": (PUMP | never(shift_pattern="night"), None, True),
    "not valid yet": ({**HERE, "valid_from": "2999-01-01"}, None, False),
    "high risk only": ({**HERE, "risk_class": ["high", "critical"]}, None, False),
    "moderate risk too": ({**HERE, "risk_class": ["moderate", "high"]}, None, True),
    "a floor on its line": (PUMP, {"line": "3"}, False),
    "a floor on another line": (PUMP, {"line": "4"}, True),
    "a floor on its mode": (PUMP, {"operating_mode": "high_load"}, False),
    "a floor on another mode": (PUMP, {**HERE, "operating_mode": "startup"}, True),
    "a floor not ruled out": (HERE, {**HERE, "operating_mode": "startup"}, False),
    "a floor over its range": (HERE | hot(80), hot(70), False),
}


@pytest.mark.parametrize(("conditions", "floor", "is_shown"), GATED.values(), ids=GATED)
def test_the_page_obeys_the_gate_and_the_risk_floors(plant, conditions, floor, is_shown):
    let(plant, plant.in_use(context=conditions))
    if floor:
        plant.floor(floor)
    read = read_machine(plant.colleague, **HERE)
    assert (len(read.readable), read.unreadable) == (is_shown, [])


def test_a_controlled_instruction_for_a_broader_kind_is_not_shown(plant):
    for family, words in (("pump", NEW_WORDS), ("centrifugal_pump", ACCOUNT)):
        ref = plant.capture(words, {"equipment_family": family})
        let(plant, plant.promote(ref, "promoted_to_controlled", category="K1"), words)
    assert readable(plant) == [ACCOUNT]


def test_the_page_tells_of_a_stop_a_floor_and_a_doubt(plant, as_, url):
    ref, client = let(plant, plant.in_use()), as_(plant.colleague)
    notices = ("has stopped work", "Only when shift is night.", "This is in doubt")
    assert not any(said in client.get(url).text for said in notices)
    plant.floor({"shift_pattern": "night"})
    plant.contest(plant.colleague, ref)
    assert all(said in client.get(url).text for said in notices[1:])
    plant.stop(HERE["equipment_id"])
    page = client.get(url).text
    assert ("has stopped work" in page, ACCOUNT in page) == (True, False)


@pytest.mark.both_databases
def test_the_page_lists_the_procedures_for_its_machine_and_its_guidance(plant, as_, url):
    scopes = {"SOP-1": {"line": "3"}, "SOP-2": {"line": "4"}, "SOP-3": None, "SOP-4": None}
    for source, context in scopes.items():
        memory.save_memory(
            plant.quality, store="procedural", source=source, content="Vent it.", context=context
        )
    evidence.link_procedures(plant.quality, fragment_id=plant.in_use(), sources=["SOP-2", "SOP-3"])
    client = as_(plant.colleague)
    links = re.findall(r'href="(/my/procedures/\d+/)">(.*?)<', client.get(url).text)
    assert [source for _, source in links] == ["SOP-1", "SOP-3"]
    assert "Vent it." in client.get(links[0][0]).text
    sql("UPDATE fragments_memoryitem SET content = 'Do not vent.'")
    assert client.get(links[0][0]).status_code == 404


def test_reading_writes_nothing_and_logs_neither_reader_nor_machine(plant, as_, url, caplog):
    let(plant, plant.in_use())
    client, label = as_(plant.colleague), address_of(Asset.objects.get(**HERE))
    with caplog.at_level(logging.INFO, "metis_site"), writing_nothing():
        page = client.get(label, follow=True)
    assert (ACCOUNT in page.text, "no-store" in page["Cache-Control"]) == (True, True)
    assert [record.fields["route"] for record in caplog.records] == [
        "/my/machines/",
        "/my/machines/<int:pk>/",
    ]
    assert not re.search("P-101|colleague", str([(r.message, r.fields) for r in caplog.records]))


def test_a_mistyped_password_does_not_store_which_label_was_scanned(plant, client):
    typed = {"username": "colleague", "password": "wrong", "next": "/my/machines/?id=P-101"}
    client.post("/accounts/login/?next=/my/machines/%3Fid%3DP-101", typed)
    assert "P-101" not in str(AccessAttempt.objects.values().get())


def test_the_page_makes_no_more_queries_for_more_guidance(plant, as_, url):
    client, counts = as_(plant.colleague), []
    for words in ("One.", "Two.", "Three."):
        let(plant, plant.in_use(words), words, by_name=True)
        with CaptureQueriesContext(connection) as queries:
            assert words in client.get(url).text
        counts.append(len(queries))
    assert counts[1] == counts[2]


@pytest.mark.both_databases
def test_a_machine_is_found_as_people_type_it(plant):
    assets.save_assets(
        plant.quality, assets=[{"equipment_id": "B-1", "description": "Łożysko große"}]
    )
    wanted = {
        "p101": ["P-101", "P-1010"],
        "P 1010": ["P-1010"],
        "Centrifugal 4": ["P-1010"],
        "überhitzer": ["Ü/7 #2"],
        "UBERHITZER": ["Ü/7 #2"],
        "u/7": ["Ü/7 #2"],
        "centrífugal_púmp 3": ["P-101"],
        "lozysko grosse": ["B-1"],
        "łożysko GROßE": ["B-1"],
        "(.*": [],
        "%": [],
    }
    assert {q: [*map(str, search_machines([plant.workspace.pk], q))] for q in wanted} == wanted


def test_a_label_leads_to_its_machine_even_after_the_register_is_reloaded(plant, as_):
    label = address_of(Asset.objects.get(equipment_id="Ü/7 #2"))
    sheet = as_(plant.admin).get("/admin/fragments/labels/?q=berhitzer").text
    (code,) = re.findall(r'<img src="(data:.*?)"', sheet)
    drawn = re.search(r' d="(.*?)"/></svg>', segno.make_qr(label, error="m").svg_inline())
    assert drawn[1] in unquote(html.unescape(code))
    assets.remove_asset(plant.quality, equipment_id="Ü/7 #2")
    assert "not in the register" in as_(plant.worker).get(label).text
    assets.save_assets(plant.quality, assets=REGISTER[2:])
    assert "<h1>Ü/7 #2</h1>" in as_(plant.worker).get(label, follow=True).text


def pick(client, machine, url="/my/offer/", form=None, **typed):
    return FormValues(submit(client, url, form, find=machine, **typed).text).values


def test_an_offer_names_a_machine_from_the_register_and_finding_it_loses_nothing(plant, as_):
    client, typed = as_(plant.worker), {"account": ACCOUNT, "equipment_id": "pump", "consent": "on"}
    assert "Choose one of these" in submit(client, "/my/offer/", **typed).text
    found = submit(client, "/my/offer/", **typed, find="").text
    assert re.findall(r'name="find" value="(.*?)"', found) == ["P-101", "P-1010", "pump"]
    assert (ACCOUNT in found, "errorlist" in found) == (True, False)
    refused = submit(client, "/my/offer/", pick(client, "P-101", **typed), line="4").text
    assert ("another kind or line" in refused, "<details open" in refused) == (True, True)
    submit(client, "/my/offer/", pick(client, "P-1010", **typed))
    submit(client, "/my/offer/", **typed | {"equipment_id": "p101"})
    submit(client, "/my/offer/", pick(client, "X-9", **typed))
    named = [plant.fragment(f"TF-0000{n}").current.conditions for n in (1, 2, 3)]
    assert named == [{"equipment_id": tag} for tag in ("P-1010", "P-101", "X-9")]


def test_the_machine_that_is_saved_is_the_one_in_the_box(plant, as_):
    form = pick(client := as_(plant.worker), "P-1010", account=ACCOUNT, consent="on")
    assert "Choose one of these" in submit(client, "/my/offer/", form, equipment_id="P-10").text
    submit(client, "/my/offer/", form, equipment_id="P-101")
    assert plant.fragment("TF-00001").current.conditions == {"equipment_id": "P-101"}


def test_an_offer_starts_as_private_as_it_can_be(plant, as_):
    client = as_(plant.worker)
    assert "<details open" not in client.get("/my/offer/").text
    submit(client, "/my/offer/", account=ACCOUNT, consent="on")
    assert plant.fragment("TF-00001").consent.attribution == "anonymous"
    assert not ColleagueConsent.objects.exists()


def test_a_rewording_shows_the_reviewers_reason(plant, as_):
    question = reword(plant, ref := plant.in_use())
    said = plant.fragment(ref).reviews.latest("pk").votes.earliest("pk").summary
    page = as_(plant.worker).get(question).text
    assert (said in page, "takes your consent back" in page) == (True, False)


def test_emptying_the_machines_box_drops_the_machine_that_was_picked(plant, as_):
    submit(as_(plant.worker), "/my/offer/", account=ACCOUNT, picked="P-101", line="3", consent="on")
    assert plant.fragment("TF-00001").current.conditions == {"line": "3"}


def test_a_draft_from_an_interview_can_name_a_machine_too(plant, as_):
    told = interviews.bring_in(plant.quality, worker="human:worker", transcript=ACCOUNT)
    interviews.mark_passage(plant.quality, interview_id=told.interview_id, turn=1)
    client, url = as_(plant.worker), f"/my/drafts/{InterviewDraft.objects.get().pk}/"
    submit(client, url, pick(client, "P-101", url), consent="on", colleagues="unnamed")
    plant.promote("TF-00001")
    assert readable(plant) == [ACCOUNT]
