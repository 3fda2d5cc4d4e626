import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.database_work import database_work
from tests.plant import PUMP
from tests.retrieval.stock import copy_fragment


def kilns(count):
    return ({"site": "a", "equipment_family": f"kiln_{n}"} for n in range(count))


def measured(plant):
    """The queries that one retrieval makes, and the work that the database does for them."""
    plant.ask(site="a")  # so that each is measured with its caches filled
    with database_work() as work, CaptureQueriesContext(connection) as queries:
        assert len(plant.served(site="a")) == 1
    assert sum(work) > 0
    return len(queries), sum(work)


@pytest.mark.slow
def test_a_retrieval_costs_the_same_with_10_fragments_as_with_10_000(plant):
    original = plant.fragment(plant.in_use())
    copy_fragment(original, kilns(9))
    plant.ask()
    few_queries, few_steps = measured(plant)
    copy_fragment(original, kilns(9_990))
    many_queries, many_steps = measured(plant)
    assert many_queries == few_queries <= 11
    assert many_steps < few_steps * 3


def test_other_fragments_pad_withheld_only_where_nothing_is_about_the_situation(plant):
    copy_fragment(plant.fragment(plant.in_use()), kilns(9))
    result = plant.ask()
    assert (len(result.guidance), len(result.withheld), result.withheld_omitted) == (1, 0, 9)
    result = plant.ask(equipment_family="press")
    assert (len(result.guidance), len(result.withheld), result.withheld_omitted) == (0, 5, 5)


def test_withheld_stops_at_fifty_with_those_a_person_decides_first(plant):
    quiet = plant.fragment(plant.in_use(near_miss_escalates=False))
    copy_fragment(quiet, [PUMP] * 59)
    loud = plant.in_use()
    result = plant.ask(operating_mode="idle")
    assert (len(result.withheld), result.withheld_omitted) == (50, 11)
    assert result.withheld[0].fragment_id == loud
    assert len(plant.served()) == 61
