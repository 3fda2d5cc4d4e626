"""Making a fragment's revisions."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Max
from django.utils.text import Truncator

from audit.chain.recording import Recording
from audit.inputs.texts import NAME_LIMIT
from fragments.conditions import sentences
from fragments.models import Fragment, Revision
from fragments.taxonomy import Category


def add_revision(record: Recording, fragment: Fragment, content: Mapping[str, Any]) -> Revision:
    last = fragment.revisions.aggregate(last=Max("number"))["last"] or 0
    return Revision.objects.create(
        workspace_id=fragment.workspace_id,
        fragment=fragment,
        number=last + 1,
        created_at=record.now,
        **content,
    )


def drafted_title(category: Category, conditions: Mapping[str, Any]) -> str:
    """Built without the account, since agents can list titles without passing the gate."""
    where = sentences.summary(conditions)
    return Truncator(f"{category.label}: {where}" if where else f"{category.label}").chars(
        NAME_LIMIT
    )


def repeats(title: str, account: str) -> bool:
    """Whether a title gives the account away."""
    return " ".join(account.casefold().split()).rstrip(".") in title.casefold()
