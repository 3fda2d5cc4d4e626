"""What a restore does about each kind of lost entry. A rolled-back savepoint is the backup."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import transaction
from django.test import override_settings

from audit import events
from audit.chain import ledger
from audit.chain.digests import timestamp
from audit.chain.models import Chain
from audit.chain.recording import recording
from audit.chain.verification import verify_chain
from audit.events import ACTIONS
from audit.models import Participant, Policy, Pseudonym, TokenSubject
from audit.people import (
    factor_enrolment,
    invitations,
    keys,
    members,
    policy,
    second_factors,
    subjects,
)
from audit.refusals import Conflict, NotAllowed, NotFound, NotIdentified
from fragments import assets, changes, memory, storing, terms
from fragments.discovery import interviews, patterns, questions
from fragments.lifecycle import colleagues
from fragments.models import ColleagueConsent, InterviewDraft, MemoryItem, WaitingChange
from metis_site.entry import badges, tablets
from metis_site.loading.ingest import sources
from metis_site.notifications import webhooks
from metis_site.ops.backup import old_ledger, restoring
from metis_site.ops.backup.replay.losses import DESCRIBERS, HARMLESS
from metis_site.ops.backup.replay.steps import STEPS
from retrieval import broker, deciding, escalations, floors, rulings, stops
from retrieval.closures import closing as closing_the_gate
from review import contests, erasure, holds, retirement
from tests.authenticator_app import App
from tests.discovery import scene
from tests.plant import ACCOUNT, AT_THE_PUMP, PASSWORD, PUMP, tables_holding

LATHE = {"equipment_family": "lathe", "risk_class": "low"}


class Outcome:
    findings = losses = ()

    @property
    def applied(self):
        return " ".join(filter(None, (one.applied for one in self.findings)))

    @property
    def to_do(self):
        return " ".join(filter(None, (one.to_do for one in self.findings)))

    @property
    def listed(self):
        return " ".join(self.losses)


@pytest.fixture
def lost(plant, tmp_path):
    """What is done in `with lost() as outcome` is undone, and then restored from its ledger."""

    @contextmanager
    def losing(copied=str):
        outcome, old = Outcome(), tmp_path / "old.jsonl"
        with transaction.atomic():
            yield outcome
            old.write_bytes(copied(plant.chain_text()).encode())
            transaction.set_rollback(True)
        ledger.path_for(plant.workspace.pk).unlink(missing_ok=True)
        (copy := tmp_path / "lost.jsonl").unlink(missing_ok=True)
        chain = Chain.objects.get(pk=plant.workspace.pk)
        gap = old_ledger.read(old, chain, copy)
        restoring.skip_primary_keys(gap.entries())
        restored = restoring.catch_up(chain, gap)
        outcome.findings, outcome.losses = restored.findings, restored.losses
        assert "could not be applied" not in outcome.to_do
        assert verify_chain(plant.operator).errors == []

    return losing


def reopen(plant):
    """Checks that the gate is closed, and has a lead reopen it."""
    answer = plant.ask(equipment_id="P-9")
    assert (answer.verdict, answer.guidance) == ("wait", [])
    for closure in closing_the_gate.list_closures(plant.lead):
        closing_the_gate.reopen_gate(plant.lead, closure_id=closure.closure_id, reason="Read.")


def test_no_action_is_both_harmless_and_dealt_with():
    assert set(DESCRIBERS) <= set(ACTIONS)
    assert HARMLESS.isdisjoint({*STEPS, *DESCRIBERS})


@pytest.mark.both_databases
def test_an_action_that_nobody_has_classed_closes_the_gate(plant, lost, monkeypatch):
    ref = plant.in_use()
    monkeypatch.setattr(events, "ACTIONS", {})  # as a later release would declare it
    with lost() as outcome, recording(plant.operator) as record:
        record.event(events.Action("valve.sealed", "A valve was sealed"), "V-7")
    assert "“valve.sealed” was recorded (V-7)" in outcome.listed
    reopen(plant)
    assert plant.served() == [ref]


def test_a_step_that_is_refused_closes_the_gate(plant, lost, monkeypatch):
    def refuse(*_):
        raise Conflict("Not now.")

    ref = plant.in_use()
    monkeypatch.setitem(STEPS, "fragment.retired", [refuse])
    with pytest.raises(AssertionError, match="could not be applied"), lost() as outcome:
        retirement.retire(plant.quality, fragment_id=ref, reason="safety_concern")
    assert f"A fragment was retired ({ref})" in outcome.listed
    reopen(plant)


@pytest.mark.both_databases
def test_a_days_work_that_changes_no_answer_leaves_the_gate_open(plant, lost):
    ref = plant.in_use()
    with lost() as outcome:
        plant.report(ref, "helped")
        plant.brief()
        plant.ask(operating_mode="idle")
        plant.vote(plant.quality, plant.capture("Not yet approved."))
        keys.create_key(plant.admin, uri="agent:line")
        short_lived = plant.in_use("Approved and retired.")
        retirement.retire(plant.quality, fragment_id=short_lived, reason="safety_concern")
        floor = plant.floor({"equipment_family": "lathe"})
        for reviewer in (plant.quality, plant.process):
            floors.remove_floor(reviewer, floor_id=floor)
    assert (outcome.losses, plant.ask().verdict, plant.served()) == ([], "go", [ref])


@pytest.mark.both_databases
def test_guidance_for_never_in_startup_is_not_served_when_an_alias_is_lost(plant, lost):
    startup = {"field": "operating_mode", "term": "startup"}
    terms.save_terms(plant.quality, terms=[startup])
    pumps = {"equipment_family": "centrifugal_pump"}
    plant.in_use(
        context=pumps, conditions={**pumps, "exclusion_conditions": [{"operating_mode": "startup"}]}
    )
    with lost() as outcome:
        terms.save_terms(plant.quality, terms=[{**startup, "aliases": ["preheat"]}])
        assert plant.served(operating_mode="preheat") == []
    assert outcome.losses == ["1 term was changed after the backup (startup). Load it again."]
    for answer in (plant.ask(operating_mode="preheat"), plant.brief()):
        assert answer.verdict == "wait"
    assert plant.served(operating_mode="preheat") == []
    reopen(plant)


@pytest.mark.both_databases
def test_a_boiler_that_is_lost_from_the_register_does_not_escape_its_floor(plant, lost):
    plant.floor({"equipment_family": "boiler"})
    at_the_boiler = {"equipment_id": "B-2", "risk_class": "low"}
    with lost() as outcome:
        assets.save_assets(
            plant.quality, assets=[{"equipment_id": "B-2", "equipment_family": "boiler"}]
        )
    assert outcome.losses == ["1 asset was added after the backup. Load it again."]
    assert plant.ask(at_the_boiler).verdict == "wait"


@pytest.mark.both_databases
def test_a_critical_escalation_that_was_waiting_is_not_forgotten(plant, lost):
    with lost() as outcome:
        task = plant.ask(LATHE, equipment_id="L-1", risk_class="critical").escalation_task_id
    (loss,) = outcome.losses
    assert loss.startswith(f"{task} was waiting for a lead, at critical risk, where")
    assert "L-1" in loss
    assert plant.ask(LATHE, equipment_id="L-1").verdict == "wait"


def test_a_leads_no_is_listed_only_while_it_would_still_hold(plant, lost):
    with lost() as outcome:
        plant.decide(plant.ask(LATHE, risk_class="high"), "does_not_apply")
    assert outcome.listed.startswith("A lead said “does not apply” on ESC-00001, where")
    reopen(plant)
    with time_machine.travel(datetime.now(UTC)) as clock, lost() as outcome:
        plant.decide(plant.ask(LATHE, risk_class="high"), "does_not_apply")
        clock.shift(timedelta(hours=9))
    assert outcome.losses == []


@pytest.mark.parametrize(
    "copied",
    [
        str.rstrip,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n \n"),
        lambda text: text + '{"seq":99,"arr',
    ],
    ids=["no last line end", "from Windows", "blank lines", "half a line"],
)
def test_the_last_entry_of_a_copied_ledger_is_applied(plant, lost, copied):
    ref = plant.in_use()
    with lost(copied):
        retirement.retire(plant.quality, fragment_id=ref, reason="safety_concern")
        assert "fragment.retired" in plant.chain_text().splitlines()[-1]
    assert plant.served() == []


def test_whatever_left_use_stays_out_of_use(plant, lost):
    names = ("withdrawn", "retired", "held", "rejected", "re_elicit", "superseded", "kept")
    policy.set_policy(plant.admin, whisper_budget=9)
    refs = {name: plant.in_use(f"The know-how that is {name}.") for name in names}
    with lost():
        contests.withdraw(plant.worker, fragment_id=refs["withdrawn"])
        retirement.retire(plant.quality, fragment_id=refs["retired"], reason="safety_concern")
        for outcome in ("held", "rejected", "re_elicit"):
            plant.vote(plant.quality, refs[outcome], outcome)
        plant.in_use("A better way.", supersedes=refs["superseded"])
    reopen(plant)  # the better way is lost
    assert plant.served() == [refs["kept"]]
    states = [plant.fragment(ref).state for ref in refs.values()]
    assert states == ["withdrawn", "retired", "held", "rejected", "held", "superseded", "advisory"]


def test_guidance_whose_terms_were_narrowed_is_held_and_can_be_approved_again(plant, lost):
    ref = plant.in_use()
    with lost() as outcome:
        plant.promote(ref, conditions={**PUMP, "line": "2"})
    assert f"The latest approval of {ref} is lost" in outcome.listed
    reopen(plant)
    assert plant.served(line="1") == []
    plant.promote(ref, conditions={**PUMP, "line": "2"})
    assert plant.served(line="2") == [ref]


def test_doubts_are_listed_and_a_broken_quorum_stays_broken(plant, lost):
    contested, harmful, waiting = (
        plant.in_use("One."),
        plant.in_use("Two."),
        plant.capture("Three."),
    )
    plant.vote(plant.quality, waiting)
    with lost() as outcome:
        plant.contest(plant.colleague, contested)
        plant.report(harmful, "harmed")
        plant.contest(plant.safety, waiting)
    assert f"warned about {contested}, {harmful} and {waiting}" in outcome.listed
    assert not plant.vote(plant.process, waiting).decided


def test_narrowed_consent_stays_narrow(plant, lost):
    offer = {"account": "Mine.", "context": PUMP}
    named = storing.offer_know_how(plant.worker, attribution="named", **offer).ref
    closed, unnamed, refused = plant.in_use("One."), plant.in_use("Two."), plant.in_use("Three.")
    for ref, words in ((closed, "One."), (unnamed, "Two.")):
        colleagues.let_colleagues_read(plant.worker, fragment_id=ref, words=[words], by_name=True)
    with lost():
        colleagues.stop_colleagues_reading(plant.worker, fragment_id=closed)
        colleagues.let_colleagues_read(plant.worker, fragment_id=unnamed, words=["Two."])
        storing.offer_know_how(plant.worker, attribution="group", **offer)
        plant.vote(plant.quality, refused, "re_elicit")
        plant.answer(plant.waiting()[0], "dismiss", "declined")
    assert not ColleagueConsent.objects.exists()
    assert plant.fragment(named).consent.attribution == "group"
    assert plant.fragment(refused).consent.revision is None


@pytest.mark.both_databases
def test_erased_words_are_in_no_table(plant, lost):
    ref = plant.in_use("zz1 in a fragment")
    declined, shared_later = plant.observe("zz2 declined"), plant.observe("zz3 shared later")
    told = {"worker": "human:worker", "topic": "Pumps"}
    interview = interviews.bring_in(plant.quality, transcript="zz4 said", **told).interview_id
    other = interviews.bring_in(plant.quality, transcript="Listen first.", **told).interview_id
    interviews.mark_passage(plant.quality, interview_id=other, turn=1)
    pattern, question = scene.pattern(plant, {"role": "zz5"}), scene.ask(plant, "zz6 asked?")
    urgent = {**LATHE, "risk_class": "high"}
    task = broker.retrieve_guidance(plant.agent, context=urgent, intent="zz7").escalation_task_id
    assert all(tables_holding(f"zz{number}") for number in range(1, 8))
    with lost():
        erasure.erase_fragment(plant.worker, fragment_id=ref)
        plant.answer(declined, "dismiss", "declined")
        erasure.erase_fragment(plant.worker, fragment_id=plant.answer(shared_later).fragment_id)
        interviews.discard(plant.quality, interview_id=interview)
        interviews.dismiss_draft(plant.worker, draft_id=InterviewDraft.objects.get().ref)
        patterns.erase_pattern(plant.quality, pattern_id=pattern)
        questions.close_question(plant.quality, question_id=question, erase=True)
        deciding.erase_intents(plant.lead, task_id=task)
    assert [n for n in range(1, 8) if tables_holding(f"zz{n}")] == []
    assert InterviewDraft.objects.get().account == ""


@pytest.mark.both_databases
def test_free_text_that_was_erased_from_situations_is_erased_again(plant, lost):
    plant.ask(trigger_context="zz1 left it open", risk_class="high")
    plant.ask(trigger_context="zz2 another matter")
    with lost() as outcome:
        deciding.erase_words(plant.lead, words="zz1")
    assert (tables_holding("zz1"), outcome.losses) == (set(), [])
    assert tables_holding("zz2")


def test_a_person_is_erased_again_although_the_chain_does_not_name_them(plant, lost):
    plant.in_use()
    kept = plant.in_use("A colleague's.", worker="human:colleague")
    badges.set_badge(plant.worker, number="4711", pin="80271935")
    with lost() as outcome:
        erasure.erase_person(plant.worker, uri="human:worker")
    assert not Pseudonym.objects.filter(participant=plant.worker.participant).exists()
    assert plant.worker.participant.badge_set.exists()  # they still work here
    assert (tables_holding(ACCOUNT), plant.served()) == (set(), [kept])
    assert "human:worker" not in outcome.applied


def test_an_erasure_of_a_person_that_was_cut_off_is_finished(plant, lost, monkeypatch):
    plant.in_use("zz1 first"), plant.in_use("zz2 second")
    monkeypatch.setattr(erasure, "UNDER_ONE_LOCK", 1)
    with lost(), monkeypatch.context() as crash:
        crash.setattr(erasure, "finish", lambda *_: None)
        erasure.erase_person(plant.worker, uri="human:worker")
        assert tables_holding("zz2")
    assert (tables_holding("zz1"), tables_holding("zz2"), plant.served()) == (set(), set(), [])


def test_nobody_is_erased_for_what_they_did_just_after_anothers_request(plant, lost):
    """While the workspace's time stands still, their entry has the time of the request."""
    withdrawn, kept = plant.in_use(), plant.in_use("Another of theirs.")
    with lost() as outcome, time_machine.travel(datetime.now(UTC), tick=False):
        hold = holds.place_hold(plant.admin, reason="An inquiry.")
        erasure.erase_person(plant.colleague, uri="human:colleague")
        contests.withdraw(plant.worker, fragment_id=withdrawn)
        holds.release_hold(plant.admin, hold_id=hold.hold_id)
    assert plant.served() == [kept]
    assert "your own register" in outcome.to_do
    assert holds.list_holds(plant.admin) == []


def test_a_legal_hold_is_placed_again_and_postpones_what_it_postponed(plant, lost):
    freed, held = plant.in_use("zz1 freed"), plant.in_use("zz2 held")
    earlier = holds.place_hold(plant.admin, reason="Earlier.", fragment_id=freed).hold_id
    erasure.erase_fragment(plant.worker, fragment_id=freed)
    with lost():
        holds.release_hold(plant.admin, hold_id=earlier)
        holds.place_hold(plant.admin, reason="An inquiry.", fragment_id=held)
        erasure.erase_fragment(plant.worker, fragment_id=held)
    assert (bool(tables_holding("zz1")), bool(tables_holding("zz2"))) == (False, True)
    assert plant.served() == []
    (hold,) = holds.list_holds(plant.admin)
    assert holds.release_hold(plant.admin, hold_id=hold.hold_id).erasures_done == 1


@pytest.mark.parametrize("is_released", [False, True])
def test_what_a_worker_declined_under_a_hold_stays_declined(plant, lost, is_released):
    asked = plant.observe("zz1 whispered")
    told = interviews.bring_in(plant.quality, worker="human:worker", transcript="zz2 said")
    interviews.mark_passage(plant.quality, interview_id=told.interview_id, turn=1)
    with lost():
        held = holds.place_hold(plant.admin, reason="An inquiry.").hold_id
        plant.answer(asked, consent="declined")
        (draft,) = interviews.list_drafts(plant.worker)
        interviews.dismiss_draft(plant.worker, draft_id=draft.draft_id)
        if is_released:
            holds.release_hold(plant.admin, hold_id=held)
    assert plant.waiting() == interviews.list_drafts(plant.worker) == []
    assert bool(tables_holding("zz1")) != is_released
    assert ("fragments_interviewdraft" in tables_holding("zz2")) != is_released


@override_settings(METIS_OIDC={"provider_id": "https://id.example.org"})
def test_whoever_was_shut_out_stays_out_and_nobody_gains_a_role(plant, lost):
    key = keys.create_key(plant.admin, uri="agent:line")
    subjects.map_subject(plant.admin, subject="robot", uri="agent:line")
    code = invitations.invite(plant.operator, uri="human:lead").code
    Participant.objects.filter(uri="human:worker").update(password="the old one")
    used = invitations.invite(plant.operator, uri="human:worker").code
    revoked, enrolled = (tablets.add_tablet(plant.admin, name=name) for name in "AB")
    hook = webhooks.add_webhook(plant.operator, url="http://127.0.0.1:9/hook")
    mapping = {"kind": "cases", "fields": {"id": "$.id", "content": "$.text"}}
    sources.save_source(plant.admin, source="cmms", mapping=mapping)
    badges.set_badge(plant.colleague, number="4711", pin="80271935")
    with lost() as outcome:
        keys.revoke_key(plant.admin, key_id=key.id)
        subjects.unmap_subject(plant.admin, subject="robot")
        invitations.invite(plant.operator, uri="human:lead")
        invitations.accept(invitations.with_code(used), PASSWORD)
        members.remove_member(plant.admin, uri="human:auditor")
        members.set_member(plant.operator, uri="human:safety", roles=["admin"])
        members.add_member(plant.operator, uri="human:process", roles=["reviewer"], email="n@x.org")
        tablets.revoke_tablet(plant.admin, tablet_id=revoked.id)
        tablets.enrol(enrolled.code)
        webhooks.remove_webhook(plant.operator, webhook_id=hook.id)
        sources.remove_source(plant.admin, source="cmms")
        badges.free_badge(plant.admin, number="4711")
    with pytest.raises(NotIdentified, match="revoked"):
        keys.identify(f"Bearer {key.key}")
    for one in (code, used):
        with pytest.raises(Conflict, match="no longer valid"):
            invitations.check(invitations.with_code(one))
    for tablet in (revoked, enrolled):
        with pytest.raises(NotFound):
            tablets.enrol(tablet.code)
    assert TokenSubject.objects.get().ended_at
    assert not Participant.objects.find("human:worker").has_usable_password()
    assert Participant.objects.find("human:process").email == ""
    listed = {member.uri for member in members.list_members(plant.admin)}
    assert listed.isdisjoint({"human:auditor", "human:safety"})
    assert not webhooks.live(plant.workspace.pk)
    assert not sources.list_sources(plant.admin)
    assert "Give human:safety these roles again, if still due: admin" in outcome.to_do
    assert "A badge number was freed" in outcome.to_do


def test_a_lost_phone_and_a_used_enrolment_code_do_not_work_again(plant, lost):
    app, owner, newcomer = App("A" * 32), plant.quality.participant, plant.process.participant
    factor_enrolment.add(owner, app.key, app.code(), factor_enrolment.invite(uri=owner.uri).code)
    code = factor_enrolment.invite(uri=newcomer.uri).code
    with lost() as outcome:
        factor_enrolment.reset(uri=owner.uri)
        factor_enrolment.add(newcomer, app.key, app.code(), code)
    with pytest.raises(NotAllowed, match="for a reset"):
        second_factors.prove(owner, app.code(30))
    with pytest.raises(NotAllowed, match="enrolment code is wrong"):
        factor_enrolment.add(newcomer, app.key, app.code(), code)
    assert "metis factor reset human:quality" in outcome.to_do
    assert "Have them add it again" in outcome.to_do


def test_a_lost_policy_is_listed_and_not_taken_from_the_ledger(plant, lost):
    with lost() as outcome:
        policy.set_policy(plant.admin, quorum=1)
    assert Policy.of(plant.workspace.pk).quorum == 2
    assert outcome.losses == ["The policy's quorum was set to 1. Have an admin set it again."]
    reopen(plant)


def stop(actor, **scope):
    return stops.place_stop(actor, reason="zz9 The casing is cracked.", **scope).stop_id


def stops_in_force(plant):
    return {one.stop_id: (one.scope, one.ends_at) for one in stops.list_stops(plant.lead)}


def at(equipment_id, **more):
    return {"equipment_id": equipment_id, "risk_class": "low", **more}


@pytest.mark.both_databases
def test_overlapping_stops_all_return_with_their_ids_scopes_and_ends(plant, lost):
    ref = plant.in_use()
    waited = plant.ask(at("L-1", equipment_family="lathe", risk_class="high"))
    with lost() as outcome:
        later = plant.ask(at("L-2", equipment_family="lathe", risk_class="critical"))
        wide = stop(plant.lead, context={"equipment_family": "lathe"}, hours=5)
        same = stop(plant.quality, context={"equipment_family": "lathe"}, hours=5)
        for answer in (waited, later):
            plant.decide(answer, action="stop")
        before = {one.stop_id: (one.scope, one.placed_by) for one in stops.list_stops(plant.lead)}
        end = stops_in_force(plant)[wide][1]
    assert {
        one.stop_id: (one.scope, one.placed_by) for one in stops.list_stops(plant.lead)
    } == before
    assert len(before) == 4
    assert timestamp(stops_in_force(plant)[wide][1]) == timestamp(end)
    assert (outcome.losses, plant.served(), tables_holding("zz9")) == ([], [ref], set())
    for stop_id in (wide, same):
        stops.lift_stop(plant.lead, stop_id=stop_id, reason="Inspected.")
    verdicts = [
        plant.ask(at(one, equipment_family="lathe")).verdict for one in ("L-1", "L-2", "L-9")
    ]
    assert verdicts == ["stop", "stop", "go"]
    assert stop(plant.lead, equipment_id="K-1") > max(before)


@pytest.mark.both_databases
def test_a_stop_holds_on_a_machine_that_has_moved_lines_since_the_backup(plant, lost):
    def move(line):
        assets.save_assets(plant.quality, assets=[{"equipment_id": "L-1", "line": line}])

    move("1")
    with lost():
        move("2")
        plant.decide(plant.ask(at("L-1", risk_class="high")), action="stop")
    assert plant.ask(at("L-1")).verdict == "stop"
    reopen(plant)
    assert plant.ask(at("L-1")).verdict == "stop"
    move("2")
    assert plant.ask({"line": "2", "risk_class": "low"}).verdict == "stop"


@pytest.mark.both_databases
def test_a_lost_lift_leaves_the_stop_in_force_and_is_listed(plant, lost):
    earlier = stop(plant.lead, equipment_id="L-1")
    with time_machine.travel(datetime.now(UTC)) as clock, lost() as outcome:
        later = stop(plant.lead, equipment_id="L-2")
        over = stop(plant.lead, equipment_id="L-3", hours=1)
        for stop_id in (earlier, later, over):
            stops.lift_stop(plant.lead, stop_id=stop_id, reason="Inspected.")
        clock.shift(timedelta(hours=2))
    assert set(stops_in_force(plant)) == {earlier, later}
    assert [loss.partition(" was lifted")[0] for loss in outcome.losses] == [earlier, later]


def test_a_stop_returns_after_a_second_restore(plant, lost):
    with lost(), lost():
        stop_id = stop(plant.lead, equipment_id="L-1")
    assert stops_in_force(plant) == {stop_id: ({"equipment_id": "L-1"}, None)}


def test_a_release_that_was_ended_stays_ended_and_a_refusal_stays_in_force(plant, lost):
    ref = plant.in_use()
    plant.decide(plant.ask(risk_class="high"), "applies")
    plant.decide(plant.ask(LATHE, risk_class="high"), "does_not_apply")
    refusal, release = (one.ruling_id for one in rulings.list_rulings(plant.lead))
    assert plant.served(risk_class="high") == [ref]
    with lost() as outcome:
        for ruling_id in (refusal, release):
            rulings.lift_ruling(plant.lead, ruling_id=ruling_id)
    assert outcome.losses == [f"The refusal {refusal} was ended, and is in force again."]
    reopen(plant)
    assert [one.ruling_id for one in rulings.list_rulings(plant.lead)] == [refusal]
    assert plant.served(risk_class="high") == []


def test_a_lost_floor_closes_the_gate_and_a_removed_one_is_in_force_again(plant, lost):
    removed = plant.floor({"equipment_family": "lathe"})
    with lost() as outcome:
        added = plant.floor(PUMP)
        for reviewer in (plant.quality, plant.process):
            floors.remove_floor(reviewer, floor_id=removed)
    assert f"{added}, of at least high risk, is lost" in outcome.listed
    assert f"{removed} was removed, and is in force again" in outcome.listed
    reopen(plant)
    assert [floor.floor_id for floor in floors.list_floors(plant.quality)] == [removed]


def test_objections_stand_and_changed_meanings_are_listed(plant, lost):
    plant.in_use()
    floor = plant.floor({"equipment_family": "lathe"})
    floors.remove_floor(plant.quality, floor_id=floor)
    alias = {"field": "operating_mode", "term": "high_load", "aliases": ["flat out"]}
    terms.save_terms(plant.process, terms=[alias])
    assets.save_assets(plant.quality, assets=[{"equipment_id": "L-1", "site": "North"}])
    with lost() as outcome:
        floors.keep_floor(plant.process, floor_id=floor)
        changes.reject_change(plant.quality, change_id=WaitingChange.objects.get().ref)
        assets.save_assets(plant.quality, assets=[{"equipment_id": "L-1", "site": "South"}])
    floors.remove_floor(plant.safety, floor_id=floor)
    assert len(floors.list_floors(plant.quality)) == 1
    assert WaitingChange.objects.get().ending == "rejected"
    assert "1 asset was changed after the backup (L-1)" in outcome.listed


@pytest.mark.both_databases
def test_no_removed_or_outdated_item_is_given_to_agents(plant, lost):
    def save(source, content="Old words.", store="procedural", **more):
        return memory.save_memory(
            plant.quality, store=store, source=source, content=content, **more
        )

    removed, revised, same = save("A", store="semantic"), save("SOP-1"), save("B", store="episodic")
    with lost() as outcome:
        memory.remove_memory(plant.quality, item_id=removed.pk)
        save("SOP-1", "New words.", replacing=revised.pk)
        save("B", store="episodic", replacing=same.pk)
        newest = save("C").pk
    assert list(MemoryItem.objects.values_list("source", flat=True)) == ["B"]
    assert outcome.losses == [
        "1 procedure was added after the backup. Load it again.",
        "1 procedure was changed after the backup (SOP-1). Load it again.",
    ]
    assert save("D").pk > newest


@pytest.mark.both_databases
def test_no_id_of_a_lost_row_is_given_out_again_even_after_a_second_restore(plant, lost):
    retired = plant.in_use("In the backup.")
    with lost() as second, lost():
        ref, task = plant.capture(), plant.ask(LATHE, risk_class="high").escalation_task_id
        contests.withdraw(plant.worker, fragment_id=ref)
        retirement.retire(plant.quality, fragment_id=retired, reason="safety_concern")
    assert "had been restored too" in second.listed
    assert "closed after the backup too (CLO-00001)" in second.listed
    reopen(plant)
    assert plant.capture("Something else.") > ref
    assert plant.ask(AT_THE_PUMP, risk_class="high").escalation_task_id > task
    assert plant.served() == []
    with pytest.raises(NotFound):
        escalations.check_escalation(plant.agent, task_id=task)
