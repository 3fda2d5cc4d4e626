import pytest

from audit.chain.verification import verify_chain
from audit.refusals import Conflict, InvalidInput, NotAllowed
from fragments import evidence, memory
from fragments.models import MemoryItem
from retrieval import broker
from tests.plant import AT_THE_PUMP


def save(plant, store, source, context=None):
    return memory.save_memory(
        plant.quality, store=store, source=source, content="…", context=context
    )


def test_a_fact_is_left_out_only_when_it_disagrees_with_the_context(plant):
    save(plant, "procedural", "SOP-1")
    save(plant, "episodic", "elsewhere", {"equipment_family": "kiln"})
    for source, context in {
        "general": None,
        "same": {"equipment_family": "Centrifugal Pump"},
        "unsaid": {"site": "plant_b"},
        "one of": {"equipment_family": ["kiln", "centrifugal_pump"]},
        "none of": {"equipment_family": ["kiln", "oven"]},
    }.items():
        save(plant, "semantic", source, context)
    result = broker.agent_memory_context(plant.agent, task="inspect", context=AT_THE_PUMP)
    assert [fact.source for fact in result.semantic] == ["general", "same", "unsaid", "one of"]
    assert (len(result.procedural), result.episodic) == (1, [])


def test_only_reviewers_write_what_agents_will_read(plant):
    for actor in (plant.admin, plant.agent, plant.worker, plant.auditor):
        with pytest.raises(NotAllowed):
            memory.save_memory(actor, store="semantic", source="s", content="c")


def test_a_context_that_would_be_ignored_is_refused(plant):
    with pytest.raises(InvalidInput, match="operating_mode"):
        save(plant, "semantic", "s", {"operating_mode": "idle"})


def test_a_linked_procedure_cannot_be_removed_or_doubled(plant):
    item = save(plant, "procedural", "SOP-1")
    evidence.link_procedures(plant.quality, fragment_id=plant.capture(), sources=["SOP-1"])
    with pytest.raises(Conflict, match="TF-00001"):
        memory.remove_memory(plant.quality, item_id=item.pk)
    with pytest.raises(Conflict, match="already"):
        save(plant, "procedural", "SOP-1")


@pytest.mark.both_databases
@pytest.mark.parametrize(("store", "kept"), [("episodic", 0), ("semantic", 0), ("procedural", 3)])
def test_a_removed_fact_or_case_leaves_no_version_in_the_history(plant, store, kept):
    item, other = save(plant, store, "Ann's"), save(plant, store, "Another")
    memory.save_memory(plant.quality, store=store, source="Ann's", content="…!", replacing=item.pk)
    memory.remove_memory(plant.quality, item_id=item.pk)
    assert (MemoryItem.history.filter(source="Ann's").count(), other.history.count()) == (kept, 1)
    assert verify_chain(plant.auditor).verified
