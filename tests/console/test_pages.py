import re

import pytest
from django.db import connection
from django.db.models import QuerySet
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from audit.chain import ledger
from audit.doors.pages import page_url
from audit.models import ApiKey, Membership, Policy
from audit.people import keys, members
from fragments.models import Fact, Fragment, Procedure
from metis_site.insight import counting
from retrieval.closures import closing
from retrieval.models import Escalation
from review.models import Review
from tests.console.browsing import FormValues, opened, submit
from tests.console.test_access import PAGES, furnish
from tests.outbox import deliver_due
from tests.plant import CAST, PASSWORD, PUMP
from tests.retrieval.stock import copy_fragment


@pytest.mark.slow
def test_list_pages_make_the_same_queries_at_10_000_fragments(plant, as_):
    rows = furnish(plant, "x")
    client = as_(plant.add("human:worker", *{role for _, role in CAST.values()}))
    lists = [reverse(page) for page in PAGES if re.search("changelist|index|home|in_use", page)]
    lists += ["/admin/fragments/fragment/?q=pump&state__exact=advisory"]

    def counts():
        # As the sweep does. Otherwise the first page to look would catch them up.
        counting.catch_up(plant.workspace), ledger.catch_up(plant.workspace.pk)
        found = {}
        for url in lists:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url, follow=True).status_code == 200
            found[url] = len(queries)
        return found

    copy_fragment(rows["fragment"], [PUMP] * 60)
    few = counts()
    closing.reopen_gate(plant.lead, closure_id=rows["closure"].ref, reason="Read.")
    furnish(plant, "y")
    copy_fragment(rows["fragment"], [PUMP] * 10_000)
    QuerySet(Review).bulk_create(
        Review(workspace=plant.workspace, number=100 + f.number, fragment=f, cause="renewal",
               opened_at=f.created_at)
        for f in Fragment.objects.filter(reviews=None)[:200]
    )  # fmt: skip
    assert counts() == few


@pytest.mark.both_databases
def test_the_library_searches_filters_and_links_its_timeline_to_the_chain(plant, as_):
    ref, other, client = plant.in_use(), plant.capture("Sieve damp filler."), as_(plant.auditor)
    for query, found in {"q=sieve": other, f"q={ref}": ref, "state__exact=advisory": ref}.items():
        html = client.get(f"/admin/fragments/fragment/?{query}").text
        assert set(re.findall(r">(TF-\d+)<", html)) == {found}
    html = client.get(page_url(plant.fragment(ref))).text
    assert "<del>Awaiting review</del> → <ins>In use: Advisory</ins>" in html
    assert "<del>none</del> → <ins>TF-00001 revision 1</ins>" in html
    assert page_url(plant.entries("fragment.promoted")[0]) in html


def test_trying_the_gate_marks_the_first_failure_and_leaves_no_trace(plant, as_):
    plant.in_use()
    client, length = as_(plant.auditor), len(plant.entries())
    url = "/admin/retrieval/gatetrial/"
    preset = re.search(r'href="(\?workspace=[^"]*risk_class[^"]*)"', client.get(url).text)[1]
    preset = url + preset.replace("&amp;", "&")
    assert "1 fragment would be served" in client.get(preset).text
    html = client.get(preset.replace("high_load", "idle").replace("=low", "=high")).text
    assert re.findall(r'class="(fail[^"]*)">\s*<span[^>]*>✕</span> (\w+)', html) == [
        ("fail first", "Conditions"),
        ("fail", "Risk"),
    ]
    assert (len(plant.entries()), Escalation.objects.count()) == (length, 0)


def test_a_lead_decides_each_fragment_and_a_late_situation_stays_open(plant, as_):
    first, second = plant.in_use(), plant.in_use()
    plant.ask(operating_mode="idle", material_lot="early")
    client, url = as_(plant.lead), page_url(Escalation.objects.get())
    form = opened(client, url)
    plant.ask(operating_mode="idle", material_lot="late")
    page = submit(
        client, url, form, rationale="Seen.", **{first: "applies", second: "refer_to_review"}
    )
    assert "More situations arrived" in page.text
    assert plant.served(operating_mode="idle", material_lot="early") == [first]
    assert plant.served(operating_mode="idle", material_lot="late") == []
    assert plant.fragment(second).reviews.last().cause == "referral"


def test_home_says_when_nobody_can_decide_and_when_the_ledger_differs(plant, as_):
    client = as_(plant.admin)
    assert "In order" in client.get("/admin/").text
    members.remove_member(plant.admin, uri="human:lead")
    with ledger.path_for(plant.workspace.pk).open("a") as file:
        file.write("tampered\n")
    html = client.get("/admin/").text
    assert "Nobody can decide" in html
    assert "Ledger differs" in html
    assert "does not verify" in client.post("/admin/audit/entry/verify/wsp_test/", follow=True).text


def test_an_observation_is_recorded_and_a_deferred_one_is_not_lost(plant, as_):
    client, url = as_(plant.add("human:observer", "capture")), "/admin/fragments/observation/add/"
    said = {"worker": "human:worker", "work_as_done": "Tapped it.", "context__field": "line",
            "context__value": "3"}  # fmt: skip
    form = opened(client, url)
    for _ in range(2):
        submit(client, url, form, **said)
    assert [whisper.context for whisper in plant.waiting()] == [{"line": "3"}]
    for _ in range(4):
        plant.observe()
    html = submit(client, url, **said).text
    assert "Nothing was kept" in html
    assert "Tapped it." in html


def test_reviewers_keep_the_stores_and_the_evidence(plant, as_):
    client, fragment = as_(plant.quality), plant.fragment(plant.capture())
    submit(client, "/admin/fragments/procedure/add/", source="SOP-1", content="Wait.")
    submit(client, "/admin/fragments/fact/add/", source="Plate", content="55 kW",
           context__field="line", context__value="3")  # fmt: skip
    fact = Fact.objects.get(store="semantic")
    submit(client, page_url(fact), content="75 kW")
    assert Fact.objects.values_list("content", "context").get(pk=fact.pk) == (
        "75 kW",
        {"line": "3"},
    )
    submit(client, page_url(fact, "remove"))
    assert list(Procedure.objects.values_list("source", flat=True)) == ["SOP-1"]
    page = submit(client, page_url(fragment, "evidence"), strength="strong", sources="SOP-1",
                  counterexamples="One\r\n\r\nTwo")  # fmt: skip
    assert all(part in page.text for part in ("0.49", "SOP-1"))
    assert plant.entries("record.out_of_band") == []


def test_a_fragment_is_reopened_contested_and_retired(plant, as_):
    client, fragment = as_(plant.quality), plant.fragment(plant.in_use())
    for act, typed in {
        "reopen": {"reason": "Renew."},
        "contest": {"action": "challenge", "rationale": "Hm."},
        "retire": {"reason": "drift"},
    }.items():
        page = submit(client, reverse(f"admin:{act}_fragment", args=[fragment.pk]), **typed)
        assert "It is on record" in page.text
    assert plant.reasons() == {fragment.ref: "revoked_or_superseded"}


def test_an_older_tab_does_not_undo_a_newer_change(plant, as_):
    rows, client = furnish(plant, "x"), as_(plant.add("human:admin", "reviewer"))
    for row, newer in (
        (rows["policy"], {"whisper_budget": 2}),
        (Procedure.objects.get(store="procedural"), {"content": "Newer."}),
        (rows["member"], {"roles": ["auditor"]}),
        (rows["asset"], {"line": "9"}),
    ):
        older = opened(client, page_url(row))
        preview = submit(client, page_url(row), **newer)
        if "previewed" in older:
            submit(client, page_url(row), FormValues(preview.text).values)
        length = len(plant.entries())
        assert "Someone changed this" in submit(client, page_url(row), older).text
        assert len(plant.entries()) == length


def test_a_decision_form_that_comes_back_with_an_error_takes_in_no_newer_situation(plant, as_):
    ref = plant.in_use()
    plant.ask(operating_mode="idle", material_lot="early")
    client, url = as_(plant.lead), page_url(Escalation.objects.get())
    form = opened(client, url) | {ref: "applies", "rationale": "Seen."}
    plant.ask(operating_mode="idle", material_lot="late")
    refused = submit(client, url, form, until_review_date="on")
    submit(client, url, FormValues(refused.text).values, until_review_date="")
    assert [plant.served(operating_mode="idle", material_lot=lot) for lot in ("early", "late")] == [
        [ref],
        [],
    ]
    assert "yours was not recorded" in submit(client, url, form).text


def test_an_admin_keeps_members_keys_and_policy(plant, as_):
    client = as_(plant.admin)
    submit(client, "/admin/audit/membership/add/", uri="agent:new", roles=["agent"])
    html = submit(client, "/admin/audit/apikey/add/", uri="agent:new").text
    key = keys.identify("Bearer " + re.search(r"metis_\w{77}", html)[0])
    assert not key.everywhere
    submit(client, page_url(key))
    assert ApiKey.objects.get().state == "revoked"
    assert "themselves" in submit(client, "/admin/audit/apikey/add/", uri="human:quality").text
    submit(client, page_url(Membership.objects.last()), roles=[])
    assert "agent:new" not in [member.uri for member in members.list_members(plant.admin)]
    url = page_url(Policy.objects.get())
    assert "Quorum cannot be 9" in submit(client, url, quorum=9).text
    submit(client, url, signed_votes_only="on")
    assert Policy.objects.get().signed_votes_only


@pytest.mark.parametrize(("name", "lands"), [("worker", "/my/"), ("HUMAN:Quality", "/admin/")])
def test_signing_in_leads_to_the_page_that_fits(plant, as_, client, name, lands):
    as_(plant.worker), as_(plant.quality)
    page = client.post("/accounts/login/", {"username": name, "password": PASSWORD}, follow=True)
    assert page.request["PATH_INFO"] == lands


def test_failed_sign_ins_lock_the_account_until_its_password_is_reset(
    plant, as_, client, mailoutbox
):
    as_(plant.worker)
    for name in ("worker", "Worker", "human:worker", " WORKER", "worker"):
        client.post("/accounts/login/", {"username": name, "password": "guess"})
    assert (
        client.post("/accounts/login/", {"username": "worker", "password": PASSWORD}).status_code
        == 429
    )

    client.post("/accounts/password_reset/", {"email": "worker@example.org"})
    deliver_due()
    form = client.get(re.search(r"/accounts/reset/\S+", mailoutbox[-1].body)[0]).url
    client.post(form, {"new_password1": "a fresh phrase", "new_password2": "a fresh phrase"})
    assert (
        client.post("/accounts/login/", {"username": "worker", "password": "a fresh phrase"}).url
        == "/"
    )


def test_a_new_member_gets_a_first_password_by_mail(plant, client, mailoutbox):
    client.post("/accounts/password_reset/", {"email": "lead@example.org"})
    deliver_due()
    assert [mail.to for mail in mailoutbox] == [["lead@example.org"]]


def test_a_held_review_leads_to_a_new_one(plant, as_):
    fragment = plant.fragment(plant.capture())
    plant.vote(plant.quality, fragment.ref, "held")
    url, reopen = (
        page_url(fragment.reviews.get()),
        reverse("admin:reopen_fragment", args=[fragment.pk]),
    )
    assert [reopen in as_(who).get(url).text for who in (plant.quality, plant.auditor)] == [
        True,
        False,
    ]


def test_a_lead_is_told_when_a_fragment_changed_under_their_decision(plant, as_):
    ref = plant.in_use()
    plant.ask(risk_class="high")
    client, url = as_(plant.lead), page_url(Escalation.objects.get())
    plant.contest(plant.colleague, ref)
    plant.promote(ref, use_constraints=["Now with care."])
    page = client.post(url, {"through": 1, "rationale": "Fine.", ref: "applies"})
    assert all(said in page.text for said in ("approved anew", "changed after you opened"))
