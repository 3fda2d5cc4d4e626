"""A fragment goes to another workspace, and stays tied to its origin."""

import json

import pytest
from django.db import transaction

from audit.chain import ledger
from audit.chain.models import Chain
from audit.chain.verification import verify_chain
from audit.people import policy
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from fragments import endogenous, evidence, library
from fragments.models import Fragment, Revision
from metis_site.models import Delivery
from metis_site.ops import sweep
from metis_site.ops.backup import restoring
from metis_site.workers.download import held_about
from retrieval import recall
from review import briefing, contests, erasure, holds, retirement, reviews
from review.sharing import news, shares
from review.sharing.models import Share, ShareNews
from tests.plant import ACCOUNT, PUMP, OtherPlant, Plant, sql, tables_holding

REF, SHARE = "TF-00001", "SH-00001"  # the copy is the south's first fragment too

ENDINGS = {
    "withdrawal": lambda north: contests.withdraw(north.worker, fragment_id=REF),
    "erasure": lambda north: erasure.erase_fragment(north.worker, fragment_id=REF),
    "erasure of the person": lambda north: erasure.erase_person(north.admin, uri="human:worker"),
    "safety retirement": lambda north: retirement.retire(
        north.safety, fragment_id=REF, reason="safety_concern"
    ),
    "consent taken back": lambda north: shares.end_share(north.worker, share_id=SHARE),
    "ended by a reviewer": lambda north: shares.end_share(north.quality, share_id=SHARE),
}


def two_plants():
    return Plant(), OtherPlant()


def with_a_copy_in_use():
    north, south = two_plants()
    south.promote(north.share(north.in_use(), south).fragment_id)
    return north, south


@pytest.fixture(scope="session")
def scenes(snapshot):
    return snapshot(two_plants), snapshot(with_a_copy_in_use)


@pytest.fixture
def plants(db, scenes):
    return scenes[0].restore()


@pytest.fixture
def uncommitted(db, scenes):
    """Nothing commits, so no news is delivered: as after a crash."""
    return scenes[1].restore()


@pytest.fixture
def linked(transactional_db, scenes):
    pair = scenes[1].restore()
    for one in pair:
        ledger.catch_up(one.workspace.pk)
    return pair


def verifies(*plants):
    return all(verify_chain(one.operator).errors == [] for one in plants)


def reason_for_review(plant):
    review = reviews.find_open(plant.fragment(REF))
    return review and review.reason


def test_nothing_reaches_the_other_workspace_until_the_contributor_agrees(plants):
    north, south = plants
    ref, before = north.in_use(), south.chain_text()
    shares.offer_share(north.quality, fragment_id=ref, to="wsp_south")
    assert (south.chain_text(), shares.list_shares(south.quality)) == (before, [])
    assert Delivery.objects.get(kind="share.offered").recipient == north.worker.participant
    with pytest.raises(NotFound):
        shares.agree_share(north.colleague, share_id=SHARE)

    assert shares.decline_share(north.worker, share_id=SHARE).standing == "declined"
    with pytest.raises(Conflict):
        shares.agree_share(north.worker, share_id=SHARE)
    assert south.chain_text() == before
    assert north.served() == [ref]


def test_a_copy_arrives_in_evidence_and_needs_the_receiving_quorum(plants):
    north, south = plants
    south.capture("The south's own.", worker=south.worker.uri)
    agreed = north.share(north.in_use(), south)
    assert (agreed.fragment_id, agreed.state) == ("TF-00002", "confirmed")
    assert shares.agree_share(north.worker, share_id=SHARE) == agreed
    assert shares.list_shares(south.quality) == shares.list_shares(north.worker) == [agreed]
    assert shares.list_shares(north.colleague) == []

    south.vote(south.quality, "TF-00002")
    assert south.served() == []
    south.vote(south.process, "TF-00002")
    assert [item.guidance for item in south.ask().guidance] == [ACCOUNT]
    assert verifies(north, south)
    assert held_about(north.worker.participant)["fragments"][0]["shares"][0]["standing"] == "agreed"


def test_the_recipient_sees_the_evidence_and_outcomes_but_never_who(plants):
    north, south = plants
    ref = north.promote(north.answer(north.observe(), attribution="named").fragment_id)
    cases = {"strength": "strong", "supporting_cases": ["Seen of human:worker."]}
    evidence.record_evidence(north.quality, fragment_id=ref, **cases)
    north.report(ref, "helped", note="Thanks to human:worker.")
    north.share(ref, south)

    told = briefing.show_review(south.quality, fragment_id=REF)
    assert {"Evidence there: Strong", "Reports that it helped there: 1"} <= set(told.notes)
    shown = library.show_fragment(south.quality, fragment_id=REF)
    everything = json.dumps([told.as_json(), shown.as_json()]) + south.chain_text()
    assert "human:worker" not in everything
    assert north.fragment(ref).consent.pseudonym.uri not in everything
    assert south.fragment(REF).consent.worker is None


def test_a_contributor_who_reviews_at_the_other_plant_cannot_judge_the_copy(plants):
    north, south = plants
    north.share(north.in_use(), south)
    with pytest.raises(NotAllowed, match="You contributed"):
        south.vote(Plant.add(south, "human:worker", "reviewer"), REF)


def test_only_a_workers_own_fragment_in_use_is_offered_and_only_once(uncommitted):
    north, south = uncommitted
    sags = {"proposal_id": "1", "account": "It sags.", "supporting_cases": ["Run 1"]}
    endogenous.propose_fragment(north.agent, context=PUMP, **sags)
    for plant, ref, to, said in [
        (north, REF, "wsp_south", "already, as SH-00001"),
        (north, "TF-00002", "wsp_south", "no contributor"),
        (north, north.capture("Not yet approved."), "wsp_south", "not in use"),
        (north, REF, "wsp_test", "no other workspace"),
        (north, REF, "wsp_nowhere", "no other workspace"),
        (south, REF, "wsp_test", "is a copy"),
    ]:
        with pytest.raises((Conflict, InvalidInput), match=said):
            shares.offer_share(plant.quality, fragment_id=ref, to=to)


def test_an_admin_turns_incoming_offers_off(plants):
    north, south = plants
    shares.offer_share(north.quality, fragment_id=north.in_use(), to="wsp_south")
    policy.set_policy(south.admin, accepts_offers=False)
    with pytest.raises(Conflict):
        shares.agree_share(north.worker, share_id=SHARE)
    with pytest.raises(InvalidInput, match="takes offers"):
        shares.offer_share(north.quality, fragment_id=north.in_use("More."), to="wsp_south")


def test_an_offer_lapses_when_its_fragment_is_held(plants):
    north, _ = plants
    shares.offer_share(north.quality, fragment_id=north.in_use(), to="wsp_south")
    north.vote(north.safety, REF, "held")
    assert Share.objects.get().standing == "lapsed"


def test_a_consent_forged_with_sql_sends_no_words(plants):
    north, south = plants
    shares.offer_share(north.quality, fragment_id=north.in_use(), to="wsp_south")
    sql("UPDATE review_share SET standing = 'agreed', agreed_at = offered_at")
    ShareNews.objects.create(workspace=south.workspace, share=Share.objects.get(), kind="arrive")
    news.deliver(south.workspace)
    assert not Fragment.objects.filter(workspace=south.workspace).exists()


def test_the_recipient_maps_and_narrows_but_neither_widens_nor_rewords(plants):
    north, south = plants

    def heat(name="heat", **bounds):
        return {"environmental_conditions": {name: {"unit": "degC", **bounds}}}

    offered = {
        **PUMP,
        **heat(min=60, below=80),
        "site": "north",
        "risk_class": ["low", "moderate"],
        "exclusion_conditions": [{"product_family": ["acid", "lye"]}],
        "valid_until": "2099-01-01",
    }
    check = {"text": "Listen first.", "needs_human_check": True}
    north.share(north.in_use(context=offered, use_constraints=[check]), south)

    def without(*names):
        return {name: value for name, value in offered.items() if name not in names}

    wider = [
        *(without(name) for name in offered),
        offered | heat(min=59, below=80),
        offered | heat(min=60, max=80),
        offered | heat(min=60),
        offered | heat(min=60, below=80, unit="degF"),
        offered | {"environmental_conditions": {"heat": "hot"}},
        offered | {"operating_mode": ["high_load", "idle"]},
        offered | {"risk_class": "high"},
        offered | {"exclusion_conditions": [{"product_family": "acid"}]},
        offered | {"exclusion_conditions": [{"product_family": ["acid", "lye"], "line": "1"}]},
        offered | {"valid_until": "2099-06-01"},
    ]
    for conditions in wider:
        with pytest.raises(InvalidInput, match="are wider than at wsp_test"):
            south.vote(south.quality, REF, conditions=conditions)
    for terms in (
        {"account": "Speed up instead."},
        {"use_constraints": []},
        {"use_constraints": [check["text"]]},
    ):
        with pytest.raises(InvalidInput, match=f"^{next(iter(terms))}"):
            south.vote(south.quality, REF, **terms)
    with pytest.raises(Conflict, match="no worker to ask"):
        south.vote(south.quality, REF, "re_elicit")

    mapped = without("site", "equipment_family") | heat("oil", min=140, max=170, unit="degF")
    mapped |= {"equipment_id": ["P-7", "P-8"], "operating_mode": "full_rate", "risk_class": "low"}
    mapped["exclusion_conditions"] = [{"line": "9"}, {"product_family": ["hcl", "naoh", "brine"]}]
    south.promote(REF, conditions=mapped, use_constraints=[check, "Tell the lead."])
    assert south.fragment(REF).current.conditions["equipment_id"] == ["P-7", "P-8"]


@pytest.mark.both_databases
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_copy_is_out_of_use_when_the_origins_verb_returns(linked, ending):
    north, south = linked
    assert south.served() == [REF]
    ENDINGS[ending](north)
    assert south.fragment(REF).is_final
    assert south.served() == []
    assert len(recall.recall(south.lead, fragment_id=REF)) == 1
    assert bool(north.served()) == (ending in ("consent taken back", "ended by a reviewer"))
    assert bool(tables_holding(ACCOUNT)) != ending.startswith("erasure")
    recalled = Delivery.objects.filter(kind="fragment.recalled").exclude(recipient=None)
    leads = {north.lead.uri, south.lead.uri} if ending == "safety retirement" else set()
    assert {one.recipient.uri for one in recalled} == leads
    assert verifies(north, south)


@pytest.mark.both_databases
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_gate_withholds_the_copy_before_any_news_is_delivered(uncommitted, ending):
    north, south = uncommitted
    assert south.served() == [REF]
    ENDINGS[ending](north)
    assert south.fragment(REF).in_use
    assert south.reasons() == {REF: "consent_withdrawn"}
    sweep.sweep_once(with_slow_work=False)
    assert south.fragment(REF).is_final


def test_the_first_transaction_of_a_persons_erasure_stops_every_copy(uncommitted, monkeypatch):
    north, south = uncommitted
    monkeypatch.setattr(erasure, "_advance", lambda *_: 0)
    ENDINGS["erasure of the person"](north)
    assert not ShareNews.objects.exists()
    assert south.served() == []


def test_a_no_when_asked_again_withdraws_the_copy(linked):
    north, south = linked
    north.vote(north.safety, REF, "re_elicit")
    north.answer(north.waiting()[0], consent="declined")
    assert south.fragment(REF).state == "withdrawn"


def test_an_erasure_reaches_a_copy_whose_share_had_ended(linked):
    north, south = linked
    ENDINGS["ended by a reviewer"](north)
    ENDINGS["erasure"](north)
    assert (south.fragment(REF).state, tables_holding(ACCOUNT)) == ("withdrawn", set())


@pytest.mark.parametrize("ending", ["erasure", "erasure of the person"])
@pytest.mark.parametrize("held", [0, 1])
def test_a_legal_hold_postpones_only_its_own_erasure(linked, held, ending):
    holder = linked[held]
    hold = holds.place_hold(holder.admin, reason="A claim.", fragment_id=REF)
    ENDINGS[ending](linked[0])
    assert [one.served() for one in linked] == [[], []]
    keeping = Revision.objects.filter(account=ACCOUNT).values_list("workspace", flat=True)
    assert set(keeping) == {holder.workspace.pk}
    holds.release_hold(holder.admin, hold_id=hold.hold_id)
    assert tables_holding(ACCOUNT) == set()
    assert verifies(*linked)


@pytest.mark.parametrize("where", [0, 1])
@pytest.mark.parametrize(
    ("act", "said"),
    [
        (lambda one: one.promote(REF, use_constraints=["Go slowly."]), "changes its use constr"),
        (lambda one: one.vote(one.safety, REF, "held"), "was held"),
        (lambda one: one.report(REF, "harmed"), "done harm"),
        (lambda one: retirement.retire(one.safety, fragment_id=REF, reason="drift"), "drifted"),
    ],
)
def test_what_happens_in_either_place_opens_a_review_in_the_other(linked, where, act, said):
    here, there = linked[where], linked[1 - where]
    assert reason_for_review(there) is None
    act(here)
    assert said in reason_for_review(there)
    assert there.served() == [REF]

    before = here.chain_text()
    there.promote(REF)  # on the same terms, which is no news
    assert here.chain_text() == before


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_restore_ends_the_copy_from_the_origins_ledger_alone(uncommitted, ending, tmp_path):
    north, south = uncommitted
    (old := tmp_path / "old").mkdir()
    with transaction.atomic():  # what is rolled back is what the backup lacks
        holds.place_hold(south.admin, reason="A claim.")
        ENDINGS[ending](north)
        for one in uncommitted:
            (old / f"{one.workspace.pk}.jsonl").write_bytes(one.chain_text().encode())
        transaction.set_rollback(True)
    assert south.fragment(REF).in_use

    ends = {chain.pk: (chain.length, chain.head) for chain in Chain.objects.all()}
    restored = restoring._bring_up_to_date(old, ends, restoring.Choices())
    assert [one.losses for one in restored.workspaces] == [[], []]
    assert south.fragment(REF).is_final
    assert south.fragment(REF).current.account == ACCOUNT  # its own hold came back first
    assert verifies(north, south)
