"""SQLite's search index drops deleted words, and no amount of purging wears it out."""

import random

import pytest
from django.db import connection

from fragments.models import IndexedSection
from fragments.stores import index
from fragments.stores.fulltext import Fts5
from fragments.stores.models import Store
from tests.plant import sql
from tests.retrieval.test_task_context import save

pytestmark = pytest.mark.only_on("sqlite")

TABLE = "fragments_fts_episodic"


def rows(statement, *values):
    with connection.cursor() as cursor:
        return cursor.execute(statement, values).fetchall()


class Sections:
    """Writes sections straight to their table, since a verb is too slow for thousands of rounds."""

    def __init__(self, plant):
        save(plant, "episodic", "WO-1")
        self.row = IndexedSection.objects.values().get()
        IndexedSection.objects.all().delete()
        self.last = 0

    def add(self, *texts):
        first, self.last = self.last + 1, self.last + len(texts)
        IndexedSection.objects.bulk_create(
            IndexedSection(**self.row | {"id": key, "heading": "", "body": text})
            for key, text in enumerate(texts, first)
        )
        return self.last

    def remove(self, key):
        sql("DELETE FROM fragments_indexedsection WHERE id = %s", key)


def purge():
    list(Fts5().purge(Store.EPISODIC))


def found(word):
    return [key for (key,) in rows(f"SELECT rowid FROM {TABLE}(%s)", word)]


def index_holds(word):
    """A word is stored without the first letters that it shares with the one before."""
    return any(word[-6:].encode() in block for (block,) in rows(f"SELECT block FROM {TABLE}_data"))


def test_thousands_of_purges_leave_the_index_whole(plant):
    sections = Sections(plant)
    kept = sections.add("pump")
    for _ in range(2_100):
        sections.remove(sections.add("valve"))
        purge()
    assert (found("pump"), found("valve")) == ([kept], [])
    sql(f"INSERT INTO {TABLE} ({TABLE}) VALUES ('integrity-check')")


def test_a_sweep_rewrites_nothing_unless_something_was_deleted(plant):
    sections = Sections(plant)
    index.finish_purging()
    for _ in range(3):
        sections.add("pump")
    before = rows("SELECT total_changes()")
    index.finish_purging()
    assert rows("SELECT total_changes()") == before


@pytest.mark.parametrize("seed", range(4))
def test_deleted_words_leave_whatever_is_written_before_and_during_the_purge(
    plant, monkeypatch, seed
):
    monkeypatch.setattr(Fts5, "_PAGES_A_STEP", 1)
    chance, sections, live = random.Random(seed), Sections(plant), {}

    def write():
        word = "".join(chance.choices("bcdfghjkmnpqrtvwxz", k=14))
        filler = [str(chance.random()) for _ in range(chance.choice([0] * 9 + [300 * seed]))]
        live[sections.add(" ".join([word, *filler]))] = word

    def remove(count):
        for key in chance.sample(sorted(live), min(count, len(live))):
            sections.remove(key)
            yield live.pop(key)

    for _ in range(100):
        gone = []
        for _ in range(chance.choice([1, 1, 2, 20])):
            write()
            gone += remove(chance.choice([0, 0, 1, 1, 1, 9]))
        for step, _ in enumerate(Fts5().purge(Store.EPISODIC)):
            for _ in range(chance.choice([0, 3]) if step < 3 else 0):
                write()
        assert not any(map(index_holds, gone))
    assert all(found(word) == [key] for key, word in live.items())


def test_what_is_deleted_during_a_purge_is_left_for_the_next(plant):
    sections = Sections(plant)
    pump = " ".join(["pump", *map(str, range(5_000))])  # or the index would be rebuilt in one step
    keys = [sections.add(text) for text in (pump, "quokkaz", "wombatz")]
    purge()
    sections.remove(keys[1])
    steps = Fts5().purge(Store.EPISODIC)
    next(steps)
    sections.remove(keys[2])
    list(steps)
    index.finish_purging()
    assert not index_holds("wombatz")
    assert found("pump") == keys[:1]
