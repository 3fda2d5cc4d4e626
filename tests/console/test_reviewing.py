from datetime import timedelta

import pytest
from django.utils import timezone

from audit.doors.pages import page_url
from audit.people import policy
from review.models import Vote
from tests.console.browsing import opened, submit
from tests.plant import PASSWORD, PUMP

SIGNED = {"summary": "Seen.", "password": PASSWORD}
INTRICATE = {
    "equipment_family": "centrifugal_pump",
    "line": ["1, east", "2"],
    "environmental_conditions": {
        "ambient": "hot",
        "t": {"above": 8.6, "max": 80, "unit": "°C"},
        "w": [{"min": 9}, {"below": 3}],
    },
    "exclusion_conditions": [{"product_family": ["peanut", "soy"], "wet": "true"}, {"site": "b"}],
    "valid_until": "2099-01-01T06:30:00+00:00",
}


def review_url(plant, ref):
    return page_url(plant.fragment(ref).reviews.last())


def test_a_signed_vote_records_name_time_meaning_and_channel(plant, as_):
    policy.set_policy(plant.admin, signed_votes_only=True)
    url = review_url(plant, plant.capture())
    submit(as_(plant.quality), url, verdict="on_terms", risk="yes", **SIGNED)
    page = submit(as_(plant.process), url, verdict="as_it_stands", **SIGNED)
    assert "In use: Advisory" in page.text
    assert Vote.objects.first().assessments == {"risk": "yes"}
    facts = plant.entries("review.voted")[0].facts
    assert (facts["name"], facts["meaning"], facts["channel"], facts["signed"]) == (
        "human:quality",
        "promoted_to_advisory",
        "console",
        True,
    )


@pytest.mark.parametrize("password", ["", "wrong"])
def test_an_approval_without_the_password_is_not_cast_and_nothing_typed_is_lost(
    plant, as_, password
):
    url = review_url(plant, plant.capture())
    page = submit(
        as_(plant.quality),
        url,
        verdict="on_terms",
        summary="My reason.",
        password=password,
        use_constraints__text="My constraint.",
    )
    assert all(said in page.text for said in ("Your password is", "My reason.", "My constraint."))
    assert not Vote.objects.exists()


def test_guessing_a_signature_locks_the_account(plant, as_):
    url, client = review_url(plant, plant.capture()), as_(plant.quality)
    for _ in range(5):
        submit(client, url, verdict="on_terms", summary="Seen.", password="guess")
    assert submit(client, url, verdict="on_terms", **SIGNED).status_code == 429
    assert not Vote.objects.exists()


def test_a_hold_needs_no_signature_and_ignores_the_hidden_terms(plant, as_):
    ref = plant.capture()
    submit(as_(plant.quality), review_url(plant, ref), verdict="held", summary="Not yet.")
    assert plant.fragment(ref).state == "held"


def test_the_form_left_alone_amends_nothing(plant, as_):
    old, ref = plant.in_use(), plant.capture("Two\nlines.", INTRICATE)
    plant.vote(
        plant.quality,
        ref,
        supersedes=old,
        change_control={"ticket": "1", "owner": "QA"},
        review_date=timezone.now().date() + timedelta(9),
        near_miss_escalates=False,
        use_constraints=["A,\nand more.", {"text": "B", "needs_human_check": True}],
    )
    submit(as_(plant.process), review_url(plant, ref), verdict="on_terms", **SIGNED)
    assert plant.fragment(ref).state == "advisory"
    assert plant.fragment(ref).current.conditions == INTRICATE


def test_conditions_are_edited_in_rows(plant, as_):
    ref = plant.capture()
    submit(
        as_(plant.quality),
        review_url(plant, ref),
        verdict="on_terms",
        **SIGNED,
        conditions__kind=["only", "only", "never", "and", "only"],
        conditions__field=["line", "line", "site", "reading", "area"],
        conditions__reading=["", "", "", "Ambient", ""],
        conditions__value=["1", "2", "b", "hot", ""],
    )
    assert plant.fragment(ref).reviews.get().proposal.conditions == {
        "line": ["1", "2"],
        "exclusion_conditions": [{"site": "b", "ambient": "hot"}],
    }


def test_a_form_opened_before_the_proposal_changed_is_refused_with_the_change_shown(plant, as_):
    ref, client = plant.capture(), as_(plant.process)
    plant.vote(plant.quality, ref, use_constraints=["Go slowly."])
    form = opened(client, url := review_url(plant, ref))
    plant.vote(plant.safety, ref, use_constraints=["Go quickly."])
    page = submit(client, url, form, verdict="as_it_stands", **SIGNED | {"summary": "My reason."})
    assert "changed after you opened it" in page.text
    assert "<del>slowly.\n</del><ins>quickly.\n</ins>" in page.text
    assert "My reason." in page.text
    assert (plant.served(), Vote.objects.count()) == ([], 2)


@pytest.mark.parametrize(
    ("kinds", "values", "expected"),
    [
        (["only", "never", "and"], ["1", "", "3"], [{"area": "3"}]),
        (["never", "never", "and"], ["1", "", "3"], "conditions of"),
        (["only", "and", "only"], ["1", "2", "3"], "must follow"),
        (["only", "never", "only"], ["1", "night, weekend", "3"], "one row for each"),
        (["only", "never", "only"], ["1", '"a, b"', "3"], [{"site": "a, b"}]),
    ],
)
def test_no_slip_in_the_editor_weakens_an_exclusion(plant, as_, kinds, values, expected):
    ref = plant.capture()
    page = submit(as_(plant.quality), review_url(plant, ref), verdict="on_terms", **SIGNED,
                  conditions__kind=kinds, conditions__field=["line", "site", "area"],
                  conditions__value=values)  # fmt: skip
    proposal = plant.fragment(ref).reviews.get().proposal
    if isinstance(expected, str):
        assert (proposal, expected in page.text.lower() or expected in page.text) == (None, True)
    else:
        assert proposal.conditions["exclusion_conditions"] == expected


def test_a_stale_form_keeps_the_typed_terms_and_a_second_click_is_no_error(plant, as_):
    ref, client = plant.capture(), as_(plant.process)
    form = opened(client, url := review_url(plant, ref))
    plant.vote(plant.quality, ref)
    page = submit(client, url, form, verdict="on_terms", use_constraints__text="Mine.", **SIGNED)
    assert 'value="Mine."' in page.text
    form = opened(client, url) | {"verdict": "as_it_stands"} | SIGNED
    assert ["cast already" in submit(client, url, form).text for _ in range(2)] == [False, True]


def test_a_form_opened_before_the_review_ended_is_refused(plant, as_):
    ref, client = plant.capture(), as_(plant.safety)
    form = opened(client, url := review_url(plant, ref))
    plant.promote(ref)
    assert "It has now ended" in submit(client, url, form, verdict="held", summary="No.").text
    assert plant.served() == [ref]


def test_the_page_shows_all_that_bears_on_the_decision(plant, as_):
    ref = plant.promote(plant.capture(work_as_imagined="Wait for the alarm."))
    plant.contest(plant.colleague, ref, "correct", proposed_correction="Listen lower down.")
    plant.vote(plant.quality, ref, conditions={**PUMP, "exclusion_conditions": [{"line": "9"}]})
    html = as_(plant.process).get(review_url(plant, ref)).text
    for part in (
        "Wait for the alarm.",
        "Ease off when",
        "Never when line is 9.",
        "Granted on",
        "+0.25",
        "Listen lower down.",
        "1 of 2 approvals",
        "differs from the revision in use",
        "Amending voids",
    ):
        assert part in html


def test_home_lists_only_the_reviews_that_need_me(plant, as_):
    plant.vote(plant.quality, plant.capture())
    plant.add("human:worker", "reviewer")
    needed = [
        "No review needs you" not in as_(actor).get("/admin/").text
        for actor in (plant.quality, plant.worker, plant.process)
    ]
    assert needed == [False, False, True]
