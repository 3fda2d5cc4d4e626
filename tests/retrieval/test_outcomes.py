import pytest

from audit.people import policy
from audit.refusals import Conflict, NotFound
from metis_site.ops.sweep import sweep_once
from retrieval import outcomes
from review import briefing, contests, erasure, reviews
from tests.plant import tables_holding


def test_only_the_caller_who_was_served_it_reports_and_only_once(plant):
    ref, other = plant.in_use(), plant.in_use("Elsewhere.", {"line": "9"})
    served, withheld = plant.ask().recorded_at_seq, plant.ask(risk_class="high").recorded_at_seq

    def report(actor=plant.agent, seq=served, ref=ref):
        return outcomes.report_outcome(
            actor, recorded_at_seq=seq, fragment_id=ref, outcome="helped"
        )

    for wrong in ({"actor": plant.local}, {"seq": withheld}, {"seq": 10**9}, {"ref": other}):
        with pytest.raises(NotFound, match="did not serve you"):
            report(**wrong)
    assert report().as_json() == {"recorded": True, "review_opened": False}
    with pytest.raises(Conflict, match="already"):
        report()


def test_harm_contests_it_voids_approvals_and_tells_reviewers_but_changes_no_standing(
    plant, mailoutbox, later
):
    ref = plant.in_use()
    reviews.open_review(plant.quality, fragment_id=ref, reason="Renew.")
    plant.vote(plant.quality, ref)
    assert plant.report(ref, "harmed", "The zzseal blew.").review_opened
    assert [item.contested for item in plant.ask().guidance] == [True]
    shown = briefing.show_review(plant.process, fragment_id=ref)
    assert (shown.approvals, "OUT-00001, harmed: The zzseal blew." in shown.notes) == ([], True)
    sweep_once()
    mail = next(m.body for m in mailoutbox if m.to == ["process@example.org"])
    assert ("It did harm" in mail, "zzseal" in mail + plant.chain_text()) == (True, False)


def test_a_run_of_no_effect_opens_a_review_and_help_or_renewal_ends_a_run(plant):
    ref = plant.in_use()
    policy.set_policy(plant.admin, no_effect_run=2)
    said = ["no_effect", "helped", "no_effect", "not_used", "no_effect", "no_effect"]
    assert [plant.report(ref, one).review_opened for one in said] == [False] * 4 + [True, False]
    assert plant.fragment(ref).contested
    plant.promote(ref)
    assert [plant.report(ref, "no_effect").review_opened for _ in range(2)] == [False, True]


def test_outcomes_count_once_accepted_and_agents_see_that_after_renewal(plant):
    ref = plant.in_use()
    for one in ("helped", "helped", "harmed", "no_effect"):
        plant.report(ref, one)
    assert plant.fragment(ref).evidence.confidence == 25
    for number, accept in ((1, True), (1, True), (2, True), (2, False), (3, True)):
        outcomes.weigh_outcome(plant.quality, outcome_id=f"OUT-{number}", accept=accept)
    with pytest.raises(Conflict, match="only helped and harmed"):
        outcomes.weigh_outcome(plant.quality, outcome_id="OUT-4", accept=True)
    assert plant.ask().guidance[0].confidence == 0.25
    plant.promote(ref)
    assert plant.ask().guidance[0].confidence == 0.21
    assert [o.accepted for o in outcomes.list_outcomes(plant.auditor, fragment_id=ref)] == [
        None,
        True,
        False,
        True,
    ]


def test_harm_from_a_fragment_that_has_gone_is_kept_on_record_without_erased_words(plant):
    ref = plant.in_use()
    seq = plant.ask().recorded_at_seq
    contests.withdraw(plant.worker, fragment_id=ref)
    erasure.erase_fragment(plant.worker, fragment_id=ref)
    result = outcomes.report_outcome(
        plant.agent, recorded_at_seq=seq, fragment_id=ref, outcome="harmed", note="It said zzdull."
    )
    assert (result.recorded, result.review_opened, tables_holding("zzdull")) == (True, False, set())
