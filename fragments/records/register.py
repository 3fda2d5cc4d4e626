"""Look-ups in the asset register, whose cost follows what is asked and not the register's size."""

from collections.abc import Collection, Iterator
from typing import TypeVar

from django.db.models import QuerySet

from audit.refusals import InvalidInput, quoted
from fragments.conditions.vocabulary import EVERY_FIELD, normalise
from fragments.models import Asset, Term
from fragments.quorum.kinds import Columns, Edit

T = TypeVar("T")

IN_A_QUERY = 500
_LOOP_SHOWN = 6


def rows(workspace_id: str, keys: Collection[str], *columns: str) -> dict[str, Columns]:
    register = Asset.objects.filter(workspace=workspace_id).values("key", *columns)
    return {
        row.pop("key"): row for some in in_batches(keys) for row in register.filter(key__in=some)
    }


def instances(workspace_id: str, keys: Collection[str]) -> dict[str, Asset]:
    register = Asset.objects.filter(workspace=workspace_id)
    return {row.key: row for some in in_batches(keys) for row in register.filter(key__in=some)}


def ever_registered(workspace_id: str, keys: set[str]) -> set[str]:
    """Those that name a machine which is registered or once was, by any name that it has had.

    Otherwise one reviewer could remove a machine or its alias, and then add it back as new.
    """
    stems = set(map(Asset.stem_of, keys))
    terms = Term.history.filter(workspace_id=workspace_id, field__in=["equipment_id", EVERY_FIELD])
    synonyms = [
        names
        for term, aliases in (terms.values_list("term", "aliases") if keys else ())
        if (names := {Asset.stem_of(normalise(name)) for name in (term, *aliases)}) & stems
    ]
    # The workspace is compared here, so that the database has only the one index to choose.
    history = Asset.history.order_by().values_list("workspace_id", "stem")
    registered = {
        stem
        for some in in_batches(stems.union(*synonyms))
        for workspace, stem in history.filter(stem__in=some)
        if workspace == workspace_id
    }
    known = registered.union(*(names for names in synonyms if names & registered))
    return {key for key in keys if Asset.stem_of(key) in known}


def refuse_loops(workspace_id: str, edits: list[Edit]) -> None:
    """No asset may be a part of itself. A parent need not be registered."""
    written = {edit.key: edit.after["parent"] if edit.after else "" for edit in edits}
    reached = set(written)
    while reached := {normalise(written[key]) for key in reached if written[key]}.difference(
        written
    ):
        stored = rows(workspace_id, reached, "parent")
        written |= {key: stored[key]["parent"] if key in stored else "" for key in reached}
    sound = {""}
    for edit in edits:
        path, key = dict[str, None](), edit.key
        while key not in sound:
            if key in path:
                raise _loop([written[one] for one in list(path)[list(path).index(key) :]])
            path[key], key = None, normalise(written[key])
        sound.update(path)


def parts_of(workspace_id: str, equipment_id: str) -> QuerySet[Asset]:
    """The assets that name this one as their parent, however they spell it."""
    register, key = Asset.objects.filter(workspace=workspace_id), normalise(equipment_id)
    parents = register.values_list("parent", flat=True).distinct()
    return register.filter(parent__in=[name for name in parents if normalise(name) == key])


def _loop(names: list[str]) -> InvalidInput:
    shown = " is part of ".join(map(quoted, [names[-1], *names][:_LOOP_SHOWN]))
    rest = ", and so on" if len(names) >= _LOOP_SHOWN else ""
    return InvalidInput(f"makes a loop: {shown}{rest}. Change one of them.", field="parent")


def in_batches(values: Collection[T]) -> Iterator[list[T]]:
    listed = list(values)
    return (listed[start : start + IN_A_QUERY] for start in range(0, len(listed), IN_A_QUERY))
