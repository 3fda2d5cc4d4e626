"""The database's own full-text search: FTS5 on SQLite, and tsvector on PostgreSQL.

A migration makes the tables, triggers and indexes. Words come from `index.query_words`, so they
hold only letters and digits, and they are always sent as parameters.
"""

# ruff: noqa: S608 - only our own table and column names are put into the statements

import json
from collections.abc import Iterator, Mapping, Sequence
from math import log
from typing import Any, Protocol

from django.db import connection, transaction

from fragments.stores.models import IndexedSection, Store
from fragments.stores.scope import Scope

_SECTIONS = IndexedSection._meta.db_table


class Engine(Protocol):
    def shares(self, scope: Scope, store: Store, words: Sequence[str]) -> dict[str, float]:
        """For each word, about what share of the store's sections hold it."""

    def newest(
        self, scope: Scope, store: Store, words: Sequence[str], limit: int, *, every: bool = False
    ) -> dict[int, int]:
        """The keys of sections in scope with any of the words, or every one, and `scoped_by`."""

    def scores(
        self, store: Store, shares: Mapping[str, float], keys: list[int]
    ) -> dict[int, float]:
        """How well each of these sections matches the words of `shares`, if it does at all."""

    def held(self, store: Store, words: Sequence[str], key: int) -> list[str]:
        """Those of the words that one section holds."""


def engine() -> Engine:
    return Fts5() if connection.vendor == "sqlite" else TextSearch()


class Fts5:
    """A table for each store, or a word that fills the cases would seem common in procedures."""

    _PAGES_A_STEP = 200
    _LONGEST_STRUCTURE = 3_000  # in bytes, of which each level takes at least two

    def shares(self, scope: Scope, store: Store, words: Sequence[str]) -> dict[str, float]:
        table = self._table(store)
        counts = _rows(
            f"SELECT value, (SELECT count(*) FROM {table} WHERE {table} MATCH json_quote(value)), "
            f"(SELECT count(*) FROM {table}_docsize) FROM json_each(%s)",
            [json.dumps(list(words))],
        )
        return {word: count / total for word, count, total in counts if count}

    def newest(
        self, scope: Scope, store: Store, words: Sequence[str], limit: int, *, every: bool = False
    ) -> dict[int, int]:
        table, (fits, values) = self._table(store), _in_scope(scope, store)
        # Each match is looked up by its key. SQLite would rather scan the scope for each.
        return dict(
            _rows(
                f"SELECT id, scoped_by FROM {table} CROSS JOIN {_SECTIONS} "
                f"INDEXED BY sections_newest_first WHERE id = {table}.rowid AND {table} MATCH %s "
                f"AND {fits} ORDER BY {table}.rowid DESC LIMIT %s",
                [self._query(words, "AND" if every else "OR"), *values, limit],
            )
        )

    def scores(
        self, store: Store, shares: Mapping[str, float], keys: list[int]
    ) -> dict[int, float]:
        table = self._table(store)
        # The plus keeps this to one search. Without it, bm25 would count each word for each key.
        return dict(
            _rows(
                f"SELECT rowid, -bm25({table}, 3, 1) FROM {table} WHERE {table} MATCH %s "
                "AND rowid BETWEEN %s AND %s AND +rowid IN (SELECT value FROM json_each(%s))",
                [self._query(list(shares), "OR"), min(keys), max(keys), json.dumps(keys)],
            )
        )

    def held(self, store: Store, words: Sequence[str], key: int) -> list[str]:
        table = self._table(store)
        found = _rows(
            f"SELECT value FROM json_each(%s) WHERE EXISTS (SELECT 1 FROM {table} "
            f"WHERE {table} MATCH json_quote(value) AND {table}.rowid = %s)",
            [json.dumps(list(words)), key],
        )
        return [word for (word,) in found]

    def awaits_purge(self, store: Store) -> bool:
        """Triggers count each store's deleted sections, and a purge notes how many it covered."""
        behind = "SELECT 1 FROM fragments_deletions WHERE store = %s AND deleted > purged"
        return bool(_rows(behind, [store.value]))

    def purge(self, store: Store) -> Iterator[None]:
        """Drops deleted words, which FTS5 only marks. Others may write wherever this yields."""
        if not self.awaits_purge(store):
            return
        ((deleted,),) = _rows(
            "SELECT deleted FROM fragments_deletions WHERE store = %s", [store.value]
        )
        if self._can_merge(store):
            pages = -self._PAGES_A_STEP  # a negative size starts a merge of every segment
            while self._merged(store, pages):
                pages = self._PAGES_A_STEP
                yield
        else:
            self.rebuild(store)
        _rows("UPDATE fragments_deletions SET purged = %s WHERE store = %s", [deleted, store.value])

    @transaction.atomic
    def rebuild(self, store: Store) -> None:
        """Indexes every section again, in one step. It works on a broken index too."""
        table = self._table(store)
        # A broken index cannot even be opened, until its structure record is an empty one.
        _rows(f"REPLACE INTO {table}_data VALUES (10, zeroblob(7))", [])
        _rows(f"INSERT INTO {table} ({table}) VALUES ('delete-all')", [])
        _rows(
            f"INSERT INTO {table} (rowid, heading, body) SELECT id, heading, body "
            f"FROM {_SECTIONS} NOT INDEXED WHERE store = %s ORDER BY id",
            [store.value],
        )

    def _can_merge(self, store: Store) -> bool:
        """Reads the index's structure record, which lists its levels and the segments on each.

        Before SQLite 3.41 each merge of every segment adds levels for good, and an index of over
        2,000 is "malformed". On any version, a merge drops the marks of deleted words only if it
        writes to the last level. That is not certain while the last level is empty, in which case
        the record ends in two zeros.
        """
        ((record,),) = _rows(f"SELECT block FROM {self._table(store)}_data WHERE id = 10", [])
        return len(record) <= self._LONGEST_STRUCTURE and not record.endswith(b"\0\0")

    def _merged(self, store: Store, pages: int) -> bool:
        """A step that changes fewer than two rows found nothing left to do."""
        table = self._table(store)
        ((before,),) = _rows("SELECT total_changes()", [])
        _rows(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', %s)", [pages])
        ((after,),) = _rows("SELECT total_changes()", [])
        return bool(after - before >= 2)

    @staticmethod
    def _table(store: Store) -> str:
        return f"fragments_fts_{store.value}"

    @staticmethod
    def _query(words: Sequence[str], operator: str) -> str:
        return f" {operator} ".join(f'"{word}"' for word in words)


class TextSearch:
    """`ts_rank` knows nothing of how rare a word is, so each word's rank is weighted as in BM25."""

    _SAMPLE = 1_000
    _MATCHES = "vector @@ to_tsquery('metis_words', %s)"

    def shares(self, scope: Scope, store: Store, words: Sequence[str]) -> dict[str, float]:
        """From a sample, which an index on the remainder spreads over the whole store."""
        counts = ", ".join([f"count(*) FILTER (WHERE {self._MATCHES})"] * len(words))
        ((total, *found),) = _rows(
            f"SELECT count(*), {counts} FROM (SELECT vector FROM {_SECTIONS} "
            "WHERE workspace_id = %s AND store = %s ORDER BY id %% 97 LIMIT %s) AS sample",
            [*words, scope.workspace_id, store.value, self._SAMPLE],
        )
        return {word: (n + 0.5) / (total + 1) for word, n in zip(words, found, strict=True)}

    def newest(
        self, scope: Scope, store: Store, words: Sequence[str], limit: int, *, every: bool = False
    ) -> dict[int, int]:
        fits, values = _in_scope(scope, store)
        return dict(
            _rows(
                f"SELECT id, scoped_by FROM {_SECTIONS} WHERE {self._MATCHES} AND {fits} "
                "ORDER BY id DESC LIMIT %s",
                [(" & " if every else " | ").join(words), *values, limit],
            )
        )

    def scores(
        self, store: Store, shares: Mapping[str, float], keys: list[int]
    ) -> dict[int, float]:
        one = "%s * ts_rank('{0.5, 0, 0, 1}', vector, to_tsquery('metis_words', %s))"
        weighted = [part for word, share in shares.items() for part in (-log(share), word)]
        found = _rows(
            f"SELECT id, {' + '.join([one] * len(shares))}, length(vector) FROM {_SECTIONS} "
            "WHERE id = ANY(%s::bigint[])",
            [*weighted, f"{{{','.join(map(str, keys))}}}"],
        )
        usual = sum(length for *_, length in found) / max(len(found), 1)
        return {key: rank / (0.75 + 0.25 * size / usual) for key, rank, size in found if rank > 0}

    def held(self, store: Store, words: Sequence[str], key: int) -> list[str]:
        found = _rows(
            f"SELECT word FROM {_SECTIONS}, unnest(%s::text[]) AS word "
            "WHERE id = %s AND vector @@ to_tsquery('metis_words', word)",
            [list(words), key],
        )
        return [word for (word,) in found]


def _in_scope(scope: Scope, store: Store) -> tuple[str, list[Any]]:
    tests = [f"{name} IN ({', '.join(['%s'] * len(keys))})" for name, keys in scope.keys.items()]
    keys = [key for some in scope.keys.values() for key in some]
    fits = " AND ".join(["workspace_id = %s", "store = %s", *tests])
    return fits, [scope.workspace_id, store.value, *keys]


def _rows(statement: str, values: list[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())
