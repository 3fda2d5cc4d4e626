"""Queries that are compiled once, for the calls that an agent makes before every action.

Building a queryset and compiling it costs ten times what the database takes to answer. Here only
the SQL is kept, never a row, and every statement still goes through Django's own cursor.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache, wraps
from itertools import count
from typing import Any, ParamSpec

from django.core.exceptions import EmptyResultSet
from django.db import connection, models
from django.db.models import query

P = ParamSpec("P")


def select(build: Callable[P, models.QuerySet]) -> Callable[P, list[Any]]:
    """Turns a function that builds a queryset into one that fetches it: instances, or tuples.

    It is called once for each shape of arguments, with placeholders for the values, so it must
    only hand them to lookups. A value is text, a whole number, a time, or a list or dict of those.
    """

    @lru_cache(maxsize=128)
    def compiled(shapes: tuple) -> _Select | None:
        places = count()
        with_placeholders: Callable[..., models.QuerySet] = build
        try:
            return _Select(with_placeholders(*(_placeholders(shape, places) for shape in shapes)))
        except EmptyResultSet:
            return None

    @wraps(build)
    def fetch(*arguments: P.args, **_: P.kwargs) -> list[Any]:
        values: list[Any] = []
        select = compiled(tuple(_shape(one, values) for one in arguments))
        return select.fetch(values) if select else []

    return fetch


def insert(rows: Sequence[models.Model]) -> None:
    """As `bulk_create`, for a model that is not governed. The rows are not told their ids."""
    if rows:
        sql, fields = _insert(type(rows[0]))
        with connection.cursor() as cursor:
            for start in range(0, len(rows), 100):
                batch = rows[start : start + 100]
                marks = ",".join([f"({','.join(['%s'] * len(fields))})"] * len(batch))
                cursor.execute(sql + marks, [v for row in batch for v in _saved(row, fields)])


def update(row: models.Model, *names: str) -> None:
    """As `save(update_fields=names)`, for a model that is not governed."""
    sql, fields = _update(type(row), names)
    with connection.cursor() as cursor:
        cursor.execute(sql, _saved(row, fields))


class _Placeholder(models.Expression):
    def __init__(self, place: int) -> None:
        super().__init__(output_field=models.Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any]]:
        return "%s", (self,)


def _shape(value: Any, values: list[Any]) -> Any:
    """Adds to `values`, in the order in which `_placeholders` numbers them."""
    if isinstance(value, dict):
        return tuple((name, _shape(part, values)) for name, part in value.items())
    if isinstance(value, list):
        # Repeating the last value up to a power of two keeps the shapes few.
        size = 1 << (len(value) - 1).bit_length() if value else 0
        values += value + value[-1:] * (size - len(value))
        return size
    is_time = isinstance(value, datetime)
    values.append(connection.ops.adapt_datetimefield_value(value) if is_time else value)
    return None


def _placeholders(shape: Any, places: Iterator[int]) -> Any:
    if isinstance(shape, tuple):
        return {name: _placeholders(part, places) for name, part in shape}
    if isinstance(shape, int):
        return [_Placeholder(next(places)) for _ in range(shape)]
    return _Placeholder(next(places))


class _Select:
    """What Django's `ModelIterable` does, with the part that never changes done once."""

    def __init__(self, queryset: models.QuerySet) -> None:
        self.compiler: Any = queryset.query.get_compiler(connection.alias)
        self.sql, self.params = self.compiler.as_sql()
        select, info = self.compiler.select, self.compiler.klass_info
        self.converters = self.compiler.get_converters([column for column, *_ in select])
        self.model = None if queryset.query.values_select else queryset.model
        if self.model:
            self.own = slice(info["select_fields"][0], info["select_fields"][-1] + 1)
            self.names = [column.target.attname for column, *_ in select[self.own]]
            self.related = vars(query)["get_related_populators"](info, select, connection.alias)

    def fetch(self, values: list[Any]) -> list[Any]:
        params = [values[p.place] if type(p) is _Placeholder else p for p in self.params]
        with connection.cursor() as cursor:
            cursor.execute(self.sql, params)
            rows = cursor.fetchall()
        if self.converters:
            rows = self.compiler.apply_converters(rows, self.converters)
        return list(map(self._instance if self.model else tuple, rows))

    def _instance(self, row: Any) -> models.Model:
        assert self.model  # noqa: S101 - for the type checker
        instance: models.Model = self.model.from_db("default", self.names, row[self.own])
        for populator in self.related:
            populator.populate(row, instance)
        for name, place in self.compiler.annotation_col_map.items():
            setattr(instance, name, row[place])
        return instance


@cache
def _insert(model: type[models.Model]) -> tuple[str, list[Any]]:
    quoted = connection.ops.quote_name
    fields: list[Any] = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(quoted(field.column) for field in fields)
    return f"INSERT INTO {quoted(model._meta.db_table)} ({columns}) VALUES ", fields  # noqa: S608 - only the model's own names


@cache
def _update(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    quoted = connection.ops.quote_name
    fields: list[Any] = [*map(model._meta.get_field, names), model._meta.pk]
    *changes, key = (f"{quoted(field.column)} = %s" for field in fields)
    return f"UPDATE {quoted(model._meta.db_table)} SET {', '.join(changes)} WHERE {key}", fields  # noqa: S608 - only the model's own names


def _saved(row: models.Model, fields: list[Any]) -> list[Any]:
    return [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]
