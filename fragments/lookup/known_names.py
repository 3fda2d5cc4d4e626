"""What a workspace calls things: its terms, the register's places, and the values in use."""

from collections import defaultdict
from functools import cached_property, lru_cache
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from audit.db import prepared
from audit.models import Workspace
from fragments.conditions import fields
from fragments.conditions.values import normalise
from fragments.conditions.vocabulary import EVERY_FIELD, Vocabulary
from fragments.models import Asset, ConditionValue, NamesEdition, VocabularyEdition
from fragments.terms import vocabulary_at

MOST_IN_USE = 5_000  # values of one field. A plant with more machines than that has a register
_NUMEROUS = ("equipment_id", "material_lot")


class KnownNames:
    """One edition of them. Each part is read when it is first wanted."""

    def __init__(self, workspace_id: str, vocabulary: Vocabulary, *, has_rows: bool) -> None:
        self.workspace_id, self.vocabulary, self._has_rows = workspace_id, vocabulary, has_rows
        self._spellings: dict[str, dict[str, str]] = {}

    @property
    def field_names(self) -> set[str]:
        return {*fields.NAMED, *self._with_terms, *self._in_use[0]} - {"risk_class", EVERY_FIELD}

    @property
    def units(self) -> dict[str, list[str]]:
        """For each reading that a range tests, the units of those ranges."""
        return self._in_use[1]

    @property
    def has_register(self) -> bool:
        return bool(self._places)

    def spellings(self, field: str) -> dict[str, str]:
        """From each known spelling, normalised, to the value as the plant writes it.

        It leaves out the register's ids. A term for every field is here if the field uses it.
        """
        if field not in self._spellings and field in self.field_names:
            terms = self.vocabulary[field]
            own = (n for d in terms.definitions if d.field == field for n in (d.term, *d.parents))
            used = [*own, *self._places.get(field, ()), *self._in_use[0].get(field, ())]
            written = {normalise(one): one for one in reversed(used)}
            meant = {kind for key in written for kind in terms.kinds(key)}
            self._spellings[field] = {
                key: terms.written(written.get(key, key)) for key in sorted(terms.spellings(meant))
            }
        return self._spellings.get(field, {})

    def is_listed(self, field: str) -> bool:
        """Whether the plant keeps a list of this field's values, as terms or in the register."""
        if field in self._with_terms or field in self.vocabulary.closed or field in self._places:
            return True
        return EVERY_FIELD in self._with_terms and any(
            map(self.vocabulary[field].knows, self.spellings(field))
        )

    @cached_property
    def _with_terms(self) -> set[str]:
        return {one.field for one in self.vocabulary.definitions}

    @cached_property
    def _places(self) -> dict[str, list[str]]:
        assets = Asset.objects.filter(workspace=self.workspace_id)
        if not (self._has_rows and (rows := list(assets.values_list(*Asset.FILLS).distinct()))):
            return {}
        columns = zip(Asset.FILLS, zip(*rows, strict=True), strict=True)
        places = {name: sorted(set(values) - {""}) for name, values in columns if any(values)}
        return {"equipment_id": [], **places}

    @cached_property
    def _in_use(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        values: dict[str, list[str]] = defaultdict(list)
        units: dict[str, list[str]] = defaultdict(list)
        columns = ("field", "value", "is_range")
        rows = ConditionValue.objects.filter(workspace=self.workspace_id).order_by(*columns)
        parts = [rows.exclude(field__in=_NUMEROUS), *(rows.filter(field=f) for f in _NUMEROUS)]
        for part in parts if self._has_rows else ():
            for field, value, is_range in part.values_list(*columns).distinct()[:MOST_IN_USE]:
                (units if is_range else values)[field].append(value)
        return dict(values), dict(units)


def names_of(workspace_id: str) -> KnownNames:
    """One query when nothing has changed, and never stale."""
    ((_, terms_token, names_token),) = _tokens(workspace_id)
    return _edition(workspace_id, terms_token, names_token)


@prepared.select
def _tokens(workspace_id: str) -> QuerySet:
    editions = (m.objects.filter(pk=OuterRef("pk")) for m in (VocabularyEdition, NamesEdition))
    tokens = (Subquery(edition.values("token")) for edition in editions)
    return Workspace.objects.filter(pk=workspace_id).order_by().values_list("pk", *tokens)


@lru_cache(maxsize=16)
def _edition(workspace_id: str, terms_token: UUID | None, names_token: UUID | None) -> KnownNames:
    vocabulary = vocabulary_at(workspace_id, terms_token)
    return KnownNames(workspace_id, vocabulary, has_rows=names_token is not None)
