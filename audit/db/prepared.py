"""Queries that are compiled once, for the calls that an agent makes before every action.

Building a queryset and compiling it costs ten times what the database takes to answer. Only
this module and `sending` lean on the insides of Django's compiler and connections.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache, wraps
from itertools import count
from typing import Any, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState

from audit.db import sending

P = ParamSpec("P")
T = TypeVar("T")
_ROWS_AN_INSERT = 16


def select(build: Callable[P, models.QuerySet]) -> Callable[P, list[Any]]:
    """Turns a function that builds a queryset into one that fetches it: instances, or tuples.

    It is called once for each shape of arguments, with placeholders for the values, so it must
    only hand them to lookups. A value is text, a whole number, a time, or a list or dict of those.
    """
    return _fetching(build, _Select.made)


def select_as(
    derive: Callable[[Any], T], *, kept: int
) -> Callable[[Callable[P, models.QuerySet]], Callable[P, list[T]]]:
    """As `select`, but gives what `derive` makes of each instance.

    That is worked out once for a row that comes back the same in every column, so it must depend
    on nothing else, and nobody may change it. A row that differs at all is derived afresh.
    """

    @lru_cache(maxsize=kept)
    def derived(query: _Select, row: tuple) -> T:
        return derive(*query.made([row]))

    return lambda build: _fetching(build, lambda query, rows: [derived(query, r) for r in rows])


def _fetching(
    build: Callable[P, models.QuerySet], finish: Callable[["_Select", list[tuple]], list[Any]]
) -> Callable[P, list[Any]]:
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
        query = compiled(tuple([_shape(one, values) for one in arguments]))
        return finish(query, query.rows(values)) if query else []

    return fetch


def insert(rows: Sequence[models.Model]) -> None:
    """As `bulk_create`, for models that are not governed. The rows are not told their ids."""
    for model in dict.fromkeys(map(type, rows)):
        alike = [row for row in rows if type(row) is model]
        for start in range(0, len(alike), _ROWS_AN_INSERT):
            batch = alike[start : start + _ROWS_AN_INSERT]
            _write(*_insert(model, len(batch)), batch)


def update(row: models.Model, *names: str) -> None:
    """As `save(update_fields=names)`, for a model that is not governed."""
    _write(*_update(type(row), names), [row])


class _Placeholder(models.Expression):
    def __init__(self, place: int) -> None:
        super().__init__(output_field=models.Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any]]:
        return "%s", (self,)


def _shape(value: Any, values: list[Any]) -> Any:
    """Adds to `values`, in the order in which `_placeholders` numbers them."""
    if isinstance(value, dict):
        return tuple([(name, _shape(part, values)) for name, part in value.items()])
    if isinstance(value, list):
        # Repeating the last value up to a power of two keeps the shapes few.
        size = 1 << (len(value) - 1).bit_length() if value else 0
        values += value + value[-1:] * (size - len(value))
        return size
    if isinstance(value, datetime):
        value = connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(value)
    values.append(value)
    return None


def _placeholders(shape: Any, places: Iterator[int]) -> Any:
    if isinstance(shape, tuple):
        return {name: _placeholders(part, places) for name, part in shape}
    if isinstance(shape, int):
        return [_Placeholder(next(places)) for _ in range(shape)]
    return _Placeholder(next(places))


class _Select:
    def __init__(self, queryset: models.QuerySet) -> None:
        self.compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.params = self.compiler.as_sql()
        columns = [column for column, *_ in self.compiler.select]
        self.converters = self.compiler.get_converters(columns)
        self.make: Callable[[Any], Any] = tuple
        if not queryset.query.values_select:
            self.make = _maker(self.compiler.klass_info, columns, self.compiler.annotation_col_map)

    def rows(self, values: list[Any]) -> Any:
        params = [values[p.place] if type(p) is _Placeholder else p for p in self.params]
        return sending.read(self.sql, params)

    def made(self, rows: Iterable[Any]) -> list[Any]:
        if self.converters:
            rows = self.compiler.apply_converters(rows, self.converters)
        return list(map(self.make, rows))


def _maker(info: Any, columns: list[Any], annotations: dict[str, int]) -> Callable[[Any], Any]:
    """Makes a row's instance, and those of `select_related`, as unpickling does: no `__init__`."""
    model = info["model"]
    places = {columns[n].target.attname: n for n in info["select_fields"]} | annotations
    related = [(one, _maker(one, columns, {})) for one in info.get("related_klass_infos", ())]
    key = places[model._meta.pk.attname]

    def make(row: Any) -> Any:
        if row[key] is None:  # an outer join found nothing
            return None
        instance, state = model.__new__(model), ModelState()
        state.db, state.adding = DEFAULT_DB_ALIAS, False
        instance.__dict__ = {name: row[place] for name, place in places.items()}
        instance._state = state
        for link, make_other in related:
            link["local_setter"](instance, other := make_other(row))
            if other:
                link["remote_setter"](other, instance)
        return instance

    return make


@cache
def _insert(model: type[models.Model], rows: int) -> tuple[str, list[Any]]:
    fields: list[Any] = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    marks = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * rows)
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES {marks}', fields  # noqa: S608 - only the model's own names


@cache
def _update(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields: list[Any] = [*map(model._meta.get_field, names), model._meta.pk]
    *changes, key = (f'"{field.column}" = %s' for field in fields)
    return f'UPDATE "{model._meta.db_table}" SET {", ".join(changes)} WHERE {key}', fields  # noqa: S608 - only the model's own names


def _write(sql: str, fields: list[Any], rows: Sequence[models.Model]) -> None:
    database = connections[DEFAULT_DB_ALIAS]
    values = [f.get_db_prep_save(getattr(row, f.attname), database) for row in rows for f in fields]
    sending.write(sql, values)
