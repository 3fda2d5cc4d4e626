"""The child process that documents, logs and long loads are read in."""

import os

import pytest

from audit.refusals import InvalidInput
from metis_site.ops.capped_child import Child, ChildDied


def count_aloud(to, progress):
    for n in range(to):
        print("a library's chatter")
        progress(n, to)
    return os.getpid()


def refuse():
    raise InvalidInput("is wrong.", field="action")


def spin():
    while True:
        pass


def test_results_progress_and_refusals_come_back_from_one_other_process():
    told = []
    with Child() as child:
        process = child.call(count_aloud, 2, progress=lambda *news: told.append(news))
        with pytest.raises(InvalidInput) as refused:
            child.call(refuse)
        assert child.call(os.getpid) == process != os.getpid()
    assert told == [(0, 2), (1, 2)]
    assert (refused.value.field, refused.value.problem) == ("action", "is wrong.")


@pytest.mark.parametrize("work", [[spin], [bytearray, 900_000_000], [os._exit, 1]])
def test_a_child_that_passes_a_cap_or_crashes_is_replaced(work):
    with Child(memory=600_000_000, seconds=0.3) as child:
        with pytest.raises(ChildDied):
            child.call(*work)
        assert child.call(len, "abc") == 3
