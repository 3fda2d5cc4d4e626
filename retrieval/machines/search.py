"""Finding a machine in the register by what a person remembers of it."""

from collections.abc import Iterable

from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Replace

from fragments.conditions.values import normalise
from fragments.models import Asset

MOST_WORDS = 6
_TEXTS = ("description", *Asset.FILLS)


def search(workspace_ids: Iterable[str], typed: str) -> QuerySet[Asset]:
    """Machines that have every word, the likeliest id first. P101 finds P-101."""
    machines = Asset.objects.filter(workspace__in=list(workspace_ids))
    if not (key := normalise(typed)):
        return machines.order_by("workspace", "key")
    joined, has_words = key.replace("_", ""), Q()
    for word in typed.split()[:MOST_WORDS]:
        has_words &= _has(word)
    likeness = Case(
        When(key=key, then=0),
        When(joined=joined, then=1),
        When(joined__startswith=joined, then=2),
        When(joined__contains=joined, then=3),
        default=4,
    )
    tagged = machines.alias(joined=Replace("key", Value("_"), Value(""), output_field=TextField()))
    return tagged.filter(Q(joined__contains=joined) | has_words).order_by(likeness, "key", "pk")


def _has(word: str) -> Q:
    # SQLite ignores case only in ASCII, so other words are tried as registers write them.
    spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    found = Q(key__contains=normalise(word))
    for name in _TEXTS:
        for spelling in spellings:
            found |= Q(**{f"{name}__icontains": spelling})
    return found
