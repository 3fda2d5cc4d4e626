from datetime import timedelta

import pytest
from django.db import connection
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.db import prepared
from audit.models import Entry
from fragments.models import Fragment
from tests.plant import Plant, sql


def entries(workspace_id, columns, since):
    wanted = {f"{name}__in": values for name, values in columns.items()}
    rows = Entry.objects.filter(workspace=workspace_id, at__gt=since, **wanted)
    return rows.order_by("seq").values_list("seq", "action", "at")


@pytest.mark.parametrize("count", range(7))
@pytest.mark.both_databases
def test_a_prepared_query_answers_as_the_orm_does_for_each_new_argument(plant, count):
    other, fetch = Plant("wsp_other"), prepared.select(entries)
    long_ago, middle = timezone.now() - timedelta(days=1), plant.entries()[3].at
    methods = ["task.create", "participant.join", "it's 100% ?", "%s"]
    for workspace, first, since in ((plant, 0, long_ago), (other, 5, long_ago), (plant, 2, middle)):
        columns = {"seq": list(range(first, first + count)), "method": methods}
        arguments = (workspace.workspace.pk, columns, since)
        assert fetch(*arguments) == list(entries(*arguments))
    assert bool(fetch(plant.workspace.pk, {"seq": list(range(count))}, long_ago)) == bool(count)


@pytest.mark.both_databases
def test_it_compiles_once_and_reads_every_time(plant):
    built = []

    @prepared.select
    def numbered(number):
        built.append(number)
        return Fragment.objects.select_related("revision", "consent").filter(number=number)

    assert numbered(1) == []
    stored = plant.fragment(plant.in_use())
    with CaptureQueriesContext(connection) as queries:
        (found,) = numbered(1)
        parts = found.parts
    assert (len(built), len(queries)) == (1, 1)
    assert list(map(model_to_dict, parts)) == list(map(model_to_dict, stored.parts))
    assert [part.digest() for part in parts] == [part.digest() for part in stored.parts]


@pytest.mark.both_databases
def test_a_row_is_derived_again_only_when_a_column_differs(plant):
    derived = []

    def state_of(fragment):
        derived.append(fragment.state)
        return fragment.state

    @prepared.select_as(state_of, kept=4)
    def numbered(number):
        return Fragment.objects.filter(number=number)

    plant.in_use()
    assert numbered(1) + numbered(1) == ["advisory", "advisory"]
    sql("UPDATE fragments_fragment SET state = 'held'")
    assert numbered(1) + numbered(1) == ["held", "held"]
    assert derived == ["advisory", "held"]
