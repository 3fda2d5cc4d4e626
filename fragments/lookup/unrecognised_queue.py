"""The reviewers' queue of the values that agents give most often and the plant does not know.

It is counted from the situations on the chain, so a retrieval writes nothing more for it.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from audit.chain.recording import recording
from audit.db.upkeep import writers_queue
from audit.doors.arguments import Offset
from audit.doors.verbs import parse, verb
from audit.models import Chain, Entry, Workspace
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound
from fragments import assets, events, terms
from fragments.conditions.matching import flattened
from fragments.conditions.placeholders import is_placeholder
from fragments.conditions.validation import Value
from fragments.conditions.vocabulary import Definition, as_list, normalise
from fragments.lookup import free_text, known_names
from fragments.lookup.known_names import KnownNames, names_of
from fragments.models import Asset, UnrecognisedCursor, UnrecognisedValue
from fragments.quorum.submission import Saved

MOST_KEPT = 500
KEPT = timedelta(days=90)
MOST_SEARCHED = 20_000  # entries in one go. Older ones are skipped: the queue needs no exact count
LONGEST_NAME, MOST_WORDS = 64, 6

Counted = dict[tuple[str, str], UnrecognisedValue]


def catch_up(workspace: Workspace) -> None:
    """Count the new retrievals, and drop what has become known or is no longer given."""
    cursor = UnrecognisedCursor.objects.filter(pk=workspace.pk)
    start = cursor.values_list("length", flat=True).first() or 0
    length = Chain.objects.get(pk=workspace.pk).length
    if start >= length:
        return
    rows = UnrecognisedValue.objects.filter(workspace=workspace)
    counted: Counted = {(row.field, row.key): row for row in rows}
    given = set()
    for field, value, at in _given(workspace, max(start, length - MOST_SEARCHED), length):
        new = {"workspace": workspace, "field": field, "value": value, "key": normalise(value)}
        if (key := (field, normalise(value))) not in counted:
            counted[key] = UnrecognisedValue(**new)
        counted[key].times, counted[key].last_seen = counted[key].times + 1, at
        given.add(key)
    kept = _worth_keeping(names_of(workspace.pk), counted)
    with writers_queue(f"unrecognised values of {workspace.pk}"), transaction.atomic():
        cursor.bulk_create([UnrecognisedCursor(workspace=workspace)], ignore_conflicts=True)
        if cursor.filter(length=start).update(length=length):  # or another process has counted them
            rows.filter(
                pk__in=[r.pk for k, r in counted.items() if r.pk and k not in kept]
            ).delete()
            changed = [counted[key] for key in given & kept]
            rows.bulk_update([row for row in changed if row.pk], ["times", "last_seen"])
            rows.bulk_create([row for row in changed if not row.pk])


@verb
def make_alias(actor: Actor, /, *, value_id: Offset, of: Value) -> Saved:
    """Make the value another name for a known one. If that widens, it waits for the quorum."""
    row = _find(actor, value_id)
    names = names_of(actor.workspace.pk)
    known, key = names.vocabulary[row.field], normalise(of)
    asset = Asset.objects.filter(workspace=actor.workspace, key=key).first()
    if row.field == "equipment_id" and asset:
        of = asset.equipment_id
    elif not (known.knows(key) or key in names.spellings(row.field)):
        meant = known_names.nearest(names, row.field, of)
        hint = f"did you mean {meant[0]}?" if meant else "add it as a term or an asset first."
        raise NotFound(f"is not a known value either; {hint}", field="of")
    stored = (one for one in known.definitions if key in one.spellings)
    one = next(stored, Definition(row.field, names.spellings(row.field).get(key, of)))
    term = {**vars(one), "field": one.field or None, "aliases": [*one.aliases, row.value]}
    return terms.save_terms(actor, terms=[parse(terms.TermInput, term)])


@verb
def make_term(actor: Actor, /, *, value_id: Offset, kind_of: Value | None = None) -> Saved:
    """Make the value a term of its field. If that widens, it waits for the quorum."""
    row = _find(actor, value_id)
    term = {"term": row.value, "field": row.field, "parents": [kind_of] if kind_of else []}
    return terms.save_terms(actor, terms=[parse(terms.TermInput, term)], replace=False)


@verb
def make_asset(
    actor: Actor,
    /,
    *,
    value_id: Offset,
    equipment_family: Value | None = None,
    line: Value | None = None,
    area: Value | None = None,
    site: Value | None = None,
) -> Saved:
    """Register the value as a machine. If it was once one, that may wait for the quorum."""
    row = _find(actor, value_id)
    if row.field != "equipment_id":
        raise Conflict(f"Only equipment can be an asset, and this value was given as {row.field}.")
    places = {"equipment_family": equipment_family, "line": line, "area": area, "site": site}
    asset = assets.AssetInput(equipment_id=row.value, **places)
    return assets.save_assets(actor, assets=[asset], replace=False)


@verb
def dismiss_value(actor: Actor, /, *, value_id: Offset) -> None:
    """Take the value out of the queue. Agents are still told that it is unrecognised."""
    with recording(actor) as record:
        row = _find(actor, value_id)
        if row.closed_at:
            raise Conflict("That value is dismissed already.")
        UnrecognisedValue.objects.filter(pk=row.pk).update(closed_at=record.now)
        record.event(events.VOCABULARY_VALUE_DISMISSED, value=row.pk, times=row.times)


def _find(actor: Actor, value_id: int) -> UnrecognisedValue:
    actor.require(Role.REVIEWER)
    for row in UnrecognisedValue.objects.filter(workspace=actor.workspace, pk=value_id):
        return row
    raise NotFound("That value is no longer in the queue.")


def _given(workspace: Workspace, start: int, end: int) -> Iterator[tuple[str, str, datetime]]:
    entries = Entry.objects.filter(workspace=workspace, seq__range=(start, end - 1))
    marked = entries.filter(text__contains='"unrecognised":').only("seq", "text", "at")
    found = {entry.seq: (entry.facts, entry.at) for entry in marked.order_by("seq").iterator()}
    free_text.put_back(workspace.pk, {seq: facts for seq, (facts, _) in found.items()})
    for facts, at in found.values():
        given = flattened(facts.get("context", {}))
        for field in facts.get("unrecognised", ()):
            for value in filter(_is_a_name, set(as_list(given.get(field, [])))):
                yield field, value, at


def _is_a_name(value: str) -> bool:
    """A sentence or an address is no term in the making, and may be about a person."""
    is_short = len(value) <= LONGEST_NAME and len(normalise(value).split("_")) <= MOST_WORDS
    return is_short and value.isprintable() and "@" not in value and "human:" not in value


def _worth_keeping(names: KnownNames, counted: Counted) -> set[tuple[str, str]]:
    """Half the room is for the most frequent, and half gives the newest time to be counted."""
    ids = [key for field, key in counted if field == "equipment_id"]
    rows = Asset.objects.filter(workspace=names.workspace_id)
    registered = {
        key
        for at in range(0, len(ids), assets.AT_ONCE)
        for key in rows.filter(key__in=ids[at : at + assets.AT_ONCE]).values_list("key", flat=True)
    }
    since = timezone.now() - KEPT
    unknown = [
        row
        for row in counted.values()
        if row.last_seen > since
        and not known_names.is_known(names, row.field, row.value, registered)
        and not is_placeholder(row.field, row.key, names.vocabulary[row.field])
    ]
    waiting = sorted((row for row in unknown if not row.closed_at), key=lambda row: -row.times)
    frequent, rest = waiting[: MOST_KEPT // 2], waiting[MOST_KEPT // 2 :]
    newest = sorted(rest, key=lambda row: row.last_seen, reverse=True)[: MOST_KEPT // 2]
    dismissed = [row for row in unknown if row.closed_at]
    return {(row.field, row.key) for row in (*frequent, *newest, *dismissed)}
