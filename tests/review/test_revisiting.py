from audit.chain import descriptions
from fragments import assets, evidence, memory, terms
from metis_site.models import Delivery
from review import briefing, reviews
from tests.plant import PUMP


def in_review(plant):
    return {one.fragment_id: one.cause for one in reviews.list_reviews(plant.quality)}


def test_revising_a_procedure_opens_a_review_of_each_linked_fragment_with_the_diff(plant, as_):
    named = {"store": "procedural", "source": "SOP-1"}
    item = memory.save_memory(plant.quality, content="Prime it. Stop at 7 mm/s.", **named)
    linked, held, _unlinked = plant.in_use(), plant.in_use("Held."), plant.in_use("Other.")
    for ref in (linked, held):
        evidence.link_procedures(plant.quality, fragment_id=ref, sources=["SOP-1"])
    plant.vote(plant.quality, held, "held")
    memory.save_memory(
        plant.quality, content="Prime it.\nStop at 7 mm/s.", replacing=item.pk, **named
    )
    assert in_review(plant) == {}

    memory.save_memory(
        plant.quality, content="Prime it.\nStop at 4 mm/s.", replacing=item.pk, **named
    )
    assert (in_review(plant), linked in plant.served()) == ({linked: "change"}, True)
    page = as_(plant.quality).get(
        f"/admin/review/review/{plant.fragment(linked).reviews.last().pk}/change/"
    )
    assert "<del>7 </del><ins>4 </ins>" in page.text


def test_changing_or_removing_an_asset_opens_a_review_of_those_that_name_it(plant):
    terms.save_terms(plant.quality, terms=[{"term": "PUMP-A", "aliases": ["P-101"]}])
    by_alias = plant.in_use("One.", {"equipment_id": ["P-101", "P-9"]})
    excluding = plant.in_use("Two.", {**PUMP, "exclusion_conditions": [{"equipment_id": "pump a"}]})
    plant.in_use("Three.", {"equipment_id": "PUMP-B"})
    for _ in range(2):
        assets.save_assets(plant.quality, assets=[{"equipment_id": "PUMP-A", "line": "1"}])
    assert in_review(plant) == {}

    assets.save_assets(plant.quality, assets=[{"equipment_id": "PUMP-A", "line": "2"}])
    assets.remove_asset(plant.quality, equipment_id="PUMP-A")
    assert in_review(plant) == {by_alias: "change", excluding: "change"}
    moved, removed = briefing.show_review(plant.quality, fragment_id=by_alias).notes[:2]
    assert ("".join(moved.split()), "[-line is 2" in removed) == ("PUMP-A:lineis[-1-][+2+]", True)


def test_the_diff_of_a_long_procedure_is_short():
    steps = [f"Do step {n} with care." for n in range(4_000)]
    before, steps[2_000] = " ".join(steps), "Skip it."
    pieces = descriptions.changed_passages(before, " ".join(steps))
    assert ("added", "Skip it. \n") in pieces
    assert len(str(pieces)) < 600


def test_a_change_voids_approvals_that_were_given_without_it_and_reviewers_are_told(plant):
    named = {"store": "procedural", "source": "SOP-1"}
    item, ref = memory.save_memory(plant.quality, content="Ease off.", **named), plant.capture()
    evidence.link_procedures(plant.quality, fragment_id=ref, sources=["SOP-1"])
    plant.vote(plant.quality, ref, account="Ease off sooner."), plant.vote(plant.process, ref)
    memory.save_memory(plant.quality, content="Never ease off.", replacing=item.pk, **named)
    plant.answer(plant.waiting()[0])
    assert (plant.served(), list(in_review(plant))) == ([], [ref])
    assert Delivery.objects.filter(details__reason="A procedure or asset changed").count() == 3
