"""The review queue: whose it is, its order, its search, and holding several at once."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.doors.pages import page_url
from audit.refusals import InvalidInput, NotAllowed, StaleView
from fragments import assets, terms
from retrieval import outcomes
from review import briefing, erasure, expiry, reviews, voting
from review.models import Vote
from review.queue import bulk
from tests.console.backlog import add_waiting
from tests.console.browsing import FormValues, submit
from tests.plant import PASSWORD, PUMP, sql, tables_holding

QUEUE, SET_ASIDE = "/admin/review/review/", "/admin/review/review/set-aside/"
HOLD = {"verdict": "held", "summary": "Not yet."}


def listed(client, **query):
    return re.findall(r"<b>(TF-\d+)</b>", client.get(QUEUE, query).text)


def link_to(client, ref, **query):
    return re.search(rf'href="([^"]+)"><b>{ref}', client.get(QUEUE, query).text)[1]


def ticks(client):
    return re.findall(r'name="ticked" value="([^"]+)"', client.get(QUEUE).text)


def test_the_queue_and_the_home_page_count_only_what_needs_my_vote(plant, as_):
    own = plant.capture(worker="human:quality")
    approved, reworded, wanted = (plant.capture(f"Thing {n}.", {"line": n}) for n in "123")
    plant.vote(plant.quality, approved)
    plant.vote(plant.process, reworded, account="Other words.")
    client = as_(plant.quality)
    assert listed(client) == [wanted]
    assert '<h2>Reviews <span class="count">1<' in client.get("/admin/").text
    assert listed(as_(plant.safety)) == [own, approved, wanted]
    everything = [own, approved, reworded, wanted]
    assert listed(client, show="waiting") == listed(as_(plant.auditor)) == everything
    assert listed(client, show="nearly") == [approved, reworded]
    assert "1 of 2" in client.get(QUEUE, {"show": "waiting", "q": approved}).text


@pytest.mark.both_databases
def test_harm_and_contests_come_first_then_renewals_by_date_then_the_oldest(plant, as_):
    old = plant.capture("Sieve damp filler.")
    today = timezone.now().date()
    late, soon, contested, harmed = (
        plant.in_use(context={"line": str(days)}, review_date=today + timedelta(days))
        for days in (9, 3, 90, 12)
    )
    expiry.catch_up(plant.workspace)
    plant.contest(plant.colleague, contested)
    plant.report(harmed, "harmed", line="12")  # which joins its renewal
    client = as_(plant.safety)
    assert listed(client) == [harmed, contested, soon, late, old]
    assert listed(client, cause="outcome") == [harmed]
    plant.vote(plant.quality, harmed, "held")
    assert listed(client, show="waiting")[0] == harmed
    reviews.open_review(plant.quality, fragment_id=harmed, reason="Look again.")
    assert listed(client) == listed(client, show="waiting") == [harmed, contested, soon, late, old]
    with pytest.raises(InvalidInput, match="reason is missing"):
        outcomes.weigh_outcome(plant.quality, outcome_id="OUT-00001", accept=False)
    outcomes.weigh_outcome(plant.quality, outcome_id="OUT-00001", accept=False, reason="A fluke.")
    assert "Harm reported" not in client.get(QUEUE).text
    erasure.erase_fragment(plant.worker, fragment_id=harmed)
    assert not tables_holding("A fluke.")


@pytest.mark.both_databases
def test_search_and_filters_read_through_the_register_and_the_vocabulary(plant, as_):
    kind = {"field": "equipment_family", "term": "gear_pump", "parents": ["pump"]}
    terms.save_terms(plant.quality, terms=[kind | {"aliases": ["Zahnradpumpe"]}])
    machine = {"equipment_id": "P-101", "equipment_family": "gear_pump", "area": "Süd"}
    assets.save_assets(plant.quality, assets=[machine])
    pump = plant.capture("Öl riecht verbrannt.", {"equipment_id": "p_101"}, category="K4")
    other = plant.capture("Tap it 101 times.", {"equipment_id": "P-1010", "shift_pattern": "night"})
    client = as_(plant.auditor)
    for typed in ("P101", "p 101", "P-101 öl", "zahnradpumpe", "SÜD", "sud ol", "tf-1", "RV-00001"):
        assert listed(client, q=typed) == [pump], typed
    for typed in ("night", '"tap it"', "P-1010", "2"):
        assert listed(client, q=typed) == [other], typed
    for typed in ("shift_pattern", "%", "x(", "TF-9"):
        assert listed(client, q=typed) == [], typed
    category = plant.fragment(pump).current.category
    for chosen in ({"area": "süd"}, {"family": "pump"}, {"category": category}):
        assert listed(client, **chosen) == [pump]
    assert listed(client, area="Süd", cause="renewal") == []


def test_nothing_in_the_queue_or_its_search_tells_whose_a_fragment_is(plant, as_):
    plant.add("human:process", "worker")
    for worker in ("human:zzwanda", "human:process"):
        plant.answer(plant.observe(worker=worker), attribution="anonymous")
    client = as_(plant.quality)
    assert [listed(client, q=name) for name in ("zzwanda", "process", "pseudonym")] == [[]] * 3
    rows = re.findall(r'<tr class="review.*?</tr>', client.get(QUEUE).text, re.DOTALL)
    first, second = (re.sub(r"\d+", "N", row) for row in rows)
    assert first == second


def test_an_erased_fragment_or_one_damaged_with_sql_does_not_take_the_queue_down(plant, as_):
    damaged, erased = plant.capture(), plant.capture()
    erasure.erase_fragment(plant.worker, fragment_id=erased)
    broken = '{"line": [{"min": []}], "environmental_conditions": 3}'
    sql("UPDATE fragments_revision SET conditions = %s, category = 'x'", broken)
    client = as_(plant.quality)
    assert (listed(client), listed(client, show="closed")) == ([damaged], [erased])


def test_like_fragments_stand_together_but_never_ahead_of_a_contest(plant, as_):
    dull = plant.capture("Ease off when the pump sounds dull.")
    sieve = plant.capture("Sieve damp filler.")
    elsewhere = plant.capture("Ease off when it sounds dull.", {"equipment_family": "mixer"})
    again = plant.capture("I ease the load once the pump begins to sound dull.")
    contested = plant.capture("Ease off when the pump sounds dull!")
    plant.contest(plant.safety, contested)
    client = as_(plant.quality)
    assert listed(client) == [contested, dull, again, sieve, elsewhere]
    assert "These 2 read alike" in client.get(QUEUE).text


def test_a_vote_leads_to_the_next_under_the_same_filter_and_the_last_to_the_list(plant, as_):
    first, _, second, third = (
        plant.capture(words, {"area": area})
        for words, area in [("Tap.", "A&B"), ("Oil.", "C"), ("Rub.", "A&B"), ("Dry.", "A&B")]
    )
    client = as_(plant.quality)
    page = submit(client, link_to(client, second, area="A&B"), **HOLD)
    assert page.context["fragment"].ref == third
    # Editing the evidence, or weighing an outcome, comes back with no filter in the address.
    page = submit(client, page.request["PATH_INFO"], **HOLD)
    assert page.context["fragment"].ref == first
    page = submit(client, page.redirect_chain[-1][0], **HOLD)
    assert page.redirect_chain[-1][0] == f"{QUEUE}?area=A%26B"
    assert "Nothing else here needs your vote" in page.text


def test_several_are_held_with_one_reason_but_only_as_they_were_shown(plant, as_):
    steady, amended, decided = (plant.capture(words) for words in ("Tap.", "Oil.", "Rub."))
    client = as_(plant.safety)
    shown = FormValues(client.post(SET_ASIDE, {"ticked": ticks(client)}).text).values
    plant.vote(plant.quality, amended, conditions={"line": "9"})
    plant.promote(decided)
    page = submit(client, SET_ASIDE, shown, outcome="held", summary="One reason.")
    assert not Vote.objects.filter(outcome="held").exists()
    for said in ("were not cast", "Only when line is 9", f"{decided} has ended", "One reason."):
        assert said in page.text
    page = submit(client, SET_ASIDE, FormValues(page.text).values, outcome="held")
    assert f"Held: {steady}." in page.text  # the changed one has to be ticked again
    assert [plant.fragment(ref).state for ref in (amended, decided)] == ["confirmed", "advisory"]


def test_approving_several_at_once_is_refused(plant, as_):
    plant.capture()
    client = as_(plant.quality)
    vote = {"outcome": "promoted_to_advisory", "summary": "All fine."}
    assert "valid choice" in client.post(SET_ASIDE, {"ticked": ticks(client), **vote}).text
    with pytest.raises(InvalidInput, match="must be held or rejected"):
        bulk.set_aside(plant.quality, seen=["RV-00001.1"], **vote)
    assert not Vote.objects.exists()


def test_the_verb_checks_every_review_first_and_reports_one_that_changes_midway(plant, monkeypatch):
    first, second, _ = plant.capture(), plant.capture(), plant.capture(worker="human:quality")
    seen = [review.version for review in reviews.list_reviews(plant.quality)]
    vote = {"outcome": "rejected", "summary": "Unsafe."}
    for wrong, refusal in {
        seen[2]: NotAllowed,
        "RV-00002.7": StaleView,
        second: InvalidInput,
    }.items():
        with pytest.raises(refusal):
            bulk.set_aside(plant.quality, seen=[seen[0], wrong], **vote)
    assert not Vote.objects.exists()

    def cast_as_a_contest_arrives(*actor, cast=voting.cast, **arguments):
        plant.contest(plant.safety, second)
        return cast(*actor, **arguments)

    monkeypatch.setattr(voting, "cast", cast_as_a_contest_arrives)
    done = bulk.set_aside(plant.quality, seen=seen[:2], **vote)
    assert (done.fragment_ids, list(done.left_alone)) == ([first], [second])


def test_a_reviewer_is_told_of_their_voided_approval_and_all_that_changed_since(plant, as_):
    ref, client = plant.capture(), as_(plant.quality)
    plant.vote(plant.quality, ref, use_constraints=["Go slowly."])
    plant.vote(plant.process, ref, use_constraints=["Go quickly."])
    plant.vote(plant.safety, ref, conditions={**PUMP, "line": "9"})
    url = page_url(plant.fragment(ref).reviews.get())
    panel = re.search(r'id="voided".*?</section>', client.get(url).text, re.DOTALL)[0]
    for said in ("Your approval was voided", "was amended", "<del>slowly.", "line is 9"):
        assert said in panel
    assert "Your approval was voided" in client.get(QUEUE).text
    assert "“Go slowly.” to “Go quickly.”" in str(
        briefing.show_review(plant.quality, fragment_id=ref)
    )
    assert "voided</h2>" not in as_(plant.safety).get(url).text
    signed = {"verdict": "as_it_stands", "summary": "Seen.", "password": PASSWORD}
    assert 'id="voided"' not in submit(client, url, **signed).text


@pytest.mark.slow
def test_the_queue_and_its_pages_make_the_same_queries_with_200_waiting(plant, as_):
    client = as_(plant.quality)

    def counts():
        review = link_to(client, "TF-00002")
        asks = [(client.get, url) for url in ("/admin/", QUEUE, f"{QUEUE}?q=hums&area=Utilities")]
        asks += [(client.get, review), (client.post, SET_ASIDE, {"ticked": ticks(client)})]
        found = []
        for ask, *arguments in asks:
            ask(*arguments)  # fills the caches
            with CaptureQueriesContext(connection) as queries:
                assert ask(*arguments).status_code == 200
            found.append(len(queries))
        return found

    add_waiting(plant, 4)
    few = counts()
    add_waiting(plant, 194)
    assert "Needs my vote (200)" in client.get(QUEUE).text
    assert counts() == few


def test_a_machine_finds_its_familys_fragments_and_an_old_search_is_dropped(plant, as_):
    terms.save_terms(plant.quality, terms=[{"term": "gear_pump", "parents": ["pump"]}])
    machine = {"equipment_id": "P-101", "equipment_family": "gear_pump", "line": "1"}
    assets.save_assets(plant.quality, assets=[machine, machine | {"equipment_id": "P-102"}])
    family = plant.capture("Listen.", {"equipment_family": "pump"})
    other = plant.capture("Tap.", {"equipment_id": "P-102"})
    plant.capture("Oil.", {"equipment_family": "pump", "line": "2"})
    client = as_(plant.quality)
    assert [listed(client, q=typed) for typed in ("p 101", "P101 listen")] == [[family]] * 2
    assert client.get(link_to(client, family, q="listen")).context["queue"].chosen
    assert not client.get(page_url(plant.fragment(other).reviews.get())).context["queue"].chosen
