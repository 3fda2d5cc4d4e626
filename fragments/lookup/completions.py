"""What a person may mean by the little that they have typed. It only suggests."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Left, Length, Replace
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from audit.refusals import quoted
from fragments import states
from fragments.conditions import fields
from fragments.conditions.sentences import either, summary
from fragments.conditions.vocabulary import as_list, normalise
from fragments.models import Asset, Fragment, MemoryItem
from fragments.stores.models import Store
from fragments.terms import vocabulary_of

MOST = 8
_MOST_WORDS = 8
_SHOWN = 90  # characters

Suggestions = dict[str, str]  # each value, with a few words about it


def values(workspace_ids: Sequence[str], field: str, typed: str) -> Suggestions:
    """Terms and entries of the register. An alias suggests the term that it stands for."""
    wanted = _squeezed(typed)
    names = _names(workspace_ids, field)
    fitting = sorted(
        (not _squeezed(spelling).startswith(wanted), len(spelling) * bool(wanted), spelling)
        for spelling in names
        if wanted in _squeezed(spelling)
    )
    found = _first(names[spelling] for *_, spelling in fitting)
    if field == "equipment_id":
        found = dict(islice(found.items(), MOST // 2)) | _machines(workspace_ids, typed)
    return _first(found.items())


def unknown(workspace_ids: Sequence[str], field: str, typed: Iterable[str]) -> dict[str, list[str]]:
    """The values that neither the vocabulary nor the register has, each with any near it."""
    names = _names(workspace_ids, field)
    if field not in fields.NAMED and not names:
        return {}  # most readings are numbers, and have no list to be missing from
    missing = {value for value in typed if normalise(value) not in names}
    if field == "equipment_id":
        assets = Asset.objects.filter(workspace__in=workspace_ids)
        keys = set(assets.filter(key__in=map(normalise, missing)).values_list("key", flat=True))
        missing = {value for value in missing if normalise(value) not in keys}
    found: dict[str, list[str]] = {value: [] for value in missing}
    for value in sorted(missing)[:3]:  # each may read the whole register
        near = [names[one][0] for one in get_close_matches(normalise(value), names, cutoff=0.7)]
        if field == "equipment_id":
            near += _machines(workspace_ids, value)
        found[value] = list(dict.fromkeys(near))[:3]
    return found


def warnings(workspace_id: str, context: Mapping[str, Any]) -> list[str]:
    """For a stop or a floor, where a misspelt machine would protect nothing."""
    missing = unknown([workspace_id], "equipment_id", as_list(context.get("equipment_id", [])))
    said = "Neither the register nor the vocabulary has the machine {}. {}"
    return [
        said.format(quoted(one), f"Did you mean {either(near)}?" if near else "Check its spelling.")
        for one, near in sorted(missing.items())
    ]


def fragments(workspace_ids: Sequence[str], typed: str) -> Suggestions:
    """Those that could be superseded, by id or by words. Any in use come first."""
    living: QuerySet[Fragment] = Fragment.objects.filter(workspace__in=workspace_ids)
    living = living.exclude(state__in=states.FINAL)
    if number := Fragment.number_in(typed):
        living = living.filter(number=number)
    else:
        parts = ("revision__title", "revision__account", "revision__conditions")
        living = _having_every_word(living, typed, *parts)
    in_use_first = Case(When(state__in=states.IN_USE, then=0), default=1)
    return {
        one.ref: f"{_short(one.current.account)} "
        f"({one.get_state_display()}; {_short(summary(one.current.conditions))})"
        for one in living.select_related("revision").order_by(in_use_first, "-pk")[:MOST]
    }


def procedures(workspace_ids: Sequence[str], typed: str) -> Suggestions:
    """By source or by words. Those whose source has the text come first."""
    stored = MemoryItem.objects.filter(workspace__in=workspace_ids, store=Store.PROCEDURAL)
    by_source = Case(When(source__icontains=typed, then=0), default=1)
    found = _having_every_word(stored, typed, "source", "content")
    ordered = found.order_by(by_source, Length("source"), "source")
    openings = ordered.values_list("source", Left("content", 2 * _SHOWN))
    return {source: _short(opening) for source, opening in openings[:MOST]}


def _names(workspace_ids: Sequence[str], field: str) -> dict[str, tuple[str, str]]:
    """By normalised spelling, the value to suggest and a few words about it."""
    if field == "risk_class":
        return {risk: (risk, "") for risk in fields.RISK_CLASSES}
    names = {}
    if field in Asset.FILLS:
        assets = Asset.objects.filter(workspace__in=workspace_ids)
        for place in filter(None, assets.values_list(field, flat=True).distinct()):
            names[normalise(place)] = (place, _("In the register"))
    for workspace_id in workspace_ids:
        names |= dict(_terms(workspace_id, field))
    return names


def _terms(workspace_id: str, field: str) -> Iterator[tuple[str, tuple[str, str]]]:
    terms = vocabulary_of(workspace_id)[field]
    known, also = _("In the vocabulary"), _("Also called %s")
    for one in terms.definitions:
        if one.field or field in fields.NAMED:
            yield from ((normalise(p), (terms.written(p), known)) for p in one.parents)
            about = also % _short(", ".join(one.aliases)) if one.aliases else known
            yield from ((spelling, (one.term, about)) for spelling in one.spellings)


def _machines(workspace_ids: Sequence[str], typed: str) -> Suggestions:
    """By id, however it is punctuated, or by the words of the description."""
    squeezed = Replace("key", Value("_"), output_field=TextField())
    assets = Asset.objects.filter(workspace__in=workspace_ids).alias(squeezed=squeezed)
    wanted = _squeezed(typed)
    described = _having_every_word(assets, typed, "description", "equipment_id")
    found = assets.filter(squeezed__contains=wanted) | described
    begins = Case(When(squeezed__startswith=wanted, then=0), default=1)
    return {
        asset.equipment_id: " · ".join(
            filter(None, [asset.description or asset.equipment_family, asset.area])
        )
        for asset in found.order_by(begins, Length("key"), "key")[:MOST]
    }


def _having_every_word(rows: QuerySet, typed: str, *columns: str) -> QuerySet:
    for word in typed.split()[:_MOST_WORDS]:
        rows = rows.filter(Q(*((f"{c}__icontains", word) for c in columns), _connector=Q.OR))
    return rows


def _first(pairs: Iterable[tuple[str, str]]) -> Suggestions:
    return dict(islice(dict(pairs).items(), MOST))


def _squeezed(text: str) -> str:
    return normalise(text).replace("_", "")


def _short(text: str) -> str:
    return Truncator(" ".join(text.split())).chars(_SHOWN)
