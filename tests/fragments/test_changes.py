"""Changes to terms and assets that would widen what is served wait for the quorum."""

import pytest

from audit.chain import recording, verification
from audit.people import members, policy
from audit.refusals import Conflict, InvalidInput, NotAllowed, StaleView
from fragments import assets, changes, closed_fields, terms
from fragments.conditions import meanings, widening
from fragments.models import Asset, ChangeApproval, Term, WaitingChange
from fragments.quorum import loosening
from review import retirement
from tests.console.browsing import FormValues, opened, submit
from tests.plant import PASSWORD, Plant, sql

FAMILY, MODE = "equipment_family", "operating_mode"
LOW = {"risk_class": "low"}
NEVER_STARTING = {FAMILY: "gear_pump", "exclusion_conditions": [{MODE: "startup"}]}
RUNNING = {**LOW, MODE: "running"}
BOILER = {"field": FAMILY, "term": "gear_pump", "aliases": ["boiler"]}
REF, CHANGE = "TF-00001", "CHG-00001"


def build():
    plant = Plant()
    modes = [{"term": "warm_up", "parents": ["startup"]}, {"term": "running"}]
    terms.save_terms(plant.quality, terms=[{"field": MODE, **mode} for mode in modes])
    machines = {"P-1": "gear_pump", "C-1": "compressor", "M-1": None}
    assets.save_assets(
        plant.quality, assets=[{"equipment_id": n, FAMILY: f} for n, f in machines.items()]
    )
    plant.in_use(context=NEVER_STARTING)
    return plant


@pytest.fixture(scope="session")
def scene(snapshot):
    return snapshot(build)


@pytest.fixture
def plant(db, scene):
    return scene.restore()


def save_term(actor, **term):
    return terms.save_terms(actor, terms=[term])


def save_asset(actor, equipment_id, **places):
    return assets.save_assets(actor, assets=[{"equipment_id": equipment_id, **places}])


def boilers_are_served(plant):
    return plant.served(RUNNING, equipment_family="boiler") == [REF]


WIDENINGS = {
    "an alias": (lambda who: save_term(who, **BOILER), {FAMILY: "boiler"}),
    "the reverse alias": (
        lambda who: save_term(who, term="boiler", aliases=["gear_pump"]),
        {FAMILY: "boiler"},
    ),
    "a parent": (
        lambda who: save_term(who, term="compressor", parents=["gear_pump"]),
        {"equipment_id": "C-1"},
    ),
    "a refiled machine": (
        lambda who: save_asset(who, "c 1", equipment_family="gear_pump"),
        {"equipment_id": "C-1"},
    ),
    "a blank filled in": (
        lambda who: save_asset(who, "M-1", equipment_family="gear_pump"),
        {"equipment_id": "M-1"},
    ),
    "another machine's name": (
        lambda who: save_term(who, term="P-1", aliases=["C-1"]),
        {"equipment_id": "C-1"},
    ),
    "the term behind an exclusion": (
        lambda who: terms.remove_term(who, term="warm_up", field=MODE),
        {FAMILY: "gear_pump", MODE: "warm_up"},
    ),
    "its parent": (
        lambda who: save_term(who, term="warm_up", field=MODE),
        {FAMILY: "gear_pump", MODE: "warm_up"},
    ),
}


@pytest.mark.parametrize(("make", "situation"), WIDENINGS.values(), ids=WIDENINGS)
def test_a_widening_waits_until_another_reviewer_makes_it_too(plant, make, situation):
    for _ in range(2):
        (report,) = make(plant.quality).waiting
        assert (report.change_id, report.approved_by) == (CHANGE, ["human:quality"])
        assert plant.served(RUNNING | situation) == []
    (widening,) = report.widens
    assert (widening.subject, plant.served(LOW | widening.example)) == (REF, [])

    assert make(plant.process).waiting == []
    assert plant.served(RUNNING | situation) == plant.served(LOW | widening.example) == [REF]
    assert plant.entries("review.change_ended")[0].facts["approved_by"] == [
        "human:quality",
        "human:process",
    ]
    assert changes.list_changes(plant.auditor) == []


@pytest.mark.parametrize(
    "make",
    [
        lambda who: save_term(who, term="kiln", aliases=["oven"]),
        lambda who: save_term(who, term="gear_pump", parents=["pump"]),
        lambda who: save_term(who, term="startup", aliases=["cold crank"]),
        lambda who: save_asset(who, "P-2", equipment_family="gear_pump"),
        lambda who: save_asset(who, "P-1", equipment_family="gear_pump", line="4"),
        lambda who: save_asset(who, "P-1", equipment_family="kiln"),
        lambda who: terms.remove_term(who, term="running", field=MODE),
        lambda who: assets.remove_asset(who, equipment_id="P-1"),
        lambda who: closed_fields.close_field(who, field=MODE),
    ],
)
def test_what_widens_nothing_applies_at_once(plant, make):
    result = make(plant.quality)
    assert (result.changed, result.waiting, WaitingChange.objects.count()) == (1, [], 0)


def test_results_are_still_a_number_and_a_name_and_the_harmless_part_applies(plant):
    saved = terms.save_terms(plant.quality, terms=[BOILER, {"term": "kiln"}])
    assert (saved, saved + 1, CHANGE in saved.note) == (1, 2, True)
    assert terms.remove_term(plant.quality, term="KILN") == "kiln"
    assert terms.save_terms(plant.process, terms=[{"term": "fan"}, BOILER]) == 2
    assert boilers_are_served(plant)
    assert verification.verify_chain(plant.auditor).verified
    assert "boiler" not in str([entry.facts for entry in plant.entries("review.change_proposed")])


def test_a_machine_cannot_be_made_new_by_removing_it_or_its_alias(plant):
    save_term(plant.quality, term="M-1", aliases=["M-one"])
    assert terms.remove_term(plant.quality, term="M-1").changed
    assert assets.remove_asset(plant.quality, equipment_id="M-1").changed
    for name in ("M-1", "M-one", "C1"):
        assert save_asset(plant.quality, name, equipment_family="gear_pump").waiting
    # While C-1 is registered, nobody can claim that it is a pump.
    assert assets.remove_asset(plant.quality, equipment_id="C-1").waiting


def test_an_approval_does_not_cover_what_the_change_came_to_widen_later(plant):
    (seen,) = save_term(plant.quality, term="screw_pump", parents=["gear_pump"]).waiting
    assert save_term(plant.process, term="boiler", parents=["screw_pump"]) == 1
    with pytest.raises(StaleView):
        changes.approve_change(plant.process, change_id=CHANGE, seen=seen.version)
    report = changes.approve_change(plant.process, change_id=CHANGE)
    assert (report.approved_by, boilers_are_served(plant)) == (["human:process"], False)
    assert "do not count" in report.note
    assert changes.approve_change(plant.quality, change_id=CHANGE).state == "applied"


def test_a_proposal_that_someone_has_signed_is_protected_too(plant):
    plant.vote(plant.quality, plant.capture(context={FAMILY: "kiln"}))
    (report,) = save_term(plant.process, term="kiln", aliases=["dryer"]).waiting
    assert report.widens[0].how.startswith("The proposal for TF-00002")


def test_who_may_approve(plant):
    save_term(plant.quality, **BOILER)
    with pytest.raises(Conflict, match="already"):
        changes.approve_change(plant.quality, change_id=CHANGE)
    contributor = plant.add("human:worker", "reviewer")
    with pytest.raises(NotAllowed, match="You contributed"):
        changes.approve_change(contributor, change_id=CHANGE)
    with pytest.raises(NotAllowed, match="You contributed"):
        terms.save_terms(contributor, terms=[BOILER, {"term": "kiln"}])
    assert not Term.objects.filter(key="kiln").exists()

    members.set_member(plant.operator, uri="human:quality", roles=["auditor"])
    plant.add("human:quality", "reviewer")
    assert changes.approve_change(plant.process, change_id=CHANGE).approved_by == ["human:process"]


def test_the_quorum_is_the_policys(plant):
    policy.set_policy(plant.admin, quorum=3)
    for reviewer in (plant.quality, plant.process):
        assert save_term(reviewer, **BOILER).waiting
    policy.set_policy(plant.admin, quorum=1)
    assert changes.approve_change(plant.quality, change_id=CHANGE).state == "applied"
    assert save_asset(plant.quality, "C-1", equipment_family="gear_pump") == 1


def test_where_votes_must_be_signed_making_a_change_is_no_approval(plant):
    policy.set_policy(plant.admin, signed_votes_only=True)
    for reviewer in (plant.quality, plant.process):
        assert save_term(reviewer, **BOILER).waiting[0].approved_by == []
    with pytest.raises(NotAllowed, match="signed"):
        changes.approve_change(plant.safety, change_id=CHANGE)


def test_a_change_ends_when_it_is_rejected_or_its_rows_are_edited(plant):
    save_term(plant.quality, **BOILER)
    changes.reject_change(plant.safety, change_id=CHANGE)
    assert save_term(plant.process, **BOILER).waiting[0].approved_by == ["human:process"]
    save_term(plant.quality, field=FAMILY, term="gear_pump", parents=["pump"])
    ended = changes.list_changes(plant.quality, ended=True)
    assert [one.state for one in ended] == ["rejected", "overtaken"]
    with pytest.raises(Conflict, match="no longer waits"):
        changes.approve_change(plant.safety, change_id="CHG-00002")


def test_a_change_that_has_come_to_clash_says_so_and_one_that_is_harmless_now_applies(plant):
    save_term(plant.quality, **BOILER)
    save_term(plant.quality, term="furnace", aliases=["boiler"])
    assert "no longer fits" in changes.show_change(plant.auditor, change_id=CHANGE).note
    terms.remove_term(plant.quality, term="furnace")
    retirement.retire(plant.quality, fragment_id=REF, reason="drift")
    assert changes.approve_change(plant.quality, change_id=CHANGE).state == "applied"


def test_rows_altered_with_sql_approve_nothing(plant):
    save_term(plant.quality, **BOILER)
    sql(f"UPDATE {ChangeApproval._meta.db_table} SET reviewer_id = %s", plant.safety.participant.pk)
    with pytest.raises(Conflict, match="outside Metis"):
        changes.approve_change(plant.quality, change_id=CHANGE)
    assert not boilers_are_served(plant)


def test_the_analysis_is_outside_the_lock_and_is_redone_if_a_fragment_is_promoted_meanwhile(
    plant, monkeypatch
):
    effects, locked = loosening.effects, []

    def overtaken(*arguments):
        found = effects(*arguments)
        locked.append(bool(recording.current(plant.workspace.pk)))
        if len(locked) == 1:
            plant.in_use(context={FAMILY: "kiln"})
        return found

    monkeypatch.setattr(loosening, "effects", overtaken)
    assert save_term(plant.quality, term="kiln", aliases=["dryer"]).waiting
    assert locked == [False, False]


@pytest.mark.parametrize(
    ("module", "limit", "term"),
    [
        (meanings, "MOST_COMPARISONS", {"term": "startup", "aliases": ["cold crank"]}),
        (widening, "MOST_RESULTS", BOILER),
    ],
)
def test_a_change_that_is_too_much_to_settle_waits(plant, monkeypatch, module, limit, term):
    monkeypatch.setattr(module, limit, 0)
    (report,) = save_term(plant.quality, **term).waiting
    assert (report.widens[0].example, "assumed" in report.widens[0].how) == (None, True)


def test_a_closed_field_withholds_until_a_quorum_reopens_it_or_names_the_value(plant):
    def served(mode):
        return plant.served(LOW, equipment_family="gear_pump", operating_mode=mode)

    with pytest.raises(InvalidInput, match="has no terms"):
        closed_fields.close_field(plant.quality, field="line")
    closed_fields.close_field(plant.quality, field="Operating Mode")
    assert [one.field for one in closed_fields.list_closed_fields(plant.auditor)] == [MODE]
    assert save_term(plant.quality, term="cranking", field=MODE).waiting
    assert closed_fields.reopen_field(plant.quality, field=MODE).waiting
    assert (served("cranking"), served("running")) == ([], [REF])
    assert closed_fields.reopen_field(plant.process, field=MODE).changed
    assert served("cranking") == [REF]


def test_the_console_previews_queues_and_takes_a_signed_approval(plant, as_):
    first, second, add = as_(plant.quality), as_(plant.process), "/admin/fragments/term/add/"
    preview = submit(first, add, term="gear_pump", aliases="boiler").text
    assert all(said in preview for said in (REF, "Equipment family is boiler", "would wait"))
    saved = submit(first, add, FormValues(preview).values)
    url = saved.redirect_chain[-1][0]
    assert ("not in force yet" in saved.text, "Approve and sign" in saved.text) == (True, False)
    assert url in second.get("/admin/").text
    assert "is not right" in submit(second, url, password="wrong").text
    assert not boilers_are_served(plant)
    assert "is in force" in submit(second, url, password=PASSWORD).text
    assert boilers_are_served(plant)


def test_the_console_closes_reopens_and_rejects(plant, as_):
    client = as_(plant.quality)
    submit(client, "/admin/fragments/closedfield/add/", field=MODE)
    url = f"/admin/fragments/closedfield/{plant.workspace.closedfield_set.get().pk}/change/"
    assert REF in client.get(url).text
    waiting = submit(client, url).redirect_chain[-1][0]
    assert "was rejected" in submit(client, waiting.replace("/change/", "/reject/")).text
    assert closed_fields.list_closed_fields(plant.quality)


@pytest.mark.parametrize(
    ("model", "typed"),
    [(Term, {"term": "Warm-Up", "field": MODE}), (Asset, {"equipment_id": "p 1"})],
)
def test_adding_what_exists_is_refused_and_says_so(plant, as_, model, typed):
    client, url = as_(plant.quality), f"/admin/fragments/{model.__name__.lower()}/add/"
    length, page = len(plant.entries()), submit(client, url, **typed).text
    assert "already" in page
    submit(client, url, FormValues(page).values)
    assert len(plant.entries()) == length


def test_adding_does_not_overwrite_what_was_added_after_the_preview(plant, as_):
    client, url = as_(plant.quality), "/admin/fragments/asset/add/"
    previewed = FormValues(submit(client, url, opened(client, url), equipment_id="K-1").text).values
    save_asset(plant.process, "K-1", line="3")
    assert "already" in submit(client, url, previewed).text
    assert Asset.objects.get(key="k_1").line == "3"
