"""The vocabulary and the asset register."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.refusals import InvalidInput, NotAllowed
from fragments import assets, memory, terms
from fragments.conditions.matching import Match, Situation
from fragments.conditions.vocabulary import Definition, Vocabulary
from fragments.models import Asset, Term
from retrieval import broker
from tests.console.browsing import FormValues, submit

LOW = {"risk_class": "low"}
FAMILY = "equipment_family"


@pytest.fixture
def plant(plant):
    terms.save_terms(
        plant.quality,
        terms=[
            {
                "field": FAMILY,
                "term": "centrifugal_pump",
                "aliases": ["radial"],
                "parents": ["pump"],
            },
            {"field": FAMILY, "term": "gear_pump", "parents": ["pump"]},
            {"term": "PUMP-A", "aliases": ["P-101"]},
        ],
    )
    assets.save_assets(
        plant.quality, assets=[{"equipment_id": "PUMP-A", FAMILY: "radial", "line": "3"}]
    )
    return plant


def test_a_condition_on_a_parent_covers_its_children_and_not_the_reverse(plant):
    general, special = (plant.in_use(context={FAMILY: family}) for family in ("pump", "Radial"))
    assert plant.served(LOW, equipment_family="centrifugal pump") == [general, special]
    assert plant.served(LOW, equipment_family="pump") == [general]
    assert plant.served(LOW, equipment_family="kiln") == []


@pytest.mark.parametrize(
    ("excluded", "given", "served"),
    [("pump", "gear_pump", False), ("gear_pump", "pump", False), ("gear_pump", "radial", True)],
)
def test_exclusions_follow_the_hierarchy_both_ways(plant, excluded, given, served):
    plant.in_use(context={"line": "3", "exclusion_conditions": [{FAMILY: excluded}]})
    assert bool(plant.served(LOW, line="3", equipment_family=given)) == served


def test_controlled_takes_aliases_but_not_parents(plant):
    general, special = (
        plant.in_use(context={FAMILY: family}, outcome="promoted_to_controlled")
        for family in ("pump", "centrifugal_pump")
    )
    assert plant.served(LOW, equipment_family="radial") == [special]
    assert plant.reasons(LOW, equipment_family="radial") == {
        general: "controlled_layer_requires_exact_match"
    }


def test_the_register_fills_in_and_the_chain_has_the_resolved_situation(plant):
    ref = plant.in_use(context={FAMILY: "pump", "line": "3"})
    result = plant.ask(LOW, equipment_id="p 101")
    assert (result.guidance[0].fragment_id, result.filled_in) == (
        ref,
        {FAMILY: "centrifugal_pump", "line": "3"},
    )
    assert plant.entries()[result.recorded_at_seq].facts["context"] == {
        **LOW,
        **result.filled_in,
        "equipment_id": "PUMP-A",
    }


@pytest.mark.parametrize("vague", ["pump", ["gear_pump", "radial"]])
def test_the_register_sharpens_a_vague_situation(plant, vague):
    plant.in_use(context={FAMILY: "gear_pump"})
    result = plant.ask(LOW, equipment_id="PUMP-A", equipment_family=vague)
    assert (result.guidance, result.filled_in[FAMILY]) == ([], "centrifugal_pump")


def test_a_situation_that_contradicts_the_register_is_refused(plant):
    with pytest.raises(InvalidInput, match="line '4', but the asset register has 3"):
        plant.ask(LOW, equipment_id="P-101", line=4)
    assert plant.ask(LOW, equipment_id=["P-101", "unknown"], line=4).filled_in == {}


def test_an_unknown_value_compares_as_text_and_the_note_offers_a_term(plant):
    ref = plant.in_use(context={FAMILY: "gear_pmup"})
    result = plant.ask(LOW, equipment_family="gear_pmup")
    assert (result.guidance[0].fragment_id, "did you mean gear_pump?" in result.note) == (ref, True)


def test_facts_follow_the_vocabulary(plant):
    for family in ("pump", "radial", "gear_pump"):
        memory.save_memory(
            plant.quality, store="semantic", source=family, content="…", context={FAMILY: family}
        )
    for family, expected in (("centrifugal_pump", 2), ("pump", 3)):
        assert (
            len(
                broker.agent_memory_context(
                    plant.agent, task="t", context={**LOW, FAMILY: family}
                ).semantic
            )
            == expected
        )


def test_a_change_is_felt_by_the_very_next_retrieval(plant):
    plant.in_use(context={FAMILY: "pump"})
    assert plant.served(LOW, equipment_family="gear_pump")
    terms.remove_term(plant.quality, term="gear_pump", field=FAMILY)
    assert not plant.served(LOW, equipment_family="gear_pump")


@pytest.mark.parametrize(
    ("term", "said"),
    [
        ({"term": "pump", "parents": ["radial"]}, "circle"),
        ({"term": "x", "parents": ["X"]}, "circle"),
        ({"term": "fan", "field": FAMILY, "aliases": ["RADIAL"]}, "also stands for"),
        ({"term": "low", "field": "risk_class", "aliases": ["high"]}, "no vocabulary"),
        ({"term": "x", "field": "equipment_famly"}, "did you mean"),
    ],
)
def test_a_bad_term_is_refused(plant, term, said):
    with pytest.raises(InvalidInput, match=said):
        terms.save_terms(plant.quality, terms=[term])


def test_no_term_can_talk_a_risk_down(plant):
    terms.save_terms(plant.quality, terms=[{"term": "low", "aliases": ["high"]}])
    assert plant.ask(risk_class="high").escalation_task_id


def test_only_reviewers_change_them(plant):
    for actor in (plant.admin, plant.operator, plant.agent):
        with pytest.raises(NotAllowed):
            terms.save_terms(actor, terms=[{"term": "x"}])
        with pytest.raises(NotAllowed):
            assets.remove_asset(actor, equipment_id="PUMP-A")


@pytest.mark.parametrize(
    ("model", "typed"),
    [
        (Term, {"term": "pump", "parents": "machine"}),
        (Asset, {"equipment_id": "B", FAMILY: "gear_pump"}),
    ],
)
def test_the_console_shows_what_a_change_touches_before_saving_it(plant, as_, model, typed):
    touched, other = (plant.in_use(context={FAMILY: family}) for family in ("pump", "kiln"))
    client, url, count = (
        as_(plant.quality),
        f"/admin/fragments/{model.__name__.lower()}/add/",
        model.objects.count(),
    )
    preview = submit(client, url, **typed).text
    assert (touched in preview, other in preview, model.objects.count()) == (True, False, count)
    submit(client, url, FormValues(preview).values, **{next(iter(typed)): "retyped"})
    assert model.objects.count() == count
    submit(client, url, FormValues(preview).values)
    assert model.objects.count() == count + 1


@given(st.lists(st.integers(0, 127), min_size=7, max_size=7), st.integers(0, 6), st.integers(0, 6))
def test_in_any_hierarchy_matching_means_what_the_kinds_mean(masks, wanted, named):
    parents = {
        n: [p for p in range(n) if mask >> p & 1 and (mask + p) % 3] for n, mask in enumerate(masks)
    }
    vocabulary = Vocabulary(
        Definition("", f"t{n}", (f"a{n}",), tuple(f"a{p}" for p in parents[n])) for n in parents
    )

    def is_a(one, other):
        return one == other or any(is_a(parent, other) for parent in parents[one])

    situation, values = Situation.of({"site": f"t{named}"}, vocabulary), frozenset({f"a{wanted}"})
    could_be = any(is_a(kind, named) and is_a(kind, wanted) for kind in parents)
    assert not vocabulary.faults()
    assert (situation.match("site", values) is Match.YES) == is_a(named, wanted)
    assert (situation.suspect("site", values) is Match.NO) == (not could_be)
