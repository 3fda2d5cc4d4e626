import pytest

from fragments import assets, terms
from review import briefing
from review.approval import overlaps
from review.models import Vote
from tests.console.browsing import opened, submit
from tests.plant import PASSWORD, PUMP
from tests.retrieval.stock import copy_fragment

MORE, NEVER = "Add more binder.", "Never add binder."
SIGNED = {"summary": "Seen.", "password": PASSWORD}


def page_of(plant, ref):
    return f"/admin/review/review/{plant.fragment(ref).reviews.latest('pk').pk}/change/"


def overlapping(plant, ref):
    return briefing.show_review(plant.quality, fragment_id=ref).overlaps


def test_the_api_reports_and_records_an_overlap_without_refusing(plant):
    first, second = plant.in_use(MORE), plant.capture(NEVER, {"line": "3"})
    (found,) = plant.vote(plant.quality, second).overlaps.listed
    assert (found.fragment_id, found.guidance) == (first, MORE)
    assert first in plant.vote(plant.process, second).note
    assert plant.entries("review.voted")[-1].facts["overlaps"] == [first]
    assert sorted(plant.served(found.example)) == [first, second]


def test_the_console_refuses_until_the_overlap_is_acknowledged(plant, as_):
    first, second = plant.in_use(MORE), plant.capture(NEVER)
    client, url = as_(plant.quality), page_of(plant, second)
    assert MORE in client.get(url).text
    assert (
        "Read the guidance that it overlaps"
        in submit(client, url, verdict="on_terms", **SIGNED).text
    )
    assert Vote.objects.count() == 2
    page = submit(client, url, verdict="on_terms", overlap="together", **SIGNED)
    assert f"Acknowledged the overlap with {first}" in page.text


def test_the_console_can_supersede_instead(plant, as_):
    first, second = plant.in_use(MORE), plant.capture(NEVER)
    url = page_of(plant, second)
    submit(as_(plant.quality), url, verdict="on_terms", overlap=first, **SIGNED)
    submit(as_(plant.process), url, verdict="as_it_stands", **SIGNED)
    assert (plant.served(), plant.fragment(first).state) == ([second], "superseded")


def test_an_acknowledgement_covers_only_what_was_shown(plant, as_):
    plant.in_use("Listen first.")
    ref, client = plant.capture(NEVER), as_(plant.quality)
    form = opened(client, page_of(plant, ref))
    plant.in_use(MORE)
    page = submit(
        client, page_of(plant, ref), form, verdict="on_terms", overlap="together", **SIGNED
    )
    assert (
        MORE in page.text,
        'value="together" checked' in page.text.replace(' autocomplete="off"', ""),
    ) == (True, False)
    assert not Vote.objects.filter(review__fragment=plant.fragment(ref)).exists()


def test_terms_widened_in_the_form_show_the_overlap_that_they_make(plant, as_):
    plant.in_use(MORE, {"line": "1"})
    ref = plant.capture(NEVER, {"line": "2"})
    client, url = as_(plant.quality), page_of(plant, ref)
    assert MORE not in client.get(url).text.partition("Votes so far")[2]
    page = submit(client, url, verdict="on_terms", conditions__value=["1", ""], **SIGNED)
    assert "Both apply when line is 1" in page.text


def test_one_promoted_while_another_waited_for_its_worker_voids_that_ones_approvals(plant):
    waiting = plant.capture("Hold the binder.")
    plant.vote(plant.safety, waiting, account=NEVER), plant.vote(plant.process, waiting)
    other = plant.in_use(MORE, worker="human:colleague")
    plant.answer(plant.waiting()[0])
    assert plant.served() == [other]
    assert plant.entries("review.approvals_voided")[-1].facts["reason"] == "overlap"


def test_the_list_is_capped_says_so_and_has_the_most_alike_first(plant):
    alike = plant.in_use(MORE)
    copy_fragment(plant.fragment(plant.in_use("Listen first.")), [PUMP] * 30)
    found = overlapping(plant, plant.capture(NEVER))
    assert (len(found.listed), found.refs[0]) == (overlaps.LISTED, alike)
    assert "and more" in found.sentence


@pytest.mark.parametrize(
    ("conditions", "overlaps_it"),
    [
        ({"equipment_family": "pump"}, True),
        ({"equipment_family": "meter"}, True),
        ({"equipment_family": "kiln"}, False),
        ({"equipment_id": "P-1"}, True),
        ({"equipment_id": "K-1"}, False),
    ],
)
def test_the_index_follows_the_vocabulary_and_the_register(plant, conditions, overlaps_it):
    terms.save_terms(plant.quality, terms=[{"term": "dosing", "parents": ["pump", "meter"]}])
    places = [("P-1", "dosing"), ("K-1", "kiln")]
    assets.save_assets(
        plant.quality, assets=[{"equipment_id": i, "equipment_family": f} for i, f in places]
    )
    first = plant.in_use(MORE, {"equipment_family": "pump"})
    found = overlapping(plant, plant.capture(NEVER, conditions))
    assert found.refs == [first] * overlaps_it
    assert all(plant.served(one.example) == [first] for one in found.listed)


def test_an_agent_is_told_when_a_list_may_have_brought_guidance_together(plant):
    plant.in_use(MORE), plant.in_use(NEVER, {**PUMP, "operating_mode": "startup"})
    assert (
        "several values for operating_mode"
        in plant.ask(operating_mode=["startup", "high_load"]).note
    )


@pytest.mark.parametrize("is_an_amendment", [False, True])
def test_each_approval_must_have_seen_what_it_overlaps(plant, is_an_amendment):
    first = plant.in_use(MORE) if is_an_amendment else plant.capture(MORE)
    second = plant.capture(NEVER)
    plant.vote(plant.safety, second)
    plant.promote(first, use_constraints=["Always add it."])
    voted = plant.vote(plant.process, second)
    assert (voted.approvals, "had not seen" in voted.note, plant.served()) == (1, True, [first])
    with pytest.raises(overlaps.UnseenOverlap):
        plant.vote(plant.safety, second, overlap=[])
    assert plant.vote(plant.safety, second, overlap=[first]).decided


@pytest.mark.parametrize("order", [1, -1])
def test_a_reviewer_who_approves_both_is_shown_the_pair_before_either_is_in_use(plant, order):
    first, second = both = [plant.capture(MORE), plant.capture(NEVER)]
    assert plant.vote(plant.quality, first, overlap=[]).overlaps is None
    with pytest.raises(overlaps.UnseenOverlap):
        plant.vote(plant.quality, second, overlap=[])
    (shown,) = plant.vote(plant.quality, second, overlap=[first]).overlaps.listed
    assert (shown.guidance, shown.in_use) == (MORE, False)
    assert all(plant.vote(plant.process, ref).decided for ref in both[::order])


def test_having_seen_an_earlier_proposal_is_not_having_seen_its_amendment(plant):
    first, second = plant.capture(MORE), plant.capture(NEVER)
    plant.vote(plant.quality, first)
    assert plant.vote(plant.safety, second).overlaps.refs == [first]
    plant.vote(plant.process, first, use_constraints=["Always add it."])
    assert plant.vote(plant.quality, first).decided
    assert not plant.vote(plant.process, second).decided
