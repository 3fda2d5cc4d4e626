"""Finds the items of a store whose scope fits a situation."""

from django.db.models import QuerySet

from audit.db import prepared
from audit.people.actors import Actor
from fragments.conditions import fields
from fragments.conditions.matching import Conditions, Match, Situation
from fragments.memory import Memory
from fragments.models import MemoryItem
from fragments.models.memory import Store


def recall(actor: Actor, store: Store, situation: Situation) -> list[Memory]:
    """An item is left out only when it and the situation disagree on an identity field."""
    related = {}
    for name in (name for name in fields.IDENTITY if not situation.lacks(name)):
        terms = situation.vocabulary[name]
        kinds = {kind for value in situation.values[name] for kind in terms.kinds(value)}
        if len(kinds) <= 100:  # past that, the index would be no quicker than reading on
            related[name] = situation.covering(name) | terms.spellings(kinds)
    items = _fitting(actor.workspace.pk, store.value, MemoryItem.keys_for(related))
    return [
        Memory(source=item.source, content=item.content, context=item.context)
        for item in sorted(items, key=lambda item: item.pk)
        if situation.match_exclusion(Conditions.of(item.context).identity) is not Match.NO
    ]


@prepared.select
def _fitting(workspace_id: str, store: str, keys: dict[str, list[int]]) -> QuerySet[MemoryItem]:
    return MemoryItem.objects.filter(MemoryItem.fitting(keys), workspace=workspace_id, store=store)
