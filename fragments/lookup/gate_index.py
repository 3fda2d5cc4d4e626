"""Keeps what the gate derives from fragments and terms in step with every save."""

from typing import Any

from django.db.models import F
from django.db.models.signals import post_delete, post_save, pre_save

from audit.chain.bulk import saved_together
from fragments import states
from fragments.conditions.matching import Conditions
from fragments.models import Fragment, GateKey, Mention, StateCount, Term, VocabularyEdition
from fragments.states import State

KEYS_A_FRAGMENT = 64


def connect() -> None:
    pre_save.connect(_leaving_state, sender=Fragment)
    post_save.connect(_entering_state, sender=Fragment)
    post_save.connect(_new_edition, sender=Term)
    post_delete.connect(_new_edition, sender=Term)
    saved_together.connect(_new_edition_of_many, sender=Term)


def count_by_state(workspace_id: str) -> dict[State, int]:
    stored = StateCount.objects.filter(workspace_id=workspace_id)
    counts = dict(stored.values_list("state", "count"))
    return {state: counts.get(state, 0) for state in State}


def _leaving_state(instance: Fragment, raw: bool, **_: Any) -> None:
    if instance.pk and not raw:
        _count(instance, -1)


def _entering_state(instance: Fragment, raw: bool, **_: Any) -> None:
    if raw:
        return
    _count(instance, +1)
    Mention.objects.filter(fragment=instance).delete()
    if instance.revision and not (instance.is_final or instance.erased_at):
        Mention.objects.bulk_create(
            Mention.all_in(instance, Conditions.of(instance.revision.conditions))
        )
    if instance.promoted_at is None:
        return
    GateKey.objects.filter(fragment=instance).delete()
    if instance.state not in states.UNAUTHORISED and not instance.erased_at:
        identity = Conditions.of(instance.current.conditions).identity
        GateKey.objects.bulk_create(
            GateKey(workspace_id=instance.workspace_id, fragment=instance, **keys)
            for keys in GateKey.combinations(identity, most=KEYS_A_FRAGMENT)
        )


def _new_edition(instance: Term, **_: Any) -> None:
    VocabularyEdition(workspace_id=instance.workspace_id).save()


def _new_edition_of_many(rows: list[Term], **_: Any) -> None:
    _new_edition(rows[0])


def _count(fragment: Fragment, step: int) -> None:
    for state in Fragment.objects.filter(pk=fragment.pk).values_list("state", flat=True):
        names = {"workspace_id": fragment.workspace_id, "state": state}
        if not StateCount.objects.filter(**names).update(count=F("count") + step):
            StateCount.objects.create(**names, count=step)
