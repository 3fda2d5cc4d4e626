"""What heavy verbs do while they hold the workspace's lock. It is counted, and never timed."""

from collections import Counter
from contextlib import contextmanager

import pytest
from django.core.management import call_command
from django.db import connection

from audit.chain import bulk, governed, group_commit, recording
from audit.chain.verification import verify_chain
from audit.refusals import Conflict
from fragments import assets, evidence, memory, terms
from fragments.lookup import neighbours
from fragments.models import Asset, MemoryItem, Term
from fragments.quorum import approvals, loosening
from fragments.records import upserts
from metis_site.loading import loader, planning
from metis_site.ops.sweep import sweep_once
from retrieval import recall
from review import erasure, holds, reviews, voting
from review.approval import referrals
from review.models import ErasureRequest, ErasureUnderWay, LinkedChange, ReferralsDue
from tests.console.browsing import submit
from tests.database_work import database_work
from tests.plant import ACCOUNT, AT_THE_PUMP, PUMP, sql, tables_holding


def lock_of(plant):
    return recording.current(plant.workspace.pk)


@contextmanager
def statements_under_the_lock(plant):
    seen = []

    def note(execute, statement, *rest):
        if lock_of(plant):
            seen.append(statement)
        return execute(statement, *rest)

    with connection.execute_wrapper(note):
        yield seen


def calls(plant, monkeypatch, module, name):
    """Notes the recording that each call is made in, or None."""
    function, seen = getattr(module, name), []

    def noting(*arguments):
        seen.append(lock_of(plant))
        return function(*arguments)

    monkeypatch.setattr(module, name, noting)
    return seen


def cut_off(*_, **__):
    raise KeyboardInterrupt


@contextmanager
def crashing(target, name, stand_in=cut_off):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(target, name, stand_in)
        with pytest.raises(KeyboardInterrupt):
            yield


def save_terms(plant, names, word):
    terms.save_terms(plant.quality, terms=[{"term": n, "aliases": [f"{word} {n}"]} for n in names])


def save_assets(plant, names, word):
    assets.save_assets(plant.quality, assets=[{"equipment_id": n, "line": word} for n in names])


def save_procedures(plant, names, word):
    given = [{"source": name, "content": word} for name in names]
    upserts.upsert_procedures(plant.quality, procedures=given)


def save_cases(plant, names, word):
    upserts.upsert_cases(plant.quality, cases=[{"source": n, "content": word} for n in names])


# With how many look-ups each row costs, in its two saves. Those verbs take few rows at a time.
# Last is how many more statements 38 more rows need, since some go in 16 to a statement.
SAVES = [
    (save_terms, Term, "term", 0, 4),
    (save_assets, Asset, "description", 0, 18),
    (save_procedures, MemoryItem, "revision", 1, 4),
    (save_cases, MemoryItem, "revision", 0, 4),
]


@pytest.mark.both_databases
@pytest.mark.parametrize(("save", "model", "column", "look_ups", "batches"), SAVES)
def test_many_rows_are_written_together_and_leave_the_same_record(
    plant, save, model, column, look_ups, batches
):
    save(plant, ["first"], "old")
    counts = []
    for size in (2, 40):
        names = [f"item {size} {n}" for n in range(size)]
        with statements_under_the_lock(plant) as seen:
            save(plant, names, "old")
            save(plant, names, "new")
        counts.append(len(seen) - look_ups * size)
    assert counts[1] - counts[0] <= batches
    row, seq = model.objects.latest("pk"), plant.entries()[-1].seq
    assert [(h.history_type, h.chain_seq) for h in row.history.all()] == [
        ("~", seq),
        ("+", seq - 1),
    ]
    assert row.history.first().diff_against(row.history.last()).changes
    assert verify_chain(plant.auditor).verified

    sql(f"UPDATE {model._meta.db_table} SET {column} = 'ITEM 40 9' WHERE {_ninth(model)}")
    save(plant, names, "newer")
    assert len(plant.entries()[-1].facts["altered_outside"]) == 1
    assert "changed outside Metis" in verify_chain(plant.auditor).errors[0]


def _ninth(model):
    return "source = 'item 40 9'" if model is MemoryItem else "key = 'item_40_9'"


def test_a_vocabulary_over_several_entries_is_saved_whole_or_not_at_all(plant, monkeypatch):
    monkeypatch.setattr(bulk, "IN_ONE_ENTRY", 2)
    with crashing(bulk.Batch, "_update", lambda *_: cut_off() if Term.objects.count() > 2 else []):
        save_terms(plant, "abcde", "old")
    assert not Term.objects.exists()
    save_terms(plant, "abcde", "old")
    assert [len(one.facts["changes"]) for one in plant.entries("vocabulary.saved")] == [2, 2, 1]


def test_an_item_that_is_revised_twice_in_one_call_keeps_the_later_words(plant):
    item = memory.save_memory(plant.quality, store="semantic", source="Plate", content="One.")
    given = [{"source": "Plate", "content": said, "replacing": item.pk} for said in ("Two", "Six")]
    assert len(memory.save_memories(plant.quality, store="semantic", items=given)) == 2
    assert (MemoryItem.objects.get().content, verify_chain(plant.auditor).verified) == ("Six", True)


@pytest.mark.parametrize("is_slow", [False, True])
def test_only_a_quick_assessment_is_ever_made_under_the_lock(plant, monkeypatch, is_slow):
    monkeypatch.setattr(approvals, "_QUICK_SECONDS", -1 if is_slow else 1e6)
    effects, locks = loosening.effects, []

    def overtaken(*arguments):
        locks.append(lock_of(plant))
        save_assets(plant, [f"M-{len(locks)}"], "L1")
        return effects(*arguments)

    monkeypatch.setattr(loosening, "effects", overtaken)
    if is_slow:
        with pytest.raises(Conflict, match="kept changing"):
            save_terms(plant, ["kiln"], "old")
    else:
        save_terms(plant, ["kiln"], "old")
    assert any(locks) == Term.objects.exists() == (not is_slow)


def test_a_load_puts_long_texts_in_smaller_batches(plant, monkeypatch):
    monkeypatch.setattr(planning, "_CHARACTERS_IN_A_BATCH", 25)
    rows = "".join(f"Plate {n},Rated {n} kW\n" for n in range(5))
    loader.apply_plan(
        loader.plan(plant.quality, "facts", "f.csv", f"source,content\n{rows}".encode())
    )
    assert [len(one.facts["changes"]) for one in plant.entries("memory.saved")] == [2, 2, 1]


def test_no_door_compares_fragments_under_the_lock(plant, monkeypatch, as_):
    first, second = plant.in_use(), plant.capture("Never ease off.")
    locks = calls(plant, monkeypatch, neighbours, "shared_situation")
    voted = plant.vote(plant.quality, second, account="Do not ease off.")
    assert (voted.overlaps.refs, locks) == ([first], [None, None])  # with itself, and the first
    terms = ["--outcome", "promoted_to_advisory", "--summary", "Seen."]
    call_command("review", "vote", second, "--as", plant.process.uri, *terms)
    (asked,) = plant.waiting()
    url = f"/my/whispers/{plant.fragment(second).whispers.latest('pk').pk}/"
    submit(as_(plant.worker), url, consent="on", account=asked.observation)
    assert (sorted(plant.served()), locks) == ([first, second], [None] * 6)


def test_an_overlap_that_arrives_just_before_the_lock_is_still_found(plant, monkeypatch):
    first, late, ref = plant.in_use(), plant.capture("Listen."), plant.capture("Never ease off.")

    def overtaken(actor):
        monkeypatch.undo()
        plant.promote(late, conditions={"line": "3"})
        locks.append(calls(plant, monkeypatch, neighbours, "shared_situation"))
        return recording.recording(actor)

    locks = []
    monkeypatch.setattr(voting, "recording", overtaken)
    assert sorted(plant.vote(plant.quality, ref).overlaps.refs) == [first, late]
    assert len(locks[0]) == 1  # only the new pair was compared


@pytest.fixture
def three(plant, monkeypatch):
    """More fragments than one transaction takes."""
    monkeypatch.setattr(referrals, "UNDER_ONE_LOCK", 1)
    monkeypatch.setattr(erasure, "UNDER_ONE_LOCK", 1)
    return [plant.in_use(context=PUMP | {"equipment_id": f"P-{n}"}) for n in range(3)]


def test_many_linked_fragments_are_referred_a_few_at_a_time(plant, three, monkeypatch):
    save_procedures(plant, ["SOP-1"], "Old words.")
    save_assets(plant, ["P-0", "P-1", "P-2"], "L1")
    for ref in three:
        evidence.link_procedures(plant.quality, fragment_id=ref, sources=["SOP-1"])
    locks = calls(plant, monkeypatch, referrals, "_note_change")
    save_procedures(plant, ["SOP-1"], "New words.")
    save_assets(plant, ["P-0", "P-1", "P-2"], "L2")
    assert (LinkedChange.objects.count(), len(set(locks))) == (6, 6)
    assert not ReferralsDue.objects.exists()


def test_the_sweep_makes_the_referrals_that_a_crash_cut_off(plant, three):
    save_assets(plant, ["P-0", "P-1", "P-2"], "L1")
    with crashing(referrals, "_note_some"):
        save_assets(plant, ["P-0", "P-1", "P-2"], "L2")
    assert len(reviews.list_reviews(plant.quality)) == 1
    sweep_once()
    assert sorted(one.fragment_id for one in reviews.list_reviews(plant.quality)) == three


@pytest.mark.parametrize("last_step", ["vote", "answer"])
def test_an_approval_from_before_a_change_does_not_count_while_its_referral_waits(
    plant, monkeypatch, last_step
):
    save_procedures(plant, ["SOP-1"], "Old words.")
    ref = plant.capture()
    evidence.link_procedures(plant.quality, fragment_id=ref, sources=["SOP-1"])
    if last_step == "vote":
        plant.vote(plant.quality, ref)
    else:
        plant.vote(plant.quality, ref, account="Ease off sooner.")
        plant.vote(plant.process, ref)
    monkeypatch.setattr(referrals, "UNDER_ONE_LOCK", 0)
    with crashing(referrals, "_note_some"):
        save_procedures(plant, ["SOP-1"], "New words.")
    monkeypatch.setattr(referrals, "catch_up", lambda *_: None)  # as if the change came just after
    if last_step == "vote":
        plant.vote(plant.process, ref)
    else:
        plant.answer(*plant.waiting())
    assert (plant.served(), LinkedChange.objects.count()) == ([], 1)
    assert not ReferralsDue.objects.exists()


@pytest.mark.both_databases
def test_nothing_of_a_person_is_served_once_their_erasure_is_recorded(plant, three):
    last = AT_THE_PUMP | {"equipment_id": "P-2"}
    assert plant.served(last) == [three[2]]
    with crashing(erasure, "finish"):
        erasure.erase_person(plant.worker, uri=plant.worker.uri)
    assert plant.fragment(three[2]).in_use  # its turn has not come
    assert plant.served(last) == []
    assert verify_chain(plant.auditor).verified


@pytest.mark.both_databases
@pytest.mark.parametrize("change", ["erasure", "terms", "assets"])
def test_an_answer_judged_before_rows_were_written_together_is_judged_again(
    plant, monkeypatch, change
):
    monkeypatch.setattr(erasure, "UNDER_ONE_LOCK", 0)
    monkeypatch.setattr(erasure, "finish", lambda *_: None)
    mode = {"field": "operating_mode", "term": "high_load"}
    terms.save_terms(plant.quality, terms=[mode | {"aliases": ["flat out"]}])
    save_assets(plant, ["P-9"], "L1")
    ref = plant.in_use(context={"line": "L1", "operating_mode": "high_load"})
    asked = {"equipment_id": "P-9", "operating_mode": "flat out", "risk_class": "low"}
    assert plant.served(asked) == [ref]
    changes = {
        "erasure": lambda: erasure.erase_person(plant.admin, uri=plant.worker.uri),
        "terms": lambda: terms.save_terms(plant.quality, terms=[mode]),
        "assets": lambda: save_assets(plant, ["P-9"], "L2"),
    }
    append = group_commit.append

    def overtaken(*arguments):
        changes.pop(change)()
        return append(*arguments)

    monkeypatch.setattr(group_commit, "append", overtaken)
    assert (plant.served(asked), change in changes) == ([], False)


@pytest.mark.both_databases
def test_a_person_is_withdrawn_and_erased_a_few_fragments_at_a_time(plant, three, monkeypatch):
    locks = calls(plant, monkeypatch, erasure, "_take_out_of_use")
    hold = holds.place_hold(plant.admin, reason="An inquiry.")
    assert not erasure.erase_person(plant.admin, uri=plant.worker.uri).erased
    assert {plant.fragment(ref).state for ref in three} == {"withdrawn"}
    assert holds.release_hold(plant.admin, hold_id=hold.hold_id).erasures_done == 1
    assert list(Counter(locks).values()) == [1] * 6
    assert (tables_holding(ACCOUNT), ErasureUnderWay.objects.count()) == (set(), 0)


def test_the_sweep_finishes_an_erasure_with_what_was_agreed_to_meanwhile(plant, three):
    open_whisper = plant.observe()
    with crashing(erasure, "finish"):
        erasure.erase_person(plant.worker, uri=plant.worker.uri)
    plant.answer(open_whisper)
    assert not sweep_once().errors
    assert (ErasureRequest.objects.get().done, tables_holding(ACCOUNT)) == (True, set())
    assert len(plant.entries("fragment.erased")) == 4
    assert verify_chain(plant.auditor).verified


def test_a_hold_that_is_placed_during_an_erasure_stops_the_rest(plant, three, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "finish", lambda *_: None)
        erasure.erase_person(plant.admin, uri=plant.worker.uri)
    hold = holds.place_hold(plant.admin, reason="An inquiry.", fragment_id=three[2])
    told = []
    monkeypatch.setattr(erasure.person_erased, "send", lambda *_, **__: told.append(1))
    other = holds.place_hold(plant.admin, reason="Another.", fragment_id=three[1])
    assert holds.release_hold(plant.admin, hold_id=other.hold_id).erasures_waiting == 1
    assert [bool(plant.fragment(ref).erased_at) for ref in three] == [True, True, False]
    assert holds.release_hold(plant.admin, hold_id=hold.hold_id).erasures_done == 1
    assert told == [1]


def test_erasing_a_much_reported_fragment_takes_no_more_statements(
    plant, monkeypatch, django_capture_on_commit_callbacks
):
    scrubs, counts = [], []
    monkeypatch.setattr(governed, "scrub_write_ahead_log", lambda: scrubs.append(1))
    for reports in (1, 1, 6):
        ref = plant.in_use()
        for _ in range(reports):
            plant.report(ref, "helped", "It ran cooler.")
        with (
            django_capture_on_commit_callbacks(execute=True),
            statements_under_the_lock(plant) as seen,
        ):
            erasure.erase_fragment(plant.admin, fragment_id=ref)
        counts.append(len(seen))
    assert (counts[2], len(scrubs)) == (counts[1], 3)
    assert (tables_holding("ran cooler"), verify_chain(plant.auditor).verified) == (set(), True)


def test_a_whole_recall_does_no_more_work_for_a_late_row_than_for_an_early_one(plant, monkeypatch):
    monkeypatch.setattr(recall, "_BATCH", 2)
    ref = plant.in_use()
    served = [plant.ask().recorded_at_seq for _ in range(12)]
    receipts, costs = recall.recall_all(plant.auditor, ref), []
    for pair in zip(served[::2], served[1::2], strict=True):
        with database_work(steps=1) as work:
            assert (next(receipts).seq, next(receipts).seq) == pair
        costs.append(sum(work))
    assert next(receipts, None) is None
    assert 0 < max(costs[2:]) <= costs[1]  # the first also finds the fragment
