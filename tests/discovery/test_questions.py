"""Questions to the crew: who gets one, what an answer is, and how a question ends."""

import pytest
from django.utils import timezone

from audit.chain import verification
from audit.people import members, policy
from audit.refusals import Conflict, InvalidInput, NotFound
from fragments import assets, memory, terms
from fragments.discovery import crew, questions
from fragments.models import Addressee, Fragment
from metis_site.ops import sweep
from metis_site.workers.download import held_about
from review import contests, erasure, holds
from tests.discovery.scene import LATHE, WORDS, WORN, answer, ask, choose_lathes, pattern, waiting
from tests.plant import tables_holding


def shown(plant, ref):
    return questions.show_question(plant.quality, question_id=ref)


@pytest.mark.parametrize(
    ("chosen", "context", "is_asked"),
    [
        ({"line": ["Line 3"]}, {"line": ["line_3", "line_4"]}, True),
        ({"line": ["line_3"]}, {"line": "line_4"}, False),
        ({"line": ["lathe"]}, LATHE, False),
        ({"equipment_family": ["machine_tool"]}, LATHE, True),
        ({"equipment_family": ["turning centre"]}, LATHE, True),
        ({"equipment_family": ["lathe"]}, {"equipment_id": "l 1"}, True),
        ({"area": ["shop"]}, {"line": "line_3"}, True),
        ({"area": ["packing"]}, {"equipment_id": "L-1"}, False),
        ({"area": ["shop"]}, LATHE, True),
        ({"area": ["shop"]}, {"equipment_family": "machine_tool"}, True),
        ({"area": ["shop"]}, {"equipment_family": "mill", "line": "line_3"}, True),
        ({"area": ["shop"]}, {"equipment_family": "mill"}, False),
        ({"area": ["shop"]}, {**LATHE, "line": "line_4"}, False),
        ({"line": ["line_3"]}, {"area": "Shop"}, True),
        ({"equipment_family": ["turning centre"]}, {"area": "shop"}, True),
        ({"equipment_family": ["lathe"]}, {"area": "packing"}, False),
        ({"equipment_family": ["lathe"]}, {"equipment_family": "mill", "line": "line_3"}, False),
        ({"weekly_notice": True}, WORN, False),
        ({"area": ["packing"]}, WORN, True),
        ({}, WORN, False),
    ],
)
def test_a_question_goes_to_those_who_chose_its_place(plant, chosen, context, is_asked):
    lathe = {"term": "lathe", "aliases": ["turning centre"], "parents": ["machine_tool"]}
    terms.save_terms(plant.quality, terms=[lathe])
    machine = {"equipment_id": "L-1", "line": "line_3", "area": "shop", **LATHE}
    assets.save_assets(plant.quality, assets=[machine])
    crew.choose_places(plant.worker, **chosen)
    ref = ask(plant, context=context)
    assert waiting(plant.worker) == [ref] * is_asked
    assert waiting(plant.colleague) == []
    assert (shown(plant, ref).warning is None) == is_asked


def test_a_spent_budget_does_not_show_as_a_question_that_reaches_nobody(plant):
    policy.set_policy(plant.admin, whisper_budget=1)
    choose_lathes(plant.worker)
    plant.observe()
    assert (shown(plant, ask(plant)).warning, waiting(plant.worker)) == (None, [])


def test_those_who_want_it_get_the_same_notice_once_a_week_asked_or_not(
    plant, later, mailoutbox, settings
):
    crew.choose_places(plant.worker, equipment_family=["lathe"], weekly_notice=True)
    crew.choose_places(plant.colleague, area=["packing"], weekly_notice=True)
    choose_lathes(plant.add("human:third", "worker"))
    ask(plant, days=90)
    assert (len(waiting(plant.worker)), waiting(plant.colleague)) == (1, [])
    settings.METIS_CLOCK_LEAP_HOURS = 1_000
    later(days=6 - timezone.localtime().weekday())  # to a Sunday
    for _ in range(14):
        sweep.sweep_once()
        later(hours=6)
    first, second = (one for one in mailoutbox if "question to the crew" in one.subject)
    assert (first.subject, first.body) == (second.subject, second.body)
    assert {*first.to, *second.to} == {
        one.participant.email for one in (plant.worker, plant.colleague)
    }


def test_someone_who_chooses_later_is_asked_and_someone_who_has_left_is_not(plant):
    choose_lathes(plant.colleague)
    members.remove_member(plant.admin, uri="human:colleague", reason="Left.")
    ref = ask(plant)
    choose_lathes(plant.worker)
    assert waiting(plant.worker) == [ref]
    assert Addressee.objects.count() == 1


@pytest.mark.both_databases
def test_questions_and_whispers_share_one_budget(plant, later):
    policy.set_policy(plant.admin, whisper_budget=2)
    choose_lathes(plant.worker)
    plant.observe()
    first, second = ask(plant), ask(plant, "And on brass?")
    assert waiting(plant.worker) == [first]
    questions.close_question(plant.quality, question_id=first)
    sweep.sweep_once()
    assert plant.observe().deferred
    assert waiting(plant.worker) == []
    later(hours=9)
    sweep.sweep_once()
    assert waiting(plant.worker) == [second]
    assert Addressee.objects.count() == 1
    assert [plant.observe().deferred for _ in range(2)] == [False, True]


def test_an_answer_is_the_workers_own_fragment_under_conditions_that_they_may_change(plant):
    memory.save_memory(plant.quality, store="procedural", source="SOP-8", content="Hold the feed.")
    choose_lathes(plant.worker, plant.colleague)
    ref = ask(plant, None, None, pattern_id=pattern(plant, procedure="SOP-8"))
    assert "When torque is above 50 Nm and tool wear is above 150 min" in shown(plant, ref).text
    mine = answer(plant.worker, ref, attribution="anonymous")
    answer(plant.colleague, ref, "Only on line 3.", context={"line": "3"}, attribution="named")
    assert [(a.account, a.context, a.contributor) for a in shown(plant, ref).answers] == [
        (WORDS, LATHE | WORN, "Anonymous"),
        ("Only on line 3.", {"line": "3"}, "human:colleague"),
    ]
    assert plant.fragment(mine).procedure_links.get().procedure.source == "SOP-8"
    assert questions.show_question(plant.sensor, question_id=ref).answers is None

    readings = {"environmental_conditions": {"torque": 58, "tool_wear": "3 h"}}
    situation = {**LATHE, **readings, "risk_class": "low"}
    assert plant.served(situation) == []
    plant.promote(mine)
    assert plant.served(situation) == [mine]
    assert verification.verify_chain(plant.auditor).verified


def test_nothing_is_kept_without_consent_and_a_refused_answer_can_be_given_again(plant):
    choose_lathes(plant.worker)
    ref = ask(plant)
    with pytest.raises(InvalidInput, match="consent"):
        crew.answer_question(plant.worker, question_id=ref, account=WORDS, consent="declined")
    assert (tables_holding(WORDS), waiting(plant.worker)) == (set(), [ref])


@pytest.mark.both_databases
def test_a_question_closes_with_enough_answers_from_different_workers(plant):
    third, fourth = plant.add("human:third", "worker"), plant.add("human:fourth", "worker")
    choose_lathes(plant.worker, plant.colleague, third, fourth)
    ref = ask(plant, enough=2)
    assert ask(plant, enough=2) == ref
    contests.withdraw(plant.worker, fragment_id=answer(plant.worker, ref))
    answer(plant.colleague, ref)
    with pytest.raises(NotFound):
        answer(plant.colleague, ref, "Once more.")
    assert (shown(plant, ref).state, shown(plant, ref).answer_count) == ("open", 1)
    answer(third, ref)
    assert (shown(plant, ref).state, len(shown(plant, ref).answers)) == ("answered", 2)
    assert waiting(fourth) == []
    assert not Addressee.objects.exclude(question=None).exists()
    with pytest.raises(Conflict, match="no longer open"):
        questions.close_question(plant.quality, question_id=ref)


def test_a_question_lapses_by_the_clock_and_the_sweep_then_forgets_who_was_asked(plant, later):
    choose_lathes(plant.worker)
    ref = ask(plant, days=1)
    later(hours=25)
    assert (shown(plant, ref).state, waiting(plant.worker)) == ("lapsed", [])
    with pytest.raises(NotFound):
        answer(plant.worker, ref)
    sweep.sweep_once(), sweep.sweep_once()
    assert len(plant.entries("question.lapsed")) == 1
    assert not Addressee.objects.exists()


def test_a_workers_choices_and_answers_are_in_their_download_and_are_erased_with_them(plant):
    crew.choose_places(plant.worker, line=["zzline"])
    first, _ = (ask(plant, text, {}) for text in ("First?", "Second?"))
    answer(plant.worker, first)
    held = held_about(plant.worker.participant)
    assert held["places_chosen"][0]["places"] == {"line": ["zzline"]}
    assert [row["question__text"] for row in held["questions_put_to_me"]] == ["First?", "Second?"]
    assert [row["question__text"] for row in held["questions_answered"]] == ["First?"]
    assert "zzline" not in plant.chain_text()

    hold = holds.place_hold(plant.admin, reason="An inquiry.")
    erasure.erase_person(plant.worker, uri="human:worker")
    assert tables_holding("zzline")
    holds.release_hold(plant.admin, hold_id=hold.hold_id)
    assert tables_holding("zzline") | tables_holding(WORDS) == set()
    assert not Addressee.objects.exists()
    assert not Fragment.objects.filter(answers__isnull=False).exists()
    assert verification.verify_chain(plant.auditor).verified


@pytest.mark.parametrize("way", ["with its author", "by itself"])
def test_a_questions_words_are_in_its_authors_download_and_can_be_erased(plant, way):
    choose_lathes(plant.worker)
    ref = ask(plant, "Is zzword so?", {**LATHE, "site": "zzword"})
    assert "zzword" in str(held_about(plant.quality.participant)["questions_asked"])
    if way == "by itself":
        questions.close_question(plant.process, question_id=ref, erase=True)
    else:
        assert list(erasure.workspaces_holding(plant.quality.participant)) == [plant.workspace]
        erasure.erase_person(plant.quality, uri="human:quality")
    assert (tables_holding("zzword"), waiting(plant.worker)) == (set(), [])
    assert verification.verify_chain(plant.auditor).verified
