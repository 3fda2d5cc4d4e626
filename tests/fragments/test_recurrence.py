import pytest

from audit.chain.verification import verify_chain
from audit.refusals import Conflict, InvalidInput, NotAllowed
from fragments import events, library, recurrence
from review import contests, retirement, reviews
from tests.plant import ACCOUNT, PUMP, tables_holding

AGAIN = "If the pump starts sounding dull I ease it off, zzmine."


def test_only_alike_words_about_the_same_situation_are_offered(plant):
    in_use, waiting = plant.in_use(), plant.capture(ACCOUNT, {"line": "3"})
    (
        plant.capture("Grease the bearing weekly."),
        plant.capture(ACCOUNT, {**PUMP, "operating_mode": "idle"}),
    )
    new = plant.fragment(plant.capture(AGAIN, worker="human:colleague"))
    assert {one.ref for one in recurrence.resembling(new)} == {in_use, waiting}


def test_a_case_counts_at_renewal_copies_no_words_and_goes_with_a_withdrawal(plant, as_):
    first, second = plant.in_use(), plant.capture(AGAIN, worker="human:colleague")
    client, url = (
        as_(plant.quality),
        f"/admin/review/review/{plant.fragment(second).reviews.get().pk}",
    )
    assert f"supporting case of {first}" in client.get(f"{url}/change/").text
    client.post(f"{url}/count/", {"case_of": first})
    assert library.show_fragment(plant.worker, fragment_id=first).evidence.counted_for == [second]
    assert (plant.fragment(second).state, tables_holding("zzmine")) == (
        "confirmed",
        {"fragments_revision"},
    )

    assert plant.ask().guidance[0].confidence == 0.25
    reviews.open_review(plant.quality, fragment_id=first, reason="Seen again.")
    plant.promote(first)
    assert plant.ask().guidance[0].confidence == 0.29
    contests.withdraw(plant.colleague, fragment_id=second)
    assert (plant.fragment(first).evidence.confidence, plant.served()) == (25, [first])
    assert verify_chain(plant.auditor).errors == []


def test_a_case_counts_once_for_an_earlier_fragment_and_never_by_its_own_worker(plant):
    first, second, third = (plant.capture(f"{ACCOUNT} {n}") for n in range(3))

    def count(ref, case_of, actor=plant.quality):
        return recurrence.count_as_case(actor, fragment_id=ref, case_of=case_of)

    with pytest.raises(InvalidInput, match="earlier"):
        count(first, second)
    with pytest.raises(NotAllowed, match="You contributed"):
        count(second, first, plant.add("human:worker", "reviewer"))
    count(second, first)
    for ref, case_of in ((second, first), (third, second)):
        with pytest.raises(Conflict, match="already"):
            count(ref, case_of)
    count(second, None)
    assert plant.fragment(first).evidence.times_seen == 1


def test_declining_consent_when_asked_again_takes_the_case_away(plant):
    first, second = plant.in_use(), plant.capture(AGAIN, worker="human:colleague")
    recurrence.count_as_case(plant.quality, fragment_id=second, case_of=first)
    plant.vote(plant.quality, second, "re_elicit")
    plant.answer(plant.waiting("human:colleague")[0], "dismiss", "declined")
    assert plant.fragment(first).evidence.counted_for == []
    assert [
        e.subject for e in plant.entries() if e.action == events.EVIDENCE_CASE_DROPPED.name
    ] == [first]


def test_a_rejected_or_retired_fragment_stops_counting(plant):
    first, rejected, retired = (plant.capture(f"{ACCOUNT} {n}") for n in range(3))
    for ref in (rejected, retired):
        recurrence.count_as_case(plant.quality, fragment_id=ref, case_of=first)
    plant.vote(plant.quality, rejected, "rejected")
    retirement.retire(plant.quality, fragment_id=retired, reason="safety_concern")
    assert plant.fragment(first).evidence.times_seen == 1
