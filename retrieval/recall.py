"""Looking back: who was given a fragment."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count

from audit.doors.arguments import Id, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.models import Entry
from audit.people.actors import Actor
from fragments.conditions.fields import NAMED
from fragments.conditions.sentences import in_full
from fragments.conditions.vocabulary import as_list
from fragments.lifecycle import access
from fragments.lookup import free_text
from fragments.models import Fragment
from retrieval.escalations import OVERSEERS
from retrieval.models import Serving

_BATCH = 1_000


class Receipt(Result):
    seq: int
    at: datetime
    agent: str
    revision: int
    context: dict[str, Any]
    decisions: list[str]

    @property
    def situation(self) -> str:
        return in_full(self.context)


@verb
def recall(
    actor: Actor, /, *, fragment_id: Id, offset: Offset = 0, limit: PageSize = 100
) -> list[Receipt]:
    """Which agents received which revision, when, and in what situation. Oldest first."""
    return receipts(_find(actor, fragment_id), page(offset, limit))


def recall_all(actor: Actor, fragment_id: str) -> Iterator[Receipt]:
    fragment, start = _find(actor, fragment_id), 0
    while batch := receipts(fragment, slice(_BATCH), from_seq=start):
        yield from batch
        start = batch[-1].seq + 1


def _find(actor: Actor, fragment_id: str) -> Fragment:
    actor.require(*OVERSEERS)
    for fragment in Fragment.with_ref(actor.workspace.pk, fragment_id):
        return fragment
    raise access.no_such_fragment(actor, fragment_id)


def receipts(
    fragment: Fragment, which: slice, from_seq: int = 0, *, with_free_text: bool = True
) -> list[Receipt]:
    later = fragment.servings.filter(seq__gte=from_seq).order_by("seq")
    servings = list(later.select_related("requester", "revision")[which])
    entries = Entry.objects.filter(
        workspace=fragment.workspace_id, seq__in=[s.seq for s in servings]
    )
    recorded = {entry.seq: entry for entry in entries}
    facts = {entry.seq: entry.facts for entry in entries}
    if with_free_text:
        free_text.put_back(fragment.workspace_id, facts)
    return [
        Receipt(
            seq=serving.seq,
            at=recorded[serving.seq].at,
            agent=serving.requester.uri,
            revision=serving.revision.number,
            context=facts[serving.seq]["context"],
            decisions=facts[serving.seq].get("decisions", []),
        )
        for serving in servings
    ]


def as_csv(found: Iterator[Receipt]) -> Iterator[str]:
    # The mark tells Excel that it is UTF-8.
    yield f"\ufeffentry,time,agent,revision,situation,decisions,{','.join(NAMED)}\r\n"
    for one in found:
        cells = (
            one.seq,
            one.at.isoformat(),
            one.agent,
            one.revision,
            one.situation,
            " ".join(one.decisions),
            *("|".join(as_list(one.context.get(name, ""))) for name in NAMED),
        )
        csv.writer(line := io.StringIO()).writerow(map(_as_text, cells))
        yield line.getvalue()


def _as_text(cell: object) -> str:
    """An agent's text must not start a formula, even where a spreadsheet splits on semicolons."""
    parts = str(cell).replace("\t", " ").replace("\r", " ").replace("\n", " ").split(";")
    return ";".join(
        "'" + p if p.lstrip(' "').startswith(("=", "+", "-", "@")) else p for p in parts
    )


def check_servings(entries: list[Entry]) -> Iterator[str]:
    """Compares the table of servings with the chain, since a recall is read from that table."""
    said = {
        (entry.seq, Fragment.number_in(served["id"]), served["revision"], entry.sender)
        for entry in entries
        for served in entry.facts.get("served", ())
    }
    indexed = Serving.objects.filter(
        fragment__workspace=entries[0].workspace_id, seq__range=(entries[0].seq, entries[-1].seq)
    )
    columns = ("seq", "fragment__number", "revision__number", "requester__uri")

    def comparable(rows: Any) -> set[tuple]:  # a person who asks is on the chain by pseudonym
        return {(*row[:3], "" if row[3].startswith("human:") else row[3]) for row in rows}

    for seq in sorted(
        {row[0] for row in comparable(said) ^ comparable(indexed.values_list(*columns))}
    ):
        yield f"The index of what was served disagrees with entry {seq}."


def times_served(fragments: Iterable[Fragment]) -> dict[int, int]:
    """How often each fragment was served, by its primary key."""
    servings = Serving.objects.filter(fragment__in=list(fragments)).values_list("fragment")
    return dict(servings.annotate(count=Count("*")).order_by())
