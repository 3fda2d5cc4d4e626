from datetime import timedelta

import pytest
from django.utils import timezone

from audit.doors.pages import page_url
from audit.people import policy
from audit.refusals import InvalidInput
from retrieval.scenarios import saving
from review.models import Vote
from tests.console.browsing import FormValues, opened, submit
from tests.plant import AT_THE_PUMP, PASSWORD, PUMP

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
        "<h2>Reviews" in as_(actor).get("/admin/").text
        for actor in (plant.quality, plant.worker, plant.process)
    ]
    assert needed == [False, False, True]


@pytest.mark.parametrize("outcome", ["promoted_to_advisory", "promoted_to_controlled"])
def test_an_amendment_can_be_turned_down_while_the_version_in_use_stays(plant, as_, outcome):
    ref = plant.in_use(outcome=outcome, use_constraints=["Go slowly."])
    before = plant.fragment(ref).current.content
    plant.vote(plant.quality, ref, use_constraints=[], change_control="CC-2")
    submit(as_(plant.process), url := review_url(plant, ref), verdict="keep", **SIGNED)
    assert plant.served() == [ref]
    assert "is decided" in submit(as_(plant.safety), url, verdict="as_it_stands", **SIGNED).text
    assert plant.fragment(ref).current.content == before
    with pytest.raises(InvalidInput, match="only for a fragment in use"):
        plant.vote(plant.quality, plant.capture(), keep=True)


def test_a_stale_amendment_is_made_again_on_top_of_the_colleagues(plant, as_):
    ref, client = plant.capture(), as_(plant.process)
    form = opened(client, url := review_url(plant, ref))
    theirs = {**PUMP, "exclusion_conditions": [{"line": "9"}]}
    check = {"text": "Look first.", "needs_human_check": True}
    plant.vote(plant.quality, ref, conditions=theirs, use_constraints=[check], title="Theirs")
    page = submit(client, url, form, verdict="on_terms", title="My title", **SIGNED,
                  use_constraints__text="Mine.", conditions__kind=["only", "only", "never"],
                  conditions__field=[*PUMP, "site"],
                  conditions__value=[*PUMP.values(), "b"])  # fmt: skip
    assert "Title: My title" in page.text
    submit(client, url, FormValues(page.text).values, verdict="on_terms", **SIGNED)
    proposal = plant.fragment(ref).reviews.get().proposal
    assert proposal.conditions == {**PUMP, "exclusion_conditions": [{"line": "9"}, {"site": "b"}]}
    assert proposal.use_constraints == [check, {"text": "Mine.", "needs_human_check": False}]
    assert proposal.title == "Theirs"


def test_approving_as_it_stands_never_amends_and_never_fails_out_of_sight(plant, as_):
    old, ref = plant.in_use(), plant.capture("Never ease off.")
    plant.vote(plant.quality, ref, review_date=timezone.now().date() + timedelta(60))
    client, url = as_(plant.process), review_url(plant, ref)
    page = submit(client, url, verdict="as_it_stands", overlap=old, **SIGNED)
    assert "Superseding changes the proposal" in page.text
    policy.set_policy(plant.admin, advisory_review_days=45)
    page = submit(client, url, verdict="as_it_stands", overlap="together", **SIGNED)
    assert "no later than" in page.context["form"].non_field_errors()[0]
    assert plant.fragment(ref).reviews.get().approvals().count() == 1


def test_a_typed_amendment_and_retiring_show_the_scenarios_that_they_break(plant, as_):
    ref, client = plant.in_use(), as_(plant.quality)
    saving.save_scenario(plant.quality, name="Full load", context=AT_THE_PUMP, served=[ref])
    retiring = client.get(f"/admin/review/contest/fragment/{plant.fragment(ref).pk}/retire/")
    assert "would break 1 scenario" in retiring.text
    plant.contest(plant.colleague, ref)
    url, narrowed = review_url(plant, ref), ["centrifugal_pump", "startup", ""]
    page = submit(client, url, verdict="on_terms", conditions__value=narrowed, **SIGNED)
    assert ("It breaks the scenario" in page.text, Vote.objects.count()) == (True, 2)
    submit(client, url, FormValues(page.text).values, **SIGNED)
    assert Vote.objects.count() == 3
