"""A situational value that the plant does not know may be anyone's words, or name a person.

So it stays off the chain, which has only a salted digest of it, and out of mail. Identity fields
are ids, and are recorded as they are given.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from django.dispatch import Signal

from audit.chain.digests import new_salt, salted_digest
from audit.chain.governed import once_on_commit
from audit.chain.recording import Recording
from audit.db.upkeep import scrub_write_ahead_log
from fragments.conditions.fields import IDENTITY, NAMED
from fragments.conditions.matching import flattened, nested
from fragments.conditions.units import Quantity
from fragments.conditions.vocabulary import as_list, normalise
from fragments.lookup.known_names import KnownNames
from fragments.models import FreeText, UnrecognisedValue

DIGEST = "free_text"  # the fact of an entry that had some
_IN_A_QUERY = 500

# Sent inside the transaction, with `record` and the normalised `values`, to those who keep copies.
values_erased = Signal()


def fields_in(names: KnownNames, context: Mapping[str, Any]) -> dict[str, Any]:
    """The fields, written flat, that have such a value."""
    return {
        field: given
        for field, given in flattened(context).items()
        if any(is_free(names, field, value) for value in as_list(given))
    }


def is_free(names: KnownNames, field: str, value: str) -> bool:
    key = normalise(value)
    if field in (*IDENTITY, "risk_class") or key in ("", "true", "false"):
        return False
    is_a_reading = field not in NAMED and Quantity.of(value)
    return not (is_a_reading or names.vocabulary[field].knows(key) or key in names.spellings(field))


def without(context: Mapping[str, Any], fields: Iterable[str]) -> dict[str, Any]:
    left_out = set(fields)
    return nested({n: value for n, value in flattened(context).items() if n not in left_out})


def take_out(names: KnownNames, facts: dict[str, Any]) -> FreeText | None:
    """Moves it from a retrieval's facts to a row, which the caller saves with the entry's `seq`."""
    taken: dict[str, Any] = {}
    if fields := fields_in(names, facts["context"]):
        taken["context"], facts["context"] = fields, without(facts["context"], fields)
    if facts["role"] and is_free(names, "role", facts["role"]):
        taken["role"] = facts.pop("role")
    if not taken:
        return None
    text, salt = json.dumps(taken, ensure_ascii=False), new_salt()
    facts[DIGEST] = salted_digest(salt, text)
    return FreeText(workspace_id=names.workspace_id, salt=salt, text=text)


def put_back(workspace_id: str, facts_by_seq: Mapping[int, dict[str, Any]]) -> None:
    """Completes entries' facts with the text that has been neither erased nor altered."""
    seqs = [seq for seq, facts in facts_by_seq.items() if DIGEST in facts]
    for start in range(0, len(seqs), _IN_A_QUERY):
        some = seqs[start : start + _IN_A_QUERY]
        for row in FreeText.objects.filter(workspace=workspace_id, seq__in=some):
            if (facts := facts_by_seq[row.seq])[DIGEST] == salted_digest(row.salt, row.text):
                taken = json.loads(row.text)
                whole = nested(flattened(facts["context"]) | taken.get("context", {}))
                facts |= taken | {"context": whole}


def values_with(workspace_id: str, words: str) -> set[str]:
    """The kept values, normalised, that have these words in them or in their reading's name."""
    wanted = normalise(words)
    return {
        value
        for row in _rows_with(workspace_id, wanted)
        for field, value in _values(row)
        if wanted in value or (wanted in field and field not in NAMED)
    }


def values_only_in(workspace_id: str, seqs: list[int], *, up_to: int | None) -> set[str]:
    """The normalised values that these entries have, and no other entry up to that one has."""
    rows = FreeText.objects.filter(workspace=workspace_id)
    values = {value for row in rows.filter(seq__in=seqs) for _, value in _values(row) if value}
    others = rows if up_to is None else rows.filter(seq__lte=up_to)
    for row in others.exclude(seq__in=seqs).iterator() if values else ():
        values -= {value for _, value in _values(row)}
    return values


def erase(record: Recording, values: set[str]) -> list[int]:
    """Erases these normalised values and every copy. Returns the entries that had any of them."""
    found = {
        row.seq: row.pk
        for value in values
        for row in _rows_with(record.workspace_id, value)
        if any(kept == value for _, kept in _values(row))
    }
    pks = list(found.values())
    for start in range(0, len(pks), _IN_A_QUERY):
        FreeText.objects.filter(pk__in=pks[start : start + _IN_A_QUERY]).delete()
    counted = UnrecognisedValue.objects.filter(workspace=record.workspace_id, key__in=values)
    counted.exclude(field__in=IDENTITY).delete()
    values_erased.send(FreeText, record=record, values=values)
    once_on_commit(record.workspace_id, scrub_write_ahead_log)
    return sorted(found)


def having(values: set[str], context: Mapping[str, Any]) -> list[str]:
    """The situational fields of a flat context that have one of these normalised values."""
    situational = (name for name in context if name not in (*IDENTITY, "risk_class"))
    return [n for n in situational if not values.isdisjoint(map(normalise, as_list(context[n])))]


def _rows_with(workspace_id: str, normalised: str) -> Iterable[FreeText]:
    """It may find too much. Databases fold the case only of ASCII letters in the same way."""
    plain = (word for word in normalised.split("_") if word.isascii() and word.isalnum())
    longest = max(plain, key=len, default="")
    return FreeText.objects.filter(workspace=workspace_id, text__icontains=longest).iterator()


def _values(row: FreeText) -> list[tuple[str, str]]:
    taken = json.loads(row.text)
    given = [*taken.get("context", {}).items(), ("role", taken.get("role", []))]
    return [(field, normalise(value)) for field, values in given for value in as_list(values)]
