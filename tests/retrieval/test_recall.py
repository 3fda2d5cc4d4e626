import csv
import io

from audit.chain import reading
from metis_site.ops.sweep import sweep_once
from retrieval import recall
from review import retirement
from tests.plant import ACCOUNT, PUMP


def test_a_recall_says_who_got_which_revision_in_what_situation(plant):
    ref = plant.in_use()
    plant.ask(line="1"), plant.ask(operating_mode="idle")
    plant.promote(ref, use_constraints=["New."])
    plant.ask(line="2")
    found = recall.recall(plant.lead, fragment_id=ref)
    assert [(r.agent, r.revision, r.context["line"]) for r in found] == [
        ("agent:line", 2, "1"),
        ("agent:line", 3, "2"),
    ]


def test_no_cell_of_the_csv_is_a_formula_whatever_splits_it(plant, as_):
    fragment = plant.fragment(plant.in_use())
    plant.ask(line="x;=1+1\n@SUM(A1)\t=2", environmental_conditions={"=key": 1})
    url = f"/admin/retrieval/escalation/recall/{fragment.pk}/?csv"
    text = as_(plant.lead).get(url).getvalue().decode("utf-8-sig")
    for delimiter in ",;\t":
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
        assert len(rows) == 2
        assert not [cell for cell in rows[1] if cell.strip().startswith(("=", "@", "+", "-"))]


def test_retiring_for_safety_mails_the_list_to_the_leads(plant, mailoutbox):
    unsafe, obsolete = plant.in_use(), plant.in_use()
    plant.ask(line="zzline")
    retirement.retire(plant.quality, fragment_id=obsolete, reason="retired")
    retirement.retire(plant.quality, fragment_id=unsafe, reason="safety_concern")
    sweep_once()
    (mail,) = (message for message in mailoutbox if message.to == ["lead@example.org"])
    assert all(part in mail.body for part in (unsafe, "agent:line", "zzline"))
    assert ACCOUNT not in mail.body


def test_one_past_decision_is_explained_as_it_was_then(plant):
    ref, other = plant.in_use(), plant.in_use(context={**PUMP, "shift_pattern": "night"})
    seq = plant.ask().recorded_at_seq
    retirement.retire(plant.quality, fragment_id=ref, reason="drift")
    said = " ".join(reading.explain_entry(plant.auditor, seq=seq).explanation["In words"])
    for part in (
        f"{ref} revision 2 was served",
        "human:quality and human:process",
        ACCOUNT,
        f"Withheld, {other}",
    ):
        assert part in said


def test_one_who_rejected_it_later_is_not_named_as_an_approver(plant):
    ref = plant.in_use()
    seq = plant.ask().recorded_at_seq
    plant.vote(plant.safety, ref, "rejected")
    said = reading.explain_entry(plant.auditor, seq=seq).explanation["In words"][0]
    assert ("human:process" in said, "human:safety" in said) == (True, False)
