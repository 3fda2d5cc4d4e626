"""A server whose clock leaps forward or is set back, and the operator's ways to put it right."""

from datetime import timedelta

import pytest
from django.utils import timezone

from audit.chain import clock
from audit.chain.verification import verify_chain
from audit.people import keys
from audit.refusals import NotAllowed
from fragments import library
from fragments.lifecycle import whispers
from fragments.models import Whisper
from metis_site.ops import clock_leaps
from metis_site.ops.sweep import sweep_once
from retrieval import deciding, stops
from tests.metis_site.servers import text_of
from tests.outbox import deliver_due

YEARS = 1_000  # in days


def release(plant, ref, **situation):
    task = plant.ask(**situation).escalation_task_id
    deciding.decide(plant.lead, task_id=task, outcome="applies", rationale="It holds.")
    assert plant.served(**situation) == [ref]


def test_after_a_leap_the_sweep_changes_nothing_until_the_operator_confirms(
    plant, smtp, later, metis, as_
):
    ref = plant.in_use()
    plant.observe(), plant.ask(risk_class="high")
    length = len(plant.entries())
    later(days=YEARS)
    for _ in range(2):
        assert "metis clock confirm" in metis("sweep", refused=True)
    assert len(plant.entries()) == length
    (warning,) = smtp.to("admin")
    assert "The time leapt from" in text_of(warning)
    assert "is in doubt" in as_(plant.lead).get("/admin/").text
    assert plant.reasons() == {ref: "expired_review_date"}  # the gate does not wait

    assert "correct the clock first" in metis("clock", "confirm", "2001-01-01", refused=True)
    assert "today" in metis("clock", "confirm", "yes", refused=True)
    metis("sweep", refused=True)
    assert not plant.entries("whisper.lapsed") + plant.entries("fragment.expired")
    for _ in range(2):
        assert "in order" in metis("clock", "confirm", timezone.localdate())
    assert sweep_once().errors == []
    for action in ("clock.confirmed", "whisper.lapsed", "fragment.expired"):
        assert len(plant.entries(action)) == 1


def test_correcting_the_clock_is_enough_if_nothing_was_recorded_meanwhile(plant, later):
    ref = plant.in_use()
    later(days=10)
    assert sweep_once().errors
    later(days=-10)
    for _ in range(3):  # on past the date that it had leapt to
        assert (sweep_once().errors, plant.served()) == ([], [ref])
        later(days=5)


def test_a_workspace_that_is_swept_and_never_used_does_not_leap(plant, later):
    for _ in range(3):
        later(days=6)
        assert sweep_once().errors == []


def test_an_escalation_opened_after_a_leap_is_still_mailed_and_chased(plant, smtp, later):
    later(days=14)
    plant.ask(risk_class="critical")
    sweep_once()
    later(minutes=16)
    assert sweep_once().errors
    assert "still waiting" in smtp.subjects("lead")[1]


def test_a_clock_set_back_revives_no_decision_and_delays_no_mail(
    plant, near_misses_hold, smtp, later
):
    ref = plant.in_use()
    release(plant, ref, operating_mode="idle")
    smtp.replies["MAIL"] = "421 Closing"
    later(days=2)
    sweep_once()  # no entry says that the decision has ended
    smtp.replies.clear()
    later(days=-2)
    assert plant.served(operating_mode="idle") == []
    swept = sweep_once()
    assert (swept.errors, "metis clock reset" in swept.warnings[0]) == ([], True)
    assert any("ESC-00002" in subject for subject in smtp.subjects("lead"))
    assert smtp.to("quality")  # it had failed, and was due again at a time two days away


def test_a_clock_set_back_revives_no_key_whisper_or_fragment(plant, later, settings):
    settings.METIS_CLOCK_LEAP_HOURS = 24 * 2 * YEARS
    plant.in_use(), plant.observe()
    keys.create_key(plant.operator, uri="agent:line", days=2)
    later(days=YEARS)
    plant.ask()
    later(days=-YEARS)
    assert [key.state for key in keys.list_keys(plant.operator)] == ["expired"]
    assert library.list_tacit_memory(plant.agent) == list(whispers.waiting(timezone.now())) == []
    sweep_once()
    assert len(plant.entries("whisper.lapsed")) == len(plant.entries("fragment.expired")) == 1


def test_the_way_back_revives_no_decision_and_stretches_no_deadline(plant, smtp, later, metis):
    old = plant.in_use()
    release(plant, old, operating_mode="idle")
    later(days=YEARS)
    new = plant.in_use("Listen to the fan.", {"equipment_family": "fan", "operating_mode": "on"})
    release(plant, new, equipment_family="fan", operating_mode="off")
    key = keys.create_key(plant.operator, uri="agent:line", days=2)
    whisper_id = plant.observe().whisper_id
    waiting = plant.ask(risk_class="critical").escalation_task_id
    deliver_due()
    later(days=-YEARS)
    assert plant.served() == []
    assert "metis clock reset" in metis("clock", "confirm", timezone.localdate(), refused=True)

    assert "Rulings ended: 2." in metis("clock", "reset", timezone.localdate())
    assert "nothing changed" in metis("clock", "reset", timezone.localdate())
    assert abs(clock.now(plant.workspace.pk) - timezone.now()) < timedelta(minutes=1)
    assert (plant.served(), plant.served(equipment_family="fan", operating_mode="on")) == (
        [old],
        [new],
    )
    assert plant.served(operating_mode="idle") == []
    assert plant.served(equipment_family="fan", operating_mode="off") == []
    assert plant.fragment(new).review_due_at - plant.fragment(old).review_due_at < timedelta(1)

    assert (sweep_once().errors, plant.entries("whisper.lapsed")) == ([], [])
    later(days=6)
    assert sweep_once().errors == []
    assert Whisper.with_ref(plant.workspace.pk, whisper_id).get().state == "lapsed"
    assert waiting in [entry.subject for entry in plant.entries("escalation.chased")]
    assert {one.id: one.state for one in keys.list_keys(plant.operator)}[key.id] == "expired"
    assert verify_chain(plant.auditor).errors == []


def test_a_reset_keeps_each_stop_for_its_true_time_unless_it_was_lifted(plant, later):
    def stop(machine):
        return plant.stop(machine, hours=8)

    def stopped():
        return {one.stop_id for one in stops.list_stops(plant.lead)}

    before = stop("P-1")
    later(days=YEARS)
    during, lifted = stop("P-2"), stop("P-3")
    plant.lift(lifted)
    later(days=-YEARS)
    for _ in range(2):  # a second leap and reset must not move a stop again
        clock_leaps.reset_clock(plant.operator, today=timezone.localdate())
        assert stopped() == {before, during}
        later(days=30), plant.ask(), later(days=-30)
    clock_leaps.reset_clock(plant.operator, today=timezone.localdate())
    later(days=2)
    assert stopped() == set()


@pytest.mark.parametrize("verb", [clock_leaps.confirm_clock, clock_leaps.reset_clock])
def test_only_the_operator_vouches_for_the_time(plant, verb):
    with pytest.raises(NotAllowed):
        verb(plant.admin, today=timezone.localdate())
