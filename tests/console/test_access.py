"""One table of role and page."""

from copy import copy

import pytest
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import override_settings
from django.test.utils import CaptureQueriesContext
from django.urls import get_resolver, reverse

from audit.chain.recording import recording
from audit.doors.pages import page_url
from audit.models import ApiKey, Membership, Policy, TokenSubject
from audit.people import keys, members, subjects, workspaces
from audit.people.actors import Actor
from fragments import assets, closed_fields, memory, terms
from fragments.discovery import interviews
from fragments.lookup import unrecognised_queue
from fragments.models import (
    Asset,
    ClosedField,
    Interview,
    InterviewDraft,
    Pattern,
    Question,
    Term,
    UnrecognisedValue,
    WaitingChange,
    Whisper,
)
from metis_site.entry import tablets
from metis_site.loading.ingest import sources
from metis_site.models import Delivery, Tablet
from retrieval import broker
from retrieval.closures import closing
from retrieval.closures.models import Closure
from retrieval.models import Escalation, OutcomeReport, RiskFloor, Ruling, Stop
from retrieval.scenarios import saving
from retrieval.scenarios.models import Scenario
from review import erasure, holds
from review.change_requests import raising
from review.models import Contest, ErasureRequest, LegalHold, Review
from review.sharing import shares
from tests.console.browsing import FormValues, submit
from tests.discovery import scene
from tests.plant import CAST, PUMP, Plant

PEOPLE = ["worker", "colleague", "quality", "lead", "auditor", "admin", "observer", "superuser"]
READERS = "quality auditor"
CONSOLE = "quality lead auditor admin observer"
ASKERS = "quality observer"
EVERYONE = " ".join(PEOPLE)
XSS = "<script>alert(1)</script>"


def model_pages(model, row, seen_by, added_by="", **more):
    pages = {"changelist": (None, seen_by), "add": (None, added_by), "change": (row, seen_by)}
    pages |= {name: (row, who) for name, who in more.items()}
    return {f"admin:{model}_{name}": entry for name, entry in pages.items()}


# page: (the row in its URL, who gets it)
PAGES = {
    "admin:index": (None, CONSOLE),
    **model_pages("review_review", "review", READERS, count="quality"),
    "admin:search": (None, CONSOLE),
    "admin:set_aside": (None, "quality"),
    "admin:suggestions": (None, f"{READERS} observer lead"),
    "admin:test_mail": (None, "admin"),
    **model_pages("retrieval_outcomereport", "outcomereport", READERS),
    **model_pages("review_contest", "contest", READERS),
    **{f"admin:{act}_fragment": ("fragment", "quality") for act in ("contest", "reopen", "retire")},
    **model_pages(
        "retrieval_escalation", "escalation", f"{READERS} lead", end="lead", erase="lead"
    ),
    **model_pages("retrieval_stop", "stop", f"{READERS} lead", "quality lead"),
    **model_pages("retrieval_ruling", "ruling", f"{READERS} lead"),
    **model_pages("retrieval_riskfloor", "riskfloor", f"{READERS} lead", "quality"),
    **model_pages("retrieval_closure", "closure", f"{READERS} lead admin"),
    "admin:try_gate": (None, READERS),
    **model_pages("retrieval_scenario", "scenario", f"{READERS} lead", "quality"),
    "admin:validation_record": (None, f"{READERS} lead"),
    "admin:report": (None, f"{READERS} lead"),
    "admin:shares": (None, READERS),
    "admin:offer_share": ("fragment", "quality"),
    "admin:end_share": ("share", "quality"),
    "my:share": ("share", "worker"),
    "admin:request_change": ("fragment", "quality"),
    **model_pages("review_changerequest", "request", READERS, close="quality", absorb="quality"),
    **model_pages("fragments_fragment", "fragment", READERS, evidence="quality", dossier=READERS),
    **model_pages("fragments_observation", "observation", "observer", "observer", change=""),
    **model_pages("fragments_procedure", "procedural", READERS, "quality", remove="quality"),
    **model_pages("fragments_fact", "semantic", READERS, "quality", remove="quality"),
    **model_pages("fragments_case", "episodic", READERS, "quality", remove="quality"),
    **model_pages("audit_membership", "member", "admin auditor", "admin"),
    **model_pages("audit_apikey", "key", CONSOLE, CONSOLE, change="admin auditor"),
    **model_pages("audit_tokensubject", "subject", "admin auditor", "admin"),
    **model_pages("fragments_unrecognisedvalue", "unrecognised", READERS),
    **model_pages("audit_policy", "policy", f"{READERS} admin"),
    **model_pages("audit_entry", "entry", READERS),
    **model_pages("metis_site_delivery", "delivery", "admin auditor", discard="admin"),
    **model_pages("fragments_term", "term", READERS, "quality", remove="quality"),
    **model_pages("fragments_asset", "asset", READERS, "quality", remove="quality"),
    **model_pages("fragments_closedfield", "closedfield", READERS, "quality"),
    **model_pages("fragments_waitingchange", "waitingchange", READERS, reject="quality"),
    **model_pages("metis_site_ingestsource", "source", f"{READERS} admin", "admin", remove="admin"),
    "admin:discover": (None, ASKERS),
    "admin:where_to_ask": (None, ASKERS),
    **model_pages("fragments_pattern", "pattern", f"{READERS} observer", erase=ASKERS),
    **model_pages("fragments_question", "question", f"{READERS} observer", ASKERS, close=ASKERS),
    **model_pages("metis_site_tablet", "tablet", "admin auditor", "admin"),
    "admin:invitations": (None, "admin"),
    "admin:free_badge": (None, "admin"),
    "admin:upload": (None, "quality admin observer"),
    **model_pages("review_legalhold", "hold", "admin auditor", "admin"),
    **model_pages("review_erasurerequest", "erasure", "admin auditor", "admin"),
    "admin:recall_fragment": ("fragment", f"{READERS} lead"),
    "admin:start_interview": (None, "quality observer"),
    "admin:bring_transcript": (None, "quality observer"),
    **{
        f"admin:{name}": ("interview", "quality")
        for name in ("interview", "mark_passage", "discard_interview")
    },
    "my:start_interview": (None, "worker colleague"),
    "my:interview": ("interview", "worker"),
    "my:discard_interview": ("interview", "worker"),
    "my:draft": ("interviewdraft", "worker"),
    "my:erase": ("fragment", "worker"),
    "my:erase_everything": (None, EVERYONE),
    "my:download": (None, EVERYONE),
    "my:home": (None, EVERYONE),
    "my:in_use": (None, EVERYONE),
    "my:offer": (None, "worker colleague"),
    "my:places": (None, "worker colleague"),
    "my:question": ("question", "worker colleague"),
    "my:whisper": ("whisper", "worker"),
    "my:contest": ("fragment", "worker colleague"),
    "my:withdraw": ("fragment", "worker"),
    "my:colleagues": ("fragment", "worker"),
    "my:objections": (None, EVERYONE),
    "my:unsent": (None, EVERYONE),
    "my:machines": (None, "worker colleague"),
    "my:machine": ("asset", "worker colleague"),
    "my:procedure": ("procedural", "worker colleague"),
    "admin:labels": (None, f"{READERS} admin"),
}
HOLD_NO_ROWS = ["login", "logout", "password_change", "password_change_done", "jsi18n", "app_list"]
TESTED_BELOW = ["autocomplete", "view_on_site", "verify_chain", "find"]


def furnish(plant, text):
    """One of everything, each holding this text, by the names that PAGES uses."""
    rows = {
        store: memory.save_memory(plant.quality, store=store, source=text, content=text)
        for store in ("procedural", "semantic", "episodic")
    }
    ref = plant.in_use(
        f"{text} account", {**PUMP, "line": text}, title=text, use_constraints=[text]
    )
    plant.report(ref, "harmed", note=text, line=text, trigger_context="noise")
    other = workspaces.create_workspace(workspace_id=f"{plant.workspace.pk}-{ref}", name="Another")
    share_id = shares.offer_share(plant.quality, fragment_id=ref, to=other.pk).share_id
    shares.agree_share(plant.worker, share_id=share_id)
    rows["share"] = plant.fragment(ref).shares.get()
    raising.raise_request(plant.quality, fragment_id=ref, procedure=text, proposal=text, owner=text)
    rows["request"] = plant.fragment(ref).change_requests.get()
    saving.save_scenario(
        plant.quality, name=text, context={**PUMP, "line": text, "risk_class": "low"}, served=[ref]
    )
    rows["scenario"] = Scenario.objects.last()
    plant.ask(equipment_family=text)
    plant.contest(plant.colleague, ref, proposed_correction=text)
    plant.vote(plant.safety, ref, conditions=PUMP, dimension_assessments={text: text})
    at_a_fan = plant.ask(equipment_family="fan", line=text, risk_class="high")
    plant.decide(at_a_fan, None, text, action="proceed")
    plant.decide(plant.ask(equipment_family=text, risk_class="high"), None, text, action="stop")
    plant.floor({"site": text})
    context = {**PUMP, "line": text, "trigger_context": "smoke", "risk_class": "high"}
    broker.retrieve_guidance(plant.agent, context=context, intent=text)
    plant.observe(text)
    scene.choose_lathes(plant.worker, plant.colleague)
    asked = scene.ask(plant, text, pattern_id=scene.pattern(plant, {"role": text}, text))
    scene.answer(plant.colleague, asked, f"{text} answer")
    terms.save_terms(plant.quality, terms=[{"term": f"{text} term", "aliases": [f"{text} alias"]}])
    assets.save_assets(plant.quality, assets=[{"equipment_id": text, "site": text}])
    widening = {"field": "operating_mode", "term": "high_load", "aliases": [f"{text} mode"]}
    terms.save_terms(plant.process, terms=[widening])
    closed_fields.close_field(plant.quality, field="operating_mode")
    keys.create_key(plant.admin, uri="agent:line", label=text)
    told = interviews.bring_in(plant.quality, worker="human:worker", transcript=text, topic=text)
    interviews.mark_passage(plant.quality, interview_id=told.interview_id, turn=1)
    models = {"review": Review, "contest": Contest, "escalation": Escalation, "whisper": Whisper,
              "member": Membership, "key": ApiKey, "policy": Policy,
              "interview": Interview, "interviewdraft": InterviewDraft}  # fmt: skip
    rows |= {name: m.objects.filter(workspace=plant.workspace).last() for name, m in models.items()}
    rows |= {
        m.__name__.lower(): m.objects.filter(workspace=plant.workspace).last()
        for m in (Term, Asset, OutcomeReport, ClosedField, WaitingChange, Ruling, RiskFloor, Stop)
    }
    with override_settings(METIS_OIDC={"provider_id": "https://id.example.org"}):
        subjects.map_subject(plant.admin, subject=" ".join(text.split()), uri="agent:line")
    plant.ask(operating_mode=f"x{text}")
    unrecognised_queue.catch_up(plant.workspace)
    rows |= {
        "subject": TokenSubject.objects.last(),
        "unrecognised": UnrecognisedValue.objects.last(),
    }
    rows |= {"pattern": Pattern.objects.last(), "question": Question.objects.last()}
    holds.place_hold(plant.admin, reason=text)
    erasure.erase_fragment(plant.admin, fragment_id=plant.capture(worker="human:other"))
    rows |= {"hold": LegalHold.objects.last(), "erasure": ErasureRequest.objects.last()}
    mapping = {"kind": "cases", "fields": {"id": "$.id", "content": f"{text} {{$.text}}"}}
    sources.save_source(plant.admin, source="cmms", mapping=mapping)
    rows["source"] = sources.find(plant.admin, "cmms")
    tablets.add_tablet(plant.admin, name=text)
    rows["tablet"] = Tablet.objects.last()
    rows["delivery"] = Delivery.objects.filter(workspace=plant.workspace).last()
    with recording(plant.operator) as record:
        rows["closure"] = closing.close_gate(record, Closure.Cause.RESTORE, [text])
    fragment = plant.fragment(ref)
    entry = plant.entries("retrieval.answered")[0]
    return rows | {"fragment": fragment, "observation": fragment.observation, "entry": entry}


def urls(rows):
    return {
        name: reverse(name, args=[rows[row].pk] if row else []) for name, (row, _) in PAGES.items()
    }


def person(plant, name):
    if name == "observer":
        return plant.add("human:observer", "capture")
    if name == "superuser":
        actor = plant.add("human:root", "relay")
        actor.participant.is_superuser = True
        actor.participant.save()
        return actor
    return getattr(plant, name)


def gets(client, url):
    while (response := client.get(url)).status_code == 302 and "login" not in response.url:
        url = response.url
    return response if response.status_code == 200 else None


@pytest.fixture(scope="session")
def furnished(snapshot):
    return snapshot(lambda: (plant := Plant(), furnish(plant, XSS)))


@pytest.fixture
def plant_and_rows(db, furnished):
    return furnished.restore()


def test_every_page_has_a_row():
    spaces = get_resolver().namespace_dict
    names = {
        f"{space}:{name}"
        for space in ("admin", "my")
        for name in spaces[space][1].reverse_dict
        if isinstance(name, str) and name not in HOLD_NO_ROWS + TESTED_BELOW
    }
    assert names == set(PAGES)


def reading_the_whole_chain(queries):
    """Those for which SQLite's own plan is to go through every entry."""

    def scans(sql):
        plan = connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()
        return any(step.startswith("SCAN audit_entry") for *_, step in plan)

    return list(filter(scans, {one["sql"] for one in queries}))


@pytest.mark.parametrize("name", PEOPLE)
def test_each_role_gets_its_pages_and_no_others_and_text_stays_text(plant_and_rows, as_, name):
    plant, rows = plant_and_rows
    pages, client = urls(rows), as_(person(plant, name))
    length = len(plant.entries())
    shown = {page: response.text for page, url in pages.items() if (response := gets(client, url))}
    assert set(shown) == {page for page, (_, who) in PAGES.items() if name in who.split()}
    del shown["my:download"]  # a JSON attachment
    assert [page for page, html in shown.items() if XSS in html or "{&#x27;" in html] == []
    assert len(plant.entries()) == length


@pytest.mark.both_databases
def test_every_page_opens_and_none_reads_through_the_whole_chain(plant_and_rows, as_):
    plant, rows = plant_and_rows
    every_role = as_(plant.add("human:quality", *{role for _, role in CAST.values()}))
    worker = as_(plant.worker)
    for page, url in urls(rows).items():
        with CaptureQueriesContext(connection) as sent:
            assert gets(every_role, url) or gets(worker, url) or not PAGES[page][1], page
        if connection.vendor == "sqlite":
            assert reading_the_whole_chain(sent) == [], page


def test_nobody_gets_a_page_without_signing_in(plant_and_rows, client):
    _, rows = plant_and_rows
    assert [page for page, url in urls(rows).items() if gets(client, url)] == []


def test_every_role_together_sees_nothing_of_another_workspace(plant, as_):
    theirs = urls(furnish(Plant("wsp_zzforeign"), "zzforeign"))
    client = as_(plant.add("human:everything", *{role for _, role in CAST.values()}))
    for page, url in theirs.items():
        for query in ("", "?workspace=wsp_zzforeign", "?q=TF-00001"):
            response = client.get(url + query, follow=True)
            assert "zzforeign" not in response.text.replace(
                "wsp_zzforeign", "", bool(query) * 99
            ), page
        if PAGES[page][0]:
            assert client.get(url).status_code == client.post(url).status_code == 404, page
    assert client.post(reverse("admin:verify_chain", args=["wsp_zzforeign"])).status_code == 404
    lookup = "?app_label=review&model_name=contest&field_name=fragment&term="
    assert client.get(reverse("admin:autocomplete") + lookup).json()["results"] == []


def test_no_page_shows_the_details_of_people_who_were_added_from_another_workspace(db, as_):
    theirs = Plant("wsp_theirs")
    for name, (uri, role) in CAST.items():
        details = {"display_name": f"Zzname {name}", "email": f"zzname.{name}@example.org"}
        members.add_member(theirs.operator, uri=uri, roles=[role], **details)
    plant = copy(theirs)
    plant.workspace = workspaces.create_workspace(workspace_id="wsp_mine")
    plant.operator, plant.local = (
        Actor.operator(plant.workspace),
        Actor.local_agent(plant.workspace),
    )
    nosy = plant.add("human:nosy", *{role for _, role in CAST.values()})
    for name, (uri, role) in CAST.items():
        members.add_member(nosy, uri=uri, roles=[role])
        setattr(plant, name, Actor.named(plant.workspace, uri))
    named = plant.answer(plant.observe(), attribution="named").fragment_id
    rows = furnish(plant, "x")
    listed = b"uri,roles\nhuman:lead,auditor\n"

    def pages_with_details():
        client = as_(nosy)
        shown = {url: client.get(url, follow=True).text for url in every_url(plant, rows)}
        file = SimpleUploadedFile("members.csv", listed)
        shown["preview"] = submit(client, reverse("admin:upload"), kind="members", file=file).text
        assert "human:lead" in shown["preview"]
        return {url for url, html in shown.items() if "zzname" in html.lower()}

    assert pages_with_details() == set()
    for uri, role in CAST.values():
        members.add_member(plant.operator, uri=uri, roles=[role])
    assert pages_with_details() >= {
        *map(reverse, ("admin:start_interview", "admin:fragments_observation_add")),
        reverse("admin:metis_site_delivery_changelist"),
        *map(page_url, (plant.fragment(named), rows["waitingchange"])),
    }


def every_url(plant, rows):
    """Each page once, and the own page of every row that the console lists."""
    listed = (
        row
        for model in admin.site._registry
        if hasattr(model, "workspace")
        for row in model.objects.filter(workspace=plant.workspace)
    )
    return {*urls(rows).values(), *map(page_url, listed)}


@pytest.mark.parametrize("name", ["auditor", "superuser"])
def test_posting_to_every_page_changes_nothing_without_the_role(plant_and_rows, as_, name):
    plant, rows = plant_and_rows
    client = as_(person(plant, name))
    length = len(plant.entries())
    for url in urls(rows).values():
        typed = {
            "action": "delete_selected",
            "_selected_action": rows["fragment"].pk,
            "post": "yes",
        }
        typed |= {
            "quorum": 1,
            "content": "y",
            "roles": "admin",
            "rationale": "y",
            "TF-00001": "applies",
        }
        page = client.get(url)
        is_a_form = page.status_code == 200 and "html" in page["Content-Type"]
        client.post(url, (FormValues(page.text).values if is_a_form else {}) | typed)
    assert len(plant.entries()) == length


def test_there_is_no_delete_history_or_free_lookup_even_for_a_superuser(plant_and_rows, as_):
    plant, rows = plant_and_rows
    fragment = rows["fragment"]
    plant.quality.participant.is_superuser = True
    plant.quality.participant.save()
    client, base = as_(plant.quality), "/admin/fragments/fragment/"
    for tail in ("delete/", "history/", "history/1/"):
        assert client.post(f"{base}{fragment.pk}/{tail}", {"post": "yes"}).status_code == 404
    assert client.get("/admin/auth/group/").status_code == 404
    for lookup in ("consent__pseudonym__participant__uri=human:worker", "salt__startswith=a"):
        assert client.get(f"{base}?{lookup}").status_code == 400


def test_an_anonymous_worker_is_on_no_page_of_a_reviewers(plant, as_):
    plant.add("human:zzwanda", "worker")
    rows = furnish(plant, "x")
    ref = plant.answer(plant.observe(worker="human:zzwanda"), attribution="anonymous").fragment_id
    fragment = plant.fragment(ref)
    rows |= {"fragment": fragment, "review": fragment.reviews.get()}
    client = as_(plant.quality)
    entries = [reverse("admin:audit_entry_change", args=[entry.pk]) for entry in plant.entries()]
    assert not [
        url for url in [*urls(rows).values(), *entries] if "zzwanda" in client.get(url).text
    ]
